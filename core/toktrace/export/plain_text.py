"""Reports as plain text, for `print`. No character in it is one that a terminal would obey."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator

from toktrace.report import blocks
from toktrace.report.blocks import Bar, Block, Cell, Joined, Run
from toktrace.text.visible import visible, visible_prose

_WIDTH = 100
_INDENT = "  "
_BAR_CELLS = 20
_MAX_COLUMN_CELLS = 40
_BREAKABLE = re.compile(r" *[^ │]{0,80}[ │]*")


def plain_text(report: Iterable[Block]) -> str:
    return "\n".join(line.rstrip(" ") for line in _draw(report, ""))


def _draw(report: Iterable[Block], margin: str) -> Iterator[str]:
    for index, block in enumerate(report):
        if index and isinstance(block, blocks.Section | blocks.Part):
            yield ""
        match block:
            case blocks.Paragraph():
                yield from _wrapped(_shown(block.text), margin + _shown(block.lead))
            case blocks.Fields():
                labels = [_shown(label) for label, _ in block.rows]
                cells = max(map(_width, labels), default=0) + 2
                for label, (_, value) in zip(labels, block.rows, strict=True):
                    yield from _wrapped(_shown(value), margin + _fitted(label, cells))
            case blocks.Passage():
                for line in visible_prose(block.content, multiline=True).split("\n"):
                    yield from _wrapped(line, margin)
            case blocks.Command():
                yield margin + visible_prose(block.content)
            case blocks.Table():
                yield from (margin + line for line in _table(block))
            case blocks.Histogram():
                yield from _draw([block.table], margin)
            case blocks.TokenStrip():
                yield from _wrapped(_shown(blocks.pieces(it.label for it in block.chips)), margin)
            case blocks.LabelStrip():
                yield from _labels(block, margin)
            case blocks.Entry():
                yield from _wrapped(_shown(block.head), margin)
                yield from _draw(block.body, margin + _INDENT)
            case blocks.Section() if block.title:
                yield margin + _shown(block.title)
                yield from _draw(block.body, margin + _INDENT)
            case blocks.Section() | blocks.Part():
                yield from [margin + _shown(block.title)] if block.title else []
                yield from _draw(block.body, margin)


def _table(table: blocks.Table) -> Iterator[str]:
    columns = []
    for column in table.filled_columns:
        cells = list(map(_shown, [column.title, *column.cells]))
        width = max(map(_width, cells))
        if column.is_numeric:
            columns.append([cell.rjust(width) for cell in cells])
        else:
            most = _WIDTH if column is table.filled_columns[-1] else _MAX_COLUMN_CELLS
            columns.append([_fitted(cell, min(width, most)) for cell in cells])
    for index, row in enumerate(zip(*columns, strict=True), -1):
        yield from [_shown(table.headings[index])] if index in table.headings else []
        yield "  ".join(row)


def _labels(strip: blocks.LabelStrip, margin: str) -> Iterator[str]:
    """Flagged tokens have carets on a line below."""
    line, carets = margin + ("… " if strip.hidden_before else ""), ""
    is_ended = False
    for lead, chip, trail in strip.marked():
        label = _shown(chip.label)
        if is_ended or (line != margin and _width(line + lead + label + trail) > _WIDTH):
            yield from filter(None, (line, carets))
            line, carets = margin, ""
        if chip.is_flagged:
            carets = carets.ljust(_width(line + lead)) + "^" * _width(label)
        line, is_ended = line + lead + label + trail, chip.ends_line
    yield from filter(None, (line + (" …" if strip.hidden_after else ""), carets))


def _wrapped(shown: str, lead: str) -> Iterator[str]:
    """A line ends after a space or between tokens. Later ones start under the end of `lead`."""
    line, start = lead, _width(lead)
    used = start
    for word in _BREAKABLE.findall(shown):
        if word and used > start and used + _width(word.rstrip(" ")) > _WIDTH:
            yield line
            line, used = " " * start, start
        line, used = line + word, used + _width(word)
    yield line


def _shown(text: Cell) -> str:
    if isinstance(text, Bar):
        cells = max(round(text.share * _BAR_CELLS), text.share > 0)
        return ("░" if text.is_hatched else "█") * cells
    if isinstance(text, Joined):
        return text.separator.join(map(_shown, text.parts))
    run = Run(text) if isinstance(text, str) else text
    return visible(run.content) if run.is_literal else visible_prose(run.content)


def _fitted(shown: str, cells: int) -> str:
    """Cut or padded to that many cells."""
    if _width(shown) > cells:
        shown = shown[:cells]
        while _width(shown) >= cells:
            shown = shown[:-1]
        shown += "…"
    return shown + " " * (cells - _width(shown))


def _width(shown: str) -> int:
    """East Asian characters and emoji take two cells, and combining marks none."""
    if shown.isascii():
        return len(shown)
    spacing = (char for char in shown if unicodedata.category(char) not in ("Mn", "Me"))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)
