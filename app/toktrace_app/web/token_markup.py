"""A window's tokens as markup. It runs for every key, so each token's text is made only once."""

from __future__ import annotations

from collections.abc import Iterator
from unicodedata import bidirectional

from markupsafe import Markup

from toktrace.report.blocks import Run
from toktrace.report.tokens import token_label
from toktrace.services.models import ModelInfo
from toktrace.services.token_window import OMITTED_ID
from toktrace_app.tui.widgets.token_facts import Chips, TokenFacts
from toktrace_app.web import clusters
from toktrace_app.web.drawing import render

_COLOURS = 5
_MAX_LABEL_CHARS = 200
_RIGHT_TO_LEFT_MARK = "\u200f"


class Labels(dict[int, Markup]):
    """One model's tokens by id, as escaped text."""

    def __init__(self, model: ModelInfo) -> None:
        self.model, self.chips = model, Chips(model)
        self.right_to_left: set[int] = set()

    def __missing__(self, id_: int) -> Markup:
        content = (Run("‹…›") if id_ == OMITTED_ID else token_label(self.model, id_)).content
        shown = render("label.html", content=content[:_MAX_LABEL_CHARS]).strip()
        self[id_] = shown + "…" if len(content) > _MAX_LABEL_CHARS else shown
        if any(bidirectional(char) in ("R", "AL") for char in shown):
            self.right_to_left.add(id_)
        return self[id_]


def classes(facts: TokenFacts, index: int, *, shows_marks: bool) -> str:
    """Each is a word of ours, and none comes from a text or a model."""
    found = facts.chips[facts.window.ids[index]].role
    if index == facts.cursor:
        found += " cursor"
    if index in facts.linked or (index == facts.cursor and facts.is_active):
        found += " chosen"
    if facts.masks:
        masked = facts.masks[index]
        found += f" mask-{masked.mask.name.lower()}{' flagged' if masked.finding else ''}"
    elif facts.mode != "text" and (label := facts.label(index)):
        found += f" from-{label.token_role}"
    if shows_marks and facts.differs(index):
        found += " split"
    if shows_marks and facts.settings(index):
        found += " depends"
    return found


def id_strip(facts: TokenFacts, *, shows_marks: bool) -> Markup:
    return Markup(" ").join(
        Markup('<span class="k c{} {}">{}</span>').format(
            index % _COLOURS,
            classes(facts, index, shows_marks=shows_marks),
            "…" if id_ == OMITTED_ID else id_,
        )
        for index, id_ in enumerate(facts.window.ids)
    )


def token_strip(facts: TokenFacts, labels: Labels, *, shows_marks: bool) -> Markup:
    """Each line takes its own direction, and starts the colours again so that it seldom changes."""
    lines = _lines(facts, labels, shows_marks=shows_marks)
    return Markup("".join(f'<div class="line" dir="auto">{"".join(line)}</div>' for line in lines))


def _lines(facts: TokenFacts, labels: Labels, *, shows_marks: bool) -> Iterator[list[str]]:
    window, line_start, index = facts.window, 0, 0
    groups = clusters.groups(window)

    def token(index: int, *, stands_alone: bool) -> str:
        id_, span = window.ids[index], window.spans[index]
        label, colour = labels[id_], (index - line_start) % _COLOURS
        if stands_alone and span and id_ in labels.right_to_left:
            label = Markup(clusters.joined(label, window.data, *span))
        tag = "span" if stands_alone and span else "bdi"
        names = classes(facts, index, shows_marks=shows_marks)
        return f'<{tag} class="k c{colour} {names}">{label}</{tag}>'

    line: list[str] = []
    while index < len(window.ids):
        if group := groups.get(index):
            parts = "".join(token(each, stands_alone=False) for each in range(index, group.stop))
            mark = _RIGHT_TO_LEFT_MARK if group.is_right_to_left else ""
            line.append(
                f'{mark}<span class="cluster"><span class="whole">{Markup.escape(group.shown)}'
                f'</span><span class="parts">{parts}</span></span>{mark}'
            )
        else:
            line.append(token(index, stands_alone=True) + "<wbr>")
        index = group.stop if group else index + 1
        if labels.chips[window.ids[index - 1]].ends_line or _ends_line(facts, index):
            yield line
            line, line_start = [], index
    if line:
        yield line


def _ends_line(facts: TokenFacts, index: int) -> bool:
    """Whether the text has a line end before this token, even one that the model has dropped."""
    window = facts.window
    if index == len(window.ids) or (before := window.spans[index - 1]) is None:
        return False
    start = window.starts[index]
    return start >= before[1] and window.data.find(b"\n", max(before[1] - 1, 0), start) >= 0
