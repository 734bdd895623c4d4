"""`toktrace doctor`: what is wrong with a tokenizer, and a repaired copy of it."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import click

from toktrace_app.cli import stderr
from toktrace_app.cli.command import subcommand
from toktrace_app.cli.inputs import Input, input_flags
from toktrace_app.cli.models import ModelFlags, model_argument, model_flags
from toktrace_app.cli.output import Output, format_flag, output_flag
from toktrace_app.cli.repair import repair, target

if TYPE_CHECKING:
    from pathlib import Path

    from toktrace.services.doctor import Examination

_FORMATS = ("text", "json")
_TEMPLATE_ENDINGS = (".jinja", ".jinja2", ".j2")


@subcommand(
    "doctor",
    "toktrace doctor sample:suffix-lost",
    "toktrace doctor sample:sp-bpe -t 'the end</s>'",
    "toktrace doctor tokenizer.json --fix -o repaired.json",
    "toktrace doctor sample:byte-bpe --fix -o tagged.jinja",
)
@model_argument()
@input_flags()
@format_flag(*_FORMATS)
@click.option(
    "--fix",
    is_flag=True,
    help="Save a repaired copy, or the chat template with generation tags, where -o says.",
)
@output_flag("Write the report to this file or, with --fix, the new file or folder.")
@model_flags()
def command(
    model: str, input_: Input, format_: str | None, fix: bool, output: Output, flags: ModelFlags
) -> int:
    """Find what is wrong with a tokenizer and, given a text, what happens to that text.

    Each finding has a code, its evidence and a fix. Exits with 1 if there is an error or a
    warning (with --fix: if one is left); notes tell what is normal for such a model.

    --fix makes only the repairs that are certain, and shows what each does to ordinary text. A
    guess at what the author meant is left alone, with the --set that would apply it. The copy
    has the model's own format: tokenizer.json, GGUF, SentencePiece or a folder. With
    -o NEW.jinja it saves the chat template with the tags that mark the assistant's tokens.
    """
    from toktrace.report.findings import doctor_report
    from toktrace.services.doctor import Examination
    from toktrace.services.models import opening_for_repair

    path = target(output) if fix else None
    with opening_for_repair():
        original = replace(flags, settings=()).load_one(model)
    (pipeline,) = flags.apply_settings([original])
    text = input_.given()
    if text is None and input_.chat:
        raise click.UsageError("--chat needs the messages: give -t JSON or -f FILE.")
    examination = Examination(pipeline, text, flags.encode, input_.chat)
    if path and path.suffix.lower() in _TEMPLATE_ENDINGS:
        return _tag(examination, path, format_)
    if path:
        return repair(examination, original, output, format_)
    found, scope = examination.findings(), examination.scope
    if output.format(format_, _FORMATS) == "json":
        from toktrace.export.findings import finding_document

        rows = list(map(finding_document, found))
        output.json({"model": pipeline.label, "findings": rows, **scope._asdict()})
    else:
        output.report(doctor_report(pipeline.label, found, scope))
        if any(each.options and each.is_fault for each in found):
            stderr.note("--fix -o NEW saves a repaired copy; for a guess, it prints the command")
    return int(any(each.is_fault for each in found))


def _tag(examination: Examination, path: Path, format_: str | None) -> int:
    """Save the template with generation tags to `path`, and report on standard output."""
    from toktrace.report.tagging import tagging_document, tagging_report

    tagging = examination.tagging()
    if tagging.source is not None:
        Output(path).write(tagging.source)
    if format_ == "json":
        Output().json(tagging_document(tagging, path))
    else:
        Output().report(tagging_report(tagging, path))
    return int(tagging.has_failed)
