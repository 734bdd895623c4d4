"""Write the session to disk a moment after each change, so that a crash loses nothing."""

from __future__ import annotations

import threading
import time
from dataclasses import replace

from toktrace import TokenizerError
from toktrace_app.session.launch import ModelSpec
from toktrace_app.session.startup import FIRST_TEXT
from toktrace_app.session.state import Slot, State
from toktrace_app.session.storage import SessionFile, StoredSession
from toktrace_app.session.store import Store

_DELAY_SECONDS = 0.2
# Writing holds up keys for a moment, so a long text is written less often.
_DELAY_SECONDS_PER_MB = 0.8


class Autosave:
    """The front calls `check` after each change, and `flush` before it ends."""

    def __init__(self, store: Store, file: SessionFile) -> None:
        self._store, self._file = store, file
        self._seen: object = None
        self._latest: State | None = None
        self._saved: State | None = None
        self._is_due = self._is_scheduled = False
        self._writing = threading.Lock()
        self._last_problem = file.problem

    def check(self) -> None:
        state = self._store.state
        seen = (
            state.buffer.revision,
            state.theme,
            state.pair._replace(window_index=0),
            [(s.key, s.model, s.flags) for s in state.slots],
        )
        # A start that may yet fail changes nothing on disk, and nor does reading a saved trace.
        is_temporary = state.needs_a_model or any(slot.saved for slot in state.slots)
        if seen != self._seen and not (is_temporary and state.buffer.last_edit is None):
            self._seen, self._latest, self._is_due = seen, state, True
        if self._is_due and not self._is_scheduled:
            self._is_due, self._is_scheduled = False, True
            delay = _DELAY_SECONDS + len(state.buffer.data) / 1e6 * _DELAY_SECONDS_PER_MB
            self._store.run_task(lambda: self._flush_after(delay), self._finish)

    def flush(self) -> StoredSession | str | None:
        """Gives what the file now holds or why it could not be written, if there was a change."""
        with self._writing:
            state = self._latest
            if state is None or state is self._saved:
                return None
            try:
                stored = self._file.save(stored_session(state))
            except TokenizerError as error:
                return f"The session is not being kept. {error}"
            self._saved = state
            return stored

    def _flush_after(self, delay: float) -> StoredSession | str | None:
        time.sleep(delay)
        return self.flush()

    def _finish(self, outcome: StoredSession | str | None) -> None:
        self._is_scheduled = False
        if isinstance(outcome, StoredSession):
            self._store.change(lambda state: replace(state, other_texts=outcome.other_texts))
        problem = outcome if isinstance(outcome, str) else self._file.problem
        if problem and problem != self._last_problem:
            self._last_problem = problem
            self._store.change(lambda state: state.with_notice(problem, "warning"))
        self.check()


def stored_session(state: State) -> StoredSession:
    buffers = {**state.inactive_buffers, state.mode: state.buffer}
    texts = {mode: buffer.text for mode, buffer in buffers.items() if mode != "dataset"}
    if texts.get("text") == FIRST_TEXT:  # Nobody typed it, so it must not replace another app's.
        del texts["text"]
    return StoredSession(
        texts=texts,
        previous_text=state.previous_text,
        mode=state.text_mode,
        models=tuple(filter(None, (_stored_spec(state, slot) for slot in state.slots))),
        recent_models=state.recent_models,
        theme=state.theme,
        paired_text=state.pair.other.text if state.pair.other else None,
        is_paired_first=state.pair.is_second,
        limits=state.pair.limits,
    )


def _stored_spec(state: State, slot: Slot) -> ModelSpec | None:
    """What opens this slot's model again, with its changes."""
    if slot.spec is None or slot.model is None:
        return slot.incoming
    flags = None if slot.flags == state.flags else slot.flags
    return replace(slot.spec, settings=slot.model.typed_changes, flags=flags)
