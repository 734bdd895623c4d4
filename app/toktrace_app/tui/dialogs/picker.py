"""The model picker: which model, and then where it goes."""

from __future__ import annotations

from functools import partial

from toktrace.report.wording import model_letter
from toktrace_app.session import models
from toktrace_app.session.choices import Choice, model_choices
from toktrace_app.session.launch import MAX_MODELS, ModelSpec
from toktrace_app.tui.intents import Effect, Host, Intent, Prompt, menu


def choose_model(host: Host) -> None:
    def accept(choice: Choice) -> Intent:
        return Effect(partial(_choose_place, spec=ModelSpec(choice.label)))

    where = "a file, a folder, " if host.state.access.has_files else ""
    placeholder = f"Search, or type {where}a hub id (org/name) or a preset"
    host.ask(Prompt("Open a model", partial(model_choices, host.state), accept, "", placeholder))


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
