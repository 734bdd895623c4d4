"""What the views share: an answer that is not there, and a long list in pages."""

from __future__ import annotations

from typing import NamedTuple

from toktrace_app.session.notices import Notice
from toktrace_app.web.drawing import render
from toktrace_app.web.page import Page

PAGE_ROWS = 50


class Paging(NamedTuple):
    name: str
    subject: str
    rows: range
    total: int
    size: int = PAGE_ROWS


def without_answer(reason: Notice | None, waiting: str = "") -> str | None:
    """Why there is no answer, or what is slowly being done. A quick one is awaited in silence."""
    if reason is None and not waiting:
        return None
    return render("no_answer.html", reason=reason, waiting=waiting)


def chosen_number(page: Page, name: str, subject: str, default: int, count: int) -> int:
    """A choice of `subject:number`, which lapses when the view comes to another subject."""
    chosen_for, _, digits = page.choices.get(name, "").rpartition(":")
    is_chosen = chosen_for == subject and digits.isdecimal() and len(digits) < 10
    return max(0, min(int(digits) if is_chosen else default, count - 1))


def paging(page: Page, name: str, count: int, subject: object = "", near: int = 0) -> Paging:
    """The page that the user has turned to, or else the one with the row `near`."""
    key = f"{subject}:{near}"
    first = chosen_number(page, name, key, near, count) // PAGE_ROWS * PAGE_ROWS
    return Paging(name, key, range(first, min(first + PAGE_ROWS, count)), count)
