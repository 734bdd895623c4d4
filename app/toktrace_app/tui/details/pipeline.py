"""Pipeline: the text after each stage, with what that stage changed."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from toktrace.pipeline.record import Change, StageOutput
from toktrace.text.alignment import Span, utf8_len
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.lines import Line
from toktrace_app.tui import selection
from toktrace_app.tui.buffer import char_start
from toktrace_app.tui.details.tabs import Listing, Row, Work, rows_of
from toktrace_app.tui.state import Slot, State

_NAME_WIDTH = 19
# Every stage is shown from the same place: this many bytes before the selection.
_LEAD_BYTES = 14
_SHOWN_BYTES = 240
_MAX_CHANGES = 24


class Stage(NamedTuple):
    name: str
    kind: str
    output: Line
    changes: Line = Line()


def work(state: State, slot: Slot) -> Work | None:
    sight, pipeline = slot.sight, slot.pipeline
    if sight is None or pipeline is None or slot.is_behind:
        return None
    token = sight.spans[selection.token_index(state, slot)] if sight.ids else None
    spot = token[0] if token else min(state.spot, len(sight.data))
    # The start is a token's, so that the model's row lines up with the others.
    start = (
        sight.places[sight.index_at(spot - _LEAD_BYTES)]
        if spot > 2 * _LEAD_BYTES and sight.ids
        else 0
    )

    def run() -> list[Stage]:
        tracing = slot.tracing(sight.passage, state.flags.parse_special)
        shift = sight.passage_start
        shown = (max(start, sight.byte_span[0]), min(start + _SHOWN_BYTES, sight.byte_span[1]))
        near = (shown[0] - shift, shown[1] - shift)
        stages = [Stage("input", "", Line().add_text(sight.data[slice(*shown)]))]
        stages += [_text_stage(output, near) for output in tracing.stages]
        indices = [i for i, place in enumerate(sight.places) if shown[0] <= place <= shown[1]]
        own = [sight.ids[i] for i in indices if sight.spans[i]]
        ids = [sight.ids[i] for i in indices]
        added = ["special" if sight.spans[i] is None else "token" for i in indices]
        stages.append(
            Stage("model", pipeline.model.kind, _chips([pipeline.piece(i) or "" for i in own]))
        )
        if pipeline.post_processor or ids != own:
            kinds = " + ".join(stage.kind for stage in pipeline.post_processor)
            stages.append(
                Stage(
                    "post_processor", kinds, _chips([pipeline.piece(i) or "" for i in ids], added)
                )
            )
        stages.append(Stage("ids", "", Line(" ".join(map(str, ids)), "accent")))
        pieces = pipeline.decoder_input(ids)
        for placed, decoder in zip(pipeline.members("decoder"), pipeline.decoder, strict=True):
            before, pieces = pieces, decoder.decode(pieces)
            pairs = zip(before, pieces, strict=False) if len(before) == len(pieces) else ()
            roles = ["token" if old == new else "differs" for old, new in pairs]
            stages.append(Stage(placed.name, decoder.kind, _chips(pieces, roles)))
        return stages

    return Work((slot.inputs, sight.byte_span, start), run)


def _chips(pieces: Sequence[str], roles: Sequence[str] = ()) -> Line:
    line = Line()
    for index, piece in enumerate(pieces):
        line.add("│" * (index > 0), "rule").add(
            terminal_text.visible(piece), roles[index] if roles else "token"
        )
    return line


def _text_stage(output: StageOutput, near: Span) -> Stage:
    changes = [c for c in output.changes if near[0] <= c.byte_span[0] <= near[1]]
    changed = [c.byte_span for c in changes if c.kind in ("rewritten", "inserted")]
    line = Line()
    for piece in output.pieces:
        if piece.byte_span[1] < near[0] or piece.byte_span[0] > near[1]:
            continue
        data, part = piece.text.encode(), Line()
        first = bisect_left(
            range(len(data)), near[0], key=lambda at: piece.source_span(at, at + 1)[0]
        )
        offset = char_start(data, first)
        for char in data[offset : char_start(data, offset + 3 * _SHOWN_BYTES)].decode():
            span = piece.source_span(offset, offset := offset + utf8_len(char))
            if near[0] <= span[0] < near[1]:
                role = "token" if len(output.pieces) > 1 else ""
                role = "differs underline" if _is_within(span, changed) else role
                part.add(terminal_text.visible(char), role if piece.added_id is None else "special")
        if part.width:
            line.add("│" * (line.width > 0), "rule").extend(part)
    return Stage(output.name, output.kind, line, _summary(changes))


def _is_within(span: Span, changed: list[Span]) -> bool:
    index = bisect_right(changed, span[0], key=lambda each: each[0])
    return any(
        start <= span[0] and span[1] <= end for start, end in changed[max(0, index - 2) : index]
    )


def _summary(changes: list[Change]) -> Line:
    line = Line()
    distinct = dict.fromkeys((change.kind, change.before, change.after) for change in changes)
    for kind, before, after in list(distinct)[:_MAX_CHANGES]:
        if kind in ("rewritten", "spelled"):
            line.add(terminal_text.visible(before), "dim").add("→", "rule").add(
                terminal_text.visible(after), "warning"
            )
        else:
            line.add(f"{kind} ", "dim").add(terminal_text.visible(before or after), "warning")
        line.add("  ")
    return line


def listing(state: State, slot: Slot, answer: list[Stage] | None, width: int) -> Listing:
    rows: list[Row] = []
    before = None
    for stage in answer or ():
        name = Line(terminal_text.fit(terminal_text.message(stage.name), _NAME_WIDTH), "bold")
        kind = terminal_text.message(stage.kind)
        if kind and stage.output.plain == before and not stage.changes.width:
            rows.append(Row(name.add(f"{kind}: no change here", "dim")))
        else:
            note = Line(f"  {kind} ", "dim").pad(_NAME_WIDTH).extend(stage.changes)
            rows += rows_of([name.extend(stage.output), *([note] if kind else [])])
        before = stage.output.plain
    return Listing(rows)
