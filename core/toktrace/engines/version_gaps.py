"""The texts on which `tokenizers` 1.0 may give other ids than toktrace, found from the settings.

Agreement on a sample says nothing of a character that the sample lacks. NFKC, for example,
leaves `㋿` alone in 0.23 and not in 1.0, so that character is doubtful whatever the sample shows.
docs/tokenizer-json.md lists the differences between the versions.
"""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

from toktrace.base.component import Component
from toktrace.engines.base import NoEngineError
from toktrace.formats.json_writer import in_version_1
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.normalizers import Replace
from toktrace.stages.pre_tokenizers import GPT2_PATTERN, ByteLevel
from toktrace.stages.steps import spells_bytes
from toktrace.text import unicode
from toktrace.text.normal_forms import is_inert
from toktrace.text.patterns import Pattern
from toktrace.text.patterns.charsets import CharSet, complement, intersect, merge, resolve
from toktrace.text.patterns.tree import Concat, Node, can_be_empty, map_children, walk
from toktrace.text.unicode import Ranges


class Gaps(NamedTuple):
    """A text is doubtful if it has one of these characters, or 1.0 gives it one of these ids."""

    characters: Ranges
    ids: frozenset[int]


def version_gaps(pipeline: Pipeline) -> Gaps:
    """Raises NoEngineError if the doubtful texts cannot be told from the others."""
    _check_vocabulary(pipeline)
    splits = pipeline.pre_tokenizer
    for stage in pipeline.normalizer:
        if isinstance(stage, Replace) and can_be_empty(stage.pattern.tree):
            raise NoEngineError("a Replace of its normalizer can match empty text")
    drops_spaces = any(s.settings().get("whitespace_match") == "any_unicode" for s in splits)
    if marks_only_first(pipeline) and (pipeline.normalizer or drops_spaces):
        raise NoEngineError("its Metaspace marks only the first piece, and text may be dropped")
    if pipeline.json_version == "2.0":
        return Gaps((), frozenset())
    tokens = pipeline.added_tokens.tokens
    if any(token.single_word for token in tokens):
        raise NoEngineError("tokenizers 1.0 matches its single_word tokens otherwise")
    if pipeline.model.settings().get("byte_fallback") and spells_bytes(splits):
        raise NoEngineError("tokenizers 1.0 has no byte_fallback in a byte-level model")
    stages = (each for s in pipeline.normalizer + splits for each in in_version_1(s))
    characters = merge(found for stage in stages for found in _differing_characters(stage))
    return Gaps(characters, frozenset(token.id for token in tokens if token.rstrip))


def marks_only_first(pipeline: Pipeline) -> bool:
    """Whether a Metaspace marks the text's first piece, and none that follows an added token."""
    settings = (stage.settings() for stage in pipeline.pre_tokenizer)
    return any(each.get("prepend_scheme", each.get("prepend")) == "first" for each in settings)


def _check_vocabulary(pipeline: Pipeline) -> None:
    """Where the engine's choice between two entries is not defined."""
    vocabulary = pipeline.model.vocabulary
    if len(vocabulary.pieces) < len(vocabulary.ids):
        raise NoEngineError("two of its pieces have one id")
    matched = [pipeline.normalize(t.content) for t in pipeline.added_tokens.tokens if t.normalized]
    if len({"", *matched}) <= len(matched):
        raise NoEngineError("its added tokens normalize to nothing, or to the same text")


def _differing_characters(stage: Component) -> Iterator[tuple[int, int]]:
    if hasattr(stage, "unicode_tables"):
        yield from (*_renewed("", "punctuation"), *_renewed("", "numeric"))
        for distance in unicode.table("tokenizers_1_lowercase"):
            yield from _renewed("_lowercase", distance)
        for low, high in _renewed("", "normalizing"):
            yield from ((code, code) for code in range(low, high + 1) if _may_normalize(chr(code)))
    pattern = stage.settings().get("pattern")
    if isinstance(stage, ByteLevel):
        yield from _pattern_gaps(Pattern(GPT2_PATTERN), Pattern(GPT2_PATTERN, "fancy_regex"))
    elif pattern and pattern.dialect == "oniguruma":
        yield from _pattern_gaps(pattern, Pattern(pattern.source, "fancy_oniguruma"))


def _renewed(table: str, key: str) -> Ranges:
    is_old = key in unicode.table(f"tokenizers{table}")
    old = unicode.ranges(f"tokenizers{table}.{key}") if is_old else ()
    return _in_one_only(old, unicode.ranges(f"tokenizers_1{table}.{key}"))


def _may_normalize(char: str) -> bool:
    """False for an old letter, such as `в`, that is listed only as what a new one decomposes to."""
    return char > "\uffff" or not (is_inert(char) and unicodedata.is_normalized("NFKD", char))


def _pattern_gaps(old: Pattern, new: Pattern) -> Iterator[tuple[int, int]]:
    """Two trees of one shape match alike on the characters about which all their sets agree."""
    for a, b in zip_longest(walk(old.tree), walk(new.tree), fillvalue=Concat(())):
        if isinstance(a, CharSet) and isinstance(b, CharSet):
            yield from _in_one_only(resolve(a), resolve(b))
        elif type(a) is not type(b) or _without_children(a) != _without_children(b):
            raise NoEngineError("tokenizers 1.0 reads one of its patterns otherwise")


def _without_children(node: Node) -> Node:
    return map_children(node, lambda _: CharSet())


def _in_one_only(a: Ranges, b: Ranges) -> Ranges:
    return () if a == b else intersect(a, complement(b)) + intersect(b, complement(a))
