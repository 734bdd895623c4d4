"""What goes wrong when the tokens of this text are decoded one at a time."""

from __future__ import annotations

from collections.abc import Iterator

from toktrace.base.cancellation import checkpoint
from toktrace.base.wording import counted, listed, quoted
from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding
from toktrace.doctor.text_checks.context import TextContext
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.decoders import NoDecoder
from toktrace.text.alignment import Span

_SHOWN_TOKENS = 6


def _decoded_singly(context: TextContext) -> dict[int, str]:
    decoded = {}
    for id_ in {id_ for id_, _ in context.text_tokens}:
        checkpoint()
        decoded[id_] = context.subject.pipeline.decode([id_])
    return decoded


def streaming(context: TextContext) -> Iterator[Finding]:
    alone = _decoded_singly(context)
    yield from _split_characters(context, alone)
    yield from _dropped_spaces(context, alone)


def _split_characters(context: TextContext, alone: dict[int, str]) -> Iterator[Finding]:
    pipeline = context.subject.pipeline
    broken = {
        id_
        for id_, text in alone.items()
        if "\ufffd" in text and pipeline.piece(id_) not in context.subject.added
    }
    partial = [
        (i, s) for i, s in context.text_tokens if i in broken and "\ufffd" not in context.at(s)
    ]
    if not partial:
        return
    runs: list[Span] = []
    for _, (start, end) in partial:
        if runs and start <= runs[-1][1]:
            start = runs.pop()[0]
        runs.append((start, end))
    texts = [text for span in runs[:100] if (text := context.at(span).strip())]
    yield report(
        "stream-splits-character",
        f"Part of a UTF-8 character is in {counted(len(partial), 'token')}, as in "
        f"{listed(map(quoted, texts)) or 'the marked places'}. Decoded one at a time, such tokens "
        "give U+FFFD.",
        "When streaming, hold the bytes back until the character is complete, as DecodeStream and "
        "an incremental UTF-8 decoder do.",
        tokens=dict.fromkeys(pipeline.piece(id_) for id_, _ in partial),
        ids=dict.fromkeys(id_ for id_, _ in partial),
        example=next(iter(texts), None),
        byte_spans=runs,
    )


def _dropped_spaces(context: TextContext, alone: dict[int, str]) -> Iterator[Finding]:
    pipeline, own = context.subject.pipeline, context.text_tokens
    if any(isinstance(stage, NoDecoder) for stage in pipeline.decoder):
        return  # Its spaces were never the text's.
    loses: dict[tuple[int, int], bool] = {}
    places = []
    for index in range(1, len(own)):
        pair = own[index - 1][0], own[index][0]
        if pair not in loses:
            checkpoint()
            apart = alone[pair[0]] + alone[pair[1]]
            loses[pair] = pipeline.decode(pair).count(" ") > apart.count(" ")
        if loses[pair]:
            places.append(index)
    if not places:
        return
    ids = [id_ for id_, _ in own[places[0] - 1 :][:_SHOWN_TOKENS]]
    name, kind = _stage_that_strips(pipeline, ids[:2])
    whole, one_by_one = pipeline.decode(ids), "".join(alone[id_] for id_ in ids)
    yield report(
        "stream-drops-spaces",
        f"Decoded one at a time, the tokens lose {counted(len(places), 'space')}, because {name} "
        f"({kind}) treats each call as a whole text: {quoted(whole)} becomes {quoted(one_by_one)}.",
        "When streaming, use DecodeStream, or decode with the earlier tokens and keep what is new.",
        settings=(name,),
        example=whole,
        byte_spans=[own[index][1] for index in places],
    )


def _stage_that_strips(pipeline: Pipeline, ids: list[int]) -> tuple[str, str]:
    """The first decoder after which two tokens have fewer spaces apart than together."""
    calls = [pipeline.decoder_input(some) for some in (ids, ids[:1], ids[1:])]
    for placed, stage in zip(pipeline.members("decoder"), pipeline.decoder, strict=True):
        calls = list(map(stage.decode, calls))
        together, *apart = ("".join(pieces).count(" ") for pieces in calls)
        if together > sum(apart):
            return placed.name, stage.kind
    return "decoder", "Sequence"
