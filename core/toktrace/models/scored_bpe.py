"""BPE that merges by the score of the result and looks pieces up after, as SentencePiece does."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import field
from typing import TYPE_CHECKING

from toktrace.component import option
from toktrace.models.base import Measure, Model, Segments, spell_unknown
from toktrace.models.merging import Merges, explain_merges, last_merge, merge
from toktrace.text.alignment import Span, utf8_len
from toktrace.text.literals import Literals

if TYPE_CHECKING:
    from toktrace.models.accounts import Account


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
        parts: list[str] = []
        for text, is_frozen in self._stretches(word):
            parts += [text] if is_frozen else filter(None, merge(list(text), self.merges))
        ids = self.vocabulary.ids
        if self.unused:
            parts = [piece for part in parts for piece in self._without_unused(part)]
        elif all(map(self.merges.costs.__contains__, parts)):
            return list(map(ids.__getitem__, parts)), list(map(measure, parts))
        found: Segments = [], []
        for part in parts:
            if self._is_known(part):
                found[0].append(ids[part])
                found[1].append(measure(part))
            else:
                spell_unknown(self, part, self.byte_fallback, measure, found)
        return found

    def _is_known(self, part: str) -> bool:
        return part in self.merges.costs and part not in self.unused

    def _stretches(self, word: str) -> list[tuple[str, bool]]:
        if not self.frozen.strings:
            return [(word, False)]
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

    def explain(self, word: str, focus: Span | None = None) -> list[Account]:
        from toktrace.models.accounts import Account

        accounts, offset = [], 0
        for text, is_frozen in self._stretches(word):
            found: list[Account]
            if is_frozen:
                found = [Account(text, (0, utf8_len(text)), "A user-defined piece never merges.")]
            else:
                near = focus and (focus[0] - offset, focus[1] - offset)
                widths = list(map(utf8_len, text))
                found = list(explain_merges(text, list(text), widths, self.merges, near))
            for account in found:
                account.span = account.span[0] + offset, account.span[1] + offset
            accounts += found
            offset += utf8_len(text)
        return accounts

    def words(self, text: str) -> list[str]:
        return self.vocabulary.words(text, self._is_known)

    def separates(self, before: str, after: str) -> bool:
        return self._is_known(after) and not self.vocabulary.holds(before + after)

    @property
    def unknown_id(self) -> int | None:
        return self.unk_id
