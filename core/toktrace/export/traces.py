"""A trace as a file: JSON, CSV, Markdown or HTML."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from toktrace.base.cancellation import batches
from toktrace.base.errors import TokenizerError
from toktrace.base.gc_control import gc_paused
from toktrace.base.memo import Computed
from toktrace.export.csv_table import SPREADSHEET_MARK, Cell, csv_text
from toktrace.export.json_text import JsonRows, json_row, json_text
from toktrace.report.tokens import distinct_labels, settings_by_token
from toktrace.text.alignment import utf8_len

if TYPE_CHECKING:
    from toktrace.tracefile.trace import ModelTrace, TextTrace

FORMATS = {
    "json": (".json", "application/json"),
    "csv": (".csv", "text/csv"),
    "markdown": (".md", "text/markdown"),
    "html": (".html", "text/html"),
}
"""Each format's file ending and media type."""

MAX_WHOLE_TRACE_BYTES = 1 << 20
_TITLE = "Tokenizer trace"
_TOKEN_COLUMNS = ("index", "id", "piece", "byte_start", "byte_end", "text")


def check_size(text: str, model_count: int, format_: str) -> None:
    """A JSON or CSV trace says everything about every token, which takes 1,000 times the text."""
    size_bytes = utf8_len(text) * model_count
    if format_ in ("json", "csv") and size_bytes > MAX_WHOLE_TRACE_BYTES:
        times = f", counted once for each of {model_count} models" if model_count > 1 else ""
        raise TokenizerError(
            f"a {format_.upper()} trace holds up to {MAX_WHOLE_TRACE_BYTES >> 20} MB of text, and "
            f"this is {size_bytes:,} bytes{times}; trace a part of it, save the trace as HTML or "
            f"Markdown, or get the tokens alone with `toktrace encode --format {format_}`"
        )


def export_text(trace: TextTrace, format_: str, saved_as: Path | None = None) -> str:
    """`saved_as` is where the caller will write it."""
    check_size(trace.text + (trace.window_options.pair or ""), len(trace.models), format_)
    with gc_paused():
        if format_ == "json":
            from toktrace.tracefile.writing import trace_document

            return json_text(trace_document(trace, saved_as))
        if format_ == "csv":
            return (SPREADSHEET_MARK if saved_as else "") + _trace_csv(trace)
        return _markdown(trace) if format_ == "markdown" else _page(trace)


def _markdown(trace: TextTrace) -> str:
    """It should fit an issue tracker's box."""
    from toktrace.export.markdown import markdown_text
    from toktrace.report.trace import Limits, reproduction
    from toktrace.report.window_trace import page_report

    sizes, *parts = page_report(trace, Limits(tokens=200, rows=200, words=30, chars=400))
    return markdown_text(_TITLE, [sizes, *reproduction(trace, max_chars=2000), *parts])


def _page(trace: TextTrace) -> str:
    """Past these limits a browser crawls."""
    from toktrace.export.html import html_page
    from toktrace.report.trace import Limits
    from toktrace.report.window_trace import page_report

    report = page_report(trace, Limits(tokens=50_000, rows=2000, words=2000, chars=2000))
    return html_page(_TITLE, report, tab_title=", ".join(_labels(trace)))


def _labels(trace: TextTrace) -> list[str]:
    return distinct_labels([each.model.label for each in trace.models])


def _trace_csv(trace: TextTrace) -> str:
    """A row for each token of each model."""
    if trace.windows:
        from toktrace.export.windows import WINDOW_COLUMNS, window_cells

        labelled = zip(_labels(trace), trace.windows, strict=True)
        cells = ([label, *row] for label, it in labelled for row in window_cells(it.windows))
        return csv_text(["model", *WINDOW_COLUMNS], cells)

    def rows() -> Iterator[list[Cell]]:
        for each, label in zip(trace.models, _labels(trace), strict=True):
            settings = settings_by_token(each.effects)
            for index, (cells, origin) in enumerate(_token_cells(each)):
                yield [label, *cells, settings.get(index, ""), *origin]

    origin = ["origin"] if trace.is_chat else []
    return csv_text(["model", *_TOKEN_COLUMNS, "changed_by", *origin], rows())


def tokens_csv(trace: ModelTrace) -> Iterator[str]:
    """What `encode` writes: a row for each token, some thousands at a time."""
    data, tokens, origins = trace.text.encode(), trace.tokens, trace.origins
    yield csv_text([*_TOKEN_COLUMNS, *([] if origins is None else ["origin"])], [])
    cells = Computed[Cell, str](lambda cell: csv_text([], [[cell]]).strip("\n"))
    named = Computed[int, str](lambda id_: f"{id_},{cells[trace.model.piece(id_) or '']}")
    for rows in batches(len(tokens), "writing the tokens"):
        indexes = range(rows.start, rows.stop)
        lines = [
            f"{index},{named[id_]},{span[0]},{span[1]},{cells[data[span[0] : span[1]]]}"
            if span
            else f'{index},{named[id_]},"","",""'
            for index, id_, span in zip(
                indexes, tokens.ids[rows], tokens.byte_spans[rows], strict=True
            )
        ]
        if origins:
            lines = [f"{a},{cells[b.label]}" for a, b in zip(lines, origins[rows], strict=True)]
        yield "\n".join(lines) + "\n"


def _token_cells(trace: ModelTrace) -> Iterator[tuple[list[Cell], list[str]]]:
    """For each token, its own cells and, in a chat, the cell of its origin."""
    data, origins = trace.text.encode(), trace.origins
    for index, (id_, piece, span) in enumerate(trace.tokens):
        source = data[span[0] : span[1]] if span else ""
        origin = [origins[index].label] if origins else []
        yield [index, id_, piece, *(span or (None, None)), source], origin


def tokens_document(trace: ModelTrace) -> dict[str, Any]:
    """What `encode` writes as JSON. Its rows are made as they are written."""

    def rows(at: slice) -> list[str]:
        found = [
            f"{heads[id_]}[{span[0]}, {span[1]}]}}" if span else f"{heads[id_]}null}}"
            for id_, span in zip(tokens.ids[at], tokens.byte_spans[at], strict=True)
        ]
        if origins:
            more = (json_row(of_origin(origin)) for origin in origins[at])
            found = [f"{row[:-1]}, {rest[1:]}" for row, rest in zip(found, more, strict=True)]
        return found

    tokens, origins = trace.tokens, trace.origins
    heads = Computed[int, str](
        lambda id_: (
            f'{{"id": {id_}, "piece": {json_row(trace.model.piece(id_) or "")}, "byte_span": '
        )
    )
    if origins:
        from toktrace.tracefile.records import of_origin
    prompt = {} if origins is None else {"prompt": trace.text}
    return {
        "model": trace.model.label,
        **prompt,
        "ids": tokens.ids,
        "tokens": JsonRows(len(tokens), rows),
    }
