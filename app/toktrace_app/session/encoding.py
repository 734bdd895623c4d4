"""Update each model's tokens after a change of the text, the selection or the model.

Only the tokens near the selection are needed, and those are encoded at once. Where that would take
too long, provisional tokens are shown while a job encodes the rest. Chats, pasted ids and a
dataset's rows are always read by a job.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from toktrace.services.basics import EncodeFlags, Span
from toktrace.services.encodings import SPARE_BYTES, Encoding
from toktrace.services.open_models import Model
from toktrace_app.session import audits, ids_mode, selection
from toktrace_app.session.buffer import Edit, Revision
from toktrace_app.session.jobs import Lane, job
from toktrace_app.session.notices import Notice, Remedy, error_notice
from toktrace_app.session.state import Inputs, Question, Slot, State


def updated(state: State, slot: Slot, edit: Edit | None) -> Slot:
    """The slot with the tokens around the selection. `edit` is what just changed the text."""
    if slot.model is None:
        return slot
    inputs = Inputs(slot.model, state.mode, slot.flags, state.buffer.revision)
    before = slot
    if slot.inputs != inputs:
        slot = _cleared(slot, inputs)
    if state.mode == "dataset":
        return _with_row(state, slot)
    if slot.problem:
        return slot
    try:
        if slot is not before and state.mode == "text":
            encoding = _text_encoding(state, inputs, before, edit)
            slot = replace(slot, encoding=encoding, data=encoding.data)
        return _with_ids(state, slot) if state.mode == "ids" else _with_tokens(state, slot)
    except Exception as error:
        return _failed(slot, error_notice(error))


def questions(state: State) -> Iterator[Question[object]]:
    for slot in state.slots:
        yield from (ids_mode.reading(state, slot), _chat(slot), _pending(slot), _count(slot))


def _cleared(slot: Slot, inputs: Inputs | None) -> Slot:
    return replace(
        slot, inputs=inputs, encoding=None, data=b"", window=None, token_count=None,
        pending_span=None, problem=None, row=None, focus=None,
    )  # fmt: skip


def _with_row(state: State, slot: Slot) -> Slot:
    row, view = state.outcome(audits.row(state, slot)), state.dataset
    if row is None or view is None or isinstance(row, Notice) or not row.sides:
        problem = row if row is None or isinstance(row, Notice) else Notice(row.problem, "error")
        if slot.row is None and slot.problem == problem:
            return slot
        return replace(_cleared(slot, slot.inputs), problem=problem)
    finding = row.main_finding(view.chosen[0] if view.chosen else None)
    shown = row.side(view.side, finding)
    if slot.row is not shown:
        slot = _cleared(slot, slot.inputs)
        slot = replace(slot, row=shown, encoding=shown, data=shown.data, token_count=shown.count())
    if slot.focus != (focus := shown.focus(finding)):
        slot = replace(slot, focus=focus)
    place = state.selected_token if slot.key == state.slots[state.active].key else None
    place = place or selection.own_focus(state, slot) or state.selected_token or focus
    span = _span_around(place.byte, state, slot.data)
    if slot.window and slot.window.covers(span):
        return slot
    return replace(slot, window=shown.window(span))


def _text_encoding(state: State, inputs: Inputs, before: Slot, edit: Edit | None) -> Encoding:
    previous = state.buffer.previous_revision
    if (
        edit
        and before.encoding
        and previous
        and before.inputs == inputs._replace(revision=previous)
    ):
        span = edit.byte_start, edit.old_end
        if edited := before.encoding.edited(span, edit.inserted.decode(), inputs.revision.data):
            return edited
    return inputs.model.encoding(inputs.revision.data, inputs.flags)


def _with_ids(state: State, slot: Slot) -> Slot:
    reading = state.outcome(ids_mode.reading(state, slot))
    if isinstance(reading, Notice):
        return _failed(slot, reading)
    if reading is None:
        return slot
    every = reading.all_tokens
    span = _wanted_span(state, every.data)
    if slot.window and slot.window.covers(span):
        return slot
    return replace(slot, data=every.data, window=every.around(span), token_count=len(every.ids))


def _with_tokens(state: State, slot: Slot) -> Slot:
    chat, finished = state.outcome(_chat(slot)), state.outcome(_pending(slot))
    count = state.outcome(_count(slot))
    for outcome in (chat, finished, count):
        if isinstance(outcome, Notice):
            return _failed(slot, outcome)
    if isinstance(chat, Encoding):
        slot = replace(slot, encoding=chat, data=chat.data)
    if finished:
        slot = replace(slot, window=None, pending_span=None)
    if isinstance(count, int):
        slot = replace(slot, token_count=count)
    span = _wanted_span(state, slot.data)
    if slot.encoding is None or (slot.window and slot.window.covers(span)):
        return slot
    max_bytes = 0 if slot.pending_span else span[1] - span[0] + SPARE_BYTES
    window = slot.encoding.quick_window(span, max_bytes)
    return replace(
        slot,
        window=window,
        pending_span=(slot.pending_span or span) if window.is_provisional else None,
        token_count=len(window.ids) if window.is_whole else slot.token_count,
    )


def _wanted_span(state: State, data: bytes) -> Span:
    return _span_around(state.cursor_byte, state, data)


def _span_around(byte: int, state: State, data: bytes) -> Span:
    """What to encode. It moves in strides, so that results outlast a small move."""
    reach, stride = state.reach_bytes, state.reach_bytes // 4
    middle = min(byte, len(data)) // stride * stride
    return max(0, middle - reach), min(len(data), middle + stride + reach)


def _failed(slot: Slot, problem: Notice) -> Slot:
    problem = problem._replace(remedy=Remedy.LOAD_SAVED) if slot.saved else problem
    return replace(slot, problem=problem, encoding=None, window=None, pending_span=None)


def _chat(slot: Slot) -> Question[Encoding]:
    inputs = slot.inputs
    if inputs is None or inputs.mode != "chat" or slot.encoding or slot.problem:
        return None
    return job(_encode_chat, inputs.model, inputs.revision, inputs.flags)


def _encode_chat(model: Model, revision: Revision, flags: EncodeFlags) -> Encoding:
    return model.chat_encoding(revision.text, flags)


def _pending(slot: Slot) -> Question[object]:
    if slot.encoding is None or slot.pending_span is None:
        return None
    return job(slot.encoding.window, slot.pending_span, lane=Lane.OWN)


def _count(slot: Slot) -> Question[int]:
    if slot.encoding is None or slot.pending_span or slot.token_count is not None:
        return None
    return job(slot.encoding.count, lane=Lane.SLOW)
