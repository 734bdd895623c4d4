"""`toktrace audit`: what a model would really be trained on."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing, nullcontext
from typing import TYPE_CHECKING, Any

import click

from toktrace_app.cli import corpus, stderr
from toktrace_app.cli.command import grouped, typed_text
from toktrace_app.cli.inputs import encoding_flag
from toktrace_app.cli.models import ModelFlags, model_argument, model_flags
from toktrace_app.cli.output import Output, format_flag, output_flag, protect
from toktrace_app.cli.weights import protect_weights, weights_flag

if TYPE_CHECKING:
    from toktrace.services.audit import Audit, DatasetAudit, RowAudit

_FORMATS = ("text", "json", "html", "rows")
_INTERRUPTED = 130


def training_flags() -> Callable[[Any], Any]:
    """Adds the flags that describe the training run, and passes them as the dict `training`."""
    return grouped(
        "training",
        dict,
        train_on=click.option(
            "--train-on",
            type=click.Choice(["all", "assistant", "last", "completion"]),
            help="By default the rows' own labels, else the completion, else the assistant.",
        ),
        trainer=click.option(
            "--trainer",
            type=click.Choice(["trl", "unsloth"]),
            help="Follow this trainer's rules and defaults.",
        ),
        response_marker=click.option(
            "--response-marker", type=typed_text, metavar="TEXT", help="What opens an answer."
        ),
        instruction_marker=click.option(
            "--instruction-marker", type=typed_text, metavar="TEXT", help="What opens a question."
        ),
        max_length=click.option(
            "--max-length", type=click.IntRange(1), metavar="N", help="Where rows are truncated."
        ),
        chat_template=click.option(
            "--chat-template",
            type=click.Path(readable=False),
            metavar="FILE",
            help="A Jinja template to use in place of the model's.",
        ),
    )


@click.command(
    "audit",
    cls=corpus.ManyPathsCommand,
    examples=(
        "toktrace audit sample:byte-bpe -f sample_models/chats.jsonl --max-length 128",
        "toktrace audit sample:byte-bpe -f sample_models/chats.jsonl --row 5",
        "toktrace audit MODEL -f data/ --trainer trl --train-on assistant -o audit.html",
    ),
)
@model_argument()
@corpus.paths_flag
@training_flags()
@weights_flag
@click.option("--no-weights", is_flag=True, help="Do not read the weights beside the model.")
@click.option("--row", type=click.IntRange(1), metavar="N", help="Show this row in full.")
@format_flag(*_FORMATS)
@output_flag()
@encoding_flag
@corpus.jobs_flag
@corpus.cluster_flag
@model_flags()
def command(
    model: str,
    paths: tuple[str, ...],
    training: dict[str, Any],
    weights: str | None,
    no_weights: bool,
    row: int | None,
    format_: str | None,
    output: Output,
    encoding: str | None,
    jobs: int | None,
    cluster: str | None,
    flags: ModelFlags,
) -> int:
    """Check every row of a fine-tuning dataset, as the model would be trained on it.

    It reads messages, ShareGPT, Alpaca, prompt/completion, chosen/rejected, text and input_ids,
    from JSONL, JSON, CSV, Parquet and Arrow. Each finding has its rows, its cause and a fix.
    --format rows prints each row's ids and labels as JSON Lines.

    Exits with 1 if there is an error or a warning. Ctrl+C prints what was found so far.
    """
    from toktrace.services.audit import (
        Audit,
        LabelOptions,
        WeightsCheck,
        check_weights,
        open_dataset,
        template_source,
    )

    if no_weights and weights is not None:
        raise click.UsageError("give --weights or --no-weights, not both")
    dataset = open_dataset(corpus.paths_or_stdin(paths, "data"), encoding)
    corpus.protect_files((file.name for file in dataset.files), "data")
    if (template := training["chat_template"]) is not None:
        protect(template, "the chat template")
        training["chat_template"] = template_source(template)
    options = LabelOptions(**training, flags=flags.encode)
    pipeline = flags.load_one(model)
    with stderr.progress() as progress:
        checked = WeightsCheck() if no_weights else check_weights(pipeline, weights, progress)
    protect_weights(checked.untrained)
    audit = Audit(pipeline, dataset, options, weights=checked)
    for note in dataset.notes:
        stderr.note(note)
    is_jsonl = output.path is not None and output.path.suffix.lower() == ".jsonl"
    format_ = output.format(format_ or ("rows" if is_jsonl else None), _FORMATS)
    if row is not None:
        return _show_row(audit.row(row), format_, output)
    result = _run(audit, output if format_ == "rows" else None, jobs, cluster)
    _show(result, format_, output)
    return _INTERRUPTED if result.is_partial else int(any(f.is_fault for f in result.findings))


def _run(
    audit: Audit, rows_to: Output | None, jobs: int | None, cluster: str | None
) -> DatasetAudit:
    """Ctrl+C gives the result so far, and leaves no half of a file of rows."""
    is_quiet = rows_to is not None and rows_to.is_terminal
    try:
        with nullcontext() if is_quiet else corpus.progress_bar() as progress:
            lines = audit.label_lines(
                jobs=jobs, cluster=cluster, progress=progress, is_wanted=rows_to is not None
            )
            with closing(lines):
                (rows_to or Output()).stream(lines)
    except KeyboardInterrupt:
        if rows_to and rows_to.path:
            stderr.warn(f"{rows_to.path} was not written")
    return audit.result()


def _show(result: DatasetAudit, format_: str, output: Output) -> None:
    from toktrace.export.audits import audit_document, audit_html
    from toktrace.report.audit import audit_report, audit_verdict
    from toktrace.report.blocks import plain

    if format_ == "json":
        output.json(audit_document(result))
    elif format_ == "html":
        output.write(audit_html(result))
    elif format_ == "text":
        output.report(audit_report(result))
    is_faulty = any(each.is_fault for each in result.findings)
    if format_ == "rows" or output.path:
        if is_faulty or result.is_partial:
            stderr.warn(plain(audit_verdict(result).text))
    elif format_ == "text" and (flagged := [f for f in result.findings if f.is_fault and f.rows]):
        stderr.note(f"--row {flagged[0].rows[0]} shows that row in full")


def _show_row(row: RowAudit, format_: str, output: Output) -> int:
    from toktrace.export.audits import row_document, row_html
    from toktrace.report.audit import row_report

    if format_ == "json":
        output.json(row_document(row))
    elif format_ == "html":
        output.write(row_html(row))
    elif format_ == "rows":
        output.write(row.checked.json_line())
    else:
        output.report(row_report(row))
    return int(any(each.is_fault for each in row.findings))
