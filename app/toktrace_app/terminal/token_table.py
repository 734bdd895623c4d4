"""A text's tokens, in a run and as a table."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

from toktrace.base.wording import counted
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.tokens import Tokens
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.columns import Column, flow, span_label, table
from toktrace_app.terminal.lines import Line
from toktrace_app.terminal.tokens import Labels, model_kind

if TYPE_CHECKING:
    from toktrace.chat import Prompt

_MAX_IN_RUN = 300


def model_title(pipeline: Pipeline, *facts: str) -> Line:
    line = Line(terminal_text.message(pipeline.label), "bold")
    return line.add("".join(f" · {fact}" for fact in (model_kind(pipeline), *facts)), "dim")


def token_run(pipeline: Pipeline, ids: Sequence[int], width: int, lead: Line) -> Iterator[Line]:
    labels = Labels(pipeline)
    return flow(((labels[id_], _role(pipeline, id_)) for id_ in ids), width, lead)


def _role(pipeline: Pipeline, id_: int) -> str:
    if id_ == pipeline.model.unknown_id:
        return "error"
    return "mark" if id_ in pipeline.special_ids else ""


def token_table(
    pipeline: Pipeline,
    text: str,
    tokens: Tokens,
    width: int,
    prompt: Prompt | None = None,
    changed_by: Mapping[int, list[str]] | None = None,
    indent: int = 0,
) -> Iterator[Line]:
    data, ids, spans = text.encode(), tokens.ids, tokens.byte_spans
    pieces = {id_: terminal_text.visible(pipeline.piece(id_) or "") for id_ in set(ids)}
    roles = {id_: _role(pipeline, id_) or "bold" for id_ in pieces}
    visible, message = cache(terminal_text.visible), cache(terminal_text.message)
    origins = [message(prompt.origin(span).label) for span in spans] if prompt else []
    marks = (
        [message(", ".join(changed_by.get(i, ()))) for i in range(len(ids))] if changed_by else []
    )
    room = max((width - 26 - 22 * bool(origins or marks)) // 2, 20)
    sources = [visible(data[span[0] : span[1]]) if span else "" for span in spans]
    columns = [
        Column("#", list(map(str, range(len(ids)))), "dim", right=True),
        Column("id", list(map(str, ids)), "accent", right=True),
        Column("piece", [pieces[id_] for id_ in ids], lambda i: roles[ids[i]], most_width=room),
        Column("bytes", list(map(span_label, spans)), "dim", right=True),
        Column("text", sources, most_width=room),
        Column("origin", origins, lambda i: "good" if origins[i].startswith("message") else "dim"),
        Column("changed by", marks, "mark"),
    ]
    return table(columns, indent)


def encoding_lines(
    pipeline: Pipeline, text: str, tokens: Tokens, width: int, prompt: Prompt | None = None
) -> Iterator[Line]:
    sizes = (
        counted(len(tokens), "token"),
        counted(len(text), "char"),
        counted(len(text.encode()), "byte"),
    )
    yield model_title(pipeline, *sizes)
    if 0 < len(tokens) <= _MAX_IN_RUN:
        yield from token_run(pipeline, tokens.ids, width, Line())
    if tokens:
        yield Line()
        yield from token_table(pipeline, text, tokens, width, prompt)
