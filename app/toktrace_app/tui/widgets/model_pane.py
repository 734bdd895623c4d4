"""One model: its tokens in rows, their table, and its verdict."""

from __future__ import annotations

from functools import partial

from textual.geometry import Region

from toktrace.report.blocks import Text
from toktrace.report.tokens import model_kind
from toktrace.report.wording import counted, model_letter
from toktrace.services.token_window import Annotation, TokenPlace
from toktrace_app.session import audits, selection, token_annotations
from toktrace_app.session.state import Slot, Tab
from toktrace_app.session.token_annotations import TokenAnnotations, Verdict
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.blocks import text_line
from toktrace_app.terminal.lines import Line, paragraph, rule
from toktrace_app.tokens.facts import Chips, TokenFacts
from toktrace_app.tui.intents import Host, Intent, focusing
from toktrace_app.tui.keys import TAB_COMMANDS, Command, worded
from toktrace_app.tui.widgets.canvas import Canvas
from toktrace_app.tui.widgets.holdover import Holdover
from toktrace_app.tui.widgets.token_rows import TokenRows
from toktrace_app.tui.widgets.token_table import token_table

# In a lower pane the verdict moves into the title, and marks are underlined in place.
_ROOMY_HEIGHT = 10
_BRIEF_WIDTH = 60


class ModelPane(Canvas):
    def __init__(self, host: Host, index: int) -> None:
        super().__init__(host)
        self._index = index
        self._forget()

    def place(self, region: Region) -> None:
        super().place(region)
        if not region.area:  # So that a model that was closed is freed.
            self._forget()

    def _forget(self) -> None:
        self._chips: Chips | None = None
        self._first_shown = TokenPlace(0, 0)
        self._lines = Holdover[list[Line]](self.redraw)
        self._verdict = Holdover[Verdict](self.redraw)
        self._differing = Holdover[TokenAnnotations[bool]](self.redraw)
        self._dependencies = Holdover[TokenAnnotations[dict[str, Text]]](self.redraw)
        self._labels = Holdover[TokenAnnotations[Annotation]](self.redraw)

    def draw(self, width: int, height: int) -> list[Line]:
        state = self.state
        if self._index >= len(state.slots):
            key = Command.OPEN_MODEL.from_anywhere
            hint = Line(" No model is open. ", "dim").add(key, "key", Command.OPEN_MODEL)
            return [rule(Line("Models", "dim"), Line(), width), hint.add(" opens one.", "dim")]
        slot = state.slots[self._index]
        lines = self._pane(slot, width, height)
        is_awaited = slot.model and slot.window is None and slot.problem is None
        return self._lines.latest(None if is_awaited else lines, state, self.area) or lines

    def _pane(self, slot: Slot, width: int, height: int) -> list[Line]:
        is_roomy = height >= _ROOMY_HEIGHT
        body_height = height - (2 if is_roomy else 1)
        lines = self._body(slot, width - 1, body_height, is_roomy)[:body_height]
        lines += [Line()] * (body_height - len(lines))
        summary = Line()
        if verdict := self._verdict.latest(self._current_verdict(slot), self.state):
            summary = text_line(
                verdict.text if is_roomy or width >= _BRIEF_WIDTH else verdict.brief
            )
            summary.targets.append((0, summary.width, TAB_COMMANDS[verdict.tab]))
        if is_roomy:
            lines.append(last := Line(" ").extend(summary))
            if slot.row:
                from toktrace_app.tokens.masks import legend

                if last.width + (key := legend()).width + 4 <= width:
                    last.pad(width - key.width - 2).extend(key)
        return [
            self._title(slot, _status(slot) or (Line() if is_roomy else summary), width),
            *lines,
        ]

    def _current_verdict(self, slot: Slot) -> Verdict | None:
        if (row := audits.shown_row(self.state, slot)) is None:
            return token_annotations.verdict(self.state, slot)
        from toktrace.report.audit_progress import row_verdict

        text = row_verdict(row.findings)
        return Verdict(text, text, Tab.FINDINGS)

    def _title(self, slot: Slot, summary: Line, width: int) -> Line:
        is_active = self._index == self.state.active
        left = Line(model_letter(self._index), "key" if is_active else "dim").add(" ")
        if slot.model:
            model, activate = slot.model.info, self.clicked_elsewhere()
            room = max(12, width - 36 - min(summary.width, 16))
            name = terminal_text.clip(terminal_text.visible_prose(model.origin.name), room)
            left.add(name, "bold accent" if is_active else "bold", (activate, Command.OPEN_MODEL))
            if slot.saved:
                left.add(" (saved)", "mark", Command.LOAD_SAVED)
            elif slot.is_modified:
                left.add(" (modified)", "warning", (activate, Command.SHOW_OPTIONS))
            total = "… tokens" if slot.token_count is None else counted(slot.token_count, "token")
            if slot.row:
                if side := slot.row.side_name:
                    left.add(" · ", "dim").add(side, "bold mark", Command.SWITCH_SIDE)
                fits = left.width + len(slot.row.summary) + min(summary.width, 20) + 11 <= width
                total = slot.row.summary if fits else total
            kind = f" · {terminal_text.visible_prose(model_kind(model))}"
            if (
                not slot.row
                and left.width + len(kind + total) + min(summary.width, 28) + 11 <= width
            ):
                left.add(kind, "dim")
            if slot.problem is None:
                left.add(" · ", "dim").add(total)
        right = summary.clipped(max(0, width - left.width - 7))
        return rule(left, right, width, focused=is_active and self.host.view.focus == "models")

    def _body(self, slot: Slot, width: int, height: int, is_roomy: bool) -> list[Line]:
        state, window = self.state, slot.window
        if slot.problem:
            return paragraph(worded(slot.problem), width, "error", lead=Line(" ✗ ", "error"))
        if slot.model is None or window is None or height < 1:
            return []
        if not window.ids:
            return [Line(" No tokens here." if slot.data else " No tokens.", "dim")]
        info = slot.row.model if slot.row else slot.model.info
        if self._chips is None or self._chips.model is not info:
            self._chips = Chips(info)
        facts = TokenFacts(
            state,
            slot,
            self._chips,
            self._differing.latest(token_annotations.differing(state, slot), state),
            self._dependencies.latest(token_annotations.dependencies(state, slot), state),
            self._labels.latest(token_annotations.labels(state, slot), state),
        )
        lines = self._token_rows(facts, width, height, is_roomy)
        if slot.encoding and slot.encoding.caveat:
            lines += paragraph(slot.encoding.caveat, width, "warning", lead=Line(" ! ", "warning"))
        lines += token_table(facts, width, height - len(lines))
        return [line.under("dim italic") for line in lines] if window.is_provisional else lines

    def _token_rows(self, facts: TokenFacts, width: int, height: int, is_roomy: bool) -> list[Line]:
        if is_roomy:
            row_count = (height + 1) // 4 + (1 if height >= 14 else 0)
        else:
            row_count = max(1, min(height * 2 // 5, height - 3))
        if facts.masks:  # The mask is read from the rows, so they get more room than the table.
            row_count = max(1, height // 3 if is_roomy else height * 3 // 5)
        layout = TokenRows(facts, width - (2 if facts.masks else 1), row_count)
        rows = layout.rows(facts.window.index_of(self._first_shown))
        self._first_shown = facts.window.place(rows[0].start)
        drawn = [layout.draw(row, underlines=not is_roomy) for row in rows]
        if rows[0].start or facts.window.byte_span[0]:
            (margin, role), *rest = drawn[0][0].runs
            if margin.startswith(" "):
                drawn[0][0].runs = [("…", "dim"), (margin[1:], role), *rest]
        if rows[-1].stop < len(facts.window.ids):
            drawn[-1][0].pad(width).add("…", "dim")
        return [line for pair in drawn for line in (pair if is_roomy else pair[:1])]

    def intent_of(self, target: object) -> Intent | None:
        if not isinstance(target, int):
            return super().intent_of(target)
        key = self.state.slots[self._index].key
        return focusing("models"), partial(selection.select_token, slot_key=key, index=target)

    def clicked_elsewhere(self) -> Intent:
        return focusing("models"), partial(selection.activate, index=self._index)

    def wheel(self, rows: int) -> Intent:
        return self.clicked_elsewhere(), partial(selection.step_token, steps=rows * 3)


def _status(slot: Slot) -> Line | None:
    if slot.incoming:
        loading = terminal_text.visible_prose(slot.progress or slot.incoming.source)
        return Line(f"loading {loading}…", "warning")
    if slot.window is None and slot.problem is None:
        return Line("catching up…", "warning")
    return Line("provisional; catching up…", "warning") if slot.pending_span else None
