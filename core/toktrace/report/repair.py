"""What `doctor --fix` changed, what it left, and how to take a guess that it did not apply."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from toktrace.base.wording import counted, listed
from toktrace.pipeline.config_keys import is_beside_model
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
    from toktrace.doctor.fix_results import SavedRepair
    from toktrace.doctor.repair import Change
    from toktrace.doctor.scope import Scope


def repair_report(outcome: SavedRepair, scope: Scope) -> Iterator[Block]:
    repair = outcome.repair
    changes: list[tuple[Text, Change]] = []
    if repair.asked:
        changes.append((Run("· set as asked", "bold"), repair.asked))
    for finding, change in repair.fixed:
        changes.append((phrase(PASS, Run("fixed  ", "good"), Run(finding.code, "bold")), change))
    for head, change in changes:
        body: list[Block] = [Paragraph(change.sentence)]
        body += [Fields([*effect_rows(change.effects)])] if change.effects else []
        yield Section("", [Entry(head, body)])
    for finding in repair.remaining:
        entry = finding_entry(finding)
        if command := _command(outcome, finding):
            entry = entry._replace(body=[*entry.body, Entry(dim("to apply"), [Command(command)])])
        yield Section("", [entry])
    mark = CAUTION if repair.remaining or repair.refusal else PASS
    notes = [Paragraph(dim(note), "  ") for note in outcome.saved.notes] if outcome.saved else []
    yield Section("", [Paragraph(_outcome(outcome), mark), *notes, *scope_blocks(scope)])


def repair_document(outcome: SavedRepair, scope: Scope) -> dict[str, Any]:
    repair, destination, saved = outcome

    def change(each: Change) -> dict[str, Any]:
        return {"change": each.sentence, "effects": [effect.to_dict() for effect in each.effects]}

    return {
        "saved": str(destination.path) if saved else None,
        "repair_notes": saved.notes if saved else [],
        "asked": repair.asked and change(repair.asked),
        "fixed": [finding.to_dict() | change(each) for finding, each in repair.fixed],
        "findings": [
            finding.to_dict() | {"command": _command(outcome, finding)}
            for finding in repair.remaining
        ],
        **scope._asdict(),
    }


def _takes_folder(outcome: SavedRepair, finding: Finding) -> bool:
    """Whether the cure lies in a file beside the model, and -o named no folder."""
    destination = outcome.destination
    has_configs = destination.format.name != "gguf" and not destination.is_folder
    return has_configs and any(map(is_beside_model, finding.options))


def _command(outcome: SavedRepair, finding: Finding) -> str | None:
    """The command that saves a copy with this finding's guess, or its cure in a config."""
    repair, destination, _ = outcome
    is_guess, takes_folder = finding.fix_kind == "guess", _takes_folder(outcome, finding)
    if repair.refusal or not (is_guess or takes_folder):
        return None
    pipeline, path = repair.pipeline, destination.path
    info = model_info(with_options(pipeline, finding.options) if is_guess else pipeline)
    if takes_folder:
        if not pipeline.origin.is_folder:
            folder = str(Path(pipeline.origin.path or "").parent)
            info = replace(info, origin=replace(info.origin, source=folder))
        path = path.with_name(f"{path.stem}-folder")
    elif destination.is_folder and outcome.saved:  # A folder is never replaced.
        path = path.with_name(f"{path.name}-2")
    arguments = shell.model_arguments([info], DEFAULT_FLAGS)
    return f"toktrace doctor {arguments} --fix -o {shell.quoted(str(path))}"


def _outcome(outcome: SavedRepair) -> str:
    repair, destination, saved = outcome
    if repair.refusal:
        return f"Nothing was fixed, since toktrace cannot write this model: {repair.refusal}."
    made = [counted(len(repair.fixed), "repair")] if repair.fixed else []
    made += ["what --set asked for"] if repair.asked else []
    sentences = ["Nothing was saved."]
    if saved:
        sentences = [f"Saved {destination.path} with {listed(made) or 'nothing to repair'}."]
    codes: dict[str, list[str]] = {}
    for each in repair.remaining:
        reason = "and to be mended by hand"
        if each.fix_kind == "guess":
            reason = "since the fix is a guess"
        elif _takes_folder(outcome, each):
            reason = "since it takes a new folder"
        codes.setdefault(reason, []).append(each.code)
    sentences += (f"Not fixed, {why}: {listed(left, len(left))}." for why, left in codes.items())
    return " ".join(sentences)
