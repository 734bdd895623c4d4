"""The first state, from what was asked for and what was stored."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from toktrace.services.open_models import open_saved
from toktrace_app.session import datasets, pairs
from toktrace_app.session.access import Access
from toktrace_app.session.buffer import Buffer
from toktrace_app.session.launch import MAX_MODELS, Launch, Mode, ModelSpec
from toktrace_app.session.models import new_slot
from toktrace_app.session.notices import Remedy
from toktrace_app.session.state import Pair, Slot, State, Tab
from toktrace_app.session.storage import StoredSession

FIRST_MODELS = (ModelSpec("sample:byte-bpe"), ModelSpec("sample:wordpiece"))
FIRST_TEXT = (
    "Retokenizing isn't free: the Café wants 1234 🤗\nType here, and watch each model cut it."
)


def first_state(launch: Launch, stored: StoredSession) -> State:
    named = [_spec(model, launch) for model in launch.models]
    specs = (named or stored.models or FIRST_MODELS)[:MAX_MODELS]
    mode = stored.mode if launch.text is None and launch.mode == "text" else launch.mode
    texts = {"text": FIRST_TEXT, **stored.texts}
    previous_text, paired_text = stored.previous_text, stored.paired_text
    is_second = stored.is_paired_first and paired_text is not None
    if launch.text is not None and mode == "text" and is_second:  # It is given as the first text.
        texts["text"], paired_text, is_second = paired_text or "", texts["text"], False
    if launch.text is not None:
        if mode in stored.texts and texts[mode] not in (launch.text, ""):
            previous_text = texts[mode]
        texts[mode] = launch.text
    dataset = launch.dataset.source if launch.dataset else None
    sources = tuple(spec.source for spec in named)
    state = State(
        buffer=Buffer.of(texts.pop(mode, "")).move(launch.caret_byte),
        mode=mode,
        inactive_buffers={other: Buffer.of(text) for other, text in texts.items()},
        pair=Pair(
            None if paired_text is None else Buffer.of(paired_text), is_second, stored.limits
        ),
        previous_text=previous_text,
        other_texts=stored.other_texts,
        slots=tuple(_first_slot(spec, launch) for spec in specs),
        recent_models=stored.recent_models,
        flags=launch.flags,
        access=Access(launch.browser, sources, launch.input_files, dataset),
        theme=stored.theme,
        needs_a_model=bool(named) and launch.browser is None,
    )
    if launch.saved_trace:
        state = with_saved_trace(state, launch.saved_trace)
    if launch.dataset:
        state = datasets.show(state, launch.dataset, state.access.open_dataset(launch.dataset))
    return state


def _first_slot(spec: ModelSpec, launch: Launch) -> Slot:
    """A command's flags hold for every model, but a page that is reloaded is no new command."""
    flags = spec.flags or launch.flags
    flags = flags if launch.browser else flags.shared_with(launch.flags)
    return new_slot(incoming=spec, shared_settings=launch.settings, flags=flags)


def _spec(model: str | ModelSpec, launch: Launch) -> ModelSpec:
    spec = ModelSpec(model) if isinstance(model, str) else model
    return replace(
        spec, preset=spec.preset or launch.preset, pattern=spec.pattern or launch.pattern
    )


def with_saved_trace(state: State, path: Path) -> State:
    """Show a trace file's text and its recorded models in place of the present ones."""
    trace, saved = open_saved(path)
    mode: Mode = "chat" if trace.is_chat else "text"
    inactive = {**state.inactive_buffers, state.mode: state.buffer}
    replaced = inactive.pop(mode, None)
    others = (state.pair.other.text,) if state.pair.other and state.pair.other.data else ()
    state = replace(
        state,
        buffer=Buffer.of(trace.text),
        mode=mode,
        inactive_buffers=inactive,
        previous_text=replaced.text if replaced else state.previous_text,
        slots=tuple(
            new_slot(original=model, model=model, flags=model.default_flags)
            for model in saved[:MAX_MODELS]
        ),
        pair=pairs.of_saved_trace(trace.window_options),
        other_texts=(*others, *state.other_texts),
        tab=state.tab if trace.window_options.is_plain else Tab.PAIR,
        active=0,
        selected_token=None,
    )
    if len(saved) > MAX_MODELS:
        told = f"The trace holds {len(saved)} models; the first {MAX_MODELS} are shown."
        return state.with_notice(told, "warning")
    return state.with_notice("This is a saved trace.", remedy=Remedy.LOAD_SAVED)
