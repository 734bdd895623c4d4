"""`toktrace stats MODEL ... -f PATH ...`: what a corpus costs under each model."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from toktrace.report.wording import counted, listed
from toktrace_app.cli import stderr
from toktrace_app.cli.corpus import ManyPathsCommand
from toktrace_app.cli.counting_flags import CountingFlags, counting_flags
from toktrace_app.cli.models import ModelFlags, model_argument, model_flags
from toktrace_app.cli.output import Output, format_flag, output_flag

if TYPE_CHECKING:
    from toktrace.services.stats import CorpusReport

_FORMATS = ("table", "json", "csv")


@click.command(
    "stats",
    cls=ManyPathsCommand,
    examples=(
        "toktrace stats sample:byte-bpe sample:wordpiece -f README.md docs/",
        "toktrace stats gpt2 ./tokenizer.json -f train.jsonl.gz --field text --format csv",
    ),
)
@model_argument("models", nargs=-1, required=True)
@counting_flags()
@click.option(
    "--top",
    type=click.IntRange(0, 1000),
    default=5,
    metavar="N",
    help="List this many lines where the models differ most; 5 by default.",
)
@format_flag(*_FORMATS)
@output_flag()
@model_flags(no_add_special=False)
def command(
    models: tuple[str, ...],
    counting: CountingFlags,
    top: int,
    format_: str | None,
    output: Output,
    flags: ModelFlags,
) -> int:
    """Compare what a corpus costs under several models, in total, by script and by file.

    Each line is encoded alone, with its line end; with --field, each record's field is encoded
    whole. Records come from JSON, CSV, Parquet or Arrow. Exits with 1 if a file or a record had to
    be skipped.
    """
    corpus = counting.open()
    report = counting.count(corpus, flags.load(models), flags.encode, max_divergent_lines=top)
    _write(report, corpus.skipped, output.format(format_, _FORMATS), output)
    return 1 if corpus.skipped else 0


def _write(report: CorpusReport, skipped: list[str], format_: str, output: Output) -> None:
    from toktrace.export.statistics import statistics_csv, statistics_document

    document, total, job = statistics_document(report, skipped), report.total, report.job
    counts = [counted(n, f"{why} record") for why, n in document["left_out"].items() if n]
    left_out = f"The figures leave out {listed(counts)}." if counts else ""
    if left_out and (format_ != "table" or not output.is_terminal):
        stderr.note(left_out)
    if format_ == "json":
        output.json(document)
    elif format_ == "csv":
        output.csv(statistics_csv(document))
    else:
        from toktrace.report.blocks import Paragraph
        from toktrace.report.stats import divergent_lines, engine_notes, stats_report

        labels = [model["name"] for model in document["models"]]
        files = [(report.files[index].name, stats) for index, stats in report.by_file.items()]
        tables = stats_report(
            labels,
            total.models,
            files,
            add_special=job.flags.add_special,
            field=job.field_name,
            kinds=total.counted,
        )
        notes = [Paragraph(left_out)] if left_out else []
        output.report(
            [
                *tables,
                *engine_notes(labels, total.models),
                *notes,
                *divergent_lines(labels, document["differences"]),
            ]
        )
