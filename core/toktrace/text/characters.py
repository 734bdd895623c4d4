"""The per-character normalizers of `tokenizers`: lowercase, strip accents, BERT's, Nmt."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache

from toktrace.text.alignment import NO_EDITS, Edits, Rewritten, splice
from toktrace.text.unicode import WHITESPACE, Ranges, Tables, ranges, table

_ASCII_CONTROL = ((0x00, 0x08), (0x0B, 0x0C), (0x0E, 0x1F), (0x7F, 0x7F))

# bert.rs, is_chinese_char. Its sixth block starts 0x100 later than Unicode's.
_CHINESE = (
    (0x3400, 0x4DBF),
    (0x4E00, 0x9FFF),
    (0xF900, 0xFAFF),
    (0x20000, 0x2A6DF),
    (0x2A700, 0x2B81F),
    (0x2B920, 0x2CEAF),
    (0x2F800, 0x2FA1F),
)

# unicode.rs, do_nmt.
_NMT_DELETED = ((0x01, 0x08), (0x0B, 0x0B), (0x0E, 0x1F), (0x7F, 0x7F), (0x8F, 0x8F), (0x9F, 0x9F))
_NMT_SPACES = "\u1680\u200b\u200c\u200d\u200e\u200f\u2028\u2029\u2581\ufeff\ufffd"


def lowercase(text: str, tables: Tables = "tokenizers") -> Rewritten:
    """Unlike `str.lower`, this ignores context: a final `Σ` becomes `σ`."""
    if text.isascii():
        return text.lower(), NO_EDITS
    capitals, small = _case_table(tables)
    # `bytes.lower` changes ASCII only, which leaves few capitals for the slower step.
    return _rewrite(text.encode().lower().decode(), capitals, small.__getitem__)


def strip_marks(text: str) -> Rewritten:
    """StripAccents: delete every combining mark."""
    return (text, NO_EDITS) if text.isascii() else _delete(text, _pinned("mark"))


def strip_nonspacing_marks(text: str) -> Rewritten:
    """BERT's accent stripping, for a text that is already in NFD."""
    return (text, NO_EDITS) if text.isascii() else _delete(text, _pinned("nonspacing_mark"))


def bert_clean(text: str) -> Rewritten:
    """Delete control characters, and turn other whitespace into spaces."""
    text = _blank(text, "\t\n\r")
    if text.isascii():
        return _delete(text, _one_of(_ASCII_CONTROL))
    # U+0085 is both, and deleting comes first.
    spaces = WHITESPACE.partition("\x85")[2]
    return _rewrite(text, _pinned("control", spaces), lambda char: " " if char in spaces else "")


def pad_chinese(text: str) -> Rewritten:
    """Insert a space on each side of every Chinese character."""
    if text.isascii() or len(parts := _one_of(_CHINESE).split(text)) == 1:
        return text, NO_EDITS
    kept = list(map(len, map(str.encode, parts[:-1])))
    return " ".join(parts), Edits(kept, [0] * len(kept), [1] * len(kept))


def nmt(text: str) -> Rewritten:
    """Delete some control characters, and turn others and some invisible ones into spaces."""
    found = _one_of(_NMT_DELETED, _NMT_SPACES)
    text = _blank(text, "\t\n\f\r")
    return _rewrite(text, found, lambda char: " " if char in _NMT_SPACES else "")


def _blank(text: str, ascii_chars: str) -> str:
    for char in ascii_chars:
        text = text.replace(char, " ")
    return text


def _rewrite(text: str, found: re.Pattern[str], new: Callable[[str], str]) -> Rewritten:
    return splice(text, ((*match.span(), new(match[0])) for match in found.finditer(text)))


def _delete(text: str, found: re.Pattern[str]) -> Rewritten:
    parts = found.split(text)
    if len(parts) == 1:
        return text, NO_EDITS
    sizes = list(map(len, map(str.encode, parts[:-1])))
    return "".join(parts[::2]), Edits(sizes[::2], sizes[1::2], [0] * (len(sizes) // 2))


@cache
def _pinned(name: str, extra_chars: str = "") -> re.Pattern[str]:
    return _one_of(ranges(f"tokenizers.{name}"), extra_chars)


@cache
def _one_of(members: Ranges, extra_chars: str = "") -> re.Pattern[str]:
    """A pattern that captures one character of a set."""
    basic = _spell(tuple(item for item in members if item[1] <= 0xFFFF)) + re.escape(extra_chars)
    astral = _spell(tuple(item for item in members if item[1] > 0xFFFF))
    if not astral:
        return re.compile(f"([{basic}])")
    # `re` tries astral ranges one by one, so only astral characters are shown to them.
    return re.compile(
        f"([{basic}\U00010000-\U0010ffff])(?:(?<![\U00010000-\U0010ffff])|(?<=[{astral}]))"
    )


def _spell(members: Ranges) -> str:
    return "".join(f"{re.escape(chr(low))}-{re.escape(chr(high))}" for low, high in members)


@cache
def _case_table(tables: Tables) -> tuple[re.Pattern[str], dict[str, str]]:
    small = {}
    capitals: Ranges = ()
    for name in table(f"{tables}_lowercase"):
        distance, *following = (int(field, 16) for field in name.split(","))
        rest = "".join(map(chr, following))
        members = ranges(f"{tables}_lowercase.{name}")
        capitals += members
        for low, high in members:
            small.update({chr(code): chr(code + distance) + rest for code in range(low, high + 1)})
    return _one_of(capitals), small
