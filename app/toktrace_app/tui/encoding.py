"""Keep each model's tokens in step with the text: at once where that is quick, else behind."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from toktrace.base.errors import TokenizerError
from toktrace.pipeline.incremental import IncrementalEncoding
from toktrace.text.alignment import Span
from toktrace_app.tui import modes
from toktrace_app.tui.buffer import Edit, char_start
from toktrace_app.tui.faults import describe
from toktrace_app.tui.jobs import SLOW, Job
from toktrace_app.tui.sight import Sight
from toktrace_app.tui.state import Slot, State

# Besides what is on show, a key may encode this much: a few milliseconds' worth.
_SPARE_BYTES = 4096
_FEW_TOKENS = 1024
_MARGIN_BYTES = 384


def follow_text(state: State, slot: Slot, edit: Edit | None) -> Slot:
    """The slot with the tokens around the selection. `edit` is what just changed the text."""
    if slot.pipeline is None:
        return slot
    settings = (slot.pipeline, state.mode, state.flags)
    inputs = (settings, state.buffer.revision)
    if slot.inputs != inputs:
        was_edited = slot.inputs == (settings, state.buffer.previous_revision)
        slot = replace(_restart(state, slot, edit if was_edited else None), inputs=inputs)
    if slot.document is None and slot.whole is None and slot.problem is None:
        slot = _take_reading(state, slot)
    if slot.problem is not None:
        return slot
    try:
        return _look(state, _take_encoding(state, slot))
    except Exception as error:
        return _failed(slot, error)


def _restart(state: State, slot: Slot, edit: Edit | None) -> Slot:
    assert slot.pipeline is not None
    document, data = None, slot.data
    if state.mode == "text":
        data = state.buffer.data
        if edit and slot.document:
            document = slot.document.edited(edit.byte_start, edit.old_end, edit.inserted.decode())
        else:
            document = _document(state, slot, state.buffer.text)
    return replace(
        slot,
        document=document,
        data=data,
        whole=None,
        awaited=None,
        token_count=None,
        is_behind=True,
        problem=None,
    )


def _document(state: State, slot: Slot, text: str) -> IncrementalEncoding:
    assert slot.pipeline is not None
    return IncrementalEncoding(slot.pipeline, text, state.flags)


def _failed(slot: Slot, error: Exception) -> Slot:
    problem = describe(error) + ". Esc, then L, does that." * bool(slot.saved_from)
    return replace(slot, problem=problem, sight=None, awaited=None, is_behind=False)


def _take_reading(state: State, slot: Slot) -> Slot:
    """Take in what the background made of pasted ids or of a chat."""
    result = state.results.get((state.mode, slot.key))
    if result is None or result.key != slot.inputs:
        return slot
    if result.error:
        return _failed(slot, result.error)
    if state.mode == "ids":
        whole = result.value.sight
        return replace(slot, whole=whole, data=whole.data, token_count=len(whole.ids))
    text = result.value.text
    return replace(slot, document=_document(state, slot, text), data=text.encode())


def _take_encoding(state: State, slot: Slot) -> Slot:
    result = state.results.get(("encode", slot.key))
    if result is None or result.key != (slot.inputs, slot.awaited):
        return slot
    if result.error:
        return _failed(slot, result.error)
    return replace(slot, whole=result.value, awaited=None, is_behind=True)


def _look(state: State, slot: Slot) -> Slot:
    window = state.window(slot)
    counted = state.results.get(("count", slot.key))
    if slot.token_count is None and counted and counted.key == slot.inputs and not counted.error:
        slot = replace(slot, token_count=counted.value)
    if slot.sight and not slot.is_behind and slot.sight.covers(window):
        return slot
    whole, most_bytes = slot.whole, window[1] - window[0] + _SPARE_BYTES
    if whole is None or not whole.covers(window):
        if slot.document is None:
            return slot
        excerpt = None if slot.awaited else slot.document.excerpt(*window, most_bytes)
        if excerpt is None:
            return _provisional(replace(slot, awaited=slot.awaited or window), window)
        whole = Sight.of(slot.data, excerpt)
    size_bytes = whole.byte_span[1] - whole.byte_span[0]
    is_large = len(whole.ids) > _FEW_TOKENS and size_bytes > most_bytes and not slot.saved_from
    return replace(
        slot,
        whole=whole if is_large or slot.document is None else None,
        sight=whole.narrowed(window) if is_large else whole,
        token_count=len(whole.ids) if whole.is_whole else slot.token_count,
        is_behind=False,
    )


def _provisional(slot: Slot, window: Span) -> Slot:
    """Until the exact tokens come, those of the window alone. The pane says that they are."""
    document, data = slot.document, slot.data
    if document is None or slot.saved_from:
        return slot
    start, end = (
        char_start(data, window[0] - _MARGIN_BYTES),
        char_start(data, window[1] + _MARGIN_BYTES),
    )
    text = data[start:end].decode()
    tokens = document.pipeline.tokenize(text, document.flags)
    spans = [span and (span[0] + start, span[1] + start) for span in tokens.byte_spans]
    sight = Sight(data, (start, end), tokens.ids, spans, text, start)
    return replace(slot, sight=sight.narrowed(window), is_behind=False)


def encoding_jobs(state: State, slot: Slot) -> Iterator[Job]:
    document, pipeline = slot.document, slot.pipeline
    if pipeline is None or slot.problem is not None:
        return
    if state.mode != "text":
        yield Job((state.mode, slot.key), slot.inputs, lambda: _read(state, slot))
    if document and (window := slot.awaited):
        name, key = ("encode", slot.key), (slot.inputs, window)
        yield Job(
            name, key, lambda: _encode(document, slot.data, window), lane=f"encode {slot.key}"
        )
    elif document and slot.token_count is None:
        yield Job(("count", slot.key), slot.inputs, lambda: _count(document), lane=SLOW)


def _read(state: State, slot: Slot) -> object:
    assert slot.pipeline is not None
    if state.mode == "chat":
        return modes.read_chat(slot, state.buffer.text)
    from toktrace_app.tui.pasted import read_ids

    if slot.saved_from:
        raise TokenizerError("A saved trace has no vocabulary; open the model itself")
    return read_ids(slot.pipeline, state.buffer)


def _encode(document: IncrementalEncoding, data: bytes, window: Span) -> Sight:
    excerpt = document.excerpt(*window)
    assert excerpt is not None
    sight = Sight.of(data, excerpt)
    return sight.indexed()


def _count(document: IncrementalEncoding) -> int | None:
    document.complete()
    return document.token_count
