"""How one token is reached, or why it is not."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from toktrace.explain.why import Explanation
from toktrace.pipeline.pipeline import Pipeline
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.columns import flow, sentence
from toktrace_app.terminal.lines import Line
from toktrace_app.terminal.steps import step_lines

_VERDICTS = {
    "own text": ("✓ Its own text produces it.", "good"),
    "in context": ("~ Its own text does not produce it, but other text does.", "warning"),
    "not reached": ("✗ Its own text does not produce it.", "error"),
}
_LABEL_WIDTH = 11


def explanation_lines(pipeline: Pipeline, found: Explanation, width: int) -> Iterator[Line]:
    scores = pipeline.model.vocabulary.scores or ()
    facts = [f"id {found.id}", f"{found.kind.replace('_', '-')} token"]
    facts += [f"score {scores[found.id]:.6g}"] if found.id < len(scores) else []
    facts += [f"bytes {found.data[:16].hex(' ').upper()}{' …' * (len(found.data) > 16)}"]
    yield Line(terminal_text.visible(found.piece), "bold").add(
        "".join(f" · {fact}" for fact in facts), "dim"
    )
    verdict, role = _VERDICTS[found.reach]
    yield from sentence(verdict, width, role)
    yield from sentence(found.reason, width, lead=Line("  "))
    if found.text is not None:
        yield Line()
        yield from flow([(terminal_text.visible(found.text), "")], width, _label("text"))
        tokens = [
            (f"{terminal_text.visible(piece)} ({id_})", "bold" if id_ == found.id else "")
            for id_, piece, _ in found.tokens
        ]
        yield from flow(tokens or [("no token", "dim")], width, _label("gives"), "  ")
    if found.setting:
        yield _label("setting").add(terminal_text.message(found.setting), "mark")
    # The reason has already said what the account's note says.
    if found.account and (steps := list(step_lines(replace(found.account, note=""), width, 2))):
        yield Line()
        yield from steps


def _label(name: str) -> Line:
    return Line(f"  {name}", "dim").pad(_LABEL_WIDTH)
