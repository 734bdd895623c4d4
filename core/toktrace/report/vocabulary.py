"""An entry of a vocabulary as a row of a list, and in brief how it is reached."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from toktrace.explain.entry_kinds import kind_of
from toktrace.pipeline.info import model_info
from toktrace.report.blocks import ARROW, Block, Paragraph, Run, Text, dim, literal, phrase
from toktrace.report.tokens import token_label
from toktrace.report.why import reach_verdict, resulting_tokens

if TYPE_CHECKING:
    from toktrace.explain.why import Explanation
    from toktrace.pipeline.pipeline import Pipeline


class EntryRow(NamedTuple):
    label: Run
    piece: Run
    remark: Text
    """Its kind if that is not the usual one, or else its score."""


def entry_row(pipeline: Pipeline, id_: int) -> EntryRow:
    vocabulary, remark = pipeline.model.vocabulary, dim("")
    if (kind := kind_of(pipeline, id_)) != "normal":
        remark = Run(kind, "mark")
    elif vocabulary.kinds.get(id_) == "unused":
        remark = Run("marked unused", "mark")
    elif vocabulary.scores is not None and id_ < len(vocabulary.scores):
        remark = dim(f"score {vocabulary.scores[id_]:.6g}")
    label = token_label(model_info(pipeline), id_)
    return EntryRow(label, literal(pipeline.piece(id_) or "", "dim"), remark)


def brief_explanation(found: Explanation) -> list[Block]:
    blocks: list[Block] = [reach_verdict(found)]
    if found.text is not None:
        blocks.append(Paragraph(phrase(literal(found.text), ARROW, resulting_tokens(found)), "  "))
    return [*blocks, Paragraph(found.reason, "  ")]
