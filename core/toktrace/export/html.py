"""Reports as HTML that needs no network and runs no script. The templates escape every value."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from itertools import groupby

from jinja2 import Environment, PackageLoader, StrictUndefined

from toktrace.base.cancellation import checkpoint
from toktrace.report.blocks import Block, Chip, Joined, LabelledChip, Text, percent
from toktrace.text.visible import glyphs, visible, visible_prose
from toktrace.version import __version__


def html_page(title: str, blocks: Iterable[Block], *, tab_title: str = "") -> str:
    template = template_environment().get_template("page.html")
    return template.render(title=title, tab_title=tab_title or title, blocks=blocks)


def html_fragment(title: str, blocks: Iterable[Block]) -> str:
    """The same for a notebook's cell. Its styles reach nothing outside it."""
    return template_environment().get_template("fragment.html").render(title=title, blocks=blocks)


@cache
def template_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("toktrace.export"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals["version"] = __version__
    environment.filters |= {
        "kind": _kind,
        "prose": visible_prose,
        "passage": lambda text: visible_prose(text, multiline=True),
        "glyph_runs": _glyph_runs,
        "tooltip": _tooltip,
        "percent": percent,
    }
    return environment


def _kind(item: object) -> str:
    checkpoint()
    return type(item).__name__


def _glyph_runs(content: str | bytes) -> list[tuple[str, bool]]:
    """Stretches of visible text, each with whether it stands in for something unseen."""
    groups = groupby(glyphs(content), key=lambda glyph: glyph.is_stand_in)
    return [("".join(glyph.shown for glyph in run), is_stand_in) for is_stand_in, run in groups]


def _tooltip(chip: Chip | LabelledChip) -> str:
    return "\n".join(f"{name:11}{_shown(value)}" for name, value in chip.details)


def _shown(text: Text) -> str:
    if isinstance(text, Joined):
        return text.separator.join(map(_shown, text.parts))
    if isinstance(text, str):
        return visible_prose(text)
    return visible(text.content) if text.is_literal else visible_prose(text.content)
