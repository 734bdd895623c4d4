"""Saving a repaired model: by the doctor's findings, or so that it agrees with another."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from toktrace.base.errors import TokenizerError
from toktrace.doctor.fix_results import Mending, SavedRepair
from toktrace.formats.saving import Destination, Progress
from toktrace.pipeline.pipeline import Pipeline

if TYPE_CHECKING:
    from toktrace.comparison.comparison import Comparison
    from toktrace.pipeline.flags import EncodeFlags
    from toktrace.services.doctor import Examination

__all__ = ["mend", "save_repair"]

_MAX_ROUNDS = 3


def save_repair(
    examination: Examination,
    original: Pipeline,
    path: Path,
    progress: Progress,
    *,
    wants_folder: bool = False,
) -> SavedRepair:
    """What is left is what the doctor finds in the saved copy, once it is loaded.

    Unless it `wants_folder`, the copy is one tokenizer.json wherever that is enough.
    """
    destination = Destination(original, path)
    if examination.pipeline.changes and (reason := destination.why_not(examination.pipeline)):
        raise TokenizerError(f"-o {path}: {reason}")
    repair = examination.repair(original, destination.why_not)
    if not repair.is_worth_saving:
        return SavedRepair(repair, destination, None)
    if not wants_folder:
        destination = destination.file_if_enough(repair.pipeline)
    saved = destination.save(repair.pipeline, progress)
    left = [it for it in replace(examination, pipeline=saved.pipeline).findings() if it.is_fault]
    return SavedRepair(replace(repair, remaining=left), destination, saved)


def mend(
    a: Pipeline,
    b: Pipeline,
    original: Pipeline,
    path: Path,
    text: str | None,
    flags: EncodeFlags,
    progress: Progress,
    *,
    is_chat: bool = False,
) -> Mending:
    """Save `b`, mended to agree with `a`. `original` is `b` before the user's own settings."""
    from toktrace.doctor.agreement import Edit, mended, share_vocabulary
    from toktrace.services.diff import ModelPair, compare

    def compared(other: Pipeline) -> Comparison:
        pair = ModelPair(a, other)
        on_text = None if text is None else compare(pair, text, flags, is_chat=is_chat)
        return on_text if on_text and not on_text.same else compare(pair, None, flags)

    destination = Destination(original, path)
    if reason := destination.why_not(b):
        raise TokenizerError(f"-o {path}: {reason}")
    if a.origin.format == "gguf" and a.origin.refusals:
        raise TokenizerError(f"{a.origin.name}: {a.origin.refusals[0]}; give the sound model first")
    if not share_vocabulary(a, b):
        raise TokenizerError(
            f"{a.origin.name} and {b.origin.name} have different vocabularies, and a repair never "
            "changes which token an id stands for; compare them without --fix"
        )
    asked = dict(b.changes)
    edits: list[Edit] = []
    notes: list[str] = []
    texts = [] if text is None or is_chat else [text]
    comparison = None
    for _ in range(_MAX_ROUNDS):
        mender = mended(a, b, destination.format.name, texts, destination.why_not)
        notes += mender.notes
        if comparison and not mender.edits:
            break
        b, edits = mender.b, edits + mender.edits
        comparison = compared(b)
        examples = comparison.hunt.examples if comparison.hunt else ()
        found = {comparison.text, *(example.text for example in examples)}.difference(texts)
        if comparison.same or not (new := sorted(filter(None, found))):
            break
        texts += new
    assert comparison
    mending = Mending(edits, asked, list(dict.fromkeys(notes)), comparison, destination, None)
    if not (edits or asked or mending.is_complete):
        return mending
    saved = destination.save(b, progress)
    return mending._replace(comparison=compared(saved.pipeline), saved=saved)
