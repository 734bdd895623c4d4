"""What `doctor --fix` changed, what it left, and how to take a guess that it did not apply."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from toktrace.base.wording import counted, listed
from toktrace.pipeline.flags import DEFAULT_FLAGS
from toktrace.pipeline.info import model_info
from toktrace.pipeline.options import with_options
from toktrace.report import shell
from toktrace.report.blocks import (
    CAUTION,
    PASS,
    Block,
    Command,
    Entry,
    Fields,
    Paragraph,
    Run,
    Section,
    Text,
    dim,
    phrase,
)
from toktrace.report.findings import effect_rows, finding_entry, scope_blocks

if TYPE_CHECKING:
    from toktrace.doctor.finding import Finding
    from toktrace.doctor.repair import Change, Repair
    from toktrace.doctor.scope import Scope


def repair_report(repair: Repair, scope: Scope, path: Path) -> Iterator[Block]:
    changes: list[tuple[Text, Change]] = []
    if repair.asked:
        changes.append((Run("· set as asked", "bold"), repair.asked))
    for finding, change in repair.fixed:
        changes.append((phrase(PASS, Run("fixed  ", "good"), Run(finding.code, "bold")), change))
    for head, change in changes:
        body: list[Block] = [Paragraph(change.sentence), Fields([*effect_rows(change.effects)])]
        yield Section("", [Entry(head, body)])
    for finding in repair.remaining:
        entry = finding_entry(finding)
        if command := _guess_command(repair, finding, path):
            entry = entry._replace(body=[*entry.body, Entry(dim("to apply"), [Command(command)])])
        yield Section("", [entry])
    outcome = Paragraph(_outcome(repair, path), CAUTION if repair.remaining else PASS)
    yield Section("", [outcome, *scope_blocks(scope)])


def repair_document(repair: Repair, scope: Scope, path: Path) -> dict[str, Any]:
    def change(each: Change) -> dict[str, Any]:
        return {"change": each.sentence, "effects": [effect.to_dict() for effect in each.effects]}

    return {
        "saved": str(path) if repair.is_worth_saving else None,
        "asked": repair.asked and change(repair.asked),
        "fixed": [finding.to_dict() | change(each) for finding, each in repair.fixed],
        "findings": [
            finding.to_dict() | {"command": _guess_command(repair, finding, path)}
            for finding in repair.remaining
        ],
        **scope._asdict(),
    }


def _guess_command(repair: Repair, finding: Finding, path: Path) -> str | None:
    """The command that saves a copy with this finding's guess applied."""
    if finding.fix_kind != "guess" or repair.refusal:
        return None
    guessed = model_info(with_options(repair.pipeline, finding.options))
    arguments = shell.model_arguments([guessed], DEFAULT_FLAGS)
    return f"toktrace doctor {arguments} --fix -o {shell.quoted(str(path))}"


def _outcome(repair: Repair, path: Path) -> str:
    if repair.refusal:
        return f"Nothing was fixed, since --fix only writes a tokenizer.json: {repair.refusal}."
    made = [counted(len(repair.fixed), "repair")] if repair.fixed else []
    made += ["what --set asked for"] if repair.asked else []
    sentences = ["Nothing was saved."]
    if repair.is_worth_saving:
        sentences = [f"Saved {path} with {listed(made) or 'nothing to repair'}."]
    guesses = [each.code for each in repair.remaining if each.fix_kind == "guess"]
    if others := [each.code for each in repair.remaining if each.fix_kind != "guess"]:
        sentences.append(f"Not fixed, and to be mended by hand: {listed(others, len(others))}.")
    if guesses:
        sentences.append(f"Not fixed, since the fix is a guess: {listed(guesses, len(guesses))}.")
    if repair.is_worth_saving and (configs := repair.pipeline.origin.configs):
        sentences.append(f"The copy does not carry {listed(configs, len(configs))}.")
    return " ".join(sentences)
