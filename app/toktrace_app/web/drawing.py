"""The page's templates. They have the HTML export's macros, filters and escaping."""

from __future__ import annotations

import json
from collections.abc import Callable
from enum import Enum
from functools import cache
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, FileSystemLoader
from markupsafe import Markup

from toktrace.export.html import template_environment
from toktrace.report.wording import counted
from toktrace_app.session.state import Slot
from toktrace_app.web.page import Page

Region = Callable[[Page], str | None]
"""Draws the inside of one element. None keeps the last drawing, faded, until an answer comes."""

_FOLDERS = [Path(__file__).parent / name for name in ("templates", "views/templates")]


def render(template: str, **values: object) -> Markup:
    return Markup(environment().get_template(template).render(values))


def on(action: str, /, **arguments: object) -> Markup:
    """The attributes that make a button, a field or a form call an action."""
    given = json.dumps(arguments, default=_as_argument)
    return Markup('data-action="{}" data-arguments="{}"').format(action, given)


def _as_argument(value: Slot | Enum) -> int | str:
    return value.key if isinstance(value, Slot) else value.name


@cache
def environment() -> Environment:
    shared = template_environment()
    assert shared.loader is not None
    loader = ChoiceLoader([FileSystemLoader(_FOLDERS), shared.loader])
    own = shared.overlay(loader=loader, auto_reload=False)
    own.globals = {**shared.globals, "on": on, "counted": counted}
    return own
