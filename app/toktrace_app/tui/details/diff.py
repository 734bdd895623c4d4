"""Diff: where two models part, and the setting to blame. It can also hunt for such a text."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from toktrace.base.wording import counted
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.tokens import Token
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.lines import Line, paragraph
from toktrace_app.tui import modes, selection
from toktrace_app.tui.details.tabs import Listing, Row, Work, rows_of, saying
from toktrace_app.tui.sight import Sight
from toktrace_app.tui.state import Slot, State

if TYPE_CHECKING:
    from toktrace.comparison.comparison import Comparison
    from toktrace.comparison.differences import Difference

# A longer text is compared around the selection. What lies near that cut is not to be trusted.
_WHOLE_BYTES = 4096
_EDGE_BYTES = 32
_MAX_TOKENS = 12


@dataclass(frozen=True, eq=False)
class Answer:
    comparison: Comparison
    data: bytes = b""
    is_whole: bool = True


def _pair(state: State) -> tuple[Slot, Slot] | None:
    """The first model, and the active one or else the second."""
    if len(state.slots) < 2:
        return None
    pair = state.slots[0], state.slots[max(state.active, 1)]
    return pair if all(slot.pipeline for slot in pair) else None


def _obstacle(state: State) -> str | None:
    if (pair := _pair(state)) is None:
        return "Open a second model to compare with: m, or b for a copy whose options you change."
    if any(slot.saved_from for slot in pair):
        return "Finding the setting to blame needs the models themselves. L loads them."
    if state.mode != "text" and not state.is_hunting:
        return "Models are compared on a text; F3 goes back to it. H hunts for one."
    return None


def work(state: State, slot: Slot) -> Work | None:
    if _obstacle(state) or not (pair := _pair(state)):
        return None
    a, b = (each.pipeline for each in pair)
    assert a and b
    flags, buffer, sight = state.flags, state.buffer, pair[0].sight
    if state.is_hunting:
        return Work((a, b, flags), lambda: Answer(_compare(a, b, None, flags)), "tab")
    if len(buffer.data) <= _WHOLE_BYTES:
        key = (a, b, flags, buffer.revision)
        return Work(key, lambda: Answer(_compare(a, b, buffer.text, flags), buffer.data), "tab")
    if sight is None or pair[0].is_behind:
        return None
    return Work((a, b, flags, sight), partial(_compare_near, a, b, sight, flags), "tab")


def _compare(a: Pipeline, b: Pipeline, text: str | None, flags: EncodeFlags) -> Comparison:
    from toktrace.comparison.comparison import compare

    return compare(a, b, text, flags)


def _compare_near(a: Pipeline, b: Pipeline, sight: Sight, flags: EncodeFlags) -> Answer:
    comparison, shift = _compare(a, b, sight.passage, flags), sight.passage_start
    (start, end), size = sight.byte_span, len(sight.data)
    start, end = start and start + _EDGE_BYTES, end if end == size else end - _EDGE_BYTES
    moved = (
        replace(each, byte_span=(each.byte_span[0] + shift, each.byte_span[1] + shift))
        for each in comparison.differences
    )
    kept = [
        each
        for each in moved
        if each.kind == "renumbered" or start <= each.byte_span[0] <= each.byte_span[1] <= end
    ]
    return Answer(replace(comparison, differences=kept), sight.data, sight.is_whole)


def listing(state: State, slot: Slot, answer: Answer | None, width: int) -> Listing:
    if obstacle := _obstacle(state):
        return saying(obstacle, width)
    head = Line()
    if state.active > 1:
        head.add(f"Here B is model {state.letter(slot)}. ", "warning")
    if answer is None or (answer.comparison.hunt is not None) != state.is_hunting:
        doing = "Hunting for a text on which they differ… H stops." if state.is_hunting else ""
        return Listing((), [head.add(doing or "Comparing…", "dim")])
    if state.is_hunting:
        head.add("H", "key", "hunt").add(" goes back to your text", "dim", "hunt")
        return Listing(_hunt_rows(answer, width), [head])
    differences = answer.comparison.differences
    where = "" if answer.is_whole else " near the selection"
    if differences:
        head.add(f"✗ {counted(len(differences), 'difference')}{where}", "error")
    else:
        head.add(f"✓ the same ids and decodes{where}", "good")
    head.add("   H", "key", "hunt").add(" hunts for the smallest text that differs", "dim", "hunt")
    rows, starts = _rows(answer, width)
    # The list follows the selection.
    here = bisect_right(starts, selection.anchor_byte(state), key=lambda start: start[0]) - 1
    return Listing(rows, [head], first=starts[here][1] if here >= 0 else 0)


@lru_cache(maxsize=2)
def _rows(answer: Answer, width: int) -> tuple[list[Row], list[tuple[int, int]]]:
    """The rows, and for each split its first byte and its first row."""
    rows: list[Row] = []
    starts = []
    for difference in sorted(answer.comparison.differences, key=lambda d: d.kind == "tokens"):
        if difference.kind == "tokens":
            starts.append((difference.byte_span[0], len(rows)))
        span = difference.byte_span
        place = None if difference.kind == "renumbered" else partial(selection.go_to, span=span)
        rows += rows_of(_lines(difference, answer.data, width), None, place)
    return rows, sorted(starts)


def _lines(difference: Difference, data: bytes, width: int) -> list[Line]:
    start, end = difference.byte_span
    title = Line("≠ ", "warning").add(difference.phase, "accent")
    if difference.setting != difference.phase:
        title = Line("≠ ", "warning").add(terminal_text.message(difference.setting), "accent")
        if not difference.setting.startswith(difference.phase):
            title.add(f" in {difference.phase}", "dim")
    title.add(" ✓ confirmed" * difference.confirmed, "good")
    if difference.kind != "renumbered":
        title.add(f"  {start}..{end} ", "dim").add_text(
            data[start : min(end, start + width)], "bold"
        )
    lines = [title]
    if difference.kind != "renumbered" and (difference.a_tokens or difference.b_tokens):
        a, b = _tokens("A", difference.a_tokens), _tokens("B", difference.b_tokens)
        if title.width + a.width + b.width <= width:
            title.extend(a).extend(b)
        else:
            lines += [a.extend(b)] if a.width + b.width <= width else [a, b]
    return lines + paragraph(difference.cause, width, "dim", lead=Line("  "))


def _tokens(side: str, tokens: Sequence[Token]) -> Line:
    line = Line(f"  {side} ", "key")
    for index, token in enumerate(tokens[:_MAX_TOKENS]):
        line.add("│" * (index > 0), "rule").add(terminal_text.visible(token.piece), "differs")
    return line.add("…" if len(tokens) > _MAX_TOKENS else "" if tokens else "nothing", "dim")


@lru_cache(maxsize=2)
def _hunt_rows(answer: Answer, width: int) -> list[Row]:
    from toktrace_app.terminal.diff import comparison_lines

    comparison = answer.comparison
    assert comparison.hunt is not None
    rows = [] if comparison.hunt.examples else [Row(Line("✓ No difference was found.", "good"))]
    for text, difference in comparison.hunt.examples:
        action = partial(modes.try_text, text=text)
        title = Line("Differs on ", "dim").add_text(text, "bold").add("  Enter", "key", action)
        lines = [title.add(" opens it", "dim"), *_lines(difference, text.encode(), width)]
        rows += rows_of(lines, action)
    # Then the command's own report: settings, vocabularies, and how much was tried.
    return [*rows, Row(Line()), *map(Row, comparison_lines(comparison, width))]
