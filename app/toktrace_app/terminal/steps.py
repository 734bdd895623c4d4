"""How a model decided one word: its merges, its tries, or its best paths."""

from __future__ import annotations

from collections.abc import Iterator

from toktrace.models.word_steps import (
    Candidate,
    MergeSteps,
    UnigramSteps,
    WordPieceSteps,
    WordSteps,
)
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.columns import Column, flow, sentence, table
from toktrace_app.terminal.lines import Line

# Of a long word, only this many parts on each side of a merge are drawn.
_NEAR_PARTS = 8


def step_lines(account: WordSteps, width: int, indent: int) -> Iterator[Line]:
    if account.note:
        yield from sentence(account.note, width, "dim", Line().pad(indent))
    if isinstance(account, MergeSteps):
        yield from _merges(account, width, indent)
    elif isinstance(account, WordPieceSteps):
        yield from _tries(account, width, indent)
    elif isinstance(account, UnigramSteps):
        yield from _paths(account, width, indent)


def _pair(candidate: Candidate) -> str:
    return f"{terminal_text.visible(candidate.left)} + {terminal_text.visible(candidate.right)}"


def _priority(candidate: Candidate) -> str:
    priority = candidate.priority
    return str(int(priority)) if float(priority).is_integer() else f"{priority:.6g}"


def _merges(account: MergeSteps, width: int, indent: int) -> Iterator[Line]:
    steps, parts, words = account.steps, list(map(terminal_text.visible, account.symbols)), []
    for step in steps:
        at = step.merged.position
        parts[at : at + 2] = [terminal_text.visible(step.result)]
        low, high = (0, len(parts))
        if len(parts) > 3 * _NEAR_PARTS:
            low, high = max(0, at - _NEAR_PARTS), at + _NEAR_PARTS
        words.append("…" * (low > 0) + "│".join(parts[low:high]) + "…" * (high < len(parts)))
    columns = [
        Column("step", [str(index + 1) for index in range(len(steps))], "dim", right=True),
        Column(account.by.split()[-1], [_priority(s.merged) for s in steps], "accent", right=True),
        Column("merge", [_pair(step.merged) for step in steps], most_width=width // 3),
        Column("word", words, most_width=width // 2),
        Column(
            "beat",
            [f"{_pair(s.beat)} ({_priority(s.beat)})" if s.beat else "" for s in steps],
            "dim",
        ),
    ]
    return table(columns, indent)


def _tries(account: WordPieceSteps, width: int, indent: int) -> Iterator[Line]:
    cells = [
        (f"✗ {terminal_text.visible(piece)}", "dim")
        if id_ is None
        else (f"✓ {terminal_text.visible(piece)}", "good")
        for _, piece, id_ in account.tries
    ]
    return flow(cells, width, Line().pad(indent), "  ") if len(cells) > 1 else iter(())


def _paths(account: UnigramSteps, width: int, indent: int) -> Iterator[Line]:
    paths = [account.best, *account.runners_up(3)]
    behind = ["best", *(f"{path.total - paths[0].total:.4f}" for path in paths[1:])]
    pieces = [
        " + ".join(
            f"{terminal_text.visible(piece)} ({'' if known else 'unknown, '}{score:.2f})"
            for piece, score, known in zip(*path, strict=True)
        )
        for path in paths
    ]
    columns = [
        Column("score", [f"{path.total:.4f}" for path in paths], "accent", right=True),
        Column("behind", behind, lambda index: "dim" if index else "good", right=True),
        Column("pieces", pieces),
    ]
    return table(columns, indent)
