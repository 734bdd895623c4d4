"""A tokenizer at a glance: its stages, its special tokens and its settings."""

from __future__ import annotations

from collections.abc import Iterator

from toktrace.base.wording import counted
from toktrace.doctor.length_limits import declared_limits
from toktrace.pipeline.info import model_info
from toktrace.pipeline.pipeline import Phase, Pipeline
from toktrace.report.blocks import (
    Block,
    Fields,
    Joined,
    Paragraph,
    Run,
    Text,
    dim,
    literal,
    phrase,
)
from toktrace.report.tokens import model_title
from toktrace.stages.values import format_value_short

_MAX_ADDED_TOKENS = 8


def model_report(pipeline: Pipeline) -> Iterator[Block]:
    facts = counted(pipeline.size, "token"), pipeline.origin.format
    yield Paragraph(model_title(model_info(pipeline), *facts))
    yield Fields([(dim(name), value) for name, value in _rows(pipeline)])


def _rows(pipeline: Pipeline) -> Iterator[tuple[str, Text]]:
    origin, added = pipeline.origin, pipeline.added_tokens.tokens
    if added:  # The last are those that a user has added.
        shown = [_token(token.content, token.id) for token in added[-_MAX_ADDED_TOKENS:]]
        more = [dim(f"{len(added) - len(shown):,} more, then")] if len(added) > len(shown) else []
        yield "added_tokens", Joined((*more, *shown), "  ")
    yield from (_stages(pipeline, phase) for phase in ("normalizer", "pre_tokenizer"))
    layout = tuple(
        dim("text") if id_ is None else literal(pipeline.piece(id_) or str(id_), "special")
        for id_ in pipeline.layout(add_special=True)
    )
    yield "post_processor", Joined(layout, " ") if layout[1:] else dim("adds nothing")
    yield _stages(pipeline, "decoder")
    for name in ("truncation", "padding"):
        if (limit := getattr(pipeline, name)) and limit.enabled:
            size = limit.max_length if name == "truncation" else limit.strategy
            yield name, f"{format_value_short(size)}, on the {limit.direction.lower()}"
    for role, piece in origin.named_tokens.items():
        yield role, _token(piece, pipeline.id_of(piece))
    if limits := declared_limits(origin):
        yield "length", phrase(counted(limits[0].tokens, "token"), dim(f" by {limits[0].key}"))
    if origin.chat_templates:
        yield "chat_template", ", ".join(origin.chat_templates)
    for name, value in pipeline.changes:
        yield "changed", phrase(Run(name, "mark"), f" = {format_value_short(value)}")


def _token(piece: str, id_: int | None) -> Text:
    number = Run(" has no id", "error") if id_ is None else dim(f" {id_}")
    return phrase(literal(piece, "special"), number)


def _stages(pipeline: Pipeline, phase: Phase) -> tuple[str, Text]:
    kinds = [named.stage.kind for named in pipeline.members(phase)]
    return phase, Joined(tuple(kinds), " → ") if kinds else dim("none")
