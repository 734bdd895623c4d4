"""BPE that looks each character up before merging, as `tokenizers` and tiktoken do."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from toktrace.base.component import option
from toktrace.base.errors import TokenizerError
from toktrace.models.base import GAP, Measure, Model, Segments
from toktrace.models.merging import NO_MERGES, Merges, explain_merges, merge, placed
from toktrace.models.sections import WideWords
from toktrace.models.vocabulary import APART, BYTE_PIECES
from toktrace.text.alignment import Span, utf8_len
from toktrace.text.byte_alphabet import spell

if TYPE_CHECKING:
    from toktrace.models.word_steps import MergeSteps, WordSteps


class Bpe(Model):
    kind = "BPE"

    merges: Merges
    dropout: float | None = option("Chance of skipping a merge; shown as if none were.", None)
    unk_token: str | None = option("Stands for a character that has no piece.", None)
    continuing_subword_prefix: str | None = option(
        "Marks every piece but a word's first.", None, affix="prefix"
    )
    end_of_word_suffix: str | None = option("Marks a word's last piece.", None, affix="suffix")
    fuse_unk: bool = option("Join a run of unknown characters into one token.", False)
    byte_fallback: bool = option("Spell a character that has no piece as <0x..> bytes.", False)
    ignore_merges: bool = option("Take a word whole if the vocabulary has it.", False)

    def __post_init__(self) -> None:
        if not 0 <= (self.dropout or 0) <= 1:
            raise TokenizerError(f"model.dropout must be between 0 and 1, not {self.dropout}")

    @cached_property
    def whole_words(self) -> Mapping[str, int]:
        return self.vocabulary.ids if self._takes_whole else {}

    def parts(self, word: str) -> list[str] | None:
        if word in self.whole_words:
            return [word] if word in self.vocabulary.ids else None
        if not self._is_spelled_plainly(word):
            return None
        if not word[-1].isascii() and (sections := self._wide_words.sections(word)):
            return [*map(APART.__add__, sections)]
        return merge(word, self._merges)

    def look_up(self, part: str, measure: Measure) -> Segments:
        """A part is a piece, or `APART` and the text of a section that is yet to be merged."""
        if part[0] != APART:
            return [self.vocabulary.ids[part]], [measure(part)]
        return self._merged(spell(part[1:].encode()), measure)

    def _merged(self, word: str, measure: Measure) -> Segments:
        parts = list(filter(None, merge(word, self._merges)))
        return list(map(self.vocabulary.ids.__getitem__, parts)), list(map(measure, parts))

    def _is_spelled_plainly(self, word: str) -> bool:
        """Whether merging starts from the word's own characters."""
        return self._is_unmarked and (self._alphabet.issuperset(word) or self._learn_alphabet(word))

    def _learn_alphabet(self, word: str) -> bool:
        self._alphabet.update(self.vocabulary.ids.keys() & set(word))
        return self._alphabet.issuperset(word)

    def encode(self, word: str, measure: Measure = utf8_len) -> Segments:
        ids = self.vocabulary.ids
        if word in self.whole_words:
            return [self.whole_words[word]], [measure(word)]
        if self._is_spelled_plainly(word):
            return self._merged(word, measure)
        symbols, spans = self._symbols(word, measure)
        parts, starts = placed(merge(symbols, self._merges))
        found, widths, position = [], [], 0
        for part, first, after in zip(parts, starts, [*starts[1:], len(symbols)], strict=False):
            covered = spans[first:after]
            start, end = min(covered)[0], max(covered)[1]
            if start != position:
                found.append(GAP)
                widths.append(start - position)
            found.append(ids[part])
            widths.append(end - start)
            position = end
        if rest := measure(word) - position:
            found.append(GAP)
            widths.append(rest)
        return found, widths

    def _symbols(self, word: str, measure: Measure) -> tuple[list[str], list[Span]]:
        """The symbols that merging starts from, and their spans (`BPE::merge_word`)."""
        ids = self.vocabulary.ids
        prefix, suffix = self.continuing_subword_prefix or "", self.end_of_word_suffix or ""
        found: list[tuple[str, Span]] = []
        unknown: tuple[str, Span] | None = None
        end = 0
        for index, char in enumerate(word):
            start, end = end, end + measure(char)
            lead = prefix if index else ""
            symbol = lead + char + (suffix if index == len(word) - 1 else "")
            if symbol in ids:
                found += [unknown, (symbol, (start, end))] if unknown else [(symbol, (start, end))]
                unknown = None
            elif self._falls_back and (pieces := self.vocabulary.byte_pieces(symbol)):
                # The engine spells the markers too, and lets bytes overtake a waiting unknown.
                widths = [0] * utf8_len(lead) + [1] * (end - start)
                widths += [0] * (len(pieces) - len(widths))
                for piece, width in zip(pieces, widths, strict=True):
                    found.append((piece, (start, start + width)))
                    start += width
            elif self.unk_token is not None:
                self.required_id(self.unk_token)
                if unknown and self.fuse_unk:
                    start = unknown[1][0]
                elif unknown:
                    found.append(unknown)
                unknown = self.unk_token, (start, end)
        if unknown:
            found.append(unknown)
        return [symbol for symbol, _ in found], [span for _, span in found]

    def explain(self, word: str, focus: Span | None = None) -> list[WordSteps]:
        from toktrace.models.word_steps import WordSteps

        if word in self.whole_words:
            note = "The whole word is in the vocabulary, so no merge is tried (ignore_merges)."
            merged = self._explain_merges(word, None)
            # The merges are still worth showing where they would have come to the same.
            if len(merged) > 1 or merged[0].parts_after(len(merged[0].steps)) != [word]:
                return [WordSteps(word, (0, utf8_len(word)), note)]
            merged[0].note = note + " These merges lead to the same piece."
            return list(merged)
        return list(self._explain_merges(word, focus))

    def _explain_merges(self, word: str, focus: Span | None) -> list[MergeSteps]:
        symbols, spans = self._symbols(word, utf8_len)
        ends = [end for _, end in spans]
        widths = [end - before for before, end in zip([0, *ends], ends, strict=False)]
        return explain_merges(word, symbols, widths, self._merges, focus)

    def words(self, text: str) -> list[str]:
        is_known = self.vocabulary.ids.__contains__
        return self.vocabulary.words(text, is_known) if self._can_cut else [text]

    def keeps_whole(self, char: str) -> bool:
        return self._is_unmarked and char in self.vocabulary.ids

    def separates(self, before: str, after: str) -> bool:
        known = before in self.vocabulary.ids and after in self.vocabulary.ids
        return known and self._can_cut and not self.vocabulary.holds(before + after)

    @property
    def unknown_id(self) -> int | None:
        return None if self.unk_token is None else self.vocabulary.ids.get(self.unk_token)

    @cached_property
    def _merges(self) -> Merges:
        return NO_MERGES if self.dropout == 1 else self.merges

    @cached_property
    def _wide_words(self) -> WideWords:
        return WideWords(self.vocabulary.ids)

    @cached_property
    def _falls_back(self) -> bool:
        return self.byte_fallback

    @cached_property
    def _takes_whole(self) -> bool:
        return self.ignore_merges and not self.dropout

    @cached_property
    def _is_unmarked(self) -> bool:
        marks = self.continuing_subword_prefix, self.end_of_word_suffix, self.merges.prefix_length
        return not any(marks)

    @cached_property
    def _alphabet(self) -> set[str]:
        """The characters met so far that are in the vocabulary, which is slower to ask."""
        return set()

    @cached_property
    def _can_cut(self) -> bool:
        """Whether neighbouring characters only ever merge as the text that they are."""
        if not self._is_unmarked or self._takes_whole:
            return False
        ids = self.vocabulary.ids
        has_bytes = self._falls_back and all(map(ids.__contains__, BYTE_PIECES))
        if not has_bytes and self.unk_token is None:
            return False  # A character that vanishes lets its neighbours merge.
        # What stands in for a character must be in no longer piece, or it could merge.
        occurrences = self.vocabulary.occurrences
        if self._falls_back and occurrences("<0x") > sum(map(ids.__contains__, BYTE_PIECES)):
            return False
        return has_bytes or occurrences(self.unk_token or "") == 1
