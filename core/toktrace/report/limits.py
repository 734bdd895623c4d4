"""Cutting any report down to what a terminal's screen, a notebook's cell or a page should hold."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from toktrace.base.wording import clipped, counted
from toktrace.report import blocks
from toktrace.report.blocks import (
    ELLIPSIS,
    Bar,
    Block,
    Column,
    Joined,
    Paragraph,
    Run,
    Text,
    dim,
    phrase,
)


class DisplayLimits(NamedTuple):
    is_page: bool
    tokens: int
    """In one strip."""
    rows: int
    """In one table."""
    chars: int
    """In one passage, or one stretch of text."""
    items: int
    """Blocks and rows in the whole report. A token counts as a fifth of one."""


TERMINAL = DisplayLimits(is_page=False, tokens=200, rows=40, chars=1500, items=250)
NOTEBOOK = DisplayLimits(is_page=True, tokens=1000, rows=100, chars=4000, items=2500)
PAGE = DisplayLimits(is_page=True, tokens=20_000, rows=20_000, chars=200_000, items=50_000)
_TOKENS_IN_ITEM = 5


def limited(
    report: Iterable[Block], limits: DisplayLimits, reword: Callable[[str], str] = str
) -> list[Block]:
    """Each cut says what it leaves out. `reword` changes sentences, but no text or piece."""
    return _Limiter(limits, reword).blocks(report)


class _Limiter:
    def __init__(self, limits: DisplayLimits, reword: Callable[[str], str]) -> None:
        self._limits, self._items_left, self._reword = limits, limits.items, reword
        self._has_stopped = False

    def blocks(self, report: Iterable[Block]) -> list[Block]:
        kept: list[Block] = []
        for block in report:
            if self._items_left <= 0:
                kept += [] if self._has_stopped else [Paragraph(dim("… and more, left out here."))]
                self._has_stopped = True
                break
            self._items_left -= 1
            kept += self._block(block)
        return kept

    def _block(self, block: Block) -> Iterator[Block]:
        limits = self._limits
        match block:
            case blocks.Paragraph():
                yield block._replace(text=self._sentence(block.text))
            case blocks.Passage():
                yield blocks.Passage(clipped(block.content, limits.chars))
            case blocks.Fields():
                rows = [(name, self._sentence(text)) for name, text in block.rows[: limits.rows]]
                self._items_left -= len(rows)
                yield from (blocks.Fields(rows), *left_out(len(block.rows) - len(rows), "row"))
            case blocks.Table():
                table = block._replace(columns=list(map(self._column, block.columns)))
                self._items_left -= table.row_count
                yield from (table, *left_out(block.row_count - table.row_count, "row"))
            case blocks.TokenStrip() | blocks.LabelStrip():
                chips = block.chips[: limits.tokens]
                self._items_left -= len(chips) // _TOKENS_IN_ITEM
                yield block._replace(chips=chips)  # type: ignore[arg-type]
                yield from left_out(len(block.chips) - len(chips), "token")
            case blocks.Entry():
                yield block._replace(head=self._text(block.head), body=self.blocks(block.body))
            case blocks.Section() | blocks.Part():
                yield block._replace(body=self.blocks(block.body))
            case _:
                yield block

    def _column(self, column: Column) -> Column:
        cells = column.cells[: self._limits.rows]
        return column._replace(
            cells=[it if isinstance(it, Bar) else self._text(it) for it in cells]
        )

    def _sentence(self, text: Text) -> Text:
        if isinstance(text, Run) and not text.is_literal and isinstance(text.content, str):
            text = text._replace(content=self._reword(text.content))
        return self._text(self._reword(text) if isinstance(text, str) else text)

    def _text(self, text: Text) -> Text:
        most = self._limits.chars
        if isinstance(text, Joined):
            more = [ELLIPSIS] if len(text.parts) > self._limits.tokens else []
            parts = map(self._text, text.parts[: self._limits.tokens])
            return text._replace(parts=(*parts, *more))
        if isinstance(text, Run) and len(text.content) > most:
            return phrase(text._replace(content=text.content[:most]), ELLIPSIS)
        return clipped(text, most) if isinstance(text, str) else text


def left_out(count: int, noun: str) -> list[Block]:
    return [Paragraph(dim(f"… and {counted(count, f'more {noun}')}."))] if count > 0 else []
