"""Encode as a trainer does, and find the tokens that transformers' masks give to a byte span."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass
from itertools import accumulate, compress

from toktrace.base.errors import TokenizerError
from toktrace.models.base import GAP
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.runs import Run
from toktrace.pipeline.tokens import Tokens
from toktrace.stages.post_processors import OffsetTrimming
from toktrace.text.alignment import Span, utf8_len, whole_characters

_MAX_CHAR_BYTES = 4


@dataclass(slots=True)
class TrainingText:
    """A text with its ids. The tokens' places are worked out when they are first asked for."""

    text: str
    ids: list[int]
    own: range
    """The tokens that come from the text. The others are the post-processor's."""
    _run: Run
    _edges: tuple[list[int], list[int]] | None = None
    _data: bytes | None = None

    @property
    def data(self) -> bytes:
        if self._data is None:
            self._data = self.text.encode()
        return self._data

    @property
    def edges(self) -> tuple[list[int], list[int]]:
        """The byte at which each of the text's own tokens starts, and that at which each ends."""
        if self._edges is None:
            flat = memoryview(self._run).cast("i")
            ends = list(accumulate(flat[1::2]))
            starts = [0, *ends[:-1]] if ends else []
            if len(ends) != len(self.own):
                is_token = [id_ != GAP for id_ in flat[0::2]]
                starts, ends = list(compress(starts, is_token)), list(compress(ends, is_token))
            self._edges = starts, ends
        return self._edges

    def byte_span(self, tokens: range) -> Span:
        """The text that these tokens come from. The post-processor's lie at its two ends."""
        starts, ends = self.edges
        first = max(0, tokens.start - self.own.start)
        last = min(len(ends), tokens.stop - self.own.start)
        if first < last:
            return starts[first], ends[last - 1]
        at = starts[first] if first < len(starts) else len(self.data)
        return at, at

    def tokens(self, pipeline: Pipeline) -> Tokens:
        """The tokens with true spans, for showing a row. It is too slow to call for every row."""
        spans: list[Span | None] = [None] * len(self.ids)
        spans[self.own.start : self.own.stop] = zip(*self.edges, strict=True)
        return Tokens(self.ids, spans, pipeline.piece)


class TrainingEncoder:
    """Calls the tokenizer as transformers does, which turns off stored truncation and padding."""

    def __init__(self, pipeline: Pipeline, parse_special: bool) -> None:
        self.pipeline = pipeline
        config = pipeline.origin.configs.get("tokenizer_config.json", {})
        self.parse_special = parse_special and config.get("split_special_tokens") is not True
        self.truncates_left = config.get("truncation_side") == "left"
        self.added_ids = frozenset(token.id for token in pipeline.added_tokens.tokens)
        self._trimming = OffsetTrimming(pipeline.post_processor)

    def _special_ids(self) -> tuple[list[int], list[int]]:
        """What the post-processor puts before a text, and after it."""
        if self.pipeline.layout(True).count(None) != 1:
            raise TokenizerError("the post-processor does not hold the text exactly once")
        return self.pipeline.added_around()

    def encode(self, text: str, *, add_special: bool = False) -> TrainingText:
        run = self.pipeline.run(text, self.parse_special)
        ids = memoryview(run).cast("i")[0::2].tolist()
        if GAP in ids:
            ids = [id_ for id_ in ids if id_ != GAP]
        if not add_special:
            return TrainingText(text, ids, range(len(ids)), run)
        before, after = self._special_ids()
        if after and ids[-1:] == after[-1:]:
            after = after if self.pipeline.post_processor[-1].doubles_last_token else after[:-1]
        own = range(len(before), len(before) + len(ids))
        return TrainingText(text, before + ids + after, own, run)

    def masked_tokens(self, encoded: TrainingText, byte_span: Span) -> range:
        """The tokens whose offsets overlap a span, as in `apply_chat_template`'s assistant mask.

        The offsets are those of `tokenizers`, which differ from true spans only for a token that is
        inserted or has spaces. So the true spans give the range, and its two ends are then moved.
        With `trim_offsets`, the span `a ` in `a  b` has `a` but not `Ġ`, whose offsets are empty.
        """
        start, end = byte_span
        ends = encoded.edges[1]
        first = bisect_left(ends, start)
        last = max(first, bisect_left(ends, end - _MAX_CHAR_BYTES))
        while last < len(ends) and self._offsets(encoded, last)[0] < end:
            last += 1
        while first < last and self._offsets(encoded, first)[1] <= start:
            first += 1
        return range(first + encoded.own.start, last + encoded.own.start)

    def _offsets(self, encoded: TrainingText, index: int) -> Span:
        """In bytes, though the engine trims them by characters."""
        starts, ends = encoded.edges
        start, end = starts[index], ends[index]
        if start == end:  # An inserted prefix space has the offsets of the next character.
            end += 1
        if not self._trimming.stages:
            return start, end
        id_, data = encoded.ids[encoded.own.start + index], encoded.data
        start, end = whole_characters(data, start, end)
        text = data[start:end].decode()
        # An added token's text includes the whitespace that it absorbed.
        piece = text if id_ in self.added_ids else self.pipeline.piece(id_) or ""
        spaces = OffsetTrimming.spaces(piece)
        ends_at = self._trimming.trimmed((start, start + len(text)), *spaces, is_first=index == 0)
        first, last = (start + utf8_len(text[: at - start]) for at in ends_at)
        return first, last
