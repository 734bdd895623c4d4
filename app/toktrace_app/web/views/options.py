"""Options: every setting of a model, each of which can be changed live."""

from __future__ import annotations

from functools import partial
from typing import Literal

from toktrace.report.options import flag_rows, option_row, options_head
from toktrace.services import options
from toktrace_app.session import models, tabs
from toktrace_app.session.notices import Notice
from toktrace_app.session.state import Slot
from toktrace_app.web.actions import LongText, action
from toktrace_app.web.drawing import render
from toktrace_app.web.page import Page
from toktrace_app.web.text_actions import activate
from toktrace_app.web.views.parts import paging, without_answer


@action
def set_option(page: Page, slot: Slot, name: str, value: LongText) -> None:
    page.change(partial(models.set_typed_option, slot_key=slot.key, name=name, typed=value))


@action
def switch_option(page: Page, slot: Slot, name: str, is_on: bool) -> None:
    set_option(page, slot, name, "true" if is_on else "false")


@action
def flip_flag(page: Page, slot: Slot, name: Literal["add_special", "parse_special"]) -> None:
    page.change(partial(models.toggle_flag, name=name, slot_key=slot.key))


@action
def reset_options(page: Page, slot: Slot) -> None:
    activate(page, slot)
    page.change(models.reset_options)


@action
def put_beside_original(page: Page, slot: Slot) -> None:
    activate(page, slot)
    page.change(models.put_beside_original)


def draw(page: Page, slot: Slot) -> str | None:
    answer = tabs.options(slot)
    if isinstance(answer, Notice):
        return without_answer(answer)
    assert slot.model is not None
    (every, in_file), state = answer, page.state
    query = page.choices.get("option", "").strip().casefold()
    found = [option for option in every if query in option.name.casefold()]
    rows = paging(page, f"options {state.letter(slot)}", len(found), query)
    shown = [
        (
            each,
            option_row(each, in_file.get(each.name)),
            options.offered_values(each, slot.original),
        )
        for each in found[rows.rows.start : rows.rows.stop]
    ]
    return render(
        "options.html",
        slot=slot,
        head=options_head(slot.model.info, slot.flags),
        flag_rows=[row for row in flag_rows(slot.flags) if query in row.name],
        options=shown,
        typed=options.typed_value,
        paging=rows,
    )
