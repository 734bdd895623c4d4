"""One model: its token boundaries, its table, and whether the text comes back."""

from __future__ import annotations

from functools import partial

from toktrace.base.wording import counted
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.lines import Line, paragraph, rule
from toktrace_app.terminal.tokens import model_kind
from toktrace_app.tui import selection
from toktrace_app.tui.intents import Intent, setting
from toktrace_app.tui.panes.canvas import Canvas
from toktrace_app.tui.panes.stream import Stream
from toktrace_app.tui.panes.table import table
from toktrace_app.tui.panes.token_facts import Chips, TokenFacts
from toktrace_app.tui.panes.verdict import verdict
from toktrace_app.tui.state import LETTERS, Slot

# In a lower pane the verdict moves into the title, and marks are underlined in place.
_ROOMY_HEIGHT = 10
_BRIEF_WIDTH = 60


class ModelPane(Canvas):
    def __init__(self, index: int) -> None:
        super().__init__()
        self._index = index
        self._chips: Chips | None = None
        self._top = (0, 0)
        """The pick of the first token in the stream."""

    def draw(self, width: int, height: int) -> list[Line]:
        if self._index >= len(self.state.slots):
            hint = Line(" No model is open. ", "dim").add("F2", "key", "models")
            return [rule(Line("Models", "dim"), Line(), width), hint.add(" opens one.", "dim")]
        slot = self.state.slots[self._index]
        is_roomy = height >= _ROOMY_HEIGHT
        body_height = height - 1 - is_roomy
        lines = self._body(slot, width - 1, body_height, is_roomy)[:body_height]
        lines += [Line()] * (body_height - len(lines))
        summary = verdict(self.state, slot, is_brief=not is_roomy and width < _BRIEF_WIDTH)
        status = _status(slot)
        if is_roomy:
            lines.append(Line(" ").extend(summary))
        return [self._title(slot, status or (Line() if is_roomy else summary), width), *lines]

    def _title(self, slot: Slot, summary: Line, width: int) -> Line:
        is_active = self._index == self.state.active
        left = Line(LETTERS[self._index], "key" if is_active else "dim").add(" ")
        if pipeline := slot.pipeline:
            name = terminal_text.clip(
                terminal_text.message(pipeline.origin.name),
                max(12, width - 36 - min(summary.width, 16)),
            )
            left.add(
                name, "bold accent" if is_active else "bold", (self.clicked_elsewhere(), "models")
            )
            if slot.saved_from:
                left.add(" (saved)", "mark", "load-saved")
            elif pipeline.changes:
                left.add(" (modified)", "warning", (self.clicked_elsewhere(), "tab-options"))
            total = "… tokens" if slot.token_count is None else counted(slot.token_count, "token")
            kind = f" · {model_kind(pipeline)}"
            if left.width + len(kind + total) + min(summary.width, 28) + 11 <= width:
                left.add(kind, "dim")
            if slot.problem is None:
                left.add(" · ", "dim").add(total)
        right = summary.clipped(max(0, width - left.width - 7))
        return rule(left, right, width, focused=is_active and self.state.focus == "models")

    def _body(self, slot: Slot, width: int, height: int, is_roomy: bool) -> list[Line]:
        if slot.problem:
            return paragraph(slot.problem, width, "error", lead=Line(" ✗ ", "error"))
        if slot.pipeline is None or slot.sight is None or height < 1:
            return []
        if not slot.sight.ids:
            return [Line(" No tokens here." if slot.data else " No tokens.", "dim")]
        if self._chips is None or self._chips.pipeline is not slot.pipeline:
            self._chips = Chips(slot.pipeline)
        facts = TokenFacts(self.state, slot, self._chips)
        lines = self._stream(facts, width, height, is_roomy)
        lines += table(facts, width, height - len(lines))
        return [line.under("dim italic") for line in lines] if slot.awaited else lines

    def _stream(self, facts: TokenFacts, width: int, height: int, is_roomy: bool) -> list[Line]:
        row_count = (height + 1) // 4 + (height >= 14) if is_roomy else max(1, height * 2 // 5)
        stream = Stream(facts, width - 1, row_count)
        rows = stream.rows(facts.sight.picked(self._top))
        self._top = facts.sight.pick(rows[0].start)
        drawn = [stream.draw(row, underlines=not is_roomy) for row in rows]
        if rows[-1].stop < len(facts.sight.ids):
            drawn[-1][0].pad(width).add("…", "dim")
        return [line for pair in drawn for line in pair[: 1 + is_roomy]]

    def intent_of(self, target: object) -> Intent | None:
        if not isinstance(target, int):
            return super().intent_of(target)
        key = self.state.slots[self._index].key
        return setting(focus="models"), partial(selection.pick_token, slot_key=key, index=target)

    def clicked_elsewhere(self) -> Intent:
        return setting(focus="models"), partial(selection.activate, index=self._index)

    def wheel(self, rows: int) -> Intent:
        return self.clicked_elsewhere(), partial(selection.step_token, steps=rows * 3)


def _status(slot: Slot) -> Line | None:
    if slot.incoming:
        return Line(
            f"loading {terminal_text.message(slot.progress or slot.incoming.source)}…", "warning"
        )
    if slot.is_behind and slot.sight is None:
        return Line("catching up…", "warning")
    return Line("provisional; catching up…", "warning") if slot.awaited else None
