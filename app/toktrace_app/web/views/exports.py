"""The menu that downloads a trace, an audit or a model, and that copies ids."""

from __future__ import annotations

from functools import partial
from typing import Literal

from toktrace import TokenizerError
from toktrace_app.session import exports
from toktrace_app.session.exports import Export
from toktrace_app.web.actions import action
from toktrace_app.web.drawing import render
from toktrace_app.web.page import Page

_COPIES = {
    "selected": exports.copy_selected_ids,
    "ids": exports.copy_ids,
    "pieces": exports.copy_pieces,
}


def _export(page: Page, name: str) -> Export:
    if (found := exports.available(page.state, page.store.post).get(name)) is None:
        raise TokenizerError("There is no such export of what is on show.")
    return found


@action
def download_export(page: Page, name: str) -> None:
    export = _export(page, name)
    page.store.run_task(
        lambda: export.make(None).encode(), partial(page.download, export.file_name)
    )


@action
def copy_markdown(page: Page) -> None:
    make = partial(_export(page, "markdown").make, None)
    page.store.run_task(make, partial(page.copy, description="the trace as Markdown"))


@action
def copy_tokens(page: Page, what: Literal["selected", "ids", "pieces"]) -> None:
    page.store.run_task(partial(_COPIES[what], page.state), lambda copied: page.copy(*copied))


def draw(page: Page) -> str:
    state = page.state
    if state.slot is None or not any(slot.model for slot in state.slots):
        return ""
    return render("exports.html", exports=exports.available(state), letter=state.letter(state.slot))
