"""A comparison with a black box: `diff`'s report, and the changes that reproduce its ids."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from toktrace.base.wording import counted
from toktrace.comparison.black_box.result import as_if
from toktrace.report.blocks import CAUTION, Block, Command, Paragraph, Run, Section, dim
from toktrace.report.diff import comparison_report

if TYPE_CHECKING:
    from toktrace.comparison.black_box.result import Behavior, BoxComparison


def black_box_report(comparison: BoxComparison) -> Iterator[Block]:
    yield from comparison_report(comparison)
    if comparison.behavior:
        yield Section("Explanation", list(_explanation(comparison.behavior)))
    elif "chat_template" in comparison.checked and comparison.same:
        yield Paragraph(dim("The sample chats that both take are rendered alike."))


def _explanation(behavior: Behavior) -> Iterator[Block]:
    (known, box), changes = behavior.letters, behavior.changes
    count, differing, left = (
        behavior.text_count,
        behavior.differing_count,
        behavior.unexplained_count,
    )
    share = f"{differing:,} of {counted(count, 'text')}" if count > 1 else "this text"
    if not changes:
        tried = "No change that was tried"
        yield Paragraph(f"{tried} makes {known} give {box}'s ids. They differ on {share}.", CAUTION)
        return
    with_them = "With that change" if len(changes) == 1 else "With those changes"
    if left:
        yield Paragraph(f"In part, {box} behaves {as_if(changes)}.", CAUTION)
        yield Paragraph(f"They differ on {share}. {with_them} they still differ on {left:,}.")
    else:
        yield Paragraph(Run(f"{box} behaves {as_if(changes)}.", "bold"))
        extent = f"all {count:,} texts tried; as it is, {differing:,} differ"
        extent = extent if count > 1 else "this text, which is all the evidence there is"
        yield Paragraph(dim(f"{with_them} {known} gives {box}'s ids on {extent}."))
    if all(change.typed for change in changes):
        yield Command(shlex.join(w for each in changes for w in ("--set", f"{known}:{each.typed}")))
    for other in behavior.alternatives:
        yield Paragraph(dim(f"The evidence fits this too: {as_if(other)}."))
