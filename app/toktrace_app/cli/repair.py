"""`--fix`, of `doctor` and of `diff`. The report goes to standard output, since -o is taken."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from toktrace_app.cli import stderr
from toktrace_app.cli.output import Output, orderly_exit

if TYPE_CHECKING:
    from toktrace.services.doctor import Examination
    from toktrace.services.models import Pipeline
    from toktrace_app.cli.inputs import Input
    from toktrace_app.cli.models import ModelFlags


def target(output: Output) -> Path:
    if output.path is None:
        raise click.UsageError("--fix needs -o NEW: the original is never overwritten.")
    return output.path


def repair(
    examination: Examination, original: Pipeline, output: Output, format_: str | None
) -> int:
    from toktrace.report.repair import repair_document, repair_report
    from toktrace.services.repair import save_repair

    with orderly_exit(), stderr.progress() as progress:
        outcome = save_repair(
            examination, original, target(output), progress, wants_folder=output.names_folder
        )
    if format_ == "json":
        Output().json(repair_document(outcome, examination.scope))
    else:
        Output().report(repair_report(outcome, examination.scope))
    return int(bool(outcome.repair.remaining or outcome.repair.refusal))


def mend(
    sources: list[str], input_: Input, format_: str | None, output: Output, flags: ModelFlags
) -> int:
    from toktrace.report.mending import mending_document, mending_report
    from toktrace.services import repair
    from toktrace.services.models import opening_for_repair

    path, text = target(output), input_.given()
    flags.check_targets(len(sources))
    with opening_for_repair():
        originals = replace(flags, settings=()).load(sources)
    a, b = flags.apply_settings(originals)
    with orderly_exit(), stderr.progress() as progress:
        mending = repair.mend(
            a, b, originals[1], path, text, flags.encode, progress, is_chat=input_.chat
        )
    if format_ == "json":
        Output().json(mending_document(mending))
    else:
        Output().report(mending_report(mending))
    return int(not mending.is_complete)
