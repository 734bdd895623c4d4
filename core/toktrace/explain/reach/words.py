"""The words that a text reaches the model as, without their spans, and neutral neighbours."""

from __future__ import annotations

from itertools import chain

from toktrace.base.cancellation import checkpoint
from toktrace.explain.spelling import Spelling
from toktrace.models.wordlevel import UnitLookup, WordLevel
from toktrace.models.wordpiece import WordPiece
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.base import Matcher, Rewriter, Splitter, Step
from toktrace.stages.steps import SpellBytes, Substitute
from toktrace.text.byte_alphabet import spell

_MAX_LONERS_TRIED = 3000


def model_words(pipeline: Pipeline, text: str, parse_special: bool) -> list[str]:
    """The text should open with a word that does not matter: only that one may be inexact."""
    words = [text]
    for step in pipeline.steps:
        checkpoint()
        words = _after(step, words, parse_special)
    return words


def _after(step: Step, words: list[str], parse_special: bool) -> list[str]:
    if isinstance(step, Splitter):
        return list(chain.from_iterable([step.split(word).words for word in words]))
    if isinstance(step, Matcher):
        return [part for word in words for part in _unmatched(step, word, parse_special) if part]
    assert isinstance(step, Rewriter)
    if isinstance(step, SpellBytes):
        return [spell(word.encode()) for word in words]
    if isinstance(step, Substitute) and step.space_mark:
        return [word.replace(" ", step.space_mark) for word in words]
    count = 1 if step.only_at_start else len(words)
    return [*filter(None, (step.rewrite(word)[0] for word in words[:count])), *words[count:]]


def _unmatched(step: Matcher, text: str, parse_special: bool) -> list[str]:
    parts, position = [], 0
    for start, end, _ in step.find(text, parse_special):
        parts.append(text[position:start])
        position = end
    return [*parts, text[position:]]


def loner(spelling: Spelling, parse_special: bool) -> str:
    """A character that is a piece and joins no other, so the model treats each side of it alone.

    It stays in one word with the letters beside it, if any such character does. It may be "".
    """
    pipeline, mark = spelling.pipeline, spelling.space_mark
    ids, merges = pipeline.model.vocabulary.ids, spelling.merges
    is_greedy = isinstance(pipeline.model, WordPiece)
    has_affix = spelling.suffix or (spelling.prefix and not is_greedy)
    if has_affix or isinstance(pipeline.model, WordLevel | UnitLookup):
        return ""
    pieces = (spelling.unmarked(p).removeprefix(mark) for p in ids) if is_greedy else ids
    joining = set("".join([piece for piece in pieces if len(piece) > 1]))
    if merges is not None and merges.joint:  # A merge's result need not be an entry.
        joining.update("".join(merges.costs))
    lead = mark if is_greedy and mark != " " else ""
    alone = (p[-1] for p in ids if len(p) == len(lead) + 1 and p.startswith(lead))
    texts = [spelling.plain(char).decode(errors="ignore") for char in alone if char not in joining]
    texts = sorted(filter(str.strip, texts), key=lambda text: (not text.isalpha(), text))
    fallback = ""
    for text in texts[:_MAX_LONERS_TRIED]:
        framed = f"a{text}{text}a"
        words = model_words(pipeline, f"a {framed}", parse_special)
        if any(spelling.spelled(framed) in word for word in words):
            return text
        if not fallback and any(spelling.spelled(text) in word for word in words):
            fallback = text
    return "" if is_greedy else fallback
