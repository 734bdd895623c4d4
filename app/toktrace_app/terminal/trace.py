"""A whole trace as text: every phase, each word's steps, the tokens, the round trip, the marks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from toktrace.base.wording import counted
from toktrace.explain.regions import differing_regions
from toktrace.explain.round_trip import RoundTrip, round_trip
from toktrace.explain.setting_effects import SettingEffect, marks
from toktrace.pipeline.pipeline import PHASES
from toktrace.pipeline.record import StageOutput
from toktrace.pipeline.tokens import Token
from toktrace.pipeline.trace import PipelineTrace
from toktrace.stages.values import format_value as shown_value
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.columns import Cell, Column, flow, sentence, span_label, table
from toktrace_app.terminal.lines import Line, rule
from toktrace_app.terminal.steps import step_lines
from toktrace_app.terminal.token_table import model_title, token_table

if TYPE_CHECKING:
    from toktrace.chat import Prompt

_INDENT = 4
_MAX_EXAMPLES = 8


def trace_lines(
    traces: Sequence[tuple[PipelineTrace, Prompt | None]], width: int
) -> Iterator[Line]:
    for index, (tracing, prompt) in enumerate(traces):
        title = Line(f"{chr(ord('A') + index)} " * (len(traces) > 1), "bold")
        title.extend(model_title(tracing.pipeline, counted(len(tracing.tokens), "token")))
        yield from [Line()] * (index > 0)
        yield rule(title, Line(), width, focused=True)
        yield from _model(tracing, prompt, width)
    tracings = [tracing for tracing, _ in traces]
    if len(tracings) > 1 and len({tracing.text for tracing in tracings}) == 1:
        yield Line()
        yield rule(Line("Where the models split differently", "bold"), Line(), width, focused=True)
        yield from _regions(tracings)


def _model(tracing: PipelineTrace, prompt: Prompt | None, width: int) -> Iterator[Line]:
    asked = tracing.pipeline, tracing.text, tracing.flags
    found = marks(*asked)
    changed_by: dict[int, list[str]] = {}
    for mark in found:
        for index in (index for change in mark.tokens for index in change.indexes):
            changed_by.setdefault(index, []).append(mark.setting)
    sections: dict[str, Iterable[Line]] = {
        "Phases": _phases(tracing, width),
        "Steps for each word": _words(tracing, width),
        "Tokens": token_table(*asked[:2], tracing.tokens, width, prompt, changed_by, indent=2),
        "Round trip": _round_trip(round_trip(*asked), width),
        "Settings that change this result": _marks(tracing, found, width),
    }
    for title, lines in sections.items():
        yield Line()
        yield Line(title, "bold underline")
        rest = iter(lines)
        yield next(rest, Line("  none", "dim"))
        yield from rest


def _run(cells: Iterable[Cell], width: int) -> Iterator[Line]:
    return flow(cells, width, Line().pad(_INDENT))


def _pieces(pieces: Iterable[str], width: int) -> Iterator[Line]:
    return _run(((terminal_text.visible(piece), "") for piece in pieces), width)


def _stage(name: str, kind: str, remark: str = "") -> Line:
    return Line(f"  {name}", "accent").add(f"  {kind}" * bool(kind)).add(f"  {remark}", "dim")


def _phases(tracing: PipelineTrace, width: int) -> Iterator[Line]:
    pipeline, text = tracing.pipeline, tracing.text
    yield _stage(
        "input", "", f"{counted(len(text), 'char')}, {counted(len(text.encode()), 'byte')}"
    )
    yield from _pieces([text], width)
    before = [(text, False)] if text else []
    absent = [phase for phase in PHASES[:3] if all(s.phase != phase for s in tracing.stages)]
    for stage in [*tracing.stages, None]:
        while absent and (stage is None or PHASES.index(absent[0]) < PHASES.index(stage.phase)):
            yield _stage(absent.pop(0), "", "none")
        if stage is not None:
            now = [(piece.text, piece.added_id is not None) for piece in stage.pieces]
            yield _stage(stage.name, stage.kind, "no change" * (now == before))
            if now != before:
                yield from _run(
                    ((terminal_text.visible(t), "mark" * added) for t, added in now), width
                )
                yield from _changes(stage, width)
            before = now
    own = [token.piece for word in tracing.words for token in word.tokens]
    yield _stage("model", pipeline.model.kind, counted(len(own), "token"))
    yield from _pieces(own, width)
    kinds = ", ".join(stage.kind for stage in pipeline.post_processor)
    final = [
        (terminal_text.visible(t.piece), "mark" * (t.byte_span is None)) for t in tracing.tokens
    ]
    is_same = own == [token.piece for token in tracing.tokens]
    yield _stage("post_processor", kinds, ("no change" if kinds else "none") * is_same)
    yield from () if is_same else _run(final, width)
    for output in tracing.decoding():
        yield _stage(output.name, output.kind)
        yield from _pieces(output.pieces, width)


def _changes(stage: StageOutput, width: int) -> Iterator[Line]:
    """Each distinct change once, with the place where it first happens."""
    first: dict[str, str] = {}
    for kind, byte_span, before, after in stage.changes:
        if kind != "spelled":
            texts = [before, after] if kind == "rewritten" else [before or after]
            what = " → ".join(terminal_text.clip(terminal_text.visible(text), 24) for text in texts)
            first.setdefault(
                what if kind == "rewritten" else f"{kind} {what}", span_label(byte_span)
            )
    if first:
        yield from _examples([f"{what} at {place}" for what, place in first.items()], width, "dim")


def _examples(texts: list[str], width: int, role: str = "") -> Iterator[Line]:
    cells = [(text, role) for text in texts[:_MAX_EXAMPLES]]
    cells += [(f"and {more:,} more", "dim")] if (more := len(texts) - len(cells)) else []
    return flow(cells, width, Line().pad(_INDENT), ";  ")


def _joined(tokens: Iterable[Token]) -> str:
    return "│".join(terminal_text.visible(token.piece) for token in tokens) or "nothing"


def _words(tracing: PipelineTrace, width: int) -> Iterator[Line]:
    """A word that comes again with the same tokens is told once."""
    seen = set()
    for word in tracing.words:
        key = word.text, tuple(token.id for token in word.tokens)
        if key not in seen:
            seen.add(key)
            line = Line("  ").add(
                terminal_text.clip(terminal_text.visible(word.text), width // 3), "bold"
            )
            line.add(" → ", "dim").add(terminal_text.clip(_joined(word.tokens), width // 2))
            line.add(f"  {span_label(word.byte_span)}", "dim")
            yield line.add("  an added token" * (word.account is None), "dim")
            yield from step_lines(word.account, width, _INDENT) if word.account else ()


def _round_trip(trip: RoundTrip, width: int) -> Iterator[Line]:
    if trip.is_exact:
        yield Line("  ✓ exact", "good")
        return
    yield from sentence(trip.summary, width, "warning", Line("  ✗ ", "warning"))
    yield from _pieces([trip.decoded], width)
    losses = trip.losses
    columns = [
        Column("bytes", [span_label(loss.byte_span) for loss in losses], "dim", right=True),
        Column("text", [terminal_text.visible(loss.original) for loss in losses], most_width=20),
        Column(
            "comes back as", [terminal_text.visible(loss.decoded) for loss in losses], most_width=20
        ),
        Column("cause", [terminal_text.message(loss.cause.culprit) for loss in losses], "mark"),
    ]
    yield from table(columns, _INDENT)


def _marks(tracing: PipelineTrace, found: list[SettingEffect], width: int) -> Iterator[Line]:
    for mark in found:
        values = f" is {shown_value(mark.value)}; with {shown_value(mark.flipped)}:"
        yield (
            Line("  ")
            .add(terminal_text.message(mark.setting), "mark")
            .add(terminal_text.message(values))
        )
        if mark.error:
            yield from sentence(mark.error, width, "error", Line().pad(_INDENT))
        changes = [
            f"{_joined(tracing.tokens[at.start : at.stop])} → {_joined(instead)}"
            for _, at, instead in mark.tokens
        ]
        changes += [
            f"decoded at {span_label(change.byte_span)}: "
            f"{terminal_text.visible(change.before) or 'nothing'}"
            f" → {terminal_text.visible(change.after) or 'nothing'}"
            for change in mark.decoded
        ]
        yield from _examples(list(dict.fromkeys(changes)), width) if changes else ()


def _regions(tracings: list[PipelineTrace]) -> Iterator[Line]:
    data = tracings[0].text.encode()
    regions = differing_regions(data, [tracing.tokens.byte_spans for tracing in tracings])
    columns = [
        Column("bytes", list(map(span_label, regions)), "dim", right=True),
        Column(
            "text",
            [terminal_text.visible(data[start:end]) for start, end in regions],
            most_width=20,
        ),
    ]
    for index, tracing in enumerate(tracings):
        own = [(token.byte_span, token) for token in tracing.tokens if token.byte_span]
        cells, at = [], 0
        for start, end in regions:
            while at < len(own) and own[at][0][1] <= start and own[at][0][0] < start:
                at += 1
            first = at
            while at < len(own) and own[at][0][0] < end:
                at += 1
            cells.append(_joined(token for _, token in own[first:at]))
        columns.append(Column(chr(ord("A") + index), cells))
    return table(columns, 2) if regions else iter([Line("  nowhere", "dim")])
