"""What goes wrong when the tokens of this text are decoded one at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import compress, pairwise

from toktrace.base.cancellation import checkpoint
from toktrace.base.memo import Computed
from toktrace.base.wording import counted, listed, quoted
from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding
from toktrace.doctor.text_checks.context import TextContext
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.decoders import NoDecoder
from toktrace.text.alignment import Span
from toktrace.text.spans import compact

_SHOWN_TOKENS = 6


def _decoded_singly(context: TextContext) -> dict[int, str]:
    decoded = {}
    for id_ in set(context.text_tokens.ids):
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
    runs: list[Span] = []
    partial: Counter[int] = Counter()
    for id_, (start, end) in context.tokens_among(broken) if broken else ():
        if "\ufffd" in context.at((start, end)):
            continue
        partial[id_] += 1
        if runs and start <= runs[-1][1]:
            start = runs.pop()[0]
        runs.append((start, end))
    if not partial:
        return
    texts = [text for span in runs[:100] if (text := context.at(span).strip())]
    yield report(
        "stream-splits-character",
        f"Part of a UTF-8 character is in {counted(partial.total(), 'token')}, as in "
        f"{listed(map(quoted, texts)) or 'the marked places'}. Decoded one at a time, such tokens "
        "give U+FFFD.",
        "When streaming, hold the bytes back until the character is complete, as DecodeStream and "
        "an incremental UTF-8 decoder do.",
        tokens=dict.fromkeys(map(pipeline.piece, partial)),
        ids=partial,
        example=next(iter(texts), None),
        byte_spans=runs,
    )


def _dropped_spaces(context: TextContext, alone: dict[int, str]) -> Iterator[Finding]:
    pipeline, (all_ids, spans) = context.subject.pipeline, context.text_tokens
    if any(isinstance(stage, NoDecoder) for stage in pipeline.decoder):
        return  # Its spaces were never the text's.

    def loses_space(pair: tuple[int, int]) -> bool:
        checkpoint()
        return pipeline.decode(pair).count(" ") > (alone[pair[0]] + alone[pair[1]]).count(" ")

    tried: Iterable[int] = all_ids
    if context.encoded.is_long:
        tried = map(_stand_ins(alone, loses_space).__getitem__, all_ids)
    is_place = bytes(1) + bytes(map(Computed(loses_space).__getitem__, pairwise(tried)))
    if (first := is_place.find(1)) < 0:
        return
    places = compact(compress(spans, is_place))
    ids = all_ids[first - 1 : first - 1 + _SHOWN_TOKENS]
    name, kind = _stage_that_strips(pipeline, ids[:2])
    whole, one_by_one = pipeline.decode(ids), "".join(alone[id_] for id_ in ids)
    yield report(
        "stream-drops-spaces",
        f"Decoded one at a time, the tokens lose {counted(len(places), 'space')}, because {name} "
        f"({kind}) treats each call as a whole text: {quoted(whole)} becomes {quoted(one_by_one)}.",
        "When streaming, use DecodeStream, or decode with the earlier tokens and keep what is new.",
        settings=(name,),
        example=whole,
        byte_spans=places,
    )


def _stand_ins(
    alone: dict[int, str], loses_space: Callable[[tuple[int, int]], bool]
) -> dict[int, int]:
    """For each id, one that is spaced like it. A long text has too many pairs to decode each.

    Two tokens are spaced alike if they are so before and after a word, and have the same marks at
    their ends: a decoder's clean-up looks at no more.
    """
    word = next((id_ for id_, text in alone.items() if text.strip().isalpha()), None)
    if word is None:
        return {id_: id_ for id_ in alone}
    first_with: dict[tuple[object, ...], int] = {}
    found = {}
    for id_, text in alone.items():
        ends = ("a" if char.isalnum() else char for char in (text[:1], text[-1:]))
        spacing = loses_space((word, id_)), loses_space((id_, word)), len(text) > 1, *ends
        found[id_] = first_with.setdefault(spacing, id_)
    return found


def _stage_that_strips(pipeline: Pipeline, ids: list[int]) -> tuple[str, str]:
    """The first decoder after which two tokens have fewer spaces apart than together."""
    calls = [pipeline.decoder_input(some) for some in (ids, ids[:1], ids[1:])]
    for placed, stage in zip(pipeline.members("decoder"), pipeline.decoder, strict=True):
        calls = list(map(stage.decode, calls))
        together, *apart = ("".join(pieces).count(" ") for pieces in calls)
        if together > sum(apart):
            return placed.name, stage.kind
    return "decoder", "Sequence"
