"""Go to the next place where the models split the text differently, however far away it is."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from toktrace.services.basics import Span
from toktrace.services.encodings import Encoding
from toktrace.services.token_window import differing_spans
from toktrace_app.session.jobs import Lane, job
from toktrace_app.session.notices import Notice, Remedy
from toktrace_app.session.selection import go_to
from toktrace_app.session.state import Question, Seek, State

_STRIDE_BYTES = 4096
_OVERLAP_BYTES = 512


def step(state: State, steps: int) -> State:
    """Steps that are asked for during a search are added to it."""
    start, end = state.buffer.selected_span
    # A difference that starts at the bare caret has not been visited yet.
    seek = state.seek or Seek(start - 1 if steps > 0 and start == end else start, 0)
    return replace(state, seek=seek._replace(steps=seek.steps + steps))


def question(state: State) -> Question[list[Span]]:
    if state.seek is None:
        return None
    if state.mode != "text":
        return Notice("Differences are found in a text.", remedy=Remedy.TEXT_MODE)
    encodings = tuple(slot.encoding for slot in state.slots if slot.encoding)
    if len(encodings) < 2:
        return Notice("Differences need two models.", remedy=Remedy.OPEN_MODEL)
    return job(_passed, encodings, state.seek, lane=Lane.OWN)


def apply_result(state: State) -> State:
    passed = state.outcome(question(state))
    if passed is None or state.seek is None:
        return state
    finished = replace(state, seek=None)
    if isinstance(passed, Notice):
        return finished.with_notice(*passed)
    if passed:
        return go_to(state, passed[-1])
    where = "after" if state.seek.steps > 0 else "before"
    told = f"The models split the text alike {where} this place."
    return finished.with_notice(told) if state.seek.steps else finished


def _passed(encodings: tuple[Encoding, ...], seek: Seek) -> list[Span]:
    return list(islice(_differences(encodings, seek), abs(seek.steps)))


def _differences(encodings: tuple[Encoding, ...], seek: Seek) -> Iterator[Span]:
    size, is_forwards = len(encodings[0].data), seek.steps > 0
    starts = (
        range(seek.from_byte + 1, size, _STRIDE_BYTES)
        if is_forwards
        else range(seek.from_byte - _STRIDE_BYTES, -_STRIDE_BYTES, -_STRIDE_BYTES)
    )
    for start in starts:
        end = start + _STRIDE_BYTES
        around = (max(0, start - _OVERLAP_BYTES), min(size, end + _OVERLAP_BYTES))
        spans = differing_spans([encoding.window(around) for encoding in encodings])
        within = [span for span in spans if start <= span[0] < end]
        yield from within if is_forwards else reversed(within)
