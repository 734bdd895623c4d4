"""What the commands that read a whole corpus or dataset share: its paths, jobs and progress."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from time import monotonic

import click

from toktrace_app.cli import stderr
from toktrace_app.cli.command import Command
from toktrace_app.cli.output import protect
from toktrace_app.cli.ticker import bar

_REDRAW_SECONDS = 0.1


class ManyPathsCommand(Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`-f` takes every path up to the next flag, so that `-f *.txt` works."""
        spelled: list[str] = []
        for argument in args:
            if spelled[-2:-1] in (["-f"], ["--file"]) and not argument.startswith("-"):
                spelled.append("-f")
            spelled.append(argument)
        values, _, _ = self.make_parser(ctx).parse_args(list(spelled))
        models = values.get("models", values.get("model"))
        has_models = isinstance(models, tuple | str) and models
        return super().parse_args(ctx, spelled if has_models else args)  # They may come last.


paths_flag = click.option(
    "-f",
    "--file",
    "paths",
    multiple=True,
    type=click.Path(allow_dash=True, readable=False),
    metavar="PATH ...",
    help="Files and folders, or - for standard input.",
)
jobs_flag = click.option(
    "--jobs", type=click.IntRange(1), metavar="N", help="Processes to use; one a core by default."
)
cluster_flag = click.option(
    "--cluster", metavar="ADDRESS", help="Work on this Dask cluster, as in tcp://HOST:8786."
)
engine_flag = click.option(
    "--engine",
    type=click.Choice(["auto", "toktrace"]),
    default="auto",
    help="auto, the default, takes ids from tokenizers 1.0 where it is installed and exact.",
)


def paths_or_stdin(paths: tuple[str, ...], noun: str) -> tuple[str, ...]:
    if not paths and (sys.stdin is None or stderr.is_terminal(sys.stdin)):
        raise click.UsageError(f"There is no {noun}: give -f PATH, or pipe it in.")
    return paths or ("-",)


def protect_files(names: Iterable[str], noun: str) -> None:
    """Refuse to go on if -o names one of them."""
    for name in names:
        protect(0 if name == "-" else name, f"a file of the {noun}")


@contextmanager
def progress_bar(noun: str = "rows") -> Iterator[Callable[[float | None, int], None]]:
    """Gives a function of the share that is done, if it is known, and the number of rows done."""
    drawn_at = 0.0
    with stderr.progress() as report:

        def advance(share: float | None, row_count: int) -> None:
            nonlocal drawn_at
            if monotonic() - drawn_at >= _REDRAW_SECONDS:
                drawn_at = monotonic()
                done = f"{row_count:,} {noun}"
                report(done if share is None else f"{bar(share)} {done}", 0, None)

        yield advance
