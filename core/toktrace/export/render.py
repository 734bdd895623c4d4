"""From models and a text to an export."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from toktrace.base.gc_control import gc_paused
from toktrace.export.csv_table import SPREADSHEET_MARK, trace_csv
from toktrace.export.json_text import json_text
from toktrace.export.markdown import trace_markdown
from toktrace.export.page import trace_page
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.pipeline import Pipeline
from toktrace.tracefile.document import plain, trace_document
from toktrace.tracefile.records import Json

FORMATS = {
    "json": (".json", "application/json"),
    "csv": (".csv", "text/csv"),
    "markdown": (".md", "text/markdown"),
    "html": (".html", "text/html"),
}
"""Each format's file ending and media type."""

_WRITERS: dict[str, Callable[[Json], str]] = {
    "json": lambda document: json_text(plain(document)),
    "csv": trace_csv,
    "markdown": trace_markdown,
    "html": trace_page,
}


def export_text(
    pipelines: Sequence[Pipeline],
    text: str,
    format_: str,
    *,
    flags: EncodeFlags = DEFAULT_FLAGS,
    chat: bool = False,
    saved_as: Path | None = None,
) -> str:
    """With `chat`, the text is messages as JSON. `saved_as` is where the caller will write it."""
    document = trace_document(
        pipelines,
        text,
        flags=flags,
        chat=chat,
        saved_as=saved_as,
    )
    with gc_paused():
        exported = _WRITERS[format_](document)
    return SPREADSHEET_MARK + exported if format_ == "csv" and saved_as else exported
