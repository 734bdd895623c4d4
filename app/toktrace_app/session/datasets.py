"""Actions that open a dataset, step through its rows and change what the audit assumes."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from toktrace.report.wording import counted
from toktrace_app.session import audits, modes, selection
from toktrace_app.session.launch import DatasetSpec
from toktrace_app.session.notices import Notice, Remedy
from toktrace_app.session.state import DatasetView, State, Tab

if TYPE_CHECKING:
    from toktrace.services.open_datasets import FindingKey, OpenDataset

NO_DATASET = Notice("No dataset is open.", remedy=Remedy.OPEN_DATASET)


def show(state: State, spec: DatasetSpec, data: OpenDataset) -> State:
    """Show the first row of a dataset that `Access.open_dataset` gave. The texts are kept."""
    view = DatasetView(spec, data, left_mode=state.text_mode)
    state = modes.switch(replace(state, dataset=view), "dataset")
    for note in data.notes:
        state = state.with_notice(note, "warning")
    return replace(state, tab=Tab.FINDINGS, selected_token=None)


def show_again(state: State) -> State:
    return modes.switch(state, "dataset") if state.dataset else state.with_notice(*NO_DATASET)


def close(state: State) -> State:
    if state.dataset is None:
        return state.with_notice(*NO_DATASET)
    return replace(selection.leave_dataset(state), dataset=None)


def _changed(state: State, **changes: Any) -> State:
    if state.dataset is None:
        return state.with_notice(*NO_DATASET)
    state = replace(state, dataset=state.dataset._replace(**changes))
    return replace(modes.switch(state, "dataset"), selected_token=None)


def go_to_row(state: State, number: int) -> State:
    count = audits.row_count(state)
    if state.dataset and count is not None and number > count:
        told = f"{state.dataset.spec.source} has {counted(count, 'row')}."
        return go_to_row(state, count).with_notice(told)
    if state.dataset and number < 1:
        return state.with_notice("This is the first row.")
    return _changed(state, row_number=number, side=None)


def step_row(state: State, steps: int) -> State:
    return go_to_row(state, state.dataset.row_number + steps if state.dataset else 1)


def step_flagged(state: State, *, is_forwards: bool) -> State:
    """Through the active model's flagged rows, or those of the chosen finding."""
    if (view := state.dataset) is None:
        return state.with_notice(*NO_DATASET)
    found = state.slot and audits.findings(state, state.slot)
    if not found:
        return state.with_notice("No rows have been audited yet.")
    if number := found.row_from(view.row_number, view.chosen, is_forwards=is_forwards):
        return go_to_row(state, number)
    finding = found.find(view.chosen)
    told = f"No {'later' if is_forwards else 'earlier'} row "
    told += f"has {finding.code}" if finding else "is flagged"
    if found.audit.is_partial and (is_forwards or found.audit.rows < view.row_number):
        told += f" among the {found.audit.rows:,} audited so far"
    return state.with_notice(f"{told}.")


def choose_finding(state: State, key: FindingKey | None) -> State:
    """Step through this finding's rows alone, or with None all flagged rows. Shows the first."""
    found = state.slot and audits.findings(state, state.slot)
    rows = found.rows_of(key) if found else ()
    state = _changed(state, chosen=key)
    return go_to_row(state, rows[0]) if rows else state


def switch_side(state: State) -> State:
    """Between the chosen and the rejected side of a preference pair."""
    row = state.slot and audits.shown_row(state, state.slot)
    if not row or len(row.sides) < 2 or not state.slot or not state.slot.row:
        return state.with_notice("This is no row with a chosen and a rejected answer.")
    return _changed(state, side=1 - state.slot.row.side)


def set_training(state: State, **values: Any) -> State:
    if state.dataset is None:
        return state.with_notice(*NO_DATASET)
    spec = state.dataset.spec
    return _changed(state, spec=replace(spec, training=spec.training._replace(**values)))


def toggle_audit(state: State) -> State:
    """Stop the audits that are running, or else start again those that were stopped."""
    if state.dataset is None:
        return state.with_notice(*NO_DATASET)
    jobs = frozenset(filter(None, (audits.unfinished_job(state, slot) for slot in state.slots)))
    if not jobs:
        return state.with_notice("No audit is running.")
    if jobs <= state.stopped_jobs:
        return replace(state, stopped_jobs=frozenset(), progress={})
    return replace(state, stopped_jobs=jobs)


def edit_row_text(state: State) -> State:
    if state.mode != "dataset" or state.slot is None or not state.slot.data:
        return state.with_notice("No row's text is on show.")
    return modes.try_text(state, state.slot.data.decode())
