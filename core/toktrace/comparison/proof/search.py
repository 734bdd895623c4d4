"""The proof and the hunt together: each is spared what the other has settled."""

from __future__ import annotations

from dataclasses import replace

from toktrace.comparison.hunt import Hunt, counterexample, hunt
from toktrace.comparison.inventory import Inventory
from toktrace.comparison.model_probes import probes_for
from toktrace.comparison.pair import ModelPair
from toktrace.comparison.proof.understood import same_state
from toktrace.comparison.proof.verdict import Proof, ids_differ, prove
from toktrace.comparison.search.counterexamples import ProbeResult, find_counterexamples
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline


def prove_or_hunt(pair: ModelPair, listed: Inventory, flags: EncodeFlags) -> tuple[Proof, Hunt]:
    """If any text's ids differ, that is the proof's text and the hunt's first example."""
    a, b = pair.pipelines
    proof = prove(a, b, flags)
    is_settled = proof.verdict == "proved" and _decode_alike(a, b)
    hunted = hunt(pair, listed, flags, () if is_settled else probes_for(pair, listed))
    first = next((it for it in hunted.examples if ids_differ(a, b, it.text, flags)), None)
    text = first.text if first else proof.text
    if text is None and hunted.examples and proof.verdict != "proved":
        text = _hunt_for_ids(pair, listed, flags)  # Other decodes have ended the hunt early.
    if text is None:
        return proof, hunted
    first = first or counterexample(pair, text, flags)
    examples = first, *(it for it in hunted.examples if it is not first)
    return replace(proof, text=text), replace(hunted, examples=examples)


def _decode_alike(a: Pipeline, b: Pipeline) -> bool:
    """Whether the same decoders get the same pieces, for any ids that both have."""
    if len(a.decoder) != len(b.decoder) or not all(map(same_state, a.decoder, b.decoder)):
        return False
    mine, theirs = (
        {*it.model.vocabulary.pieces, *(token.id for token in it.added_tokens.tokens)}
        for it in (a, b)
    )
    shared = list(mine & theirs)
    return a.decoder_input(shared) == b.decoder_input(shared)


def _hunt_for_ids(pair: ModelPair, listed: Inventory, flags: EncodeFlags) -> str | None:
    def check(text: str) -> ProbeResult:
        differs = ids_differ(*pair.pipelines, text, flags)
        return ProbeResult(differs, [("ids", (0, len(text.encode())))] if differs else [])

    found, _ = find_counterexamples(probes_for(pair, listed), check, 1)
    return found.get("ids")
