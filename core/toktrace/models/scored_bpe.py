"""SentencePiece's BPE: the neighbours whose joined text has the highest score merge first.

With the scores `ab` -2 and `bc` -1, `abc` becomes `a|bc`. Pieces are looked up after merging.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import field
from functools import cached_property
from typing import TYPE_CHECKING

from toktrace.base.component import option
from toktrace.models.base import Measure, Model, Segments, spell_unknown
from toktrace.models.merging import Merges, explain_merges, last_merge, merge
from toktrace.models.vocabulary import BYTE_PIECES
from toktrace.text.alignment import Span, utf8_len
from toktrace.text.literals import Literals

if TYPE_CHECKING:
    from toktrace.models.word_steps import WordSteps


class ScoredBpe(Model):
    kind = "BPE"

    merges: Merges
    unk_id: int | None = None
    frozen: Literals = field(default_factory=lambda: Literals(()))
    """User-defined pieces, which are matched first and never merge."""
    unused: frozenset[str] = frozenset()
    """Pieces that merging may pass through, but that are split again or unknown at the end."""
    byte_fallback: bool = option("Spell a character that has no piece as <0x..> bytes.", False)

    def encode(self, word: str, measure: Measure = utf8_len) -> Segments:
        found: Segments = [], []
        for part in filter(None, self._merged(word)):
            self._add(part, measure, found)
        return found

    def parts(self, word: str) -> Sequence[str] | None:
        return self._merged(word) if self._never_fuses else None

    def look_up(self, part: str, measure: Measure) -> Segments:
        found: Segments = [], []
        self._add(part, measure, found)
        return found

    def _merged(self, word: str) -> list[str]:
        if not self.frozen.strings and not self.unused:
            return merge(word, self.merges)
        parts: list[str] = []
        for text, is_frozen in self._stretches(word):
            parts += [text] if is_frozen else merge(text, self.merges)
        return [p for part in parts for p in self._without_unused(part)] if self.unused else parts

    def _add(self, part: str, measure: Measure, into: Segments) -> None:
        if self._is_known(part):
            into[0].append(self.vocabulary.ids[part])
            into[1].append(measure(part))
        else:
            spell_unknown(self, part, self.byte_fallback, measure, into)

    @cached_property
    def _never_fuses(self) -> bool:
        return self.byte_fallback and self.vocabulary.ids.keys() >= set(BYTE_PIECES)

    def _is_known(self, part: str) -> bool:
        return part in self.merges.costs and part not in self.unused

    def _stretches(self, word: str) -> list[tuple[str, bool]]:
        stretches, position = [], 0
        for start, end in self.frozen.find(word):
            stretches += [(word[position:start], False), (word[start:end], True)]
            position = end
        return [stretch for stretch in (*stretches, (word[position:], False)) if stretch[0]]

    def _without_unused(self, part: str) -> Iterator[str]:
        pair = last_merge(list(part), self.merges) if part in self.unused else None
        if pair is None:
            yield part
        else:
            for half in pair:
                yield from self._without_unused(half)

    def explain(self, word: str, focus: Span | None = None) -> list[WordSteps]:
        from toktrace.models.word_steps import WordSteps

        explained, offset = [], 0
        for text, is_frozen in self._stretches(word):
            found: list[WordSteps]
            if is_frozen:
                found = [WordSteps(text, (0, utf8_len(text)), "A user-defined piece never merges.")]
            else:
                near = focus and (focus[0] - offset, focus[1] - offset)
                widths = list(map(utf8_len, text))
                found = list(explain_merges(text, list(text), widths, self.merges, near))
            for word_steps in found:
                word_steps.span = word_steps.span[0] + offset, word_steps.span[1] + offset
            explained += found
            offset += utf8_len(text)
        return explained

    def words(self, text: str) -> list[str]:
        return self.vocabulary.words(text, self._is_known, self._never_fuses)

    def keeps_whole(self, char: str) -> bool:
        return self._is_known(char)

    def separates(self, before: str, after: str) -> bool:
        return self._is_known(after) and not self.vocabulary.holds(before + after)

    @property
    def unknown_id(self) -> int | None:
        return self.unk_id
