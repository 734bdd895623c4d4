"""Read the open dataset again when its files change, so that no verdict outlasts its data."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from toktrace_app.session.access import Access
from toktrace_app.session.notices import Notice, error_notice
from toktrace_app.session.state import DatasetView, State
from toktrace_app.session.store import Store

if TYPE_CHECKING:
    from toktrace.services.open_datasets import OpenDataset


class DatasetWatcher:
    """The front calls `check` every second or so."""

    def __init__(self, store: Store) -> None:
        self._store, self._is_checking = store, False

    def check(self) -> None:
        state = self._store.state
        if (view := state.dataset) and not self._is_checking:
            self._is_checking = True
            self._store.run_task(lambda: (view, _reread(view, state.access)), self._finish)

    def _finish(self, checked: tuple[DatasetView, OpenDataset | Notice]) -> None:
        self._is_checking = False
        self._store.change(partial(_with_data, old=checked[0], data=checked[1]))


def _reread(view: DatasetView, access: Access) -> OpenDataset | Notice:
    try:
        is_same = not isinstance(view.data, Notice) and not view.data.has_changed()
        return view.data if is_same else access.open_dataset(view.spec)
    except Exception as error:  # It is shown in place of the row and the findings.
        return error_notice(error)


def _with_data(state: State, old: DatasetView, data: OpenDataset | Notice) -> State:
    view = state.dataset
    if view is None or view.data is not old.data or view.data == data:
        return state
    selected = None if state.mode == "dataset" else state.selected_token
    state = replace(state, dataset=view._replace(data=data), selected_token=selected)
    return state.with_notice(f"{view.spec.source} has changed, and is read again.")
