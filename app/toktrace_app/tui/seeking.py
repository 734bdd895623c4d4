"""Find the next place where the models cut differently, however far away it is."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from toktrace.text.alignment import Span
from toktrace_app.tui.faults import describe
from toktrace_app.tui.jobs import Job
from toktrace_app.tui.notes import common_regions
from toktrace_app.tui.selection import go_to
from toktrace_app.tui.sight import Sight
from toktrace_app.tui.state import Seek, Slot, State

_NAME = ("seek", None)
_STRIDE_BYTES = 4096
_OVERLAP_BYTES = 512


def seek_jobs(state: State) -> Iterator[Job]:
    if seek := state.seek:
        slots = [slot for slot in state.slots if slot.document and slot.problem is None]
        yield Job(_NAME, seek, lambda: _find(slots, seek), lane="seek")


def arrive(state: State) -> State:
    result = state.results.get(_NAME)
    if result is None:
        return state
    seek = state.seek
    state = replace(state, results={k: v for k, v in state.results.items() if k != _NAME})
    if seek is None or result.key != seek:
        return state
    if result.value:
        return go_to(state, result.value)
    where = "after" if seek.steps > 0 else "before"
    text = describe(result.error) if result.error else f"The models cut alike {where} this place."
    return replace(state, seek=None).saying(text)


def _find(slots: list[Slot], seek: Seek) -> Span | None:
    passed = list(islice(_regions(slots, seek), abs(seek.steps)))
    return passed[-1] if passed else None


def _regions(slots: list[Slot], seek: Seek) -> Iterator[Span]:
    if len(slots) < 2:
        return
    size, wholes = len(slots[0].data), {slot.key: slot.whole for slot in slots}

    def sight(slot: Slot, span: Span) -> Sight:
        whole = wholes[slot.key]
        if whole is None or not whole.covers(span):
            excerpt = slot.document.excerpt(*span) if slot.document else None
            assert excerpt is not None
            whole = wholes[slot.key] = Sight.of(slot.data, excerpt)
        return whole.narrowed(span)

    is_forwards = seek.steps > 0
    starts = (
        range(seek.from_byte + 1, size, _STRIDE_BYTES)
        if is_forwards
        else range(seek.from_byte - _STRIDE_BYTES, -_STRIDE_BYTES, -_STRIDE_BYTES)
    )
    for start in starts:
        end = start + _STRIDE_BYTES
        around = (max(0, start - _OVERLAP_BYTES), min(size, end + _OVERLAP_BYTES))
        regions = common_regions([sight(slot, around) for slot in slots])
        within = [region for region in regions if start <= region[0] < end]
        yield from within if is_forwards else reversed(within)
