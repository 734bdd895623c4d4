"""The round trip of a long text, in which each distinct word is explained only once.

The whole text is decoded, and both it and its decoding are cut before each run of whitespace that
follows a token. Under BERT, "The sea.\\nThe end.\\nThe sea." gives these segments:

    input     The | ␣sea. | ↵The | ␣end. | ↵The | ␣sea.
    decoded   the | ␣sea. | ␣the | ␣end. | ␣the | ␣sea.

Most come back equal. Those that do not, and are new, are put side by side as one short text,
each with its nearest tokens, and explained as `round_trip` does it. The second "↵The" only gets
the first's losses, moved to its own place.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import compress, count, pairwise
from operator import ne
from typing import NamedTuple

from toktrace.base.cancellation import batches
from toktrace.base.memo import cached_on_owner
from toktrace.base.sequences import LazySequence
from toktrace.explain.decoded import Decoded
from toktrace.explain.loss_causes import Cause, LossCauses
from toktrace.explain.round_trip import (
    TRUNCATED,
    Loss,
    RoundTrip,
    differences,
    kept_decoding,
    losses_at,
    round_trip,
)
from toktrace.pipeline.encoded import EncodedText
from toktrace.text.alignment import Span, is_inside_character, whole_characters
from toktrace.text.spans import PackedSpans

_BATCH_TOKENS = 1 << 14
_MAX_REMEMBERED_BYTES = 64
_MAX_REMEMBERED = 500_000
_IS_SPACE = bytes(byte in b" \t\n\r" for byte in range(256))
_Texts = tuple[bytes, bytes]
_Found = list[tuple[int, int, int, int, Cause]]
"""Losses: a start and an end in a segment's input, then in its decoding, and the cause."""


class _Edge(NamedTuple):
    """A place between two segments."""

    token_index: int
    byte: int
    decoded_byte: int


@cached_on_owner
def round_trip_of(encoded: EncodedText) -> RoundTrip:
    """As `round_trip`. A long text's losses are kept in arrays, and made as they are read."""
    if not encoded.is_long:
        return round_trip(encoded.pipeline, encoded.text, encoded.flags)
    decoded, kept = kept_decoding(encoded.pipeline, encoded.own, encoded.data, encoded.flags)
    if decoded.text == encoded.text:
        return RoundTrip(encoded.text)
    losses, size = _PackedLosses(encoded.data, decoded.data), len(decoded.data)
    if kept[0]:
        losses.add(0, 0, [(0, kept[0], 0, 0, TRUNCATED)])
    _Segments(encoded, decoded).explain(kept, losses)
    if kept[1] < len(encoded.data):
        losses.add(0, size, [(kept[1], len(encoded.data), 0, 0, TRUNCATED)])
    return RoundTrip(decoded.text, LazySequence(len(losses.causes), losses.read))


class _PackedLosses:
    def __init__(self, data: bytes, output: bytes) -> None:
        self._data, self._output = data, output
        self._spans, self._decoded_spans = PackedSpans(), PackedSpans()
        self.causes: list[Cause] = []

    def add(self, byte: int, decoded_byte: int, found: _Found) -> None:
        """Two losses that touch are joined if they have one cause, or one replaces the other."""
        spans, decoded_spans, causes = self._spans, self._decoded_spans, self.causes
        for start, end, low, high, cause in found:
            touches = causes and spans.ends[-1] == byte + start
            if touches and (causes[-1] is cause or (high == 0 and spans.starts[-1] == byte)):
                spans.ends[-1], decoded_spans.ends[-1] = byte + end, decoded_byte + high
                continue
            spans.starts.append(byte + start)
            spans.ends.append(byte + end)
            decoded_spans.starts.append(decoded_byte + low)
            decoded_spans.ends.append(decoded_byte + high)
            causes.append(cause)

    def read(self, rows: slice) -> list[Loss]:
        data, output = self._data, self._output
        columns = self._spans[rows], self._decoded_spans[rows], self.causes[rows]
        return [
            Loss(at, to, data[at[0] : at[1]].decode(), output[to[0] : to[1]].decode(), cause)
            for at, to, cause in zip(*columns, strict=True)
        ]


class _Segments:
    def __init__(self, encoded: EncodedText, decoded: Decoded) -> None:
        self._encoded, self._decoded = encoded, decoded
        self._known: dict[_Texts, _Found] = {}
        self._causes = {TRUNCATED: TRUNCATED}

    def explain(self, kept: Span, losses: _PackedLosses) -> None:
        data, output, known = self._encoded.data, self._decoded.data, self._known
        for indexes, places, decoded_places in self._batches(kept):
            sources = [data[start:end] for start, end in pairwise(places)]
            outputs = [output[start:end] for start, end in pairwise(decoded_places)]
            unequal = {
                at: (sources[at], outputs[at])
                for at in compress(count(), map(ne, sources, outputs))
            }
            new: dict[_Texts, int] = {}
            for at, texts in unequal.items():
                if texts not in known:
                    new.setdefault(texts, at)
            if new:
                columns = indexes, places, decoded_places
                edges = [
                    (_Edge(*(it[at] for it in columns)), _Edge(*(it[at + 1] for it in columns)))
                    for at in new.values()
                ]
                known.update(zip(new, self._explained(edges), strict=True))
            for at, texts in unequal.items():
                losses.add(places[at], decoded_places[at], known[texts])
            for texts in new:
                if len(texts[0]) > _MAX_REMEMBERED_BYTES or len(known) > _MAX_REMEMBERED:
                    del known[texts]

    def _batches(self, kept: Span) -> Iterator[tuple[list[int], list[int], list[int]]]:
        """The three columns of some thousands of edges. Each batch starts with the last's end."""
        decoded, data = self._decoded, self._encoded.data
        output, ends, ids = decoded.data, decoded.ends, decoded.ids
        is_space = data.translate(_IS_SPACE) + b"\0"
        spans, unknown = decoded.byte_spans, decoded.pipeline.model.unknown_id
        assert isinstance(spans, PackedSpans)
        starts, last, is_ascii = spans.starts, _Edge(0, kept[0], 0), output.isascii()

        def is_clean(index: int) -> bool:
            end = spans.ends[index]
            is_whole = not is_inside_character(data, end) and not is_inside_character(
                output, ends[index]
            )
            return is_whole and starts[index] < end <= starts[index + 1]

        for rows in batches(len(ids) - 1, "comparing the decoded text", _BATCH_TOKENS):
            lasts = [
                index
                for index, end in enumerate(spans.ends[rows], rows.start)
                if is_space[end] > is_space[end - 1] and starts[index] < end <= starts[index + 1]
            ]
            if not is_ascii:
                lasts = [i for i in lasts if not is_inside_character(output, ends[i])]
            lasts = lasts or list(filter(is_clean, range(rows.start, rows.stop)))[-1:]
            decoded_places = list(map(ends.__getitem__, lasts))
            # A space that the decoder writes after a word goes with the next, as the input's does.
            for at in [
                at for at, end in enumerate(decoded_places) if output[end - 1 : end] == b" "
            ]:
                index = lasts[at]
                decoded_places[at] -= ids[index] != unknown and ends[index] > (
                    index and ends[index - 1]
                )
            indexes = [last.token_index, *(index + 1 for index in lasts)]
            places = [last.byte, *map(spans.ends.__getitem__, lasts)]
            decoded_places.insert(0, last.decoded_byte)
            yield indexes, places, decoded_places
            last = _Edge(indexes[-1], places[-1], decoded_places[-1])
        yield [last.token_index, len(ids)], [last.byte, kept[1]], [last.decoded_byte, len(output)]

    def _explained(self, edges: Sequence[tuple[_Edge, _Edge]]) -> Iterator[_Found]:
        """The losses of each segment. Causes are looked for in all of them, side by side."""
        whole, data = self._decoded, self._encoded.data
        text, offsets = bytearray(), []
        ids: list[int] = []
        spans: list[Span] = []
        for start, end in edges:
            # A cause may depend on the two tokens before, and the one after.
            near = slice(max(0, start.token_index - 2), end.token_index + 1)
            own = whole.byte_spans[near]
            first = own[0][0] if near.start else 0
            first, last = whole_characters(data, first, max(end.byte, own[-1][1] if own else 0))
            text += b" " if text else b""
            shift = len(text) - first
            text += data[first:last]
            ids += whole.ids[near]
            spans += [(a + shift, b + shift) for a, b in own]
            offsets.append(start.byte + shift)
        joined, parse_special = (
            Decoded(whole.pipeline, ids, spans),
            self._encoded.flags.parse_special,
        )
        causes = LossCauses(joined, text.decode(), bytes(text), parse_special)
        for (start, end), offset in zip(edges, offsets, strict=True):
            source, tokens = data[start.byte : end.byte], range(start.token_index, end.token_index)
            part = whole.part(tokens, start.byte, (start.decoded_byte, end.decoded_byte))
            yield [
                (
                    *loss.byte_span,
                    *loss.decoded_span,
                    self._causes.setdefault(loss.cause, loss.cause),
                )
                for pair in differences(part, source, (0, len(source)))
                for loss in losses_at(causes, pair, source, part.data, offset)
            ]
