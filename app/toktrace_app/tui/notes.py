"""What is worked out behind the tokens, for the part on show: marks, differences, losses."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from toktrace.text.alignment import Span
from toktrace_app.terminal import terminal_text
from toktrace_app.tui.buffer import char_start
from toktrace_app.tui.jobs import SLOW, Job
from toktrace_app.tui.sight import Sight, TokenKey
from toktrace_app.tui.state import Slot, State

if TYPE_CHECKING:
    from toktrace.doctor.finding import Finding
    from toktrace.explain.round_trip import RoundTrip

# A longer text is examined only around the selection.
MAX_EXAMINED_BYTES = 100_000


class Notes(NamedTuple):
    """Something for each token that has it, in a text of `size_bytes`."""

    size_bytes: int
    by_token: dict[TokenKey, Any]
    found: Sequence[Any] = ()


class Remark(NamedTuple):
    text: str
    role: str
    chip_role: str = "token"


class Trip(NamedTuple):
    sight: Sight
    result: RoundTrip
    summary: str


def note_jobs(state: State) -> Iterator[Job]:
    slots = [slot for slot in state.slots if slot.sight and slot.pipeline and not slot.is_behind]
    if state.mode == "text" and len(slots) > 1:
        sights = [slot.sight for slot in slots if slot.sight]
        for slot in slots:
            yield Job(("differs", slot.key), tuple(sights), partial(_differs, slot, sights))
    for slot in slots:
        if slot.document is not None:
            yield Job(("round trip", slot.key), slot.sight, partial(_round_trip, slot))
        if slot.document is not None and state.shows_marks:
            yield Job(("marks", slot.key), slot.sight, partial(_marks, slot))
        if state.mode != "text" and (reading := state.answer(state.mode, slot)):
            yield Job(("remarks", slot.key), slot.sight, partial(reading.remarks, slot))
    for slot in slots:
        key = slot.inputs if len(slot.data) <= MAX_EXAMINED_BYTES else slot.sight
        yield Job(("text findings", slot.key), key, partial(_text_findings, state, slot), SLOW)
    for slot in state.slots:
        if slot.pipeline:
            yield Job(
                ("file findings", slot.key), slot.pipeline, partial(_file_findings, slot), SLOW
            )


def reader(state: State, slot: Slot, kind: str) -> Callable[[int], Any]:
    """Looks notes up by a token's index.

    Just after an edit they are of the text before it. They are carried over to the tokens that
    only moved, so that they do not flicker.
    """
    is_on = {
        "marks": state.shows_marks and state.mode != "ids",
        "differs": state.mode == "text" and sum(bool(each.sight) for each in state.slots) > 1,
        "remarks": state.mode != "text",
    }[kind]
    notes: Notes | None = state.answer(kind, slot) if is_on else None
    if notes is None or slot.sight is None:
        return lambda index: None
    ids, spans, by_token = slot.sight.ids, slot.sight.spans, notes.by_token
    growth = len(slot.sight.data) - notes.size_bytes
    edit = state.buffer.last_edit
    edited_at = edit.new_end if edit else 0

    def read(index: int) -> Any:
        span = spans[index]
        if growth and span and span[0] >= edited_at:
            span = span[0] - growth, span[1] - growth
        return by_token.get((span, ids[index]))

    return read


def common_regions(sights: Sequence[Sight]) -> list[Span]:
    """Where the sights cut differently, within the part of the text that they all hold."""
    from toktrace.explain.regions import differing_regions

    start, end = max(s.byte_span[0] for s in sights), min(s.byte_span[1] for s in sights)
    data = sights[0].data
    # A token across either edge would look like a difference, so draw the edges in.
    edges = set.intersection(*({0, len(data), *_edges(sight)} for sight in sights))
    inner = sorted(edge for edge in edges if start <= edge == char_start(data, edge) <= end)
    if len(inner) > 1:
        start, end = inner[0], inner[-1]
    return differing_regions(data[start:end], [sight.spans for sight in sights], start)


def _edges(sight: Sight) -> Iterator[int]:
    return (edge for span in sight.spans if span for edge in span)


def _differs(slot: Slot, sights: list[Sight]) -> Notes:
    sight, regions = slot.sight, common_regions(sights)
    assert sight is not None
    differing = {sight.key(index): True for span in regions for index in sight.overlapping(span)}
    return Notes(len(sight.data), differing, regions)


def _round_trip(slot: Slot) -> Trip:
    from toktrace.explain.round_trip import excerpt_round_trip

    assert slot.document and slot.sight
    excerpt = slot.sight.excerpt(slot.document.pipeline)
    result = slot.saved.round_trip if slot.saved else excerpt_round_trip(slot.document, excerpt)
    return Trip(slot.sight, result, result.summary)


def _marks(slot: Slot) -> Notes:
    from toktrace.explain.setting_effects import excerpt_marks

    sight = slot.sight
    assert slot.document and sight
    excerpt = sight.excerpt(slot.document.pipeline)
    marks = slot.saved.marks if slot.saved else excerpt_marks(slot.document, excerpt)
    by_token: dict[TokenKey, dict[str, str]] = {}
    for mark in marks:
        for change in mark.tokens:
            instead = "│".join(terminal_text.visible(token.piece) for token in change.instead[:8])
            for index in change.indexes:
                by_token.setdefault(sight.key(index), {})[mark.setting] = instead
    return Notes(len(sight.data), by_token, marks)


def _file_findings(slot: Slot) -> list[Finding]:
    from toktrace.doctor.examine import file_findings

    assert slot.pipeline is not None
    return slot.saved.findings if slot.saved else file_findings(slot.pipeline)


def _text_findings(state: State, slot: Slot) -> list[Finding]:
    from toktrace.doctor.examine import text_findings

    if slot.document is None or slot.sight is None or slot.saved:
        return []
    text, shift = slot.document.text, 0
    prompt = state.answer("chat", slot).prompt if state.mode == "chat" else None
    if len(slot.data) > MAX_EXAMINED_BYTES:
        text, shift, prompt = slot.sight.passage, slot.sight.passage_start, None
    flags = state.flags
    found = text_findings(slot.document.pipeline, text, flags, prompt)
    return [
        replace(each, byte_spans=tuple((a + shift, b + shift) for a, b in each.byte_spans))
        for each in found
    ]


def findings(state: State, slot: Slot) -> list[Finding]:
    """Worst first. Those of the file are left out while a changed model is examined again."""
    of_file = state.results.get(("file findings", slot.key))
    in_file = of_file.value if of_file and of_file.key is slot.pipeline else None
    in_text = state.answer("text findings", slot)
    if not in_file and not in_text:
        return []
    from toktrace.doctor.examine import combined

    return combined(in_file or [], in_text or [])


def finding_count(state: State) -> int:
    return sum(each.severity != "note" for slot in state.slots for each in findings(state, slot))
