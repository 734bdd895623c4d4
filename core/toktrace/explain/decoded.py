"""A decoded text that knows which token wrote each of its bytes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple
from weakref import WeakKeyDictionary

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.explain.mismatches import mismatches
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.tokens import Tokens
from toktrace.stages.base import Decoder
from toktrace.stages.decoders import fallback_byte
from toktrace.text.alignment import Span, utf8_len
from toktrace.text.byte_alphabet import unspell

_BEFORE, _AFTER = "Q", "Z"
_guesses: WeakKeyDictionary[Pipeline, dict[tuple[int, bool], dict[bytes, bytes]]] = (
    WeakKeyDictionary()
)


class TextChange(NamedTuple):
    """A place where a second decoded text differs from a first."""

    byte_span: Span
    """The input of the tokens that wrote it."""
    decoded_span: Span
    """UTF-8 bytes of the first decoded text."""
    before: str
    after: str


@dataclass(frozen=True, eq=False)
class Decoded:
    """The decoding of a text's own tokens, without those that the post-processor adds."""

    pipeline: Pipeline
    ids: list[int]
    byte_spans: list[Span]

    @classmethod
    def of(cls, pipeline: Pipeline, tokens: Tokens) -> Decoded:
        spans = list(filter(None, tokens.byte_spans))
        if len(spans) == len(tokens):
            return cls(pipeline, tokens.ids, spans)
        pairs = zip(tokens.ids, tokens.byte_spans, strict=True)
        return cls(pipeline, [id_ for id_, span in pairs if span], spans)

    @cached_property
    def text(self) -> str:
        return self.pipeline.decode(self.ids)

    @cached_property
    def data(self) -> bytes:
        return self.text.encode()

    @cached_property
    def ends(self) -> list[int]:
        """For each token, the byte of the decoded text at which its share ends."""
        if not self.ids:
            return []
        pieces = self.pipeline.decoder_input(self.ids)
        shares: list[bytes] | None = None  # None while each token still has a piece of its own.
        known = _guesses.setdefault(self.pipeline, {})
        for index, stage in enumerate(self.pipeline.decoder):
            checkpoint()
            output = stage.decode(pieces)
            if shares is not None or not stage.keeps_pieces:
                is_fused = shares is not None and len(pieces) == 1
                shares = shares or list(map(str.encode, pieces))
                guesses = known.setdefault((index, is_fused), {})
                for share in set(shares).difference(guesses):
                    guesses[share] = _guess(stage, share, is_fused)
                shares = _fitted(list(map(guesses.__getitem__, shares)), "".join(output).encode())
            pieces = output
        return list(accumulate(map(utf8_len, pieces) if shares is None else map(len, shares)))

    def changes_to(self, other: Decoded) -> list[TextChange]:
        """The two are lined up wherever both have a token that ends at the same input byte."""
        if self.text == other.text:
            return []
        if self.ids and (self.text == " " + other.text or other.text == " " + self.text):
            span = self.byte_spans[0]  # The commonest change, which needs no lining up.
            if len(self.text) < len(other.text):
                return [TextChange(span, (0, 0), "", " ")]
            return [TextChange(span, (0, 1), " ", "")]
        found = []
        for (first, last), (start, end), (other_start, other_end) in self._unequal(other):
            was, now = self.data[start:end].decode(), other.data[other_start:other_end].decode()
            for span, before, after in text_mismatches(was, now):
                shifted = start + span[0], start + span[1]
                found.append(TextChange((first, last), shifted, before, after))
        return found

    def _unequal(self, other: Decoded) -> Iterator[tuple[Span, Span, Span]]:
        theirs = other._stops
        stops = [(at, end, theirs[at]) for at, end in self._stops.items() if at in theirs]
        last_byte = max((it.byte_spans[-1][1] for it in (self, other) if it.ids), default=0)
        stops.append((last_byte, len(self.data), len(other.data)))
        stops.append(stops[-1])  # Takes up a space that was left for the next word.
        first = start = other_start = 0
        for last, end, other_end in stops:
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
    def _stops(self) -> dict[int, int]:
        """From the input byte at which a token ends to the decoded one, between characters."""
        stops, data, reached = {}, self.data, 0
        for (_, at), end in zip(self.byte_spans, self.ends, strict=True):
            if at >= reached and not is_inside_character(data, end):
                stops[at], reached = end, at
        return stops


def is_inside_character(data: bytes, position: int) -> bool:
    return position < len(data) and data[position] & 0xC0 == 0x80


def whole_characters(data: bytes, start: int, end: int) -> Span:
    while is_inside_character(data, start):
        start -= 1
    while is_inside_character(data, end):
        end += 1
    return start, end


def text_mismatches(before: str, after: str) -> tuple[tuple[Span, str, str], ...]:
    """Each differing stretch: its bytes in `before`, and both of its texts."""
    is_short = len(before) + len(after) < 200
    return (_remembered_mismatches if is_short else _text_mismatches)(before, after)


def _text_mismatches(before: str, after: str) -> tuple[tuple[Span, str, str], ...]:
    found, done, position = [], 0, 0
    for start, end, after_start, after_end in mismatches(before, after):
        first = position + utf8_len(before[done:start])
        done, position = end, first + utf8_len(before[start:end])
        found.append(((first, position), before[start:end], after[after_start:after_end]))
    return tuple(found)


_remembered_mismatches = lru_cache(maxsize=8192)(_text_mismatches)


def _guess(stage: Decoder, share: bytes, is_fused: bool) -> bytes:
    """What a decoder makes of one token in the middle of a text."""
    try:
        piece = share.decode()
        pieces = [_BEFORE, piece, _AFTER]
        text = "".join(stage.decode(["".join(pieces)] if is_fused else pieces))
    except (UnicodeDecodeError, TokenizerError):
        return share
    if _BEFORE not in text or _AFTER not in text:
        return share
    text = text[text.index(_BEFORE) + 1 : text.rindex(_AFTER)]
    if "\ufffd" in text and "\ufffd" not in piece:
        byte = fallback_byte(piece)
        return (unspell(piece) or share) if byte is None else bytes([byte])
    return text.encode()


def _fitted(guesses: list[bytes], actual: bytes) -> list[bytes]:
    """Cut the real output where the guesses end. They need only be right most of the time."""
    guessed = b"".join(guesses)
    if guessed == actual or not guesses:
        return guesses
    # A space that is missing at the start is the first token's, whatever spaces follow it.
    if guesses[0].startswith(b" ") and guessed[1:] == actual:
        return [guesses[0][1:], *guesses[1:]]
    wrong = mismatches(guessed, actual)
    pending = next(wrong, None)
    shares, shift, done = [], 0, 0
    for end in accumulate(map(len, guesses[:-1])):
        while pending and pending[0] < end and pending[1] <= end:
            shift, pending = pending[3] - pending[1], next(wrong, None)
        cut = min(end + shift, pending[3]) if pending else end + shift
        shares.append(actual[done:cut])
        done = cut
    return [*shares, actual[done:]]
