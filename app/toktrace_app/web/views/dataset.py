"""In the editor's place while a dataset is on show: the audit's progress, and this row's faults."""

from __future__ import annotations

from functools import partial
from pathlib import PurePath

from toktrace import TokenizerError
from toktrace.report.audit import finding_entry
from toktrace.report.audit_progress import flagged_verdict, place_among
from toktrace.report.audit_rows import stored_value
from toktrace.services import training
from toktrace_app.session import audits, datasets
from toktrace_app.session.state import Change
from toktrace_app.web.actions import LongText, action
from toktrace_app.web.drawing import render
from toktrace_app.web.page import Page

_MAX_STORED_CHARS = 20_000
_COMMANDS: dict[str, Change] = {
    "previous": partial(datasets.step_row, steps=-1),
    "next": partial(datasets.step_row, steps=1),
    "previous flagged": partial(datasets.step_flagged, is_forwards=False),
    "next flagged": partial(datasets.step_flagged, is_forwards=True),
    "all flagged": partial(datasets.choose_finding, key=None),
    "other side": datasets.switch_side,
    "toggle audit": datasets.toggle_audit,
    "edit": datasets.edit_row_text,
    "close": datasets.close,
}


@action
def command_dataset(page: Page, command: str) -> None:
    if command in _COMMANDS:
        page.change(_COMMANDS[command])


@action
def go_to_row(page: Page, number: int) -> None:
    page.change(partial(datasets.go_to_row, number=number))


@action
def set_audit_option(page: Page, name: str, value: LongText) -> None:
    """An empty value is the default. A template is given as its source."""
    offered = training.offered_values(name) if name in ("train_on", "trainer") else [value]
    if name not in training.ABOUT or (value and value not in offered):
        raise TokenizerError("The audit has no such option.")
    parsed = training.parsed_value(name, value) if value and name != "chat_template" else value
    page.change(lambda state: datasets.set_training(state, **{name: parsed or None}))


def draw(page: Page) -> str:
    state, view, slot = page.state, page.state.dataset, page.state.slot
    assert view is not None
    found, row = slot and audits.findings(state, slot), slot and audits.shown_row(state, slot)
    latest = slot and audits.progress(state, slot)
    faults = []
    if row and (main := row.main_finding(view.chosen[0] if view.chosen else None)):
        faults = [main, *(each for each in row.findings if each.is_fault and each is not main)]
    return render(
        "dataset.html",
        view=view,
        name=PurePath(view.spec.source).name or view.spec.source,
        count=audits.row_count(state),
        letter=state.letter(slot) if slot and state.slots[1:] else "",
        failure=slot and audits.failure(state, slot),
        is_running=slot and audits.unfinished_job(state, slot),
        is_stopped=slot and audits.is_stopped(state, slot),
        share=latest.share if latest else 0,
        verdict=found and flagged_verdict(found.audit, len(found.flagged)),
        chosen=found and found.find(view.chosen),
        place=found and place_among(view.row_number, found.rows_of(view.chosen)),
        row=row,
        is_awaited=slot and not row and not slot.problem,
        faults=[finding_entry(row.audit.model, each, None) for each in faults] if row else [],
        stored=list(stored_value(row.audit.checked, _MAX_STORED_CHARS)) if row else [],
        training=training,
    )
