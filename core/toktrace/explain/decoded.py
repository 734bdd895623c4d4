"""Decode tokens, and find which bytes of the decoded text each token produced.

Many decoders join their pieces, so the boundaries have to be recovered. Llama's chain replaces `▁`,
fuses the pieces and strips the first space, turning `▁low`, `er`, `▁it` into "lower it":

1. Decode each piece between two dummy pieces, to guess its text: " low", "er" and " it".
2. Diff the joined guesses against the real output. Here the first space is missing.
3. Cut the real output where the guesses end, moved by that diff: `ends` is [3, 5, 8].
"""

from __future__ import annotations

from array import array
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, islice, pairwise
from operator import itemgetter
from typing import NamedTuple

from toktrace.base.cancellation import batches, checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.base.memo import Computed, cached_on_owner, map_distinct
from toktrace.base.sequences import joined_bytes
from toktrace.explain.mismatches import mismatches
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.tokens import Tokens
from toktrace.stages.base import Decoder
from toktrace.stages.decoders import decoder_outputs, fallback_byte
from toktrace.text.alignment import Span, is_inside_character, utf8_len
from toktrace.text.byte_alphabet import unspell
from toktrace.text.spans import text_ids, text_spans

_BEFORE, _AFTER = "Q", "Z"
_MAX_CACHED_CHARS = 200
_WINDOW_TOKENS = 512
_TextMismatches = tuple[tuple[Span, str, str], ...]


class TextChange(NamedTuple):
    """A place where a second decoded text differs from a first."""

    byte_span: Span
    """The input bytes of the tokens that produced it."""
    decoded_span: Span
    """UTF-8 bytes of the first decoded text."""
    before: str
    after: str


@dataclass(frozen=True, eq=False)
class Decoded:
    """The decoding of a text's own tokens, without those that the post-processor adds."""

    pipeline: Pipeline
    ids: list[int]
    byte_spans: Sequence[Span]

    @classmethod
    def of(cls, pipeline: Pipeline, tokens: Tokens) -> Decoded:
        spans = text_spans(tokens.byte_spans)
        is_all = len(spans) == len(tokens)
        return cls(
            pipeline, tokens.ids if is_all else text_ids(tokens.ids, tokens.byte_spans), spans
        )

    def part(self, indexes: range, byte_start: int, decoded_span: Span) -> Decoded:
        """Some tokens, as they decode among the others. Their spans count from `byte_start`."""
        rows, (low, high) = slice(indexes.start, indexes.stop), decoded_span
        spans = [(start - byte_start, end - byte_start) for start, end in self.byte_spans[rows]]
        part, data = Decoded(self.pipeline, self.ids[rows], spans), self.data[low:high]
        ends = [min(end, high) - low for end in self.ends[rows]]
        vars(part).update(text=data.decode(), data=data, ends=ends)
        return part

    @cached_property
    def text(self) -> str:
        return self.pipeline.decode(self.ids)

    @cached_property
    def data(self) -> bytes:
        return self.text.encode()

    @cached_property
    def ends(self) -> Sequence[int]:
        """For each token, the byte of the decoded text at which its own text ends."""
        if not self.ids:
            return []
        pieces = self.pipeline.decoder_input(self.ids)
        texts: list[bytes] | None = None  # None while each token still has a piece of its own.
        known, decoders = _known_guesses(self.pipeline), self.pipeline.decoder
        for index, output in enumerate(decoder_outputs(decoders, pieces)):
            checkpoint()
            stage = decoders[index]
            if texts is not None or not stage.keeps_pieces:
                is_fused = texts is not None and len(pieces) == 1
                texts = texts or map_distinct(str.encode, pieces)
                guesses = known.setdefault((index, is_fused), {})
                for token_text in set(texts).difference(guesses):
                    guesses[token_text] = _guess(stage, token_text, is_fused)
                texts, pieces = list(map(guesses.__getitem__, texts)), output  # Frees two lists.
                is_last = index == len(decoders) - 1
                texts = _cut_like(texts, self.data if is_last else "".join(output).encode())
            pieces = output
        sizes = map_distinct(utf8_len, pieces) if texts is None else map(len, texts)
        return array("i", accumulate(sizes))

    def changes_to(self, other: Decoded) -> list[TextChange]:
        """Diff two decodings of one input, such as before and after a setting is flipped.

        They are cut wherever both have a token that ends at the same input byte, and compared
        part by part, so that each change has a span in the input.
        """
        if self.text == other.text:
            return []
        if self._differs_by_first_space(other):
            span = self.byte_spans[0]  # The commonest change, which needs no lining up.
            if len(self.text) < len(other.text):
                return [TextChange(span, (0, 0), "", " ")]
            return [TextChange(span, (0, 1), " ", "")]
        found = []
        for (first, last), (start, end), (other_start, other_end) in self._unequal_parts(other):
            was, now = self.data[start:end].decode(), other.data[other_start:other_end].decode()
            for span, before, after in self.text_mismatches(was, now):
                shifted = start + span[0], start + span[1]
                found.append(TextChange((first, last), shifted, before, after))
        return found

    def changes_by_window(self, other: Decoded) -> Iterator[TextChange]:
        """As `changes_to`, for a long text: only the windows that differ are lined up."""
        if self.text == other.text:
            return
        if self._differs_by_first_space(other):
            yield from self.changes_to(other)
            return
        for (at, mine, theirs), (_, my_end, their_end) in pairwise(self._shared_edges(other)):
            if self.data[mine[1] : my_end[1]] == other.data[theirs[1] : their_end[1]]:
                continue
            a = self.part(range(mine[0], my_end[0]), at, (mine[1], my_end[1]))
            b = other.part(range(theirs[0], their_end[0]), at, (theirs[1], their_end[1]))
            for (first, last), (start, end), before, after in a.changes_to(b):
                moved = start + mine[1], end + mine[1]
                yield TextChange((first + at, last + at), moved, before, after)

    def _differs_by_first_space(self, other: Decoded) -> bool:
        short, long = sorted((self.text, other.text), key=len)
        is_one_more = len(long) == len(short) + 1 and long[0] == " "
        return bool(self.ids) and is_one_more and long.endswith(short)

    def _shared_edges(self, other: Decoded) -> Iterator[tuple[int, Span, Span]]:
        """Now and then, an input byte at which both have a token's end, with each one's `_edge`."""
        yield 0, (0, 0), (0, 0)
        for rows in batches(len(self.ids), "comparing the decoded texts", _WINDOW_TOKENS):
            for index in reversed(range(rows.start, rows.stop)):
                at = self.byte_spans[index][1]
                theirs = bisect_right(other.byte_spans, at, key=itemgetter(1)) - 1
                if (mine := self._edge(index, at)) and (found := other._edge(theirs, at)):
                    # A space that one decoder writes after a word, another writes before the next.
                    a, b = (
                        self.data[mine[1] - 1 : mine[1] + 1],
                        other.data[found[1] - 1 : found[1] + 1],
                    )
                    here = mine[1] - (a[:1] == b[1:] == b" " != b[:1])
                    there = found[1] - (b[:1] == a[1:] == b" " != a[:1])
                    yield at, (mine[0], here), (found[0], there)
                    break
        yield 0, (len(self.ids), len(self.data)), (len(other.ids), len(other.data))

    def _edge(self, index: int, at: int) -> Span | None:
        """If a token ends at this input byte: the next one's index, and its place in the text."""
        spans = self.byte_spans
        if (
            not 0 <= index < len(spans) - 1
            or not spans[index][1] == at <= spans[index + 1][0] < spans[index + 1][1]
        ):
            return None
        end = self.ends[index]
        if (
            is_inside_character(self.data, end)
            or not self.data[(self.ends[index - 1] if index else 0) : end].strip()
        ):
            return None
        return index + 1, end

    def text_mismatches(self, before: str, after: str) -> _TextMismatches:
        """Each stretch in which two texts differ: its bytes in `before`, and both versions."""
        is_short = len(before) + len(after) < _MAX_CACHED_CHARS
        return (_cached_diff(self.pipeline) if is_short else _diff)(before, after)

    def _unequal_parts(self, other: Decoded) -> Iterator[tuple[Span, Span, Span]]:
        """The parts that differ, as spans of the input, of this text and of the other."""
        theirs = other._token_ends
        cuts = [(at, end, theirs[at]) for at, end in self._token_ends.items() if at in theirs]
        last_byte = max((it.byte_spans[-1][1] for it in (self, other) if it.ids), default=0)
        cuts.append((last_byte, len(self.data), len(other.data)))
        cuts.append(cuts[-1])  # Takes up a space that was left for the next word.
        first = start = other_start = 0
        for last, end, other_end in cuts:
            was, now = self.data[start:end], other.data[other_start:other_end]
            if was != now:
                # One decoder writes the space after a word where another writes it before the next.
                if was.rstrip(b" ") == now.rstrip(b" "):
                    size = min(len(was), len(now))
                    here, there = start + size, other_start + size
                    if self.data[here : here + 1] == other.data[there : there + 1]:
                        first, start, other_start = last, here, there
                        continue
                yield (first, last), (start, end), (other_start, other_end)
            first, start, other_start = last, end, other_end

    @cached_property
    def _token_ends(self) -> dict[int, int]:
        """Map each token's end in the input to its end in the text, if no character is split."""
        cuts, data, reached = {}, self.data, 0
        for (_, at), end in zip(self.byte_spans, self.ends, strict=True):
            if at >= reached and not is_inside_character(data, end):
                cuts[at], reached = end, at
        return cuts


@cached_on_owner
def _known_guesses(pipeline: Pipeline) -> dict[tuple[int, bool], dict[bytes, bytes]]:
    """The results of `_guess`, by the decoder's index and `is_fused`."""
    return {}


@cached_on_owner
def _cached_diff(pipeline: Pipeline) -> Callable[[str, str], _TextMismatches]:
    return lru_cache(maxsize=8192)(_diff)


def _diff(before: str, after: str) -> _TextMismatches:
    found, done, position = [], 0, 0
    for start, end, after_start, after_end in mismatches(before, after):
        first = position + utf8_len(before[done:start])
        done, position = end, first + utf8_len(before[start:end])
        found.append(((first, position), before[start:end], after[after_start:after_end]))
    return tuple(found)


def _guess(stage: Decoder, token_text: bytes, is_fused: bool) -> bytes:
    """Decode one token as if in mid-text. `is_fused`: an earlier decoder joined the pieces."""
    try:
        piece = token_text.decode()
        pieces = [_BEFORE, piece, _AFTER]
        text = "".join(stage.decode(["".join(pieces)] if is_fused else pieces))
    except (UnicodeDecodeError, TokenizerError):
        return token_text
    if _BEFORE not in text or _AFTER not in text:
        return token_text
    text = text[text.index(_BEFORE) + 1 : text.rindex(_AFTER)]
    if "\ufffd" in text and "\ufffd" not in piece:
        byte = fallback_byte(piece)
        return (unspell(piece) or token_text) if byte is None else bytes([byte])
    return text.encode()


def _cut_like(guesses: list[bytes], actual: bytes) -> list[bytes]:
    """Cut the real output where the guesses end, allowing for those that were wrong."""
    guessed = joined_bytes(guesses)
    if guessed == actual or not guesses:
        return guesses
    # A space that is missing at the start is the first token's, whatever spaces follow it.
    if guesses[0].startswith(b" ") and guessed[1:] == actual:
        return [guesses[0][1:], *guesses[1:]]
    wrong = mismatches(guessed, actual)
    pending = next(wrong, None)
    texts, shift, done, shared = [], 0, 0, Computed[bytes, bytes](bytes)
    for end in accumulate(map(len, islice(guesses, len(guesses) - 1))):
        while pending and pending[0] < end and pending[1] <= end:
            shift, pending = pending[3] - pending[1], next(wrong, None)
        cut = min(end + shift, pending[3]) if pending else end + shift
        texts.append(shared[actual[done:cut]])
        done = cut
    texts.append(actual[done:])
    return texts
