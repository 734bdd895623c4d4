"""Results: to standard output, or whole to the file that -o names."""

from __future__ import annotations

import os
import re
import shutil
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from toktrace import TokenizerError
from toktrace.report.wording import visible_prose
from toktrace.services.basics import Content, would_overwrite, write_atomically
from toktrace_app.cli import stderr
from toktrace_app.cli.command import grouped

if TYPE_CHECKING:
    from toktrace.report.blocks import Block, Table
    from toktrace_app.terminal.lines import Line

_PAGE_WIDTH = 100
_PAGE_CHARS = 10_000
_ENDINGS = {".json": "json", ".csv": "csv", ".md": "markdown", ".markdown": "markdown"}
_ENDINGS |= {".html": "html", ".htm": "html"}
_UNPRINTABLE = re.compile(r"[^\n -~]")


@dataclass(frozen=True)
class Output:
    path: Path | None = None
    names_folder: bool = False
    """Whether the path was typed with a slash at its end."""
    page_title: str | None = None
    """Set if the file is named as a web page, in which a report's plain text would be markup."""

    @property
    def is_terminal(self) -> bool:
        return self.path is None and stderr.is_terminal(sys.stdout)

    @property
    def width(self) -> int:
        """The columns that prose should fit."""
        return max(shutil.get_terminal_size().columns, 40) if self.is_terminal else _PAGE_WIDTH

    @property
    def has_colour(self) -> bool:
        return self.path is None and stderr.has_colour(sys.stdout)

    def write(self, text: str) -> None:
        """Write a whole result exactly. Only a terminal gets stand-ins for what it would obey."""
        if self.path is not None:
            _save(self.path, text)
            return
        if self.is_terminal:
            text = _UNPRINTABLE.sub(_stand_in, text.replace("\r\n", "\n"))
        _send(text)

    def stream(self, parts: Iterable[str]) -> None:
        """Write a long result as it is made. A file appears only once it is whole."""
        if self.path is not None:
            _save(self.path, parts)
            return
        for part in parts:
            self.write(part)

    def json(self, value: Any) -> None:
        from toktrace.export.json_text import json_parts

        self.stream(json_parts(value))

    def csv(self, text: str | Iterable[str]) -> None:
        from toktrace.export.csv_table import SPREADSHEET_MARK

        parts = [text] if isinstance(text, str) else text
        self.stream(parts if self.path is None else chain([SPREADSHEET_MARK], parts))

    def format(self, asked: str | None, names: tuple[str, ...]) -> str:
        """The one that was asked for, else the one that the file's ending names, or the first."""
        by_ending = _ENDINGS.get(self.path.suffix.lower()) if self.path else None
        return asked or (by_ending if by_ending in names else names[0])

    def report(self, blocks: Iterable[Block]) -> None:
        """Write a whole result. Its first rows show while the later ones are being made."""
        from toktrace_app.cli.ansi import painter
        from toktrace_app.terminal.blocks import block_text

        if self.page_title is None:
            self._painted(block_text(blocks, self.width, painter(self.has_colour)))
        else:
            from toktrace.export.html import html_page
            from toktrace.report.limits import PAGE, limited

            self.write(html_page(self.page_title, limited(blocks, PAGE)))

    def listing(self, head: Iterable[Block], table: Table, foot: Iterable[Block]) -> None:
        """A report around a table that is too long and varied to be laid out."""
        from toktrace_app.cli.ansi import painter
        from toktrace_app.terminal.blocks import block_text
        from toktrace_app.terminal.long_table import long_table_text

        if self.page_title is not None:
            self.report(chain(head, [table], foot))
            return
        paint = painter(self.has_colour)
        above, below = (block_text(blocks, self.width, paint) for blocks in (head, foot))
        rows = chain(["\n"], long_table_text(table, paint)) if table.row_count else ()
        self._painted(chain(above, rows, ["\n"], below))

    def lines(self, lines: Iterable[Line]) -> None:
        from toktrace_app.cli.ansi import painter

        self._painted(map(painter(self.has_colour).line, lines))

    def _painted(self, parts: Iterable[str]) -> None:
        if self.path is not None:
            _save(self.path, parts)
            return
        page, size = [], 0
        for part in parts:
            page.append(part)
            if (size := size + len(part)) > _PAGE_CHARS:
                _send("".join(page))
                page, size = [], 0
        if page:
            _send("".join(page))


def _save(path: Path, content: Content) -> None:
    with orderly_exit():
        write_atomically(path, content)


@contextmanager
def orderly_exit() -> Iterator[None]:
    """While files are written, SIGTERM and SIGHUP exit in order, so no temporary file is left.

    At other times they keep their default action, which does not wait for a long call into C.
    """
    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]  # nohup
    try:
        for number in numbers:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _send(text: str) -> None:
    if sys.stdout is None:
        raise BrokenPipeError
    data = memoryview(text.encode(errors="backslashreplace"))
    with stderr.using(sys.stdout):
        sys.stdout.flush()
        while data:  # An unbuffered stream may take only a part.
            data = data[sys.stdout.buffer.write(data) :]
        sys.stdout.buffer.flush()


def _stand_in(found: re.Match[str]) -> str:
    return found[0] if found[0].isprintable() else visible_prose(found[0])


def protect(path: str | os.PathLike[str] | int, role: str) -> None:
    """Refuse to go on if -o names this file (or file descriptor), which is `role` to us."""
    ctx = click.get_current_context(silent=True)
    target = ctx.params.get("output_path") if ctx else None
    if target is not None and str(target) != "-" and would_overwrite(target, [path]):
        raise TokenizerError(f"-o {target} would overwrite {role}; choose another name")


def _output(output_path: str | None) -> Output:
    # /dev/stdout may be a link to a file that the shell appends to, which must not be replaced.
    if output_path is None or str(path := Path(output_path)) in ("-", "/dev/stdout"):
        return Output()
    ctx = click.get_current_context(silent=True)
    if path.is_dir() and not (ctx and ctx.params.get("fix")):  # It may write a folder.
        raise TokenizerError(f"-o {path} is a folder; name a file")
    if not path.parent.is_dir():
        raise TokenizerError(f"-o {path}: there is no folder {path.parent}")
    is_html = _ENDINGS.get(path.suffix.lower()) == "html"
    title = ctx.info_name if ctx and is_html and not ctx.params.get("format_") else None
    return Output(path, names_folder=output_path.endswith(("/", os.sep)), page_title=title)


def output_flag(
    help: str = "Write the result to this file.", *, required: bool = False
) -> Callable[[Any], Any]:
    """Adds -o, and passes `output: Output`."""
    option = click.option(
        "-o",
        "--output",
        "output_path",
        type=click.Path(readable=False),
        metavar="FILE",
        required=required,
        help=help,
    )
    return grouped("output", _output, output_path=option)


def format_flag(*names: str, default: str = "") -> Callable[[Any], Any]:
    """Adds --format, and passes `format_`, which `Output.format` settles if it is None."""
    about = f"The result's form; by default it follows -o's ending, or is {default or names[0]}."
    return click.option("--format", "format_", type=click.Choice(names), help=about)
