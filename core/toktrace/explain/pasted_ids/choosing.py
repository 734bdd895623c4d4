"""Telling the ids in a paste from its other numbers. What is left out is always reported."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from toktrace.base.errors import TokenizerError
from toktrace.explain.pasted_ids.scanning import PastedId, Row, Run, Scanner
from toktrace.text.alignment import utf8_len

_LISTED_IN_NOTE = 6
_THOUSANDS = re.compile(r"(?<![\d,])\d{1,3}(?:,\d{3})+(?=,?[ \t]+-?\d)|(?<=\d,\s)\d{1,3},\d{3}\b")


@dataclass(frozen=True)
class PastedIds:
    rows: list[Row]
    notes: list[str]
    """What was left out, or could be read in two ways. They quote the paste unescaped."""


def parse_ids(text: str) -> PastedIds:
    """Raises TokenizerError if there are no ids, or if any could only be guessed at."""
    scanner = Scanner(text)
    runs = [run for run in scanner.runs if run.role != "shape" and _count(run)]
    chosen = _chosen(runs, scanner.wordy_lines)
    taken = set(map(id, chosen))
    left_out = [*scanner.asides, *(_described(r, text) for r in runs if id(r) not in taken)]
    if not chosen and text.strip(" \t\r\n[](),\ufeff"):
        only = f", only {_listed(left_out)}" if left_out else ""
        raise TokenizerError(f"found no ids{only}; they should look like 15496 995 or [15496, 995]")
    if problem := next((run.problem for run in chosen if run.problem), None):
        raise TokenizerError(problem)
    notes = [f"not read as ids: {_listed(left_out)}"] if left_out else []
    if scanner.omits_rows:
        notes.append("the printout leaves out whole rows, at `...`")
    for run in chosen:
        span = run.items[0].byte_span[0], run.items[-1].byte_span[1]
        if grouped := _THOUSANDS.search(text, *span):
            notes.append(f"{grouped[0]} was read as separate ids; if it is one, remove the comma")
            break
    return PastedIds(_in_bytes(text, _rows(chosen)), notes)


def _count(run: Run) -> int:
    return sum(item.id is not None for item in run.items)


def _chosen(runs: list[Run], wordy_lines: set[int]) -> list[Run]:
    """Names decide first, then brackets, and only then a number's place on its line."""

    def is_list(run: Run) -> bool:
        return run.is_listed or len(run.items) > 1

    open_ = [run for run in runs if run.role != "other"]
    if not open_:  # Alone, `eos_token_id: 2` is what the user wants read.
        return [run for run in runs if "token_id" in run.name.lower()]
    named = [run for run in open_ if run.role]
    if any(run.name.lower().endswith("ids") for run in named):  # Then `tokens` are pieces.
        named = [run for run in named if not (run.problem and run.name.lower() == "tokens")]
    if any(is_list(run) and run.role == "ids" for run in named):
        # Beside a list, `id: 7` or `tokens: 2` is a record's number or a count.
        return [run for run in named if is_list(run) or run.name.lower().endswith("ids")]
    if any(map(is_list, open_)):
        open_ = [run for run in open_ if is_list(run) or not run.role]
    elif named:
        return named
    listed = [run for run in open_ if run.is_listed and not run.problem]
    if listed:
        return _where(
            open_,
            lambda run: (run.is_listed and not _is_remark(run)) or _is_alone(run, wordy_lines),
        )
    bare = _where(open_, lambda run: not run.depth or (run.is_listed and not _is_remark(run)))
    lines = [_of_line(list(line)) for _, line in groupby(bare, key=lambda run: run.line)]
    bare = [run for line in lines for run in line]
    if any(map(is_list, bare)):
        return [run for run in bare if is_list(run) or run.problem or run.line not in wordy_lines]
    return bare


def _is_remark(run: Run) -> bool:
    """Brackets that hold no list of ids, such as `[worker 0]` or `(2 tokens)`."""
    return run.problem is not None and len(run.items) == 1 and run.depth == 1 and run.is_sole


def _is_alone(run: Run, wordy_lines: set[int]) -> bool:
    return not run.depth and run.line not in wordy_lines


def _where(runs: list[Run], test: Callable[[Run], bool]) -> list[Run]:
    return list(filter(test, runs)) or runs


def _of_line(runs: list[Run]) -> list[Run]:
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


def _rows(runs: list[Run]) -> list[Row]:
    """Ids that were printed one at a time are one sequence."""
    joined: list[Run] = []
    was_single = False
    for run in runs:
        is_single = len(run.items) == 1 and (run.depth < 2 or not run.is_listed)
        if is_single and was_single and joined[-1].role == run.role:
            joined[-1].items += run.items
        else:
            joined.append(replace(run, items=list(run.items)))
        was_single = is_single
    return [Row(run.name if run.role else "", run.items, run.role == "labels") for run in joined]


def _in_bytes(text: str, rows: list[Row]) -> list[Row]:
    if text.isascii():
        return rows
    offsets, done, byte_index = {}, 0, 0
    for edge in sorted({edge for row in rows for item in row.ids for edge in item.byte_span}):
        offsets[edge] = byte_index = byte_index + utf8_len(text[done:edge])
        done = edge
    return [
        row._replace(ids=[PastedId(id_, (offsets[a], offsets[b])) for id_, (a, b) in row.ids])
        for row in rows
    ]


def _described(run: Run, text: str) -> str:
    if run.role and len(run.items) > 1:
        return run.name
    written = " ".join(text[run.items[0].byte_span[0] : run.items[-1].byte_span[1]][:200].split())
    return f"{run.name} {written if len(written) <= 24 else written[:24] + '…'}".strip()


def _listed(things: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(things))
    more = len(distinct) - _LISTED_IN_NOTE
    return "; ".join(distinct[:_LISTED_IN_NOTE]) + (f"; and {more:,} more" if more > 0 else "")
