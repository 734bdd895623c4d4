"""A row of the screen: runs of safe text, each with a role and perhaps a click."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from toktrace.services.basics import Computed
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.palette import Role

_SHOWN_AS_IS = re.compile(r"[!-~¡-¬®-ɏ▁]*")
_BREAKABLE = re.compile(r"[^ ]+ *| +")


class Line:
    """Built from left to right. What it is given must already be safe to show."""

    __slots__ = ("runs", "targets", "width")

    def __init__(self, shown: str = "", role: Role = "") -> None:
        self.runs: list[tuple[str, Role]] = []
        self.targets: list[tuple[int, int, object]] = []
        self.width = 0
        if shown:
            self.add(shown, role)

    @property
    def plain(self) -> str:
        return "".join([shown for shown, _ in self.runs])

    def add(self, shown: str, role: Role = "", target: object = None) -> Line:
        if shown:
            start = self.width
            self.width += terminal_text.cell_width(shown)
            self.runs.append((shown, role))
            if target is not None:
                self.targets.append((start, self.width, target))
        return self

    def add_text(self, text: str | bytes, role: str = "") -> Line:
        """Add text that is not yet safe, with its stand-ins dimmed."""
        if isinstance(text, str) and _SHOWN_AS_IS.fullmatch(text):
            return self.add(text, role)
        for shown, is_stand_in in stand_in_runs(text):
            self.add(shown, f"dim {role}" if is_stand_in else role)
        return self

    def extend(self, other: Line) -> Line:
        shift = self.width
        self.runs += other.runs
        if other.targets:
            self.targets += [(start + shift, end + shift, to) for start, end, to in other.targets]
        self.width += other.width
        return self

    def pad(self, width: int, role: Role = "", fill: str = " ") -> Line:
        if width > self.width:
            self.runs.append((fill * (width - self.width), role))
            self.width = width
        return self

    def clipped(self, width: int) -> Line:
        if self.width <= width:
            return self
        line, loses_text = Line(), terminal_text.cell_width(self.plain.rstrip(" ")) > width
        for shown, role in self.runs:
            room = width - line.width
            if terminal_text.cell_width(shown) >= room:
                last = terminal_text.clip(shown + "…", room) if loses_text else shown.rstrip(" ")
                line.add(last, role)
                break
            line.add(shown, role)
        line.targets = [(start, min(end, width), to) for start, end, to in self.targets]
        return line

    def folded(self, width: int, indent: int = 2) -> list[Line]:
        """All of it, on as many lines as it takes. They end between words or runs if they can."""
        if self.width <= width or width <= 2 * indent:
            return [self]
        lines = [Line()]
        for shown, role in self.runs:
            for word in _BREAKABLE.findall(shown):
                is_long = terminal_text.cell_width(word.rstrip(" ")) > width - indent
                for part in word if is_long else [word]:
                    needed = terminal_text.cell_width(part.rstrip(" "))
                    if needed and lines[-1].width + needed > width:
                        lines.append(Line().pad(indent))
                    spaces = len(part) - len(part.rstrip(" "))
                    spaces = min(spaces, width - lines[-1].width - needed)
                    lines[-1].add(part.rstrip(" ") + " " * spaces, role)
        return lines

    def clipped_to_show(self, role: Role, width: int) -> Line:
        """Like `clipped`, but runs are left out at the start until those in `role` show."""
        roles = [own for _, own in self.runs]
        stop = max((index + 1 for index, own in enumerate(roles) if own == role), default=0)
        widths = [terminal_text.cell_width(shown) for shown, _ in self.runs[:stop]]
        if self.width <= width or sum(widths) < width:
            return self.clipped(width)
        start = roles.index(role)
        while start and sum(widths[start - 1 :]) + 2 <= width:
            start -= 1
        line = Line("…" if start else "", "dim")
        for shown, own in self.runs[start:]:
            line.add(shown, own)
        return line.clipped(width)

    def under(self, role: str) -> Line:
        """A copy with `role` beneath the roles that it has."""
        line = Line().extend(self)
        line.runs = [
            (shown, f"{role} {own}" if isinstance(own, str) else own) for shown, own in self.runs
        ]
        return line

    def target_at(self, column: int) -> object:
        return next((to for start, end, to in self.targets if start <= column < end), None)


class Paint(NamedTuple):
    """How lines become text."""

    runs: Callable[[Line], str]
    trim: Callable[[str], str]
    """What is done to a whole line's text."""

    def line(self, line: Line) -> str:
        return self.trim(self.runs(line)) + "\n"


def stand_in_runs(text: str | bytes) -> Iterator[tuple[str, bool]]:
    run, was_stand_in = "", False
    for glyph in terminal_text.glyphs(text):
        if run and glyph.is_stand_in != was_stand_in:
            yield run, was_stand_in
            run = ""
        run, was_stand_in = run + glyph.shown, glyph.is_stand_in
    if run:
        yield run, was_stand_in


def rule(left: Line, right: Line, width: int, *, focused: bool = False) -> Line:
    """A title bar. The right side is dropped before the left is cut."""
    stroke, role = ("━", "accent") if focused else ("─", "rule")
    line = Line(stroke, role).add(" ").extend(left.clipped(max(width - 4, 0))).add(" ")
    if right.width and line.width + right.width + 4 <= width:
        line.pad(width - right.width - 3, role, stroke).add(" ").extend(right).add(" ")
    return line.pad(width, role, stroke)


def paragraph(text: str, width: int, role: str = "", *, lead: Line | None = None) -> list[Line]:
    """Wrap prose that is not yet safe. `lead` starts the first line and indents the rest."""
    return list(paragraph_lines(text, width, role, lead=lead or Line()))


def paragraph_lines(text: str, width: int, role: str = "", *, lead: Line) -> Iterator[Line]:
    """As `paragraph`, one at a time."""
    room, start = max(width - lead.width, 8), Line().extend(lead)
    # A word is made safe alone as it is among others, and most words come again.
    safe = Computed[str, str](terminal_text.visible_prose).__getitem__
    for part in text.split("\n"):
        for row in _wrap_words(map(safe, part.split(" ")), room):
            yield start.add(row, role)
            start = Line().pad(lead.width)


def _wrap_words(words: Iterable[str], width: int) -> Iterator[str]:
    row: list[str] = []
    used, width_of = 0, terminal_text.cell_width
    for word in words:
        cells = len(word) if word.isascii() else width_of(word)
        if row and used + 1 + cells <= width:
            row.append(word)
            used += 1 + cells
            continue
        if row:
            yield " ".join(row)
        while cells > width:
            head = terminal_text.clip(word[: 4 * width + 8], width + 1).removesuffix("…")[:width]
            yield head
            word, cells = word[len(head) :], cells - width_of(head)
        row, used = [word], cells
    yield " ".join(row)
