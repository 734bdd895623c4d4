"""Models that only look things up: whole words, or single characters."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

from toktrace.base.component import option
from toktrace.models.base import Measure, Model, Segments, spell_unknown
from toktrace.text.alignment import Span, utf8_len
from toktrace.text.literals import Literals

if TYPE_CHECKING:
    from toktrace.models.word_steps import WordSteps


class WordLevel(Model):
    kind = "WordLevel"

    unk_token: str = option("Stands for a word that is not in the vocabulary.", "<unk>")

    def encode(self, word: str, measure: Measure = utf8_len) -> Segments:
        found = self.vocabulary.ids.get(word)
        return [self.required_id(self.unk_token) if found is None else found], [measure(word)]

    def explain(self, word: str, focus: Span | None = None) -> list[WordSteps]:
        return _lookups([word], self.vocabulary.ids.__contains__)

    @property
    def unknown_id(self) -> int | None:
        return self.vocabulary.ids.get(self.unk_token)


class UnitLookup(Model):
    """SentencePiece's word and char models, which cut the text themselves and fuse unknowns."""

    kind = "Lookup"

    unit: Literal["word", "char"]
    unk_id: int
    frozen: Literals
    """User-defined pieces, which the char model keeps whole."""
    byte_fallback: bool = option("Spell text that has no piece as <0x..> bytes.", False)

    def encode(self, word: str, measure: Measure = utf8_len) -> Segments:
        found: Segments = [], []
        for unit in self._units(word):
            if self._is_known(unit):
                found[0].append(self.vocabulary.ids[unit])
                found[1].append(measure(unit))
            else:
                spell_unknown(self, unit, self.byte_fallback, measure, found)
        return found

    def _is_known(self, unit: str) -> bool:
        id_ = self.vocabulary.ids.get(unit, self.unk_id)
        return self.vocabulary.kinds.get(id_) in (None, "user_defined")

    def _units(self, text: str) -> list[str]:
        if self.unit == "word":
            return re.findall("▁[^▁]*|[^▁]+", text)
        units: list[str] = []
        position = 0
        for start, end in self.frozen.find(text):
            units += [*text[position:start], text[start:end]]
            position = end
        return [*units, *text[position:]]

    def explain(self, word: str, focus: Span | None = None) -> list[WordSteps]:
        return _lookups(self._units(word), self._is_known)

    def separates(self, before: str, after: str) -> bool:
        known = self._is_known(after)
        return self.unit == "char" and known and not self.vocabulary.holds(before + after)

    @property
    def unknown_id(self) -> int | None:
        return self.unk_id


def _lookups(units: list[str], is_known: Callable[[str], bool]) -> list[WordSteps]:
    from toktrace.models.word_steps import WordSteps

    explained, end = [], 0
    for unit in units:
        start, end = end, end + utf8_len(unit)
        outcome = "found" if is_known(unit) else "not found"
        explained.append(WordSteps(unit, (start, end), f"Looked up whole, and {outcome}."))
    return explained
