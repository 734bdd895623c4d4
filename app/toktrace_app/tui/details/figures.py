"""Figures: what this text costs in each model, as `toktrace stats` counts it."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from toktrace_app.terminal.lines import Line
from toktrace_app.tui.details.tabs import Listing, Row, Work, saying
from toktrace_app.tui.state import Slot, State

if TYPE_CHECKING:
    from toktrace.corpus.figures import ByScript

# A shorter text is counted before a notice could be read.
_SLOW_BYTES = 20_000
_HOW = Line("Counted a line at a time, without BOS or EOS.", "dim")


class Answer(NamedTuple):
    revision: int
    labels: list[str]
    figures: list[ByScript]


def _obstacle(state: State) -> str | None:
    if state.mode != "text":
        return "Figures are of a text; F3 goes back to it."
    if any(slot.saved_from for slot in state.slots):
        return "Figures need the models themselves. L loads them."
    return None


def work(state: State, slot: Slot) -> Work | None:
    if _obstacle(state):
        return None
    loaded = [(state.letter(each), each.pipeline) for each in state.slots if each.pipeline]
    buffer, parse_special = state.buffer, state.flags.parse_special

    def run() -> Answer:
        from toktrace.corpus.counting import text_figures

        labels = [f"{letter} {pipeline.label}" for letter, pipeline in loaded]
        figures = [text_figures(pipeline, buffer.text, parse_special) for _, pipeline in loaded]
        return Answer(buffer.revision, labels, figures)

    return Work((tuple(loaded), buffer.revision, parse_special), run, "tab")


def listing(state: State, slot: Slot, answer: Answer | None, width: int) -> Listing:
    if obstacle := _obstacle(state):
        return saying(obstacle, width)
    if answer is None:
        return saying("Counting…", width)
    from toktrace_app.terminal.stats import figure_lines

    is_old = answer.revision != state.buffer.revision and len(state.buffer.data) > _SLOW_BYTES
    rows = list(map(Row, figure_lines(answer.labels, answer.figures, width)))
    return Listing(rows, [Line("Counting again…", "warning") if is_old else _HOW])
