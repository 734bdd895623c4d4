"""`toktrace decode`."""

from __future__ import annotations

import re
from dataclasses import replace

import click

from toktrace.services.basics import IDS_LIMIT
from toktrace_app.cli import stderr
from toktrace_app.cli.command import Command
from toktrace_app.cli.inputs import Input, input_flags
from toktrace_app.cli.models import ModelFlags, model_argument, model_flags
from toktrace_app.cli.output import Output, format_flag, output_flag

_NEGATIVE = re.compile(r"-\d")
_FORMATS = ("text", "table", "json")


class _DecodeCommand(Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """With a space in front, `-100` is an id and not three flags."""
        return super().parse_args(ctx, [f" {a}" if _NEGATIVE.match(a) else a for a in args])


@click.command(
    "decode",
    cls=_DecodeCommand,
    examples=(
        "toktrace decode sample:byte-bpe 300 301 302",
        """toktrace decode sample:sp-bpe "tensor([[1, 400, 401, -100]], device='cuda:0')\"""",
        "toktrace encode sample:wordpiece -t Hello --format ids | toktrace decode sample:wordpiece",
        '''toktrace decode sample:wordpiece "['qu', '##iz']"''',
        "grep input_ids train.log | toktrace decode ./checkpoint --format table",
    ),
)
@model_argument()
@click.argument("ids", nargs=-1)
@input_flags(chat=False, noun="ids")
@click.option("--column", metavar="NAME", help="The column of a table that holds the ids.")
@click.option("--skip-special", is_flag=True, help="Leave special tokens out of the text.")
@format_flag(*_FORMATS, default="table on a terminal and text elsewhere")
@output_flag()
@model_flags()
def command(
    model: str,
    ids: tuple[str, ...],
    input_: Input,
    column: str | None,
    skip_special: bool,
    format_: str | None,
    output: Output,
    flags: ModelFlags,
) -> None:
    """Turn ids back into text.

    Paste them as they were printed or saved: a list, a tensor, a batch, JSON, a table, a line of a
    log, or a list of pieces. Piped, this writes the exact text, a line for each row of a batch. On
    a terminal it shows each token with its bytes. It shows where -100 masks labels, and points out
    ids that are out of range, and ids that encoding their own text would not give.
    """
    from toktrace.report.pasted_ids import decoding_report, text_with_gaps
    from toktrace.report.wording import clipped
    from toktrace.services.decoding import parse_id_lists, read_ids
    from toktrace.services.models import model_info

    if ids and (input_.texts or input_.paths):
        raise click.UsageError("Give the ids once: as arguments, with -t, or with -f.")
    text = " ".join(ids) if ids else replace(input_, limit=IDS_LIMIT).optional()
    if text is None:
        raise click.UsageError(
            "There are no ids: give them after MODEL or with -f, or pipe them in."
        )
    pipeline = flags.load_one(model)
    pasted, id_lists = parse_id_lists(text, pipeline, column)
    format_ = output.format(format_ or ("table" if output.is_terminal else None), _FORMATS)
    rows, notes = pasted.rows, list(pasted.notes)
    if format_ == "text" and len({row.is_labels for row in rows}) > 1:
        id_lists = [ids for row, ids in zip(rows, id_lists, strict=True) if not row.is_labels]
        rows = [row for row in rows if not row.is_labels]
        notes.append("the labels are not in the text; --format table shows them too")
    readings = [read_ids(pipeline, each, skip_special) for each in id_lists]
    if format_ == "json":
        from toktrace.export.pasted_ids import reading_document

        records = list(map(reading_document, rows, readings))
        output.json({"model": pipeline.label, "rows": records, "notes": notes})
    elif format_ == "text":
        ending = "\n" if output.is_terminal else ""
        output.write("\n".join(reading.text for reading in readings) + ending)
        gapped = (text_with_gaps(each) for each in readings if each.stretches and each.text)
        notes += (f"with its gaps, the text is {clipped(text, 2000)}" for text in gapped)
    else:
        output.report(decoding_report(model_info(pipeline), rows, readings))
    for note in notes:
        stderr.note(note)
    for index, reading in enumerate(readings):
        for remark, _ in reading.remarks:
            stderr.warn(f"row {index}: {remark}" if len(readings) > 1 else remark)
