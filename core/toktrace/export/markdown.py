"""Reports as Markdown. Whatever could be taken for markup, a link or a mention is set as code."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator
from itertools import groupby

from toktrace.report import blocks
from toktrace.report.blocks import Bar, Block, Cell, Joined, Run, Text
from toktrace.text.visible import visible, visible_prose

# Letters, or a number or a range, between ordinary punctuation. `a.b` could become a link.
_PLAIN_WORD = re.compile(r"\(?([^\W_]+(?:[-'][^\W_]+)*'?|-?\d[\d.,]*%?|[–…→·✓✗!+│])?\)?[.,;:]?")
_SPACE_OR_QUOTE = re.compile(r"""( |(?<!\w)'(?:[^'\\]|\\.)*'(?!\w)|"(?:[^"\\]|\\.)*")""")
_BAR_CELLS = 20


def markdown_text(title: str, report: Iterable[Block]) -> str:
    return "\n\n".join([f"## {_inline(title)}", *_draw(report)]) + "\n"


def _draw(report: Iterable[Block]) -> Iterator[str]:
    for block in report:
        match block:
            case blocks.Paragraph():
                yield _inline(blocks.phrase(block.lead, block.text))
            case blocks.Fields():
                yield "\n".join(f"- {_inline(name)}: {_inline(it)}" for name, it in block.rows)
            case blocks.Passage():
                lines = re.findall(r"[^\n]*\n|[^\n]+", block.content)
                yield _fenced("\n".join(map(visible_prose, lines)), "text")
            case blocks.Command():
                yield _fenced(visible_prose(block.content), "sh")
            case blocks.Table():
                yield "\n".join(f"| {' | '.join(row)} |" for row in _rows(block))
            case blocks.TokenStrip():
                yield _code("│".join(visible(chip.label.content) for chip in block.chips))
            case blocks.LabelStrip():
                shown = (a + visible(chip.label.content) + b for a, chip, b in block.marked())
                yield _code("".join(shown))
            case blocks.Histogram():
                yield from _draw([block.table])
            case blocks.Entry(is_folded=True):
                yield _inline(block.head)
                yield from _draw(block.body)
            case blocks.Entry():
                yield f"- {_inline(block.head)}"
                yield from (textwrap.indent(part, "  ") for part in _draw(block.body))
            case blocks.Section(is_detail=True):
                # Markdown is not read inside the summary, so that holds only our own words.
                yield f"<details><summary>{_inline(block.title)}</summary>"
                yield from _draw(block.body)
                yield "</details>"
            case blocks.Section():
                yield from [f"**{_inline(block.title)}**"] if block.title else []
                yield from _draw(block.body)
            case blocks.Part():
                yield f"### {_inline(block.title)}"
                yield from _draw(block.body)


def _rows(table: blocks.Table) -> Iterator[list[str]]:
    columns = table.filled_columns
    yield [column.title if column.title == "#" else _cell(column.title) for column in columns]
    yield ["--:" if column.is_numeric else "---" for column in columns]
    for index, cells in enumerate(zip(*(column.cells for column in columns), strict=True)):
        if index in table.headings:
            yield [_cell(table.headings[index])]
        yield list(map(_cell, cells))


def _cell(cell: Cell) -> str:
    if isinstance(cell, Bar):
        return ("░" if cell.is_hatched else "█") * round(cell.share * _BAR_CELLS)
    return _inline(cell).replace("|", r"\|")


def _inline(text: Text) -> str:
    """Neighbouring stretches of code become one span, since touching spans would not parse."""
    groups = groupby((each for each in _stretches(text) if each[0]), key=lambda each: each[1])
    joined = (("".join(shown for shown, _ in group), is_code) for is_code, group in groups)
    return "".join(_code(shown) if is_code else shown for shown, is_code in joined).strip()


def _stretches(text: Text) -> Iterator[tuple[str, bool]]:
    """Visible text, each stretch with whether it must be set as code."""
    if isinstance(text, Joined):
        is_code = all(isinstance(part, Run) and part.is_literal for part in text.parts)
        for index, part in enumerate(text.parts):
            yield (text.separator if index else ""), is_code or text.separator == "│"
            yield from _stretches(part)
    elif isinstance(text, Run) and text.is_literal:
        yield visible(text.content), True
    else:
        for word in _SPACE_OR_QUOTE.split(
            visible_prose(text if isinstance(text, str) else text.content)
        ):
            yield word, word != " " and not _PLAIN_WORD.fullmatch(word)


def _ticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(shown: str) -> str:
    ticks, space = _ticks(shown, 1), " " if "`" in shown else ""
    return f"{ticks}{space}{shown}{space}{ticks}"


def _fenced(text: str, language: str) -> str:
    fence = _ticks(text, 3)
    return f"{fence}{language}\n{text}\n{fence}"
