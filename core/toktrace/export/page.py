"""A trace as HTML that needs no network and runs no script."""

from __future__ import annotations

import html
from bisect import bisect_right
from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.base.wording import counted
from toktrace.explain.regions import differing_regions
from toktrace.export.shown import Cell, ShownModel, Table, span_text
from toktrace.text.alignment import Span
from toktrace.text.visible import glyphs, message, visible
from toktrace.tracefile.records import Json, to_span

_COLOURS = 5
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


class _Limits(NamedTuple):
    """Past these a browser crawls. The page says what it leaves out."""

    tokens: int
    rows: int


def trace_page(document: Json) -> str:
    title = _text(", ".join(model.label for model in ShownModel.all_of(document)))
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<link rel="icon" href="data:,">\n<title>toktrace: {title}</title>\n</head>\n'
        f'<body class="toktrace-page">\n{_body(document, _Limits(50_000, 2000))}</body>\n</html>\n'
    )


def trace_fragment(document: Json) -> str:
    """The same for a notebook's cell. Its styles reach nothing outside it."""
    return _body(document, _Limits(2000, 100))


def _body(document: Json, limits: _Limits) -> str:
    text, models = document["text"], list(ShownModel.all_of(document))
    facts = [counted(len(text), "character"), counted(len(text.encode()), "byte")]
    facts += [
        f"{name} off" for name, on in document["options"].items() if not on and name != "chat"
    ]
    regions: list[Span] = []
    if len(models) > 1 and len({model.data for model in models}) == 1:
        spans = [[to_span(t["byte_span"]) for t in m.tokens if t["byte_span"]] for m in models]
        regions = differing_regions(models[0].data, spans)
        facts.append(
            f"cut differently in {counted(len(regions), 'place')}" if regions else "cut alike"
        )
    style = files("toktrace.export").joinpath("page.css").read_text("utf-8")
    parts = [
        f'<style>\n{style}</style>\n<div class="toktrace tex2jax_ignore mathjax_ignore">',
        f"<header><h1>Tokenizer trace</h1><p>{_text(' · '.join(facts))}</p></header>",
        *(part for model in models for part in _model(model, regions, limits)),
        "<footer>Point at a token for its details. "
        + ('<span class="differs">Underlined</span> tokens are cut differently by another model. ')
        * bool(regions)
        + f"Made by toktrace {_text(document['toktrace'])}.</footer></div>",
    ]
    return "\n".join(parts) + "\n"


def _model(model: ShownModel, regions: list[Span], limits: _Limits) -> Iterator[str]:
    record, trip = model.record, model.round_trip
    about = f"{'byte-level ' * record['byte_level']}{record['kind']} · {record['format']}"
    yield (
        f"<section><h2>{_text(model.label)} <small>{_text(about)}</small>"
        f"<b>{counted(len(model.tokens), 'token')}</b></h2>"
    )
    yield f'<div class="tokens">{"".join(_chips(model, regions, limits.tokens))}</div>'
    yield _left_out(len(model.tokens) - limits.tokens, "token")
    if trip.is_exact:
        yield '<p class="good">✓ round trip exact</p>'
    else:
        yield f'<p class="error">✗ round trip: {_text(trip.summary)}</p>'
    for finding in record["findings"]:
        if finding["severity"] != "note":
            yield _finding(finding)
    accounts = record["accounts"]
    words = "".join(_word(model, account) for account in accounts[: limits.rows])
    words += _left_out(len(accounts) - limits.rows, "word")
    notes = [finding for finding in record["findings"] if finding["severity"] == "note"]
    yield _fold(f"Steps for {counted(len(accounts), 'distinct word')}", words)
    yield _fold("Tokens and ids", _table(model.token_table(limits.rows), "token"))
    yield _fold("Phases", _table(model.phase_table(600), "stage"))
    yield _fold("Changes in the round trip", _table(model.loss_table(limits.rows), "change"))
    yield _fold(counted(len(notes), "note").capitalize(), "".join(map(_finding, notes)))
    yield _fold("Source", _source(model))
    yield "</section>"


def _chips(model: ShownModel, regions: list[Span], most: int) -> Iterator[str]:
    ends = [end for _, end in regions]
    for index, token in enumerate(model.tokens[:most]):
        checkpoint()
        span, source = token["byte_span"], model.source_bytes(token)
        classes = ["t", f"c{index % _COLOURS}"]
        if token["id"] == model.record["unknown_id"] and source != token["piece"].encode():
            classes[1] = "lost"
        elif span is None or token.get("special"):
            classes[1] = "special"
        at = bisect_right(ends, span[0]) if span else len(regions)
        if at < len(regions) and regions[at][0] < span[1]:
            classes.append("differs")
        details = {
            "piece": visible(token["piece"]),
            "id": str(token["id"]),
            "index": str(index),
            "bytes": span_text(span) if span else "none: added by the post-processor",
            "text": visible(source[:200]),
            "origin": message(model.origin(token)),
            "changed by": message(model.changed_by(index)),
        }
        tip = "&#10;".join(f"{key:11}{html.escape(it)}" for key, it in details.items() if it)
        piece = token["piece"] if token.get("special") else model.readable(token["piece"])
        yield f'<span class="{" ".join(classes)}" data-tip="{tip}">{_lettered(piece)}</span>'
        if source.endswith(b"\n"):
            yield "<br>"


def _lettered(text: str | bytes) -> str:
    return "".join(
        f"<i>{html.escape(glyph.shown)}</i>" if glyph.is_stand_in else html.escape(glyph.shown)
        for glyph in glyphs(text)
    )


def _word(model: ShownModel, account: Json) -> str:
    checkpoint()
    pieces = "".join(
        f'<span class="t c{index % _COLOURS}">{_lettered(model.readable(piece))}</span>'
        for index, piece in enumerate(account["pieces"][:60])
    )
    table = model.step_table(account)
    note = f"<p>{_text(account['note'])}</p>" if "note" in account else ""
    steps = note + (_table(table, "step") if table else "") or "<p>It is one symbol already.</p>"
    summary = pieces + "…" * (len(account["pieces"]) > 60) or _lettered(account["text"][:60])
    return f'<details class="word"><summary>{summary}</summary>{steps}</details>'


def _finding(finding: Json) -> str:
    severity = _text(finding["severity"])
    return (
        f'<p class="finding"><b class="{severity}">{severity}</b> {_text(finding["message"])} '
        f"<small>{_text(finding['code'])}</small><br><em>Fix:</em> {_text(finding['fix'])}</p>"
    )


def _source(model: ShownModel) -> str:
    record = model.record
    facts = {key: record[key] for key in ("source", "sha256", "engine", "preset", "pattern")}
    rows = [item for item in facts.items() if item[1]] + list(record["changed_options"].items())
    cells = (f"<tr><td>{_text(k)}</td><td><code>{_text(str(v))}</code></td></tr>" for k, v in rows)
    return f"<table>{''.join(cells)}</table>"


def _fold(title: str, content: str) -> str:
    return content and f"<details><summary>{title}</summary>{content}</details>"


def _table(table: Table, noun: str) -> str:
    if not table.rows:
        return ""
    head = "".join(f"<th>{_text(name)}</th>" for name in table.header)
    rows = "".join(f"<tr>{''.join(map(_cell, row))}</tr>\n" for row in table.rows)
    return f"<table><tr>{head}</tr>\n{rows}</table>{_left_out(table.left_out, noun)}"


def _cell(cell: Cell) -> str:
    if isinstance(cell, str):
        return f"<td>{_text(cell)}</td>"
    parts = (
        f"<mark><bdi>{html.escape(part)}</bdi></mark>"
        if index == cell.stressed
        else f"<bdi>{html.escape(part)}</bdi>"
        for index, part in enumerate(cell.parts)
    )
    return f"<td><code>{f'<i>{cell.joiner}</i>'.join(parts)}</code></td>"


def _left_out(number: int, noun: str) -> str:
    if number <= 0:
        return ""
    return f"<p><em>… and {counted(number, f'more {noun}')}, which the JSON trace has.</em></p>"


def _text(text: str) -> str:
    return html.escape(message(text))
