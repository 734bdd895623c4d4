"""Keep the session on disk a moment behind the screen, so that a crash loses nothing."""

from __future__ import annotations

import threading
from collections.abc import Callable

from toktrace.base.errors import TokenizerError
from toktrace_app.tui.models import stored_spec
from toktrace_app.tui.session import Session, SessionStore
from toktrace_app.tui.state import State

_DELAY_SECONDS = 0.2
# Writing holds up keys for a moment, so a long text is written less often.
_DELAY_SECONDS_PER_MB = 0.8


class Autosave:
    def __init__(self, store: SessionStore, warn: Callable[[str], None]) -> None:
        self._store, self._warn = store, warn
        self._unsaved: State | None = None
        self._noted: object = None
        self._timer: threading.Timer | None = None
        self._writing = threading.Lock()
        self._has_warned = False

    def note(self, state: State) -> None:
        kept = (state.buffer.revision, state.theme, [(s.key, s.pipeline) for s in state.slots])
        # A start that may yet fail changes nothing on disk, and nor does reading a saved trace.
        is_passing = state.needs_a_model or any(slot.saved_from for slot in state.slots)
        if kept == self._noted or (is_passing and state.buffer.last_edit is None):
            return
        self._noted, self._unsaved = kept, state
        if self._timer is None:
            delay = _DELAY_SECONDS + len(state.buffer.data) / 1e6 * _DELAY_SECONDS_PER_MB
            self._timer = threading.Timer(delay, self.flush)
            self._timer.daemon = True
            self._timer.start()

    def flush(self) -> None:
        with self._writing:
            self._timer = None
            state, self._unsaved = self._unsaved, None
            try:
                if state is not None:
                    self._store.save(session_of(state))
            except TokenizerError as error:
                if not self._has_warned:
                    self._has_warned = True
                    self._warn(f"The session is not being kept. {error}")


def session_of(state: State) -> Session:
    buffers = {**state.parked, state.mode: state.buffer}
    return Session(
        texts={mode: buffer.text for mode, buffer in buffers.items()},
        previous_text=state.previous_text,
        mode=state.mode,
        models=tuple(filter(None, map(stored_spec, state.slots))),
        recent_models=state.recent_models,
        theme=state.theme,
    )
