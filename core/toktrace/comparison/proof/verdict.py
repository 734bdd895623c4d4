"""`prove`: whether two pipelines give the same ids for every text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any, Literal

from toktrace.base.gc_control import gc_paused
from toktrace.base.wording import listed
from toktrace.comparison.model_probes import pieces_text
from toktrace.comparison.proof.matching import ambiguous_tokens
from toktrace.comparison.proof.models import ModelProof
from toktrace.comparison.proof.obstacles import Obstacle
from toktrace.comparison.proof.splits import SplitProver
from toktrace.comparison.proof.steps import (
    PlainSteps,
    other_step_obstacles,
    split_obstacle,
    split_obstacles,
)
from toktrace.comparison.proof.understood import same_state, unknown_parts
from toktrace.comparison.search.shrinking import shrink
from toktrace.explain.spelling import Spelling
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Phase, Pipeline
from toktrace.text.patterns.equivalence import CutProduct
from toktrace.text.unicode import Ranges

_BUDGET_AN_OBSTACLE_CHARS = 60_000
_COST_OF_A_TEXT_CHARS = 10
_FEW_TEXTS = 50
_MAX_SHRUNK_CHARS = 300
_MAX_LONG_TEXT_WORDS = 10_000
_AROUND_PIECES = ("{}", " {}", "a{}", "{}a", "a {} b", "{}{}", "{}q", "q{}")
"""A second slot repeats the last character, to lengthen a word of digits. `q` seldom merges."""


@dataclass(frozen=True)
class Proof:
    flags: EncodeFlags
    """It holds for these alone."""
    obstacles: tuple[tuple[Phase, str], ...] = ()
    """What stands in the way of a proof. Once there is a `text`, the list may be incomplete."""
    text: str | None = None
    """A text whose ids differ, as encoding it has shown."""
    exceptions: Ranges | None = None
    """If given, the ids are equal for every text in which the split meets none of these."""
    tried_count: int = 0
    """How many texts were made from the obstacles, and encoded."""
    harmless_cut: str | None = None
    """A text that is cut differently, where it is proved that no such cut changes any ids."""

    @property
    def verdict(self) -> Literal["proved", "differs", "not proved"]:
        if self.text is not None:
            return "differs"
        return "not proved" if self.obstacles else "proved"

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "text": self.text,
            "obstacles": [{"phase": phase, "reason": reason} for phase, reason in self.obstacles],
            "exceptions": self.exceptions and list(map(list, self.exceptions)),
            "texts": self.tried_count,
            "harmless_cut": self.harmless_cut,
        }


@gc_paused()
def prove(a: Pipeline, b: Pipeline, flags: EncodeFlags, splits: SplitProver | None = None) -> Proof:
    """It tries only texts made from the obstacles, so "not proved" calls for a wider search."""
    prover = _Prover(a, b, flags, splits or SplitProver())
    found: list[Obstacle] = []
    proof = Proof(flags)
    for obstacle in prover.obstacles():
        found.append(obstacle)
        if proof.text is None:
            proof = _after_trying(proof, a, b, flags, obstacle.texts)
        if proof.text is not None and (len(found) > 1 or obstacle.exceptions is None):
            break
    return replace(
        proof,
        obstacles=tuple(dict.fromkeys((it.phase, it.reason) for it in found)),
        exceptions=found[0].exceptions if len(found) == 1 else None,
        harmless_cut=None if found else prover.harmless_cut,
    )


def ids_differ(a: Pipeline, b: Pipeline, text: str, flags: EncodeFlags) -> bool:
    """Whether the two give a text other ids, or just one of them refuses it."""
    return a.try_encode(text, flags) != b.try_encode(text, flags)


def _after_trying(
    proof: Proof, a: Pipeline, b: Pipeline, flags: EncodeFlags, texts: Iterable[str]
) -> Proof:
    count, work = proof.tried_count, 0
    for text in texts:
        count, work = count + 1, work + len(text) + _COST_OF_A_TEXT_CHARS
        if ids_differ(a, b, text, flags):
            if len(text) <= _MAX_SHRUNK_CHARS:
                text = shrink(text, lambda shorter: ids_differ(a, b, shorter, flags))
            return replace(proof, text=text, tried_count=count)
        if work > _BUDGET_AN_OBSTACLE_CHARS:
            break
    return replace(proof, tried_count=count)


class _Prover:
    def __init__(self, a: Pipeline, b: Pipeline, flags: EncodeFlags, splits: SplitProver) -> None:
        self._pipelines = a, b
        self._flags = flags
        self._splits = splits
        self.harmless_cut: str | None = None

    def obstacles(self) -> Iterator[Obstacle]:
        """The cheapest to find come first. If there are none, that is the proof."""
        if unknown := list(chain(*map(unknown_parts, self._pipelines, "AB"))):
            yield from unknown
            return
        first, second = self._pipelines
        a, b = (PlainSteps(it, self._flags.parse_special) for it in self._pipelines)
        models = ModelProof(
            (first.model, second.model),
            lambda word: a.can_give(word, self._splits) or b.can_give(word, self._splits),
            self._piece_texts,
            is_byte_level=a.is_byte_level and b.is_byte_level,
        )

        def is_harmless(cuts: CutProduct) -> bool:
            texts = islice(cuts.texts(), _FEW_TEXTS)  # Far quicker than reading the merges.
            if any(ids_differ(first, second, text, self._flags) for text in texts):
                return False
            self.harmless_cut = cuts.shortest_text if models.ignores(cuts) else None
            return self.harmless_cut is not None

        if others := list(other_step_obstacles(a, b)):
            yield from others
            cuts = self._splits.compare_rules(a.splits[a.last_split], b.splits[b.last_split])
            yield from [] if cuts.is_proved else [split_obstacle(cuts, self._entries)]
        else:
            yield from split_obstacles(a, b, self._splits, self._entries, is_harmless)
        yield from chain(*map(ambiguous_tokens, self._pipelines, "AB"))
        yield from _post_processing_obstacles(first, second, self._flags.add_special)
        yield from models.obstacles()

    def _entries(self) -> Iterator[str]:
        spelling = Spelling(self._pipelines[0])
        for piece in spelling.pipeline.model.vocabulary.ids:
            yield pieces_text(spelling, [piece])

    def _piece_texts(self, pieces: list[str]) -> Iterator[str]:
        spellings = list(map(Spelling, self._pipelines))
        texts = dict.fromkeys(pieces_text(it, [piece]) for piece in pieces for it in spellings)
        yield from (form.format(text, text[-1:]) for form in _AROUND_PIECES for text in texts)
        yield from (text.lstrip(" ") for text in texts)


def _post_processing_obstacles(a: Pipeline, b: Pipeline, add_special: bool) -> Iterator[Obstacle]:
    layouts = [it.layout(add_special) for it in (a, b)]
    if layouts[0] != layouts[1]:
        first, second = (
            " ".join("…" if id_ is None else str(id_) for id_ in islice(it, 12)) for it in layouts
        )
        reason = f"the ids around a text are [{first}] in A and [{second}] in B"
        yield Obstacle("post_processor", reason, ["a"])
    elif (last := next(reversed(layouts[0]), None)) is not None and (
        a.post_processor[-1].doubles_last_token != b.post_processor[-1].doubles_last_token
    ):
        reason = f"only one adds id {last} to a text that already ends with it"
        yield Obstacle("post_processor", reason, [a.piece(last) or "a"])
    # The engine applies what the file stores, so it counts even where toktrace has it turned off.
    limits = ("truncation", "padding")
    if names := [it for it in limits if not same_state(getattr(a, it), getattr(b, it))]:
        most = max((it.truncation.max_length for it in (a, b) if it.truncation), default=0)
        texts = ["a", "a b " * min(most, _MAX_LONG_TEXT_WORDS)]
        yield Obstacle("post_processor", f"the two differ in {listed(names)}", texts)
