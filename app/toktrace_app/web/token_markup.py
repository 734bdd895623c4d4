"""A window's tokens as markup. It runs for every key, so each token's text is made only once."""

from __future__ import annotations

import re
from bisect import bisect_left
from itertools import count, pairwise
from unicodedata import bidirectional

from markupsafe import Markup, escape

from toktrace.report.blocks import Run
from toktrace.report.tokens import token_label
from toktrace.services.basics import common_prefix_length
from toktrace.services.models import ModelInfo
from toktrace.services.token_window import OMITTED_ID, TokenWindow
from toktrace_app.tokens.facts import Chips, TokenFacts
from toktrace_app.web import clusters
from toktrace_app.web.drawing import render

_COLOURS = 5
_MAX_LABEL_CHARS = 200
_RIGHT_TO_LEFT_MARK = "\u200f"
_BYTE_BRACKETS = re.compile(r"(?:‹|&lt;0x)([0-9A-F]{2}(?: [0-9A-F]{2})*)(?:›|&gt;)")
_line_keys = count()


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


class TokenStrip:
    """Only the lines that have changed are drawn. The browser is told to keep the others."""

    def __init__(self, labels: Labels) -> None:
        self._labels = labels
        self._contents: list[object] = []
        self._keys: list[int] = []

    def draw(self, facts: TokenFacts, *, shows_marks: bool) -> Markup:
        window = facts.window
        names = [classes(facts, index, shows_marks=shows_marks) for index in range(len(window.ids))]
        lines = list(pairwise([0, *_line_starts(facts), len(names)]))
        ends = [*window.starts, window.byte_span[1]]
        contents: list[object] = [
            (window.ids[first:stop], names[first:stop], window.data[ends[first] : ends[stop]])
            for first, stop in lines
        ]
        head = common_prefix_length(contents, self._contents)
        tail = common_prefix_length(contents[head:][::-1], self._contents[head:][::-1])
        changed = lines[head : len(lines) - tail]
        fresh = {next(_line_keys): self._line(window, *line, names) for line in changed}
        self._keys[head : len(self._keys) - tail] = fresh
        self._contents = contents
        return Markup(
            "".join(
                f'<div data-key="{key}" class="line" dir="auto">{fresh[key]}</div>'
                if key in fresh
                else f'<div data-key="{key}" data-same></div>'
                for key in self._keys
            )
        )

    def _line(self, window: TokenWindow, first: int, stop: int, names: list[str]) -> str:
        """It takes its own direction, and starts the colours again so that it seldom changes."""

        def token(index: int, *, stands_alone: bool) -> str:
            id_, span = window.ids[index], window.spans[index]
            label = str(self._labels[id_])
            if not stands_alone:  # Under their character, bytes need no brackets.
                label = _BYTE_BRACKETS.sub(r"\1", label.replace("›‹", "› ‹"))
            elif span and id_ in self._labels.right_to_left:
                label = clusters.joined(label, window.data, *span)
            tag, colour = "span" if stands_alone and span else "bdi", (index - first) % _COLOURS
            return f'<{tag} class="k c{colour} {names[index]}">{label}</{tag}>'

        groups, drawn, index = clusters.groups(window, first, stop), [], first
        while index < stop:
            if group := groups.get(index):
                parts = (token(each, stands_alone=False) for each in range(index, group.stop))
                mark = _RIGHT_TO_LEFT_MARK if group.is_right_to_left else ""
                drawn.append(
                    f'{mark}<span class="cluster"><span class="whole">{escape(group.shown)}'
                    f'</span><span class="parts">{"".join(parts)}</span></span>{mark}'
                )
            else:
                drawn.append(token(index, stands_alone=True) + "<wbr>")
            index = group.stop if group else index + 1
        return "".join(drawn)


def _line_starts(facts: TokenFacts) -> list[int]:
    """The first token after each line end of the text, even one that the model has dropped."""
    window, starts = facts.window, set()
    at, end = window.byte_span
    while at := window.data.find(b"\n", at, end) + 1:
        index = bisect_left(window.starts, at)
        if 0 < index < len(window.ids) and window.spans[index]:
            starts.add(index)
    return sorted(starts)
