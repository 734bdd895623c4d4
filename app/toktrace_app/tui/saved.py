"""A saved trace on the screen. Its models are absent, so every answer is the recorded one."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from toktrace.tracefile.saved import open_trace
from toktrace_app.tui.buffer import Buffer
from toktrace_app.tui.launch import Mode
from toktrace_app.tui.models import loaded_slot
from toktrace_app.tui.state import LETTERS, State


def open_saved(state: State, path: Path) -> State:
    trace = open_trace(path)
    mode: Mode = "chat" if trace.is_chat else "text"
    parked = {**state.parked, state.mode: state.buffer}
    displaced = parked.pop(mode, None)
    state = replace(
        state,
        buffer=Buffer.of(trace.text),
        mode=mode,
        parked=parked,
        previous_text=displaced.text if displaced else state.previous_text,
        flags=trace.flags,
        slots=tuple(
            replace(loaded_slot(None, pipeline, pipeline), saved_from=path)
            for pipeline in trace.pipelines[: len(LETTERS)]
        ),
    )
    if len(trace.pipelines) > len(LETTERS):
        told = f"The trace holds {len(trace.pipelines)} models; the first {len(LETTERS)} are shown."
        return state.saying(told, "warning")
    return state.saying("This is a saved trace. Esc, then L, loads its models.")
