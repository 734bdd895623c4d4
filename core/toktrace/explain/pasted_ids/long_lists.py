"""Reading millions of ids: the middle of each long list is taken out, and read in bulk.

    paste     input_ids=[11, 12, 13, 14, 15, 16] attention_mask=[1, 1, 1, 1, 1, 1]
    parsed    input_ids=[11, 12, 16] attention_mask=[1, 1, 1]
    put back  13, 14 and 15, after the id that ends where they stood

`parse_ids` still decides which lists are ids, and where a row ends.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from toktrace.base.cancellation import checkpoint, report_progress
from toktrace.base.errors import TokenizerError
from toktrace.base.memo import Computed
from toktrace.explain.pasted_ids.parsing import parse_ids
from toktrace.explain.pasted_ids.rows import PastedIds
from toktrace.explain.pasted_ids.tables import find_tables
from toktrace.pipeline.encoded import is_long
from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.alignment import Span, utf8_len

MAX_PARSED_CHARS = 16 << 20
"""The most that is read cell by cell or number by number."""
_KEPT_CHARS = 24
_HEAD_CHARS = 200_000
_CHUNK_CHARS = 1 << 20
_NUMBERS = re.compile(r"(?<![-0-9, \t\r\n])[-0-9, \t\r\n]{100,}")
_LONG_LINE = re.compile(r"(?<![^\r\n])[^\r\n]{100,}")
_TWO_ON_A_LINE = re.compile(r"[0-9][, \t]+-?[0-9]")
_NUMBER_END = re.compile(r"[0-9](?=[, \t\r\n])")
_PLAIN_NUMBERS = re.compile(r"(?>,?+[ \t\r\n]*+(?<![0-9])-?[0-9]{1,9}+)++")


def parse_id_lists(
    text: str, pipeline: Pipeline, column: str | None
) -> tuple[PastedIds, list[list[int | None]]]:
    """`parse_ids`, and all the ids of each of its rows, which hold only the ends of a long list."""
    kept, middles, done, size_bytes = [], {}, 0, 0
    for start, end in _middles(text) if is_long(text) else ():
        kept.append(text[done:start])
        size_bytes += utf8_len(kept[-1])
        middles[size_bytes], done = (start, end), end
    shortened = "".join([*kept, text[done:]])
    if len(shortened) > MAX_PARSED_CHARS:
        raise TokenizerError(
            f"a table, a log or short rows of ids are read up to {MAX_PARSED_CHARS >> 20} MB, and "
            "this is longer; give the ids alone on long lines, as `encode --format ids` does"
        )
    pasted, number = parse_ids(shortened, pipeline, column), Computed[str, int](int).__getitem__
    lists: list[list[int | None]] = [[] for _ in pasted.rows]
    for row, ids in zip(pasted.rows, lists, strict=True):
        for id_, (_, at) in row.ids:
            ids.append(id_)
            for start, end in _chunks(text, middles[at]) if at in middles else ():
                report_progress("reading the ids", start / len(text))
                ids += map(number, text[start:end].replace(",", " ").split())
    report_progress("")
    return pasted, lists


def _middles(text: str) -> Iterator[Span]:
    """Stretches of whole numbers inside one row. Each starts and ends where a number ends."""
    is_table = _starts_with_table(text)
    for run in _NUMBERS.finditer(text):
        start, end = run.span()
        is_bracketed = text[start - 1 : start] + text[end : end + 1] in ("[]", "()")
        if is_bracketed or not _TWO_ON_A_LINE.search(text, start, end):
            rows = [run.span()] if is_bracketed or not is_table else []
        else:
            lines = () if is_table else _LONG_LINE.finditer(run[0])
            rows = [(start + line.start(), start + line.end()) for line in lines]
        for start, end in rows:
            first = _NUMBER_END.search(text, start + _KEPT_CHARS, end)
            last = _NUMBER_END.search(text, end - 2 * _KEPT_CHARS, end - _KEPT_CHARS)
            if first and last and first.end() < last.end():
                middle = first.end(), last.end()
                if all(_PLAIN_NUMBERS.fullmatch(text, *it) for it in _chunks(text, middle)):
                    yield middle


def _chunks(text: str, span: Span) -> Iterator[Span]:
    start, end = span
    while start < end:
        checkpoint()
        cut = _NUMBER_END.search(text, start + _CHUNK_CHARS, end)
        yield start, (start := cut.end() if cut else end)


def _starts_with_table(text: str) -> bool:
    """In a table, the numbers of a line are cells, and each must stay in its column."""
    try:
        return bool(find_tables(text[: text.rfind("\n", 0, _HEAD_CHARS) + 1]))
    except TokenizerError:
        return True
