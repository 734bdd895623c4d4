"""Start the terminal app. The models load in the background while Textual is being imported."""

from __future__ import annotations

import gc
import os
import sys

from toktrace import TokenizerError
from toktrace_app.session.launch import Launch

# How long a busy background thread may keep a key waiting, each time that the key needs Python.
_SWITCH_SECONDS = 0.0005
_NO_TERMINAL = "the app needs a terminal; without one, use `toktrace encode`, `trace` or `serve`"


def run(launch: Launch) -> int:
    """Run the app until the user quits, and return the exit status.

    Raises TokenizerError if there is no terminal, or if no model that was named can be opened.
    """
    # Starting makes many objects and no garbage. Frozen, they cost later collections nothing.
    gc.disable()
    try:
        return _run(launch)
    finally:
        gc.enable()


def _run(launch: Launch) -> int:
    from toktrace_app.session.autosave import Autosave
    from toktrace_app.session.startup import first_state
    from toktrace_app.session.storage import SessionFile
    from toktrace_app.session.store import Store

    file = SessionFile()
    if launch.browser is not None:
        file.path = None
    state = first_state(launch, file.load())
    store = Store(state.with_notice(file.problem, "warning") if file.problem else state)
    # Textual otherwise waits a tenth of a second to tell Esc from the start of a sequence.
    os.environ.setdefault("ESCDELAY", "30")
    from toktrace_app.tui.app import ToktraceApp

    store.take_posted()
    if launch.browser is None and not _claim_terminal():
        # A model that is missing is the more useful thing to be told.
        while store.state.needs_a_model and store.state.fatal_error is None:
            store.wait_for_posted()
        raise TokenizerError(store.state.fatal_error or _NO_TERMINAL)
    if store.state.fatal_error is None:
        autosave = Autosave(store, file)
        app = ToktraceApp(store, autosave.check)
        sys.setswitchinterval(_SWITCH_SECONDS)
        gc.freeze()
        gc.enable()
        try:
            app.run()
        finally:
            store.close()
            autosave.flush()
        if app.return_code:
            return app.return_code if app.return_code > 128 else 2
    if store.state.fatal_error is not None:
        raise TokenizerError(store.state.fatal_error)
    return 0


def _claim_terminal() -> bool:
    """Read keys from the terminal, even where the text came down a pipe. False if there is none."""
    try:
        if not os.isatty(0):
            with open("CONIN$" if sys.platform == "win32" else "/dev/tty", "rb") as terminal:  # noqa: PTH123
                os.dup2(terminal.fileno(), 0)
    except OSError:
        return False
    return os.isatty(2)
