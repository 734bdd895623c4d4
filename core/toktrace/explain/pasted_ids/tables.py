"""Finding the tables in a paste: a header, and the rows below it.

A line is a header if it names a column of ids and the next row has a number or a list there. Near
the top it may also be one by its shape alone, as pandas' `,0` is above `0,86` and `1,260`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.base.wording import quoted
from toktrace.explain.pasted_ids.names import column_role
from toktrace.explain.pasted_ids.table_layouts import (
    EMPTY,
    LINE,
    PastedTable,
    TableCell,
    TableLayout,
    layouts,
    next_line,
)

NUMBER = re.compile(r"[-−+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?")
GAP = re.compile(r"\.{2,}|…|⋮")
ID_LIST = re.compile(
    r"""(?:[\w.]+\()?[\[({][\s\[]*(?:(?:[-−]?\d|np\.|tensor).*)?(?:[\])}…]|\.\.\.)
    | -?\d+(?:[\s,'’]+-?\d+)+""",
    re.DOTALL | re.VERBOSE,
)
PIECE_LIST = re.compile(r"\[b?['\"].*['\"]\]", re.DOTALL)
_NAME = re.compile(r"(?:(?=.*[^\W\d_])[\w#%][^\[\]{}=]{0,60}(?<!:))?|[#%…]|\.\.\.")
_ID_WORD = re.compile(r"(?:ids?|tokens?|toks|labels?|targets?|pieces)\b", re.IGNORECASE)
_DTYPE = r"[iuf]\d\d?|u?int\d*|str|bool|cat|varchar|(?:list|array)\[\S+\]"
# Rules, rows of empty cells, and the types that polars prints below the names.
_NO_ROW = re.compile(rf"(?>[-=+:|,;\"\s\u2500-\u257f]|\b(?:{_DTYPE})(?!\w))*+")
_TOTAL = re.compile(r"(?:grand |sub)?total:?|sum:?", re.IGNORECASE)
_MAX_TITLE_LINES = 12
_MAX_HEADER_CHARS = 100_000


def find_tables(text: str) -> list[PastedTable]:
    tables: list[PastedTable] = []
    done = 0
    while word := _ID_WORD.search(text, done):
        checkpoint()
        start = max(done, *(text.rfind(end, done, word.start()) + 1 for end in "\r\n"))
        table = _table_at(text, start, is_named=True)
        tables += [table] if table else []
        done = table.span[1] if table else next_line(text, start)[1]
    if tables:
        return tables
    for line in islice(LINE.finditer(text), _MAX_TITLE_LINES):
        if table := _table_at(text, line.start(), is_named=False):
            return [table]
        if ID_LIST.fullmatch(line[1].replace(";", ",").strip(" ,")):  # No title, but ids.
            break
    found = _without_header(text)
    return [found] if found else []


def holds_ids(cell: TableCell) -> bool:
    return any(kind.fullmatch(cell.text) for kind in (NUMBER, ID_LIST, PIECE_LIST, GAP))


def counts_rows(cells: Sequence[TableCell]) -> bool:
    """Whether they are 0, 1, 2… or 1, 2, 3…, as far as any `...`."""
    texts = [cell.text for cell in cells]
    shown = texts[: next((i for i, text in enumerate(texts) if GAP.fullmatch(text)), None)]
    return bool(shown) and any(
        all(text == str(number) for number, text in enumerate(shown, first)) for first in (0, 1)
    )


def has_numbered_columns(names: Sequence[str]) -> bool:
    """pandas names the columns 0, 1, 2… if nobody else has."""
    numbers = list(filter(None, names))
    return bool(numbers) and numbers == list(map(str, range(len(numbers))))


def _table_at(text: str, start: int, *, is_named: bool) -> PastedTable | None:
    header, rows_start = next_line(text, start)
    if len(header) > _MAX_HEADER_CHARS or _NO_ROW.fullmatch(header):
        return None
    for layout in layouts(text, start):
        names = layout.names
        if len(names) < 2 or not (all(map(_NAME.fullmatch, names)) or has_numbered_columns(names)):
            continue
        keys = [i for i, name in enumerate(names) if not is_named or _names_ids(name)]
        rows, end, misfit = _rows(text, layout, keys, rows_start)
        if not rows or not _is_convincing(layout, rows, is_named=is_named):
            continue
        if misfit is not None:
            if not is_named or (len(rows) == 1 and not layout.names[0] and "  " in header):
                continue
            raise TokenizerError(
                f"line {line_number(text, misfit)} is no row of the table above it: "
                f"{quoted(next_line(text, misfit)[0])}; correct it or remove it"
            )
        return PastedTable(names, rows, (start, end))
    return None


def _names_ids(name: str) -> bool:
    return column_role(name) in ("ids", "labels") or name.lower() == "pieces"


def _is_convincing(layout: TableLayout, rows: list[list[TableCell]], *, is_named: bool) -> bool:
    """Prose above a few lines of ids must not pass for a table."""
    has_border = not (layout.names[0] or layout.names[-1])
    if not has_border and not any(sum(bool(cell.text) for cell in row) > 1 for row in rows):
        return False  # One column is a list, which is read as free text.
    is_known = all(map(column_role, layout.names))
    if layout.is_evident and is_named:
        has_list = any(ID_LIST.fullmatch(cell.text) for cell in rows[0])
        return (
            len(rows) > 1 or is_known or has_list or column_role(layout.names[0] or "#") == "other"
        )
    has_index = counts_rows([row[0] for row in rows])
    if has_numbered_columns(layout.names):  # Such a header could also be the ids 0, 1, 2.
        is_full = all(cell.text for row in rows for cell in row)
        return layout.is_evident and is_full and (not layout.names[0] or len(layout.names) > 2)
    if layout.is_evident:
        return len(rows) > 1 or (not layout.names[0] and rows[0][0].text == "0")
    return is_named and len(rows) > 1 and (has_index or is_known)


def _rows(
    text: str, layout: TableLayout, keys: list[int], start: int
) -> tuple[list[list[TableCell]], int, int | None]:
    """The rows, where they end, and where a line starts that breaks them off, if one does."""
    rows: list[list[TableCell]] = []
    width, end = len(layout.names), start

    def fits(cells: list[TableCell]) -> bool:
        has_room = len(cells) == width or (layout.is_evident and bool(rows))
        has_ids = any(index < len(cells) and holds_ids(cells[index]) for index in keys)
        return has_room and has_ids and not any(cell.text for cell in cells[width:])

    for count, (line, at, cells, after, follows_blank) in enumerate(_lines(text, layout, start)):
        if not count & 1023:
            checkpoint()
        if cells and _TOTAL.fullmatch(cells[0].text):
            break
        if fits(cells):
            rows.append([*cells, *[EMPTY] * (width - len(cells))][:width])
            end = after
        elif count == 0 and not layout.names[0] and line.strip().isidentifier():
            continue  # pandas prints the name of the index on a line of its own.
        elif not rows or follows_blank or _names(cells) == layout.names:
            break
        else:
            is_row = re.match(r"[\s|│]*\d+(?:[\s,;|]|$)", line) or fits(layout.split(after)[0])
            return rows, end, at if is_row else None
    return rows, end, None


def _names(cells: list[TableCell]) -> list[str]:
    return [cell.text for cell in cells]


def _lines(
    text: str, layout: TableLayout, start: int
) -> Iterator[tuple[str, int, list[TableCell], int, bool]]:
    """Each line with content: its text, start, cells and end, and whether a blank came before."""
    follows_blank = False
    while start < len(text):
        line, after = next_line(text, start)
        if _NO_ROW.fullmatch(line):
            follows_blank = True
        else:
            cells, after = layout.split(start)
            yield line, start, cells, after, follows_blank
            follows_blank = False
        start = after


def _without_header(text: str) -> PastedTable | None:
    """Three lines or more, each a row number and one other number."""
    rows = []
    for line in LINE.finditer(text):
        if pair := re.fullmatch(r"\s*(\d+)[\s,;]+(-?\d+)\s*", line[1]):
            rows.append([TableCell(pair[i], line.start() + pair.start(i)) for i in (1, 2)])
        elif line[1].strip():
            return None
    is_table = len(rows) > 2 and counts_rows([row[0] for row in rows])
    return PastedTable(["", ""], rows, (0, len(text))) if is_table else None


def line_number(text: str, at: int) -> int:
    return len(re.findall(r"\r\n?|\n", text[:at])) + 1
