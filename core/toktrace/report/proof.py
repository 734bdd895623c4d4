"""The verdict on the ids of every text: proved the same, differs, or not proved."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from toktrace.base.wording import counted, listed, quoted
from toktrace.report.blocks import (
    CAUTION,
    FAIL,
    PASS,
    Block,
    Entry,
    Paragraph,
    Run,
    Text,
    dim,
    literal,
    phrase,
)

if TYPE_CHECKING:
    from toktrace.comparison.comparison import Comparison
    from toktrace.comparison.proof.verdict import Proof


def proof_blocks(comparison: Comparison) -> Iterator[Block]:
    """The verdict, and under equal ids whatever else makes the two differ."""
    proof = comparison.proof
    if proof is None:
        return
    yield Entry(_headline(proof), list(_details(proof)))
    if not comparison.same_ids:
        return
    kinds = {difference.kind for difference in comparison.differences}
    if "decoded" in kinds:
        yield Paragraph(Run("the decodes differ", "error"), FAIL)
    if names := [it.setting for it in comparison.differences if it.kind == "declared"]:
        yield Paragraph(Run(f"the files differ in {listed(names)}", "error"), FAIL)


def example_text(text: str) -> Text:
    """A short text that is not plain ASCII also gets its code points."""
    is_plain = (text.isascii() and text.isprintable()) or len(text) > 8
    code_points = None if is_plain else dim("  " + " ".join(f"U+{ord(c):04X}" for c in text))
    return phrase(literal(text, "bold"), code_points)


def _headline(proof: Proof) -> Text:
    if proof.text is not None:
        return phrase(FAIL, Run("differs: ", "error"), "other ids for ", example_text(proof.text))
    if proof.obstacles:
        found = "no difference found in the ids of the texts tried"
        return phrase(CAUTION, Run("not proved: ", "warning"), found)
    return phrase(PASS, Run("proved the same: ", "good"), f"equal ids for every text{_when(proof)}")


def _when(proof: Proof) -> str:
    turned_off = [name for name, is_on in proof.flags._asdict().items() if not is_on]
    return f", with {listed(turned_off)} off" if turned_off else ""


def _details(proof: Proof) -> Iterator[Block]:
    if proof.harmless_cut is not None:
        yield Paragraph(
            f"Some texts are cut differently, such as {quoted(proof.harmless_cut)}, but no merge "
            "crosses such a cut, so no ids can differ."
        )
    if proof.text is None:
        for phase, reason in proof.obstacles:
            yield Paragraph(phrase(Run(phase, "accent"), dim(" · "), reason))
        if proof.tried_count:
            made = counted(proof.tried_count, "text")
            yield Paragraph(dim(f"Encoded {made} made to show that, and then the hunt's."))
    if proof.exceptions:
        count = sum(high - low + 1 for low, high in proof.exceptions)
        ranges = (
            f"U+{low:04X}" + (f"..{high:04X}" if high > low else "")
            for low, high in proof.exceptions
        )
        yield Paragraph(
            f"The ids are proved equal{_when(proof)} for every text in which the split meets none "
            f"of {counted(count, 'character')} that the two class differently: {listed(ranges)}."
        )
