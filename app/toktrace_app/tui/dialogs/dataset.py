"""Open a dataset, go to a row, and change what its audit assumes."""

from __future__ import annotations

from functools import partial

from toktrace.services import training
from toktrace_app.session import audits, datasets
from toktrace_app.session.choices import Choice, dataset_choices, file_choices, matching
from toktrace_app.session.launch import DatasetSpec
from toktrace_app.session.state import State
from toktrace_app.tui.intents import Effect, Host, Intent, Prompt, focusing, menu, notice

_DEFAULT = Choice("default")


def choose_dataset(host: Host) -> None:
    """The audit's options carry over from the dataset that is open."""
    access, view = host.state.access, host.state.dataset
    access.path(".")  # A browser user with no shared folder is told so here.

    def start(host: Host, name: str) -> None:
        spec = DatasetSpec(name, None, view.spec.training) if view else DatasetSpec(name)
        host.store.run_task(
            partial(access.open_dataset, spec),
            lambda data: host.perform(
                (partial(datasets.show, spec=spec, data=data), focusing("models"))
            ),
        )

    def accept(choice: Choice) -> Intent:
        return Effect(partial(start, name=choice.label))

    hint = "JSONL, JSON, CSV, Parquet or Arrow, or a folder of them. It is only read."
    choices = partial(dataset_choices, access)
    host.ask(Prompt("Open a dataset", choices, accept, hint, "A path; Tab completes"))


def choose_row(host: Host) -> None:
    def go(state: State, typed: str) -> State:
        return datasets.go_to_row(state, training.whole_number(typed, "a row's number"))

    if host.state.dataset is None:
        host.perform(notice(*datasets.NO_DATASET))
        return
    count = audits.row_count(host.state)
    ends = [Choice("1", "the first"), *([Choice(f"{count:,}", "the last")] if count else [])]
    host.ask(
        Prompt(
            "Go to a row",
            lambda typed: [Choice(typed)] if typed else ends,
            lambda choice: partial(go, typed=choice.label),
            placeholder="Its number",
        )
    )


def choose_audit_option(host: Host) -> None:
    if (view := host.state.dataset) is None:
        host.perform(notice(*datasets.NO_DATASET))
        return
    shown = view.spec.training.shown
    host.ask(menu("Audit options", {Choice(n, shown(n)): changing(n) for n in training.ABOUT}))


def changing(name: str) -> Intent:
    return Effect(partial(_ask_value, name=name))


def _ask_value(host: Host, name: str) -> None:
    access = host.state.access
    offered = [_DEFAULT, *map(Choice, training.offered_values(name))]

    def choices(typed: str) -> list[Choice]:
        if not typed or name in ("train_on", "trainer"):
            return matching(offered, typed)
        return (
            file_choices(access, typed) if name == "chat_template" else [Choice(typed, "as typed")]
        )

    def read_template(host: Host, file: str) -> None:
        host.store.run_task(
            partial(access.read_template, file),
            lambda source: host.perform(partial(datasets.set_training, chat_template=source)),
        )

    def accept(choice: Choice) -> Intent:
        if choice is _DEFAULT:
            return lambda state: datasets.set_training(state, **{name: None})
        if name == "chat_template":
            return Effect(partial(read_template, file=choice.label))
        return lambda state: datasets.set_training(
            state, **{name: training.parsed_value(name, choice.label)}
        )

    placeholder = (
        "Type it, with \\n for a line feed" if name.endswith("_marker") else "Type a value"
    )
    host.ask(Prompt(name, choices, accept, f"{training.ABOUT[name]}.", placeholder))
