"""From a Launch and the stored session to the running app."""

from __future__ import annotations

import gc
import os
import sys
from dataclasses import replace

from toktrace.base.errors import TokenizerError
from toktrace_app.tui.access import Access
from toktrace_app.tui.autosave import Autosave
from toktrace_app.tui.buffer import Buffer
from toktrace_app.tui.launch import Launch, ModelSpec
from toktrace_app.tui.models import new_slot
from toktrace_app.tui.session import Session, SessionStore
from toktrace_app.tui.state import LETTERS, State
from toktrace_app.tui.store import Store

FIRST_MODELS = (ModelSpec("sample:byte-bpe"), ModelSpec("sample:wordpiece"))
FIRST_TEXT = (
    "Retokenizing isn't free: the Café wants 1234 🤗\nType here, and watch each model cut it."
)
# How long a busy background thread may keep a key waiting, each time that the key needs Python.
_SWITCH_SECONDS = 0.0005


def first_state(launch: Launch, session: Session) -> State:
    named = [_spec(model, launch) for model in launch.models]
    specs = (named or session.models or FIRST_MODELS)[: len(LETTERS)]
    mode = session.mode if launch.text is None and launch.mode == "text" else launch.mode
    texts = {"text": FIRST_TEXT, **session.texts}
    previous_text = session.previous_text
    if launch.text is not None:
        if session.texts.get(mode, launch.text) not in (launch.text, ""):
            previous_text = session.texts[mode]
        texts[mode] = launch.text
    state = State(
        buffer=Buffer.of(texts.pop(mode, "")).move(launch.caret_byte),
        mode=mode,
        parked={other: Buffer.of(text) for other, text in texts.items()},
        previous_text=previous_text,
        slots=tuple(new_slot(spec, launch.settings) for spec in specs),
        recent_models=session.recent_models,
        flags=launch.flags,
        access=Access(launch.browser, tuple(spec.source for spec in named)),
        theme=session.theme,
        needs_a_model=bool(named) and launch.browser is None,
    )
    if launch.saved_trace is not None:
        from toktrace_app.tui.saved import open_saved

        return open_saved(state, launch.saved_trace)
    return state


def _spec(model: str | ModelSpec, launch: Launch) -> ModelSpec:
    spec = ModelSpec(model) if isinstance(model, str) else model
    return replace(
        spec, preset=spec.preset or launch.preset, pattern=spec.pattern or launch.pattern
    )


def start(launch: Launch) -> int:
    # Starting makes many objects and no garbage. Frozen, they cost later collections nothing.
    gc.disable()
    sys.setswitchinterval(_SWITCH_SECONDS)
    sessions = SessionStore()
    if launch.browser is not None:
        sessions.path = None
    state = first_state(launch, sessions.load())
    store = Store(state.saying(sessions.problem, "warning") if sessions.problem else state)
    # Textual otherwise waits a tenth of a second to tell Esc from the start of a sequence.
    os.environ.setdefault("ESCDELAY", "30")
    from toktrace_app.tui.app import ToktraceApp

    store.take_posted()
    if store.state.fatal_error is None:
        if launch.browser is None:
            _claim_terminal(store)
        autosave = Autosave(sessions, lambda text: store.post(lambda s: s.saying(text, "warning")))
        app = ToktraceApp(store, autosave.note)
        gc.freeze()
        gc.enable()
        try:
            app.run()
        finally:
            store.jobs.want(())
            autosave.flush()
        if app.return_code:
            return app.return_code if app.return_code > 128 else 2
    gc.enable()
    if store.state.fatal_error is not None:
        raise TokenizerError(store.state.fatal_error)
    return 0


def _claim_terminal(store: Store) -> None:
    """Read keys from the terminal, even where the text came down a pipe."""
    try:
        if not os.isatty(0):
            with open("CONIN$" if sys.platform == "win32" else "/dev/tty", "rb") as terminal:  # noqa: PTH123
                os.dup2(terminal.fileno(), 0)
        if os.isatty(2):
            return
    except OSError:
        pass
    # A model that is missing is the more useful thing to be told.
    while store.state.needs_a_model and store.state.fatal_error is None:
        store.wait_for_posted()
    raise TokenizerError(
        store.state.fatal_error
        or "the app needs a terminal; without one, use `toktrace encode`, `trace` or `serve`"
    )
