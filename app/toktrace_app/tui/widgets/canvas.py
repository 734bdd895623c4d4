"""The base of every pane: rows drawn from the state, of which only the changed are repainted."""

from __future__ import annotations

from typing import cast

from rich.segment import Segment
from textual import events
from textual.geometry import Region, Size
from textual.strip import Strip
from textual.widget import Widget

from toktrace_app.session.notices import error_notice
from toktrace_app.session.state import State
from toktrace_app.terminal.lines import Line, paragraph
from toktrace_app.terminal.palette import Palette
from toktrace_app.tui.intents import Host, Intent


class Canvas(Widget):
    ALLOW_SELECT = False

    def __init__(self, host: Host) -> None:
        super().__init__()
        self.host = host
        self.palette = Palette()
        self.area = Size(0, 0)
        self.lines: list[Line] = []
        self._strips: list[Strip] = []

    @property
    def state(self) -> State:
        return self.host.state

    def draw(self, width: int, height: int) -> list[Line]:
        raise NotImplementedError

    def press(self, event: events.Key) -> Intent | None:
        """What a key means while this pane has the focus."""
        return None

    def wheel(self, rows: int) -> Intent | None:
        return None

    def place(self, region: Region) -> None:
        self.display = bool(region.area)
        self.styles.offset = region.offset
        self.styles.width, self.styles.height = region.size

    def show(self, palette: Palette, area: Size) -> None:
        if palette is not self.palette or area != self.area:
            self.lines, self._strips = [], []
        self.palette, self.area = palette, area
        self.redraw()

    def redraw(self) -> None:
        width, height = self.area
        if not width or not height:
            return
        try:
            drawn = self.draw(width, height)
        except Exception as error:
            drawn = paragraph(error_notice(error).text, width, "error")
        lines = [line.clipped(width) for line in drawn[:height]]
        lines += [Line()] * (height - len(lines))
        old, self.lines = self.lines, lines
        if not old:
            self._strips = [self._strip(line) for line in lines]
            self.refresh()
            return
        changed = [y for y in range(height) if lines[y].runs != old[y].runs]
        for y in changed:
            self._strips[y] = self._strip(lines[y])
        if changed:
            self.refresh(*(Region(0, y, width, 1) for y in changed))

    def _strip(self, line: Line) -> Strip:
        styles, width = self.palette, self.area.width
        segments = [Segment(shown, styles[role]) for shown, role in line.runs]
        if line.width < width:
            segments.append(Segment(" " * (width - line.width), styles[""]))
        return Strip(segments, width)

    def render_lines(self, crop: Region) -> list[Strip]:
        """The strips are final, so Textual's pass for borders, padding and tints is skipped."""
        strips = self._strips[crop.y : crop.bottom]
        if len(strips) == crop.height and crop.column_span == (0, self.area.width):
            return strips
        # The terminal has been resized, and the new area is on its way.
        blank = self.palette[""]
        strips += [Strip.blank(crop.right, blank)] * (crop.height - len(strips))
        return [strip.crop_extend(crop.x, crop.right, blank) for strip in strips]

    def request(self, intent: Intent | None) -> None:
        if intent is not None:
            self.host.perform(intent)

    def on_click(self, event: events.Click) -> None:
        if 0 <= event.y < len(self.lines):
            self.request(self.intent_of(self.lines[event.y].target_at(event.x)))

    def intent_of(self, target: object) -> Intent | None:
        return cast("Intent | None", target) or self.clicked_elsewhere()

    def clicked_elsewhere(self) -> Intent | None:
        return None

    def on_mouse_scroll_down(self) -> None:
        self.request(self.wheel(1))

    def on_mouse_scroll_up(self) -> None:
        self.request(self.wheel(-1))
