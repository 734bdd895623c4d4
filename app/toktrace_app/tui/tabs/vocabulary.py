"""Vocabulary: search the entries, and learn how the chosen one is reached, or why it never is."""

from __future__ import annotations

from functools import partial

from toktrace.report.vocabulary import brief_explanation, entry_row
from toktrace.services.why import Explanation
from toktrace_app.session import modes, tabs
from toktrace_app.session.notices import Notice
from toktrace_app.terminal.blocks import text_line
from toktrace_app.terminal.lines import Line
from toktrace_app.tui.tabs.listing import (
    LazyRows,
    Listing,
    Row,
    TabColumn,
    notice_rows,
    report_lines,
)

# A steady height, so that the list does not jump as the choice moves.
_FOOT_HEIGHT = 5


def listing(column: TabColumn) -> Listing:
    state, slot, width, _ = column
    ids = state.outcome(tabs.matches(state, slot))
    if not isinstance(ids, list):
        return column.without_answer(ids)._replace(search_count="")
    model, piece_width = slot.live, min(26, width // 3)
    assert model is not None
    chosen = state.outcome(tabs.chosen_entry(state, slot))

    def make(index: int) -> Row:
        entry = entry_row(model.pipeline, ids[index])
        label, piece = text_line(entry.label), text_line(entry.piece)
        line = Line(f"{ids[index]:>6}  ", "accent").extend(label.clipped(piece_width))
        if piece.plain != label.plain:
            line.pad(piece_width + 10).extend(piece.clipped(piece_width - 6))
        line.pad(2 * piece_width + 5).extend(text_line(entry.remark))
        text = chosen.text if isinstance(chosen, Explanation) and chosen.id == ids[index] else None
        action = partial(modes.try_text, text=text) if text else None
        return Row(line, action, partial(tabs.choose_match, index=index))

    foot = [Line().pad(width, "rule", "─")]
    if isinstance(chosen, Notice):
        foot += [row.line for row in notice_rows(chosen, width)]
    elif chosen:
        foot += report_lines(brief_explanation(chosen), width)
    return Listing(
        LazyRows(len(ids), make),
        foot=foot + [Line()] * (_FOOT_HEIGHT - len(foot)) if ids else [],
        first=state.chosen_match if slot is state.slot else 0,
        is_awaited=bool(ids) and chosen is None,
        search_count=f"{len(ids):,} of {model.info.size:,}",
    )
