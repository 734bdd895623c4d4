"""What `encode` writes for a pair or a truncated text, and the rows of such a trace's CSV."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any

from toktrace.base.cancellation import checkpoint
from toktrace.export.csv_table import Cell, csv_text
from toktrace.tracefile.window_records import of_options, of_ranges, token_rows

if TYPE_CHECKING:
    from toktrace.pipeline.windows import WindowsView, WindowView
    from toktrace.tracefile.trace import ModelWindows

_BATCH_ROWS = 5000
WINDOW_COLUMNS = (
    *("window", "index", "id", "piece", "byte_start", "byte_end", "text"),
    *("char_start", "char_end", "type_id", "sequence_id", "word_id"),
)


def window_ids(windows: WindowsView) -> Iterator[str]:
    """A line for each window."""
    return (" ".join(map(str, window.ids)) + "\n" for window in windows.all())


def windows_document(found: ModelWindows) -> dict[str, Any]:
    """The first window has the keys of a plain text, and the others are its `overflowing`."""

    def of_window(window: WindowView) -> dict[str, Any]:
        return {
            "ids": window.ids,
            "type_ids": window.type_ids,
            "sequence_ids": window.sequence_ids,
            "word_ids": window.word_ids,
            "ranges": of_ranges(window),
            "tokens": token_rows(window),
        }

    windows, alone = found.windows, found.texts[0]
    first, *later = windows.all()
    return {
        "model": found.model.label,
        **({} if alone.origins is None else {"prompt": alone.text}),
        **of_options(windows.options),
        "token_counts": windows.token_counts,
        **of_window(first),
        "overflowing": (of_window(window) for window in later),
    }


def window_cells(windows: WindowsView) -> Iterator[list[Cell]]:
    """A row of WINDOW_COLUMNS for each token. Windows are numbered from 1."""
    data = [text.encode() for text in windows.texts]
    for number, window in enumerate(windows.all(), 1):
        checkpoint()
        for index, row in enumerate(token_rows(window)):
            in_bytes, in_chars = (row[key] or (None, None) for key in ("byte_span", "char_span"))
            source = "" if row["text_index"] is None else data[row["text_index"]][slice(*in_bytes)]
            yield [
                *(number, index, row["id"], row["piece"], *in_bytes, source, *in_chars),
                *(row["type_id"], row["sequence_id"], row["word_id"]),
            ]


def windows_csv(windows: WindowsView) -> Iterator[str]:
    """Some thousands of rows at a time."""
    rows = window_cells(windows)
    yield csv_text(WINDOW_COLUMNS, islice(rows, _BATCH_ROWS))
    while batch := list(islice(rows, _BATCH_ROWS)):
        yield csv_text([], batch).removeprefix("\n")
