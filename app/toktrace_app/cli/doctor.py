"""`toktrace doctor`: what is wrong with a tokenizer, and a repaired copy of it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from toktrace_app.cli import stderr
from toktrace_app.cli.command import subcommand
from toktrace_app.cli.inputs import Input, input_flags
from toktrace_app.cli.models import ModelFlags, model_argument, model_flags
from toktrace_app.cli.output import Output, format_flag, output_flag

if TYPE_CHECKING:
    from pathlib import Path

    from toktrace.doctor.repair import Repair
    from toktrace_app.terminal.lines import Line

_FORMATS = ("text", "json")


@subcommand(
    "doctor",
    "toktrace doctor sample:suffix-lost",
    "toktrace doctor sample:sp-bpe -t 'the end</s>'",
    "toktrace doctor tokenizer.json --fix -o repaired.json",
)
@model_argument()
@input_flags()
@format_flag(*_FORMATS)
@click.option(
    "--fix", is_flag=True, help="Save a repaired tokenizer.json to the file that -o names."
)
@output_flag("Write the report to this file or, with --fix, the repaired tokenizer.")
@model_flags()
def command(
    model: str, input_: Input, format_: str | None, fix: bool, output: Output, flags: ModelFlags
) -> int:
    """Find what is wrong with a tokenizer and, given a text, what happens to that text.

    Each finding has a code, its evidence and a fix. Exits with 1 if there is an error or a
    warning (with --fix: if one is left); notes tell what is normal for such a model.
    """
    from toktrace.doctor.examine import findings

    if fix and output.path is None:
        raise click.UsageError("--fix needs -o NEW.json: the original is never overwritten.")
    pipeline = flags.load_one(model)
    text = input_.given()
    if text is None and input_.chat:
        raise click.UsageError("--chat needs the messages: give -t JSON or -f FILE.")
    prompt = None if text is None else input_.prompt(pipeline, text)
    asked = (prompt.text if prompt else text), flags.encode, prompt
    if fix and output.path:
        from toktrace.doctor.repair import repair

        return _save(repair(pipeline, *asked), output.path, format_)
    found = findings(pipeline, *asked)
    if output.format(format_, _FORMATS) == "json":
        output.json({"model": pipeline.label, "findings": [each.to_dict() for each in found]})
    else:
        from toktrace_app.terminal.findings import report_lines

        output.lines(report_lines(pipeline.label, found, output.width))
        can_save = pipeline.origin.engine == "tokenizers"
        if can_save and any(each.options and each.severity != "note" for each in found):
            stderr.note("--fix -o NEW.json saves a copy with the fixes that are options")
    return int(any(each.severity != "note" for each in found))


def _save(repair: Repair, path: Path, format_: str | None) -> int:
    """A copy in which nothing could be mended would only pass for repaired, so none is saved."""
    from toktrace.formats.json_writer import tokenizer_text

    is_saved = bool(repair.fixed or repair.pipeline.changes or not repair.remaining)
    if is_saved:
        Output(path).write(tokenizer_text(repair.pipeline))
    report = Output()
    if format_ == "json":
        report.json(
            {
                "saved": str(path) if is_saved else None,
                "fixed": [{**each.to_dict(), "change": change} for each, change in repair.fixed],
                "findings": [each.to_dict() for each in repair.remaining],
            }
        )
    else:
        report.lines(_repair_lines(repair, path if is_saved else None, report.width))
    return int(bool(repair.remaining))


def _repair_lines(repair: Repair, saved: Path | None, width: int) -> Iterator[Line]:
    from toktrace.base.wording import counted
    from toktrace_app.terminal.findings import finding_lines, tally
    from toktrace_app.terminal.lines import Line, paragraph

    for finding, change in repair.fixed:
        yield Line("✓ fixed", "good").add("  ").add(finding.code, "bold")
        yield from paragraph(change, width, lead=Line("  "))
        yield Line()
    for finding in repair.remaining:
        yield from finding_lines(finding, width)
        yield Line()
    outcome = "Nothing was saved."
    if saved:
        changes = counted(len(repair.fixed), "change") if repair.fixed else "nothing to repair"
        outcome = f"Saved {saved} with {changes}."
    if repair.remaining:
        outcome += (
            f" Not fixed, as no option of tokenizer.json cures it: {tally(repair.remaining)}."
        )
    yield from paragraph(outcome, width)
