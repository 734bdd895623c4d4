"""`toktrace stats MODEL ... -f PATH ...`: what a corpus costs under each model."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING

import click

from toktrace import TokenizerError
from toktrace.report.wording import counted, listed
from toktrace.services.basics import check_encoding
from toktrace_app.cli import stderr
from toktrace_app.cli.command import Command
from toktrace_app.cli.inputs import encoding_flag
from toktrace_app.cli.models import ModelFlags, model_argument, model_flags
from toktrace_app.cli.output import Output, format_flag, output_flag, protect

if TYPE_CHECKING:
    from toktrace.corpus.old_files import CorpusFile
    from toktrace.corpus.survey import CorpusReport

_BAR_CELLS = 24
_REDRAW_SECONDS = 0.1
_FORMATS = ("table", "json", "csv")


class _StatsCommand(Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`-f` takes every path up to the next flag, so that `-f *.txt` works."""
        spelled: list[str] = []
        for argument in args:
            if spelled[-2:-1] in (["-f"], ["--file"]) and not argument.startswith("-"):
                spelled.append("-f")
            spelled.append(argument)
        values, _, _ = self.make_parser(ctx).parse_args(list(spelled))
        has_models = isinstance(values["models"], tuple) and values["models"]
        return super().parse_args(ctx, spelled if has_models else args)  # They may come last.


@click.command(
    "stats",
    cls=_StatsCommand,
    examples=(
        "toktrace stats sample:byte-bpe sample:wordpiece -f README.md docs/",
        "toktrace stats gpt2 ./tokenizer.json -f train.jsonl.gz --field text --format csv",
    ),
)
@model_argument("models", nargs=-1, required=True)
@click.option(
    "-f",
    "--file",
    "paths",
    multiple=True,
    type=click.Path(allow_dash=True, readable=False),
    metavar="PATH ...",
    help="Files and folders, or - for standard input.",
)
@click.option("--field", metavar="NAME", help="Count this field of JSON Lines, as text or a.b.0.")
@encoding_flag
@click.option(
    "--add-special/--no-add-special",
    default=False,
    help="Count BOS, EOS and the like for each line. Off by default.",
)
@click.option(
    "--top",
    type=click.IntRange(0, 1000),
    default=5,
    metavar="N",
    help="List this many lines where the models differ most; 5 by default.",
)
@click.option(
    "--jobs", type=click.IntRange(1), metavar="N", help="Processes to use; one a core by default."
)
@format_flag(*_FORMATS)
@output_flag()
@model_flags(no_add_special=False)
def command(
    models: tuple[str, ...],
    paths: tuple[str, ...],
    field: str | None,
    encoding: str | None,
    add_special: bool,
    top: int,
    jobs: int | None,
    format_: str | None,
    output: Output,
    flags: ModelFlags,
) -> int:
    """Compare what a corpus costs under several models, in total, by script and by file.

    Each line is encoded alone, with its line end; with --field, each record's field is encoded
    whole. Exits with 1 if a file or a record had to be skipped.
    """
    from toktrace.corpus.batches import CountingJob, core_count
    from toktrace.corpus.survey import Reader, survey

    skipped: list[str] = []

    def skip(problem: str) -> None:
        skipped.append(problem)
        stderr.warn(f"skipped {problem}")

    if encoding is not None:
        check_encoding(encoding)
    files = _files(paths, field, skip)
    job = CountingJob(flags.load(models), flags.encode._replace(add_special=add_special), top)
    with _progress_bar([file.size_bytes for file in files]) as progress:
        found = survey(job, files, Reader(skip, progress, field, encoding), jobs or core_count())
    if not found.by_file:
        raise TokenizerError("no file could be read" if skipped else "no file was found to count")
    _write(found, skipped, field, output.format(format_, _FORMATS), output)
    return 1 if skipped else 0


def _files(
    paths: tuple[str, ...], field: str | None, skip: Callable[[str], None]
) -> list[CorpusFile]:
    from toktrace.corpus.old_files import STANDARD_INPUT, find_files

    if not paths and (sys.stdin is None or stderr.is_terminal(sys.stdin)):
        raise click.UsageError("There is no corpus: give -f PATH, or pipe it in.")
    files = find_files(paths or [STANDARD_INPUT], skip)
    for file in files:
        protect(0 if file.name == STANDARD_INPUT else file.name, "a file of the corpus")
    raw = next((file for file in files if file.is_named_as_json_lines), None)
    if raw and field is None:
        stderr.warn(f"{raw.name} is counted as raw text; to count a field of it, give --field")
    return files


def _write(
    found: CorpusReport, skipped: list[str], field: str | None, format_: str, output: Output
) -> None:
    from toktrace.export.statistics import statistics_csv, statistics_document

    document = statistics_document(found, skipped, field)
    counts = (counted(count, f"{why} record") for why, count in found.left_out.items())
    left_out = f"The figures leave out {listed(counts)}." if found.left_out else ""
    if left_out and (format_ != "table" or not output.is_terminal):
        stderr.note(left_out)
    if format_ == "json":
        output.json(document)
    elif format_ == "csv":
        output.csv(statistics_csv(document))
    else:
        from toktrace.report.blocks import Paragraph
        from toktrace.report.stats import divergent_lines, stats_report

        labels = [model["name"] for model in document["models"]]
        files = [(found.files[index].name, figures) for index, figures in found.by_file.items()]
        add_special = found.job.flags.add_special
        tables = stats_report(labels, found.models, files, add_special=add_special, field=field)
        notes = [Paragraph(left_out)] if left_out else []
        output.report([*tables, *notes, *divergent_lines(labels, document["differences"])])


@contextmanager
def _progress_bar(sizes: list[int | None]) -> Iterator[Callable[[int], None]]:
    total = None if None in sizes else sum(filter(None, sizes))
    drawn_at = 0.0
    with stderr.progress() as report:

        def advance(done_bytes: int) -> None:
            nonlocal drawn_at
            if monotonic() - drawn_at >= _REDRAW_SECONDS:
                drawn_at = monotonic()
                share = min(1.0, done_bytes / total) if total else 0
                bar = ("█" * int(share * _BAR_CELLS)).ljust(_BAR_CELLS, "░")
                report(f"{bar} {share:4.0%} counting" if total else "counting", done_bytes, total)

        yield advance
