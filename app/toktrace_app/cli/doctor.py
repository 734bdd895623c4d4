"""`toktrace doctor`: what is wrong with a tokenizer, and a repaired copy of it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from toktrace.pipeline.flags import DEFAULT_FLAGS
from toktrace_app.cli import stderr
from toktrace_app.cli.command import subcommand
from toktrace_app.cli.inputs import Input, input_flags
from toktrace_app.cli.models import ModelFlags, model_argument, model_flags
from toktrace_app.cli.output import Output, format_flag, output_flag

if TYPE_CHECKING:
    from pathlib import Path

    from toktrace.doctor.finding import Finding
    from toktrace.doctor.repair import Change, Repair
    from toktrace.doctor.scope import Scope
    from toktrace.pipeline.pipeline import Pipeline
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

    --fix makes only the repairs that are certain, and shows what each does to ordinary text. A
    guess at what the author meant is left alone, with the --set that would apply it.
    """
    from toktrace.doctor.examine import findings
    from toktrace.doctor.scope import scope

    if fix and output.path is None:
        raise click.UsageError("--fix needs -o NEW.json: the original is never overwritten.")
    original = replace(flags, settings=()).load_one(model)
    (pipeline,) = flags.apply_settings([original])
    text = input_.given()
    if text is None and input_.chat:
        raise click.UsageError("--chat needs the messages: give -t JSON or -f FILE.")
    prompt = None if text is None else input_.prompt(pipeline, text)
    asked = (prompt.text if prompt else text), flags.encode, prompt
    covered = scope(pipeline, has_text=text is not None)
    if fix and output.path:
        from toktrace.doctor.repair import repair

        done = repair(pipeline, *asked, original=original)
        commands = [
            None if done.refusal else _command_for(each, pipeline, output.path)
            for each in done.remaining
        ]
        return _save(done, commands, covered, output.path, format_)
    found = findings(pipeline, *asked)
    if output.format(format_, _FORMATS) == "json":
        rows = [each.to_dict() for each in found]
        output.json({"model": pipeline.label, "findings": rows, **covered._asdict()})
    else:
        from toktrace_app.terminal.findings import report_lines

        output.lines(report_lines(pipeline.label, found, covered, output.width))
        can_save = pipeline.origin.engine == "tokenizers"
        if can_save and any(each.options and each.is_fault for each in found):
            stderr.note("--fix -o NEW.json makes the certain fixes, and tells how to take a guess")
    return int(any(each.is_fault for each in found))


def _command_for(finding: Finding, pipeline: Pipeline, path: Path) -> str | None:
    """The command that saves a copy with this finding's guess applied."""
    from toktrace.pipeline.info import model_info
    from toktrace.pipeline.options import with_options
    from toktrace.report import shell

    if finding.fix_kind != "guess":
        return None
    guessed = model_info(with_options(pipeline, finding.options))
    arguments = shell.model_arguments([guessed], DEFAULT_FLAGS)
    return f"toktrace doctor {arguments} --fix -o {shell.quoted(str(path))}"


def _save(
    repair: Repair, commands: list[str | None], scope: Scope, path: Path, format_: str | None
) -> int:
    """A copy in which nothing could be mended would only pass for repaired, so none is saved."""
    from toktrace.formats.json_writer import tokenizer_text

    is_saved = bool(repair.fixed or repair.asked or not repair.remaining)
    if is_saved:
        Output(path).write(tokenizer_text(repair.pipeline))
    report, saved = Output(), path if is_saved else None
    if format_ == "json":
        report.json(_repair_json(repair, commands, saved) | scope._asdict())
    else:
        report.lines(_repair_lines(repair, commands, scope, saved, report.width))
    return int(bool(repair.remaining))


def _repair_json(repair: Repair, commands: list[str | None], saved: Path | None) -> dict[str, Any]:
    def change(each: Change) -> dict[str, Any]:
        return {"change": each.sentence, "effects": [effect.to_dict() for effect in each.effects]}

    remaining = zip(repair.remaining, commands, strict=True)
    return {
        "saved": saved and str(saved),
        "asked": repair.asked and change(repair.asked),
        "fixed": [finding.to_dict() | change(each) for finding, each in repair.fixed],
        "findings": [finding.to_dict() | {"command": command} for finding, command in remaining],
    }


def _repair_lines(
    repair: Repair, commands: list[str | None], scope: Scope, saved: Path | None, width: int
) -> Iterator[Line]:
    from toktrace_app.terminal.findings import effect_lines, finding_lines, label, scope_lines
    from toktrace_app.terminal.lines import Line, paragraph

    changes = [(Line("· set as asked", "bold"), repair.asked)] if repair.asked else []
    for finding, change in repair.fixed:
        changes.append((Line("✓ fixed", "good").add("  ").add(finding.code, "bold"), change))
    for title, change in changes:
        yield title
        yield from paragraph(change.sentence, width, lead=Line("  "))
        yield from effect_lines(change.effects, width)
        yield Line()
    for finding, command in zip(repair.remaining, commands, strict=True):
        yield from finding_lines(finding, width)
        if command:
            yield label("to apply").add(command)  # On one line, so that it can be pasted.
        yield Line()
    lead = Line("! ", "warning") if repair.remaining else Line("✓ ", "good")
    yield from paragraph(_outcome(repair, saved), width, lead=lead)
    yield from scope_lines(scope, width)


def _outcome(repair: Repair, saved: Path | None) -> str:
    from toktrace.base.wording import counted, listed

    if repair.refusal:
        return f"Nothing was fixed, since --fix only writes a tokenizer.json: {repair.refusal}."
    made = [counted(len(repair.fixed), "repair")] if repair.fixed else []
    made += ["what --set asked for"] if repair.asked else []
    sentences = ["Nothing was saved."]
    if saved:
        sentences = [f"Saved {saved} with {listed(made) or 'nothing to repair'}."]
    guesses = [each.code for each in repair.remaining if each.fix_kind == "guess"]
    if others := [each.code for each in repair.remaining if each.fix_kind != "guess"]:
        sentences.append(f"Not fixed, and to be mended by hand: {listed(others, len(others))}.")
    if guesses:
        sentences.append(f"Not fixed, since the fix is a guess: {listed(guesses, len(guesses))}.")
    if saved and (configs := repair.pipeline.origin.configs):
        sentences.append(f"The copy does not carry {listed(configs, len(configs))}.")
    return " ".join(sentences)
