"""How one token is reached, or why it is not."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from toktrace.explain.entry_kinds import kind_of
from toktrace.report.blocks import (
    FAIL,
    PASS,
    Block,
    Fields,
    Joined,
    Paragraph,
    Run,
    Section,
    Text,
    dim,
    literal,
    phrase,
)
from toktrace.report.words import step_blocks

if TYPE_CHECKING:
    from toktrace.explain.why import Explanation
    from toktrace.pipeline.pipeline import Pipeline

_VERDICTS = {
    "own text": (PASS, "Its own text produces it."),
    "in context": (Run("~ ", "warning"), "Its own text does not produce it, but other text does."),
    "not reached": (FAIL, "Its own text does not produce it."),
}
_MAX_BYTES = 16


def reach_verdict(found: Explanation) -> Paragraph:
    mark, verdict = _VERDICTS[found.reach]
    if found.reach == "not reached" and found.kind not in ("special", "control"):
        verdict += " It is unreachable."
    return Paragraph(Run(verdict, mark.role), mark)


def resulting_tokens(found: Explanation) -> Text:
    """What the example text encodes as, with the token in question stressed."""
    tokens = (
        phrase(literal(piece, "linked" if id_ == found.id else "token"), dim(f" ({id_})"))
        for id_, piece, _ in found.tokens
    )
    return Joined(tuple(tokens), "  ") if found.tokens else dim("no token")


def explanation_report(pipeline: Pipeline, found: Explanation) -> Iterator[Block]:
    scores = pipeline.model.vocabulary.scores or ()
    kind = kind_of(pipeline, found.id) if found.kind == "normal" else found.kind
    facts = [f"id {found.id}", f"{kind.replace('_', '-')} token"]
    facts += [f"score {scores[found.id]:.6g}"] if found.id < len(scores) else []
    more = " …" if len(found.data) > _MAX_BYTES else ""
    facts.append(f"bytes {found.data[:_MAX_BYTES].hex(' ').upper()}{more}")
    yield Paragraph(phrase(literal(found.piece, "bold"), dim("".join(f" · {f}" for f in facts))))
    yield reach_verdict(found)
    yield Paragraph(found.reason, "  ")
    rows: list[tuple[Text, Text]] = []
    if found.text is not None:
        rows += [(dim("text"), literal(found.text)), (dim("gives"), resulting_tokens(found))]
    if found.setting:
        rows.append((dim("setting"), Run(found.setting, "mark")))
    if rows:
        yield Section("", [Fields(rows)])
    if found.account and (steps := step_blocks(found.account)):
        yield Section("", steps)
