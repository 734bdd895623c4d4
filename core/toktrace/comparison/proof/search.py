"""The proof and the hunt together: each is spared what the other has settled."""

from __future__ import annotations

from dataclasses import replace

from toktrace.base.errors import TokenizerError
from toktrace.comparison.hunt import Hunt, counterexample, hunt
from toktrace.comparison.inventory import Inventory
from toktrace.comparison.model_probes import probes_for, quick_probes
from toktrace.comparison.pair import ModelPair
from toktrace.comparison.proof.verdict import Proof, ids_differ, prove
from toktrace.comparison.search.counterexamples import ProbeResult, find_counterexamples
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline


def prove_or_hunt(pair: ModelPair, listed: Inventory, flags: EncodeFlags) -> tuple[Proof, Hunt]:
    """If any text's ids differ, that is the proof's text and the hunt's first example."""
    a, b = pair.pipelines
    proof = prove(a, b, flags)
    is_settled = proof.verdict == "proved" or bool(proof.exceptions and proof.text)
    # With the ids settled, only decodes are left to find. A few texts also check the proof.
    hunted = hunt(
        pair, listed, flags, quick_probes(pair) if is_settled else probes_for(pair, listed)
    )
    if is_settled and not hunted.examples and not _decode_entries_alike(a, b):
        hunted = hunt(pair, listed, flags, probes_for(pair, listed))
    first = next((it for it in hunted.examples if ids_differ(a, b, it.text, flags)), None)
    text = first.text if first else proof.text
    if text is None and hunted.examples and proof.verdict != "proved":
        text = _hunt_for_ids(pair, listed, flags)  # Other decodes have ended the hunt early.
    if text is None:
        return proof, hunted
    first = first or counterexample(pair, text, flags)
    examples = first, *(it for it in hunted.examples if it is not first)
    return replace(proof, text=text), replace(hunted, examples=examples)


def _decode_entries_alike(a: Pipeline, b: Pipeline) -> bool:
    """Whether the ordinary ids that both have, in one row, decode to one text.

    Entries that are parts of characters make no text in this order, so how they fail is ignored.
    """
    shared = a.model.vocabulary.pieces.keys() & b.model.vocabulary.pieces.keys()
    ids = sorted(shared - {*a.special_ids, *b.special_ids, a.model.unknown_id, b.model.unknown_id})
    try:
        return a.decode(ids).replace("\ufffd", "") == b.decode(ids).replace("\ufffd", "")
    except TokenizerError:
        return False


def _hunt_for_ids(pair: ModelPair, listed: Inventory, flags: EncodeFlags) -> str | None:
    def check(text: str) -> ProbeResult:
        differs = ids_differ(*pair.pipelines, text, flags)
        return ProbeResult(differs, [("ids", (0, len(text.encode())))] if differs else [])

    found, _ = find_counterexamples(probes_for(pair, listed), check, 1)
    return found.get("ids")
