"""Telling the ids in free text, such as a log, from its other numbers.

    12:00:03 INFO worker 3: input_ids=[86, 260] attention_mask=[1, 1]

The name `input_ids` decides here. With no name, numbers in brackets win over bare ones, and a row
of numbers over a lone one. What is left out is always reported.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import groupby, pairwise

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import clipped
from toktrace.explain.pasted_ids.number_runs import NumberRun, NumberScanner
from toktrace.explain.pasted_ids.rows import (
    ROWS_OMITTED,
    IdRow,
    PastedIds,
    left_out_note,
    left_out_summary,
)

_THOUSANDS = re.compile(r"(?<![\d,])\d{1,3}(?:,\d{3})+(?=,?[ \t]+-?\d)|(?<=\d,\s)\d{1,3},\d{3}\b")


def holds_ids(text: str) -> bool:
    scanner = NumberScanner(text)
    return bool(_chosen(_filled_runs(scanner), scanner.lines_with_words))


def read_free_text(text: str) -> PastedIds:
    """Raises TokenizerError if there are no ids, or if any could only be guessed at."""
    scanner = NumberScanner(text)
    runs = _filled_runs(scanner)
    chosen = _chosen(runs, scanner.lines_with_words)
    taken = set(map(id, chosen))
    left_out = [*scanner.log_numbers, *(_described(r, text) for r in runs if id(r) not in taken)]
    if not chosen and text.strip(" \t\r\n[](),"):
        only = f", only {left_out_summary(left_out)}" if left_out else ""
        raise TokenizerError(f"found no ids{only}; they should look like 15496 995 or [15496, 995]")
    if problem := next((run.problem for run in chosen if run.problem), None):
        raise TokenizerError(problem)
    notes = left_out_note(left_out)
    if scanner.omits_rows:
        notes.append(ROWS_OMITTED)
    for run in chosen:
        span = run.items[0].byte_span[0], run.items[-1].byte_span[1]
        if grouped := _THOUSANDS.search(text, *span):
            notes.append(f"{grouped[0]} was read as separate ids; if it is one, remove the comma")
            break
    return PastedIds(_rows(chosen), notes)


def _filled_runs(scanner: NumberScanner) -> list[NumberRun]:
    return [
        run
        for run in scanner.runs
        if run.role != "shape" and any(item.id is not None for item in run.items)
    ]


def _chosen(runs: list[NumberRun], lines_with_words: set[int]) -> list[NumberRun]:
    """Names decide first, then brackets, and only then a number's place on its line."""

    def is_list(run: NumberRun) -> bool:
        return run.is_listed or len(run.items) > 1

    possible = [run for run in runs if run.role != "other"]
    if not possible:  # Alone, `eos_token_id: 2` is what the user wants read.
        return [run for run in runs if "token_id" in run.name.lower()]
    named = [run for run in possible if run.role]
    if any(run.name.lower().endswith("ids") for run in named):  # Then `tokens` are pieces.
        named = [run for run in named if not (run.problem and run.name.lower() == "tokens")]
    if any(is_list(run) and run.role == "ids" for run in named):
        # Beside a list, `id: 7` or `tokens: 2` is a record's number or a count.
        return [run for run in named if is_list(run) or run.name.lower().endswith("ids")]
    if any(map(is_list, possible)):
        possible = [run for run in possible if is_list(run) or not run.role]
    elif named:
        return named
    listed = [run for run in possible if run.is_listed and not run.problem]
    if listed:
        return _where(
            possible,
            lambda run: (
                (run.is_listed and not _is_log_label(run)) or _is_alone(run, lines_with_words)
            ),
        )
    bare = _where(possible, lambda run: not run.depth or (run.is_listed and not _is_log_label(run)))
    lines = [_of_line(list(line)) for _, line in groupby(bare, key=lambda run: run.line)]
    bare = [run for line in lines for run in line]
    if any(map(is_list, bare)):
        return [
            run for run in bare if is_list(run) or run.problem or run.line not in lines_with_words
        ]
    return bare


def _is_log_label(run: NumberRun) -> bool:
    """Brackets that hold no list of ids, such as `[worker 0]` or `(2 tokens)`."""
    return run.problem is not None and len(run.items) == 1 and run.depth == 1 and run.is_sole


def _is_alone(run: NumberRun, lines_with_words: set[int]) -> bool:
    return not run.depth and run.line not in lines_with_words


def _where(runs: list[NumberRun], test: Callable[[NumberRun], bool]) -> list[NumberRun]:
    return list(filter(test, runs)) or runs


def _of_line(runs: list[NumberRun]) -> list[NumberRun]:
    """Lone numbers before a line's ids are its prefix. A word in the midst of ids is an error."""
    while len(runs) > 1 and len(runs[0].items) == 1 and len(runs[-1].items) > 1:
        if runs[1].after_word[:1].isdigit():
            break
        runs = runs[1:]
    for _, run in pairwise(runs):
        if run.after_word:
            run.problem = (
                f"{run.after_word[:30]} stands among the ids, and is not one; "
                "remove it, or put the ids in [brackets]"
            )
    return runs


def _rows(runs: list[NumberRun]) -> list[IdRow]:
    """Ids that were printed one at a time are one sequence."""
    joined: list[NumberRun] = []
    was_single = False
    for run in runs:
        is_single = len(run.items) == 1 and (run.depth < 2 or not run.is_listed)
        if is_single and was_single and joined[-1].role == run.role:
            joined[-1].items += run.items
        else:
            joined.append(replace(run, items=list(run.items)))
        was_single = is_single
    return [IdRow(run.name if run.role else "", run.items, run.role == "labels") for run in joined]


def _described(run: NumberRun, text: str) -> str:
    if run.role and len(run.items) > 1:
        return run.name
    written = " ".join(text[run.items[0].byte_span[0] : run.items[-1].byte_span[1]][:200].split())
    return f"{run.name} {clipped(written, 25)}".strip()
