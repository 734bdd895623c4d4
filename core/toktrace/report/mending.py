"""What `diff --fix` changed, and how the saved model compares."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from toktrace.base.wording import counted, listed
from toktrace.doctor.wording import setting
from toktrace.report.blocks import (
    ARROW,
    CAUTION,
    PASS,
    Block,
    Entry,
    Paragraph,
    Run,
    Section,
    dim,
    phrase,
)
from toktrace.report.diff import comparison_report

if TYPE_CHECKING:
    from toktrace.doctor.fix_results import Mending


def mending_report(mending: Mending) -> Iterator[Block]:
    entries = []
    if mending.asked:
        entries.append(Entry(Run("· set as asked", "bold"), [Paragraph(setting(mending.asked))]))
    for name, before, after, note in mending.edits:
        head = phrase(Run("· changed  ", "good"), Run(name, "bold"), "  ", before, ARROW, after)
        entries.append(Entry(head, [Paragraph(dim(note))] if note else []))
    if entries:
        yield Section("", entries)
    yield Section("Compared again" if mending.saved else "", comparison_report(mending.comparison))
    notes = [*mending.notes, *(mending.saved.notes if mending.saved else ())]
    outcome = Paragraph(_outcome(mending), PASS if mending.comparison.same else CAUTION)
    yield Section("", [outcome, *(Paragraph(dim(note), "  ") for note in notes)])


def mending_document(mending: Mending) -> dict[str, Any]:
    """The comparison with what was saved, as `diff` gives it, and what was done."""
    return {
        "saved": str(mending.destination.path) if mending.saved else None,
        "complete": mending.is_complete,
        "asked": list(mending.asked),
        "changed": [edit._asdict() for edit in mending.edits],
        "repair_notes": [*mending.notes, *(mending.saved.notes if mending.saved else ())],
        **mending.comparison.to_dict(),
    }


def _outcome(mending: Mending) -> str:
    destination, comparison = mending.destination, mending.comparison
    made = [counted(len(mending.edits), "change")] if mending.edits else []
    made += ["what --set asked for"] if mending.asked else []
    sentences = ["Nothing was saved, since nothing could be mended."]
    if mending.saved:
        sentences = [f"Saved {destination.path} with {listed(made) or 'nothing to change'}."]
    if mending.is_complete and not comparison.same:
        sentences.append(
            "All that a GGUF can store now agrees. The ids are proved equal for every text without "
            "the rare characters above, which llama.cpp's own Unicode tables class otherwise."
        )
    elif not comparison.same:
        examples = comparison.hunt.examples if comparison.hunt else ()
        left = (*comparison.differences, *(example.difference for example in examples))
        sentences.append(f"Not mended: {listed((each.setting for each in left), 8)}.")
        is_beside = any(each.kind == "declared" and each.phase != "model" for each in left)
        is_gguf = destination.format.name == "gguf"
        has_configs = destination.original.origin.configs and not is_gguf
        if is_beside and has_configs and not destination.is_folder:
            sentences.append("To mend configs, name B's folder, and a new folder after -o.")
    return " ".join(sentences)
