"""A SentencePiece model whose pieces take their ids from another vocabulary, as in Marian.

If the .model cuts a word into `▁Hal lo`, the ids are those of `▁Hal` and `lo` in vocab.json. A
piece that vocab.json lacks is unknown, and text that the .model does not know may be found there.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import TYPE_CHECKING, cast

from toktrace.base.wording import quoted_list
from toktrace.models.base import Measure, Model, Segments
from toktrace.models.scored_bpe import ScoredBpe
from toktrace.models.unigram import Unigram
from toktrace.models.vocabulary import APART, Vocabulary
from toktrace.text.alignment import Span, utf8_len

if TYPE_CHECKING:
    from toktrace.models.unigram_paths import UnigramPaths
    from toktrace.models.word_steps import WordSteps


class Renumbered(Model):
    """Mixed into the class of the model that does the cutting, whose options it keeps."""

    source: Model = field(kw_only=True)
    """As the .model file has it."""

    @cached_property
    def _cutter(self) -> Model:
        changed = {name: value for name, value in self.settings().items() if name != "unk_id"}
        return replace(self.source, **changed)

    def encode(self, word: str, measure: Measure = utf8_len) -> Segments:
        return self._renumbered(self._cutter.encode(word), word, measure)

    def _renumbered(self, own_tokens: Segments, word: str, measure: Measure) -> Segments:
        own, data, end = self._cutter.vocabulary, word.encode(), 0
        ids, widths = [], []
        for own_id, width in zip(*own_tokens, strict=True):
            start, end = end, end + width
            is_byte = own.kinds.get(own_id) == "byte"
            piece = own.pieces[own_id] if is_byte else data[start:end].decode()
            ids.append(self.vocabulary.ids.get(piece, self.unknown_id or 0))
            widths.append(width if is_byte else measure(piece))
        return ids, widths

    def parts(self, word: str) -> Sequence[str] | None:
        return self._cutter.parts(word)

    def look_up(self, part: str, measure: Measure) -> Segments:
        own_tokens = self._cutter.look_up(part, utf8_len)
        return self._renumbered(own_tokens, part.removeprefix(APART), measure)

    def explain(self, word: str, focus: Span | None = None) -> list[WordSteps]:
        found = self._cutter.explain(word, focus)
        for steps in found:
            pieces = map(self._cutter.vocabulary.pieces.get, self._cutter.encode(steps.text)[0])
            if lost := [it for it in pieces if it and it not in self.vocabulary.ids]:
                steps.note = f"vocab.json lacks {quoted_list(lost)}, which gives the unknown token."
        return found

    def words(self, text: str) -> list[str]:
        return self._cutter.words(text)

    def keeps_whole(self, char: str) -> bool:
        return self._cutter.keeps_whole(char)

    def separates(self, before: str, after: str) -> bool:
        return self._cutter.separates(before, after)


class RenumberedUnigram(Renumbered, Unigram):
    @cached_property
    def paths(self) -> UnigramPaths:
        return cast(Unigram, self._cutter).paths

    def passes_only_total(self, before: str, after: str) -> bool:
        return cast(Unigram, self._cutter).passes_only_total(before, after)


class RenumberedBpe(Renumbered, ScoredBpe):
    pass


def renumbered(source: Unigram | ScoredBpe, vocabulary: Vocabulary, unk_id: int) -> Model:
    fields = source.__getstate__()
    fields.update(vocabulary=vocabulary, unk_id=unk_id, source=source)
    return (RenumberedUnigram if isinstance(source, Unigram) else RenumberedBpe)(**fields)
