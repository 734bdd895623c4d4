"""A text's tokens, in a run and as a table."""

from __future__ import annotations

from typing import TYPE_CHECKING

from toktrace.pipeline.pipeline import Pipeline
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.lines import Line
from toktrace_app.terminal.tokens import model_kind

if TYPE_CHECKING:
    pass

_MAX_IN_RUN = 300


def model_title(pipeline: Pipeline, *facts: str) -> Line:
    line = Line(terminal_text.message(pipeline.label), "bold")
    return line.add("".join(f" · {fact}" for fact in (model_kind(pipeline), *facts)), "dim")
