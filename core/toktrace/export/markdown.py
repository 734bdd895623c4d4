"""A trace for a bug report. Whatever comes from a text or a model is set as code."""

from __future__ import annotations

import hashlib
import re
import textwrap
from collections.abc import Iterator

from toktrace.base.wording import counted
from toktrace.export import shell
from toktrace.export.shown import Cell, ShownModel, Table
from toktrace.text.visible import message, visible
from toktrace.tracefile.records import Json

# A report should fit an issue tracker's box; the JSON has everything.
_MAX_TEXT_CHARS = 2000
_MAX_TOKENS = 200
_MAX_WORDS = 30
_MAX_LOSSES = 20


def trace_markdown(document: Json) -> str:
    text = document["text"]
    blocks = [
        "## Tokenizer trace",
        f"The text has {counted(len(text), 'character')} in {counted(len(text.encode()), 'byte')}:",
        _fenced(_shown_text(text), "text"),
        *_reproduction(document),
    ]
    for model in ShownModel.all_of(document):
        blocks += _model(model)
    return "\n\n".join(blocks) + "\n"


def _shown_text(text: str) -> str:
    lines = re.findall(r"[^\n]*\n|[^\n]+", text[:_MAX_TEXT_CHARS])
    shown = "\n".join(map(message, lines))
    return shown + "…" * (len(text) > _MAX_TEXT_CHARS)


def _reproduction(document: Json) -> Iterator[str]:
    text, models = document["text"], document["models"]
    lead = f"To reproduce it with toktrace {_span(document['toktrace'])}"
    if any(model["source"] is None for model in models):
        lead += ", with the tokenizer saved as `MODEL`"
    # One command takes one --pattern.
    is_joint = len({model["pattern"] for model in models}) == 1
    commands = [
        f"toktrace trace {shell.model_arguments(group, document['options'])} --format markdown"
        for group in ([models] if is_joint else [[model] for model in models])
    ]
    if len(text) <= _MAX_TEXT_CHARS:
        commands = [shell.with_text(command, text) for command in commands]
    else:
        digest = hashlib.sha256(text.encode()).hexdigest()
        lead += f", with the whole text as `input.txt` (SHA-256 `{digest}`)"
        commands = [f"{command} -f input.txt" for command in commands]
    yield lead + ":"
    yield _fenced("\n".join(commands), "sh")


def _model(model: ShownModel) -> Iterator[str]:
    record, trip = model.record, model.round_trip
    yield f"### {_span(model.label)}: {counted(len(model.tokens), 'token')}"
    facts = [f"{_span(record['kind'])} from {_span(record['format'])}"]
    facts += [f"SHA-256 {_span(record['sha256'])}"] if record["sha256"] else []
    yield ", ".join(facts) + "."
    if record["prompt"] is not None:
        yield "The chat template makes this prompt:"
        yield _fenced(_shown_text(record["prompt"]), "text")
    yield from _table(model.token_table(_MAX_TOKENS), "token")
    yield "**Round trip:** " + ("exact." if trip.is_exact else _span(trip.summary))
    yield from _table(model.loss_table(_MAX_LOSSES), "change")
    if record["findings"]:
        yield "**Findings:**"
        yield _fenced("\n\n".join(map(_finding, record["findings"])), "text")
    yield "**Phases:**"
    yield from _table(model.phase_table(200), "stage")
    yield "<details><summary>Steps for each word</summary>"
    for account in record["accounts"][:_MAX_WORDS]:
        pieces = "│".join(map(visible, account["pieces"]))
        yield f"{_span(visible(account['text'])[:200])} → {_span(pieces[:200]) or 'nothing'}"
        if table := model.step_table(account):
            yield from _table(table, "step")
    if (rest := len(record["accounts"]) - _MAX_WORDS) > 0:
        yield f"… and {counted(rest, 'more word')}."
    yield "</details>"


def _finding(finding: Json) -> str:
    lines = (
        f"{finding['severity']} {finding['code']}: {finding['message']}",
        f"Fix: {finding['fix']}",
    )
    return "\n".join(textwrap.fill(message(line), 96, subsequent_indent="  ") for line in lines)


def _table(table: Table, noun: str) -> Iterator[str]:
    if table.rows:
        rows = [table.header, ["---"] * len(table.header), *(map(_cell, r) for r in table.rows)]
        yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
    if table.left_out:
        yield f"… and {counted(table.left_out, f'more {noun}')}."


def _cell(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    return _span(cell.joiner.join(cell.parts)).replace("|", r"\|")


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _span(text: str) -> str:
    text = message(text)
    ticks, space = _ticks(text, 1), " " * ("`" in text)
    return f"{ticks}{space}{text}{space}{ticks}" if text else ""


def _fenced(text: str, language: str) -> str:
    fence = _ticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"
