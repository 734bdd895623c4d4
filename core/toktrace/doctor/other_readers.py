"""The first text on which another reader of a tokenizer's files gives other ids."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.base.wording import quoted
from toktrace.doctor.subject import Subject
from toktrace.doctor.wording import split_as

_RARE_TEXTS = ("cafe\u0301", "ﬁ ²", "中文", "a\tb\r\n")
_MAX_ENTRIES = 300
_SHOWN_TOKENS = 4


class Mismatch(NamedTuple):
    text: str
    is_ordinary: bool
    """False where it takes odd spacing, a special token or a rare character."""
    outcome: str
    """Such as `'12031' gives '12│03│1' where the file gives '120│31'`."""


def first_mismatch(subject: Subject, other: Subject, texts: Iterable[str] = ()) -> Mismatch | None:
    """Try these texts, then ordinary ones, the vocabulary's own entries, and rare texts."""
    word = subject.word
    special = next((piece for piece, token in subject.added.items() if token.special), "")
    ordinary = (*texts, *subject.ordinary_texts, *_entry_texts(subject))
    for text in (*ordinary, f" {word}  {word}", f"{word}{special}{word}", *_RARE_TEXTS):
        checkpoint()
        own, theirs = _pieces(subject, text), _pieces(other, text)
        if own is not None and own != theirs:
            outcome = "cannot be encoded" if theirs is None else _difference(theirs, own)
            return Mismatch(text, text in ordinary, f"{quoted(text)} {outcome}")
    return None


def _entry_texts(subject: Subject) -> Iterator[str]:
    """Entries that mix digits, capitals or punctuation, which another split would cut."""
    texts = map(subject.lexicon.text_of, subject.lexicon.sample)
    mixed = [t for t in texts if len(t) > 1 and t.isascii() and not (t.isalpha() and t.islower())]
    printable = [text for text in mixed if text.rstrip("\n").isprintable() and " " not in text]
    for text in printable[:: len(printable) // _MAX_ENTRIES + 1]:
        if text.strip():
            yield f"{subject.word} {text}{subject.word}"


def _pieces(subject: Subject, text: str) -> list[str] | None:
    try:
        return subject.pieces(text)
    except TokenizerError:
        return None


def _difference(theirs: list[str], own: list[str]) -> str:
    pairs = enumerate(zip(theirs, own, strict=False))
    at = next((index for index, (a, b) in pairs if a != b), max(0, min(len(theirs), len(own)) - 1))
    shown = slice(at, at + _SHOWN_TOKENS)
    return f"gives {split_as(theirs[shown])} where the file gives {split_as(own[shown])}"
