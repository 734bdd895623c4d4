"""The model picker: which model, and then where it goes."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from toktrace.report.wording import model_letter
from toktrace_app.session import models
from toktrace_app.session.choices import Choice, model_choices
from toktrace_app.session.launch import MAX_MODELS, ModelSpec
from toktrace_app.session.startup import with_saved_trace
from toktrace_app.tui.intents import Effect, Host, Intent, Prompt, menu

_HINT = "The samples are toys. A hub id downloads a real model's tokenizer."


def choose_model(host: Host) -> None:
    def accept(choice: Choice) -> Intent:
        access, name = host.state.access, choice.label
        if access.is_saved_trace(name):
            return partial(with_saved_trace, path=access.path(name))
        choose = _choose_preset if access.is_rank_file(name) else _choose_place
        return Effect(partial(choose, spec=ModelSpec(name)))

    where = "a file, a folder, a trace, " if host.state.access.has_files else ""
    placeholder = f"Search, or type {where}a hub id or a preset"
    host.ask(Prompt("Open a model", partial(model_choices, host.state), accept, _HINT, placeholder))


def _choose_preset(host: Host, spec: ModelSpec) -> None:
    from toktrace.services import names  # It imports every option of every format.

    presets = {Choice("automatic", "for a published file, known by its hash"): None} | {
        Choice(name): name for name in names.presets()
    }
    intents = {
        choice: Effect(partial(_choose_place, spec=replace(spec, preset=preset)))
        for choice, preset in presets.items()
    }
    hint = "A rank file does not say how to split text, nor which special tokens it has."
    host.ask(menu(f"Which preset goes with {spec.source}?", intents, hint))


def _choose_place(host: Host, spec: ModelSpec) -> None:
    state, add = host.state, partial(models.add, spec=spec)
    if not state.slots:
        host.perform(add)
        return
    intents: dict[Choice, Intent] = {}
    if len(state.slots) < MAX_MODELS:
        intents[Choice(f"Add as {model_letter(len(state.slots))}", "beside the others")] = add
    for slot in state.slots:
        label = slot.model.info.label if slot.model else "loading"
        swap = partial(models.swap, slot_key=slot.key, spec=spec)
        intents[Choice(f"Replace {state.letter(slot)}", label)] = swap
    host.ask(menu(f"Where does {spec.source} go?", intents))
