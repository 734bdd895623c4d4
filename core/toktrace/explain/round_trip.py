"""Encode a text, decode it again, and list what does not come back, each with its cause.

Under BERT, "The  🤗" comes back as "the [UNK]":

1. Pair each token's input with its decoded text: "The" with "the", "🤗" with " [UNK]".
2. Whitespace moves between tokens, so strip it from the pairs and compare the gaps on their own:
   "The" with "the", two spaces with one, "🤗" with "[UNK]".
3. Diff each unequal pair down to characters, unless it is an unknown token: "T" → "t" at 0..1,
   " " → "" at 4..5, "🤗" → "[UNK]" at 5..9.
4. Ask `LossCauses` for the cause of each, and join neighbours that have the same one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.explain.decoded import Decoded
from toktrace.explain.loss_causes import Cause, LossCauses, LossKind
from toktrace.pipeline import runs
from toktrace.pipeline.encoded import TextTokens
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.alignment import Span, is_inside_character, utf8_len, whole_characters
from toktrace.text.spans import PackedSpans

TRUNCATED = Cause(
    "post_processor", "truncation", "Truncation", "truncation.max_length", "truncated",
    loss_kind=LossKind.TRUNCATED,
)  # fmt: skip
_KINDS_THAT_QUOTE = LossKind.UNKNOWN, LossKind.DROPPED, LossKind.GARBLED
_LABELS_IN_SUMMARY = 4
_CHARS_IN_SUMMARY = 8


class Loss(NamedTuple):
    byte_span: Span
    """In the input. Empty where the decoded text has something extra."""
    decoded_span: Span
    """UTF-8 bytes of the decoded text. Empty where something is missing."""
    original: str
    decoded: str
    cause: Cause

    @property
    def kind(self) -> LossKind:
        return self.cause.loss_kind


class LossGroup(NamedTuple):
    distinct: list[Loss]
    """The first loss with each text, decoding and cause."""
    byte_spans: PackedSpans
    """Of all of them."""


@dataclass(frozen=True)
class RoundTrip:
    """Outside the losses, the decoded text equals the input byte for byte."""

    decoded: str
    """Without the tokens that the post-processor adds."""
    losses: Sequence[Loss] = ()

    @property
    def is_exact(self) -> bool:
        return not self.losses

    @property
    def lost_bytes(self) -> int:
        """How many bytes of the input do not come back as they were."""
        return sum(loss.byte_span[1] - loss.byte_span[0] for loss in self.losses)

    @cached_property
    def summary(self) -> str:
        """One line, such as `lowercased, 🤗 lost as [UNK]`. It quotes the input unescaped."""
        groups = self.grouped(lambda loss: loss.cause.label)
        parts = [_summary_part(label, group.distinct) for label, group in groups.items()]
        if len(parts) > _LABELS_IN_SUMMARY:
            parts[_LABELS_IN_SUMMARY - 1 :] = [f"and {len(parts) - _LABELS_IN_SUMMARY + 1} more"]
        return ", ".join(parts) or "exact"

    def grouped(self, name_of: Callable[[Loss], str]) -> dict[str, LossGroup]:
        """The losses by a name, which does not depend on where they are."""
        groups: dict[str, LossGroup] = {}
        known: dict[tuple[str, str, Cause], PackedSpans] = {}
        for loss in self.losses:
            if (spans := known.get(loss[2:])) is None:
                group = groups.setdefault(name_of(loss), LossGroup([], PackedSpans()))
                group.distinct.append(loss)
                spans = known[loss[2:]] = group.byte_spans
            spans.starts.append(loss[0][0])
            spans.ends.append(loss[0][1])
        return groups


def _summary_part(label: str, losses: list[Loss]) -> str:
    if losses[0].kind not in _KINDS_THAT_QUOTE:
        return label
    first, *others = dict.fromkeys(loss.original for loss in losses)
    quoted = first if len(first) <= _CHARS_IN_SUMMARY else first[:_CHARS_IN_SUMMARY] + "…"
    return f"{quoted} and {len(others)} more {label}" if others else f"{quoted} {label}"


def round_trip(pipeline: Pipeline, text: str, flags: EncodeFlags = DEFAULT_FLAGS) -> RoundTrip:
    """`add_special` matters only to truncation, whose limit counts the added tokens."""
    own = TextTokens(*runs.ids_and_spans(pipeline.run(text, flags.parse_special)))
    data = text.encode()
    decoded, kept = kept_decoding(pipeline, own, data, flags)
    if decoded.text == text:
        return RoundTrip(text)
    causes = LossCauses(decoded, text, data, flags.parse_special)
    return RoundTrip(decoded.text, tuple(_merged(_losses(causes, kept))))


def kept_decoding(
    pipeline: Pipeline, own: TextTokens, data: bytes, flags: EncodeFlags
) -> tuple[Decoded, Span]:
    """The decoding of the tokens that truncation leaves, and the input bytes that it leaves."""
    ids, spans = own
    if pipeline.truncation and pipeline.truncation.enabled:
        room = pipeline.truncation.kept(len(ids), pipeline.reserved(1) if flags.add_special else 0)
        return Decoded(pipeline, ids[room], spans[room]), _kept_span(data, spans, room)
    return Decoded(pipeline, ids, spans), (0, len(data))


def unreturned_spans(decoded: Decoded, data: bytes) -> list[Span]:
    """Where the input does not come back, without the cost of finding out why."""
    return [(pair.start, pair.end) for pair in differences(decoded, data, (0, len(data)))]


def _kept_span(data: bytes, spans: Sequence[Span], room: slice) -> Span:
    """The input bytes that are left when truncation keeps only the tokens in `room`."""
    kept = spans[room]
    if len(kept) == len(spans):
        return 0, len(data)
    if not kept:
        return 0, 0
    start, end = (kept[0][0], len(data)) if room.start else (0, kept[-1][1])
    return whole_characters(data, start, end)


class _Pair(NamedTuple):
    """A stretch of the input, and the stretch of the decoded text that stands for it."""

    start: int
    end: int
    decoded_start: int
    decoded_end: int
    is_unknown: bool = False


def _token_pairs(decoded: Decoded, data: bytes) -> Iterator[tuple[int, int, int, int, bool]]:
    """Step 1. Tokens that returned a character, in the input or the output, make one pair."""
    unknown_id, output = decoded.pipeline.model.unknown_id, decoded.data
    is_ascii = data.isascii() and output.isascii()
    first = last = low = high = 0
    is_unknown = False
    for id_, (start, end), decoded_end in zip(
        decoded.ids, decoded.byte_spans, decoded.ends, strict=True
    ):
        if not is_ascii:
            start, end = whole_characters(data, start, end)
        if start >= last and (is_ascii or not is_inside_character(output, high)):
            yield first, last, low, high, is_unknown
            first, low, is_unknown = start, high, False
        last, high, is_unknown = max(last, end), decoded_end, is_unknown or id_ == unknown_id
    yield first, last, low, high, is_unknown


def _unequal_pairs(decoded: Decoded, data: bytes, kept: Span) -> Iterator[_Pair]:
    """Step 2: the words, and the gaps between them, that do not come back equal."""
    output = decoded.data
    done, decoded_done = kept[0], 0
    for start, end, low, high, is_unknown in _token_pairs(decoded, data):
        source, returned = data[start:end], output[low:high]
        word, decoded_word = source.strip(), returned.strip()
        if is_unknown and word != decoded_word:
            if (
                returned[:1] == returned[-1:] == b" "
            ):  # SentencePiece's " ⁇ " brings its own spaces.
                decoded_word = returned.lstrip() if word and source[:1] == b" " else returned
            word = source.strip(b" ") or source
        elif not word or not decoded_word:
            continue
        start, low = start + source.index(word), low + returned.index(decoded_word)
        if data[done:start] != output[decoded_done:low]:
            yield _Pair(done, start, decoded_done, low)
        done, decoded_done = start + len(word), low + len(decoded_word)
        if word != decoded_word:
            yield _Pair(start, done, low, decoded_done, is_unknown)
    if data[done : kept[1]] != output[decoded_done:]:
        yield _Pair(done, kept[1], decoded_done, len(output))


def differences(decoded: Decoded, data: bytes, kept: Span) -> list[_Pair]:
    """Step 3: the smallest stretches that differ."""
    found: list[_Pair] = []
    for pair in _unequal_pairs(decoded, data, kept):
        checkpoint()
        if pair.is_unknown:
            found.append(pair)
            continue
        source = data[pair.start : pair.end].decode()
        returned = decoded.data[pair.decoded_start : pair.decoded_end].decode()
        growth = pair.decoded_start - pair.start
        for (first, last), _, after in decoded.text_mismatches(source, returned):
            start, end = pair.start + first, pair.start + last
            new = _Pair(start, end, start + growth, start + growth + utf8_len(after))
            growth = new.decoded_end - end
            if found and _is_replacement(found[-1], new):
                old = found.pop()
                new = _Pair(old.start, end, old.decoded_start, new.decoded_end)
                if data[new.start : end] == decoded.data[new.decoded_start : new.decoded_end]:
                    continue
            found.append(new)
    return found


def _is_replacement(first: _Pair, second: _Pair) -> bool:
    """Whether one only takes text out, and the other only puts text in at the same place."""
    if first.end != second.start or first.is_unknown:
        return False
    return any(
        a.start == a.end and b.decoded_start == b.decoded_end
        for a, b in ((first, second), (second, first))
    )


def _losses(causes: LossCauses, kept: Span) -> Iterator[Loss]:
    """Step 4, and the text that truncation cuts off."""
    data, output = causes.data, causes.decoded.data
    if kept[0]:
        yield Loss((0, kept[0]), (0, 0), data[: kept[0]].decode(), "", TRUNCATED)
    for pair in differences(causes.decoded, data, kept):
        yield from losses_at(causes, pair, data, output)
    if kept[1] < len(data):
        at = len(output)
        yield Loss((kept[1], len(data)), (at, at), data[kept[1] :].decode(), "", TRUNCATED)


def losses_at(
    causes: LossCauses, pair: _Pair, data: bytes, output: bytes, offset: int = 0
) -> Iterator[Loss]:
    """The losses in one stretch that differs. `data` starts at `offset` in the text of `causes`."""
    checkpoint()
    start, end, low, high, is_unknown = pair
    before, after = data[start:end].decode(), output[low:high].decode()
    if is_unknown:
        yield Loss((start, end), (low, high), before, after, causes.unknown(before))
    elif len(before) > 1 and len(after) in (0, len(before)) and not before.isspace():
        # Neighbouring characters may each have a cause of their own.
        for index, char in enumerate(before):
            now = after[index : index + 1]
            end, high = start + utf8_len(char), low + utf8_len(now)
            if char != now:
                cause = causes.of((offset + start, offset + end), char, now)
                yield Loss((start, end), (low, high), char, now, cause)
            start, low = end, high
    else:
        cause = causes.of((offset + start, offset + end), before, after)
        yield Loss((start, end), (low, high), before, after, cause)


def _merged(losses: Iterator[Loss]) -> Iterator[Loss]:
    """Join the losses that touch and have one cause."""
    run: list[Loss] = []
    for loss in losses:
        if run and (run[-1].byte_span[1] != loss.byte_span[0] or run[-1].cause != loss.cause):
            yield _joined(run)
            run = []
        run.append(loss)
    if run:
        yield _joined(run)


def _joined(run: list[Loss]) -> Loss:
    first, last = run[0], run[-1]
    if first is last:
        return first
    return Loss(
        (first.byte_span[0], last.byte_span[1]),
        (first.decoded_span[0], last.decoded_span[1]),
        "".join(loss.original for loss in run),
        "".join(loss.decoded for loss in run),
        first.cause,
    )
