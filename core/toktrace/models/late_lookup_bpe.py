"""BPE that merges text first and looks the parts up last, as `llm_tokenizer_bpe_session` does.

If `1 2` is a merge but `12` is not in the vocabulary, `12` is still merged, and then falls apart
into whichever of its bytes have tokens. `Bpe` refuses such a merge when it is loaded.
"""

from __future__ import annotations

import re
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from toktrace.base.errors import TokenizerError
from toktrace.models.base import GAP, Measure, Segments
from toktrace.models.bpe import Bpe
from toktrace.models.merging import merge, placed
from toktrace.models.vocabulary import APART, BYTE_PIECES
from toktrace.text.alignment import Span, utf8_len

if TYPE_CHECKING:
    from toktrace.models.word_steps import WordSteps


class LateLookupBpe(Bpe):
    """A merge needs neither its parts nor its result to be in the vocabulary.

    Of a part that has no id, as much is kept as has a token for each byte, and the rest is lost.
    """

    whole_newline_runs: bool = False
    """Take a word of newlines whole if the vocabulary has it."""
    refuses_unknown: bool = False
    """Fail on a part that has no id, as tiktoken does."""

    def parts(self, word: str) -> list[str] | None:
        if self._is_whole(word):
            return [word]
        return merge(word, self._merges) if self._is_unmarked and not self.fuse_unk else None

    def keeps_whole(self, char: str) -> bool:
        return False  # A merge may lead to a part that has no id.

    def look_up(self, part: str, measure: Measure) -> Segments:
        found: Segments = [], []
        self._look_up(part, measure(part), measure, found)
        return found

    def encode(self, word: str, measure: Measure = utf8_len) -> Segments:
        ids = self.vocabulary.ids
        if self._is_whole(word):
            return [ids[word]], [measure(word)]
        parts, starts = placed(merge(self._marked(word), self._merges))
        if self._is_unmarked:
            widths = list(map(measure, parts))
        else:
            widths = [measure(word[start:end]) for start, end in pairwise([*starts, len(word)])]
        try:
            return list(map(ids.__getitem__, parts)), widths
        except KeyError:
            found: Segments = [], []
            for part, width in zip(parts, widths, strict=True):
                self._look_up(part, width, measure, found)
            return found

    def _look_up(self, part: str, width: int, measure: Measure, into: Segments) -> None:
        ids, (found, widths) = self.vocabulary.ids, into
        sizes = [width]
        if part in ids:
            pieces = [part]
        elif self.unk_token is not None and not (
            self.byte_fallback and self.vocabulary.byte_pieces(part)
        ):
            if found[-1:] == [self.required_id(self.unk_token)] and self.fuse_unk:
                widths[-1] += width
                return
            pieces = [self.unk_token]
        elif self.byte_fallback:
            pieces = [BYTE_PIECES[byte] for byte in part.encode()]
            sizes = [1] * len(pieces)
        elif self.refuses_unknown:
            raise TokenizerError(f"this text needs the piece {part!r}, which has no rank")
        else:
            # The engine tries the bytes of the spelled part, of which only ASCII can be tokens.
            pieces = [char if char.isascii() else APART for char in part]
            sizes = list(map(measure, part))
        found += [ids.get(piece, GAP) for piece in pieces]
        ends = [min(end, width) for end in accumulate(sizes, initial=0)]  # Markers own no text.
        widths += [end - start for start, end in pairwise(ends)]

    def _marked(self, word: str) -> list[str]:
        if self._is_unmarked:
            return list(word)
        symbols = [word[0], *((self.continuing_subword_prefix or "") + char for char in word[1:])]
        symbols[-1] += self.end_of_word_suffix or ""
        return symbols

    def _symbols(self, word: str, measure: Measure) -> tuple[list[str], list[Span]]:
        return self._marked(word), list(pairwise(accumulate(map(measure, word), initial=0)))

    def _is_whole(self, word: str) -> bool:
        return word in (self.vocabulary.ids if self._is_whole_run(word) else self.whole_words)

    def _is_whole_run(self, word: str) -> bool:
        return self.whole_newline_runs and not word.strip("\n")

    def explain(self, word: str, focus: Span | None = None) -> list[WordSteps]:
        from toktrace.models.word_steps import MergeSteps, WordSteps

        ids = self.vocabulary.ids
        if self._is_whole_run(word) and word in ids:
            note = "A run of newlines that is in the vocabulary is taken whole."
            return [WordSteps(word, (0, utf8_len(word)), note)]
        explained = super().explain(word, focus)
        for word_steps in explained:
            if isinstance(word_steps, MergeSteps) and not word_steps.note:
                parts = word_steps.parts_after(len(word_steps.steps))
                if missing := next((part for part in parts if part not in ids), None):
                    word_steps.note = (
                        f"{missing!r} is not in the vocabulary, so only those of its bytes that "
                        "have tokens of their own are kept."
                    )
        return explained

    def words(self, text: str) -> list[str]:
        return self._word_pattern.findall(text) if "▁" in text and self._can_cut else [text]

    def separates(self, before: str, after: str) -> bool:
        in_run = self._is_whole_run(before) or self._is_whole_run(after)
        return self._can_cut and not in_run and before + " " + after not in self._listed

    @cached_property
    def _can_cut(self) -> bool:
        plain = self._is_unmarked and not self._takes_whole and not self.fuse_unk
        return plain and self.merges.joint == " "

    @cached_property
    def _listed(self) -> str:
        """All merges in one string, to search for whether two characters can ever join."""
        return APART.join(self.merges.costs)

    @cached_property
    def _word_pattern(self) -> re.Pattern[str]:
        joiners = {before[-1:] for before in self._listed.split(" ▁")[:-1]}
        joiners |= {"\n"} if self.whole_newline_runs else set()
        glue = re.escape("".join(sorted(joiners)) + APART)
        return re.compile(f"(?s:.)[^▁]*(?:(?<=[{glue}])▁[^▁]*)*")
