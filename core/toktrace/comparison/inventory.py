"""Two pipelines compared without a text: their settings, vocabularies and merges."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.base.wording import quoted
from toktrace.comparison.added_token_candidates import grouped_token_changes
from toktrace.comparison.blame.causes import is_decided_by_pre, pre_value
from toktrace.comparison.blame.model import SCORE_TOLERANCE
from toktrace.comparison.candidates import ABSENT
from toktrace.comparison.differences import Difference, renumbering
from toktrace.comparison.pair import ModelPair
from toktrace.explain.spelling import Spelling
from toktrace.pipeline.declared import PRE_KEY, uses_pre
from toktrace.pipeline.pipeline import Phase
from toktrace.stages.decoders import fallback_byte

EXAMPLE_COUNT = 5
_WORD_END = b"\xff\xff"
"""Stands for `</w>` and its like. No text has these bytes."""


class SettingDifference(NamedTuple):
    setting: str
    a: str
    b: str
    derived_in: Phase | None = None
    """Its phase, if no file states it: the readers build it from a key, or as the format needs."""

    def to_dict(self) -> dict[str, str]:
        return {"setting": self.setting, "a": self.a, "b": self.b}


@dataclass(frozen=True)
class ListComparison:
    """How two lists differ, be they pieces or merges."""

    counts: tuple[int, int]
    only: tuple[tuple[str, ...], tuple[str, ...]]
    """What only A has, and what only B has."""
    changed: tuple[str, ...] = ()
    """What both have, but with another id, rank or score."""
    note: str = ""

    @property
    def is_same(self) -> bool:
        return not (any(self.only) or self.changed)

    def to_dict(self) -> dict[str, Any]:
        lists = {"only_in_a": self.only[0], "only_in_b": self.only[1], "changed": self.changed}
        summed = {
            name: {"count": len(items), "examples": list(items[:EXAMPLE_COUNT])}
            for name, items in lists.items()
        }
        return {"a_count": self.counts[0], "b_count": self.counts[1], **summed, "note": self.note}


@dataclass(frozen=True)
class Inventory:
    settings: tuple[SettingDifference, ...]
    vocabulary: ListComparison
    merges: ListComparison | None
    """None unless both list their merges."""
    scores: ListComparison | None
    """None unless both score their pieces."""

    @property
    def difference_count(self) -> int:
        """How many settings and lists differ."""
        listings = filter(None, (self.vocabulary, self.merges, self.scores))
        return len(self.settings) + sum(not listing.is_same for listing in listings)

    def to_dict(self) -> dict[str, Any]:
        return {
            "settings": [setting.to_dict() for setting in self.settings],
            "vocabulary": self.vocabulary.to_dict(),
            "merges": self.merges and self.merges.to_dict(),
            "scores": self.scores and self.scores.to_dict(),
        }


def inventory(pair: ModelPair) -> Inventory:
    return Inventory(tuple(_settings(pair)), _vocabulary(pair), _merges(pair), _scores(pair))


def unreached_ids(pair: ModelPair, listed: Inventory) -> Iterator[Difference]:
    """Find an id that the two decode differently. A model may generate it though no text does."""
    a, b = pair.pipelines
    for piece in (*listed.vocabulary.changed, *listed.vocabulary.only[0]):
        id_ = a.id_of(piece)
        if id_ is None or b.piece(id_) is None:
            continue
        first, second = (quoted(side.decode([id_])) for side in (a, b))
        if first != second:
            cause = f"model.vocab differs: id {id_} decodes as {first} in A and as {second} in B"
            yield Difference(
                "declared", (0, 0), "model", cause, "model.vocab", first, second, False
            )
            return


def _settings(pair: ModelPair) -> Iterator[SettingDifference]:
    a, b = pair.pipelines
    yield from _added_tokens(pair)
    first, second = (pre_value(it) if uses_pre(it) else ABSENT for it in (a, b))
    if first != second:
        is_comparable = uses_pre(a) and uses_pre(b)
        yield SettingDifference(PRE_KEY, first, second, None if is_comparable else "pre_tokenizer")
    if a.model.kind != b.model.kind:
        yield SettingDifference("model.type", a.model.kind, b.model.kind)
    mine, theirs = (spelling.merges for spelling in pair.spellings)
    if mine and theirs and mine.by != theirs.by:
        yield SettingDifference("model.merges", f"by {mine.by}", f"by {theirs.by}")
    for candidate in pair.candidates:
        if candidate.scope in ("option", "stage"):
            phase, setting = candidate.phase, candidate.setting
            is_derived = (first != second and is_decided_by_pre(phase, setting)) or (
                candidate.scope == "stage"
                and a.origin.engine != b.origin.engine
                and setting not in ("truncation", "padding")
            )
            yield SettingDifference(setting, *candidate.values, phase if is_derived else None)


def _added_tokens(pair: ModelPair) -> Iterator[SettingDifference]:
    """List the added tokens that differ, grouped by how, since thousands may differ alike."""
    mine, theirs = ({t.content: t for t in side.added.values()} for side in pair.spellings)
    groups = grouped_token_changes(mine, theirs, with_ids=False)
    for (option, first, second), contents in groups.items():
        more = f" and {len(contents) - 1:,} more" if len(contents) > 1 else ""
        yield SettingDifference(f"added_tokens[{contents[0]}]{option}{more}", first, second)


def _vocabulary(pair: ModelPair) -> ListComparison:
    mine, theirs = (dict(side.entries()) for side in pair.pipelines)
    counts = len(mine), len(theirs)
    if pair.spellings[0].is_byte_level == pair.spellings[1].is_byte_level:
        mine, theirs = (
            {id_: piece for id_, piece in side.items() if other.get(id_) != piece}
            for side, other in ((mine, theirs), (theirs, mine))
        )
    checkpoint()
    is_alike = pair.spellings[0].is_like(pair.spellings[1])
    a, b = (
        {piece if is_alike else _entry(spelling, id_, piece): id_ for id_, piece in side.items()}
        for spelling, side in zip(pair.spellings, (mine, theirs), strict=True)
    )
    checkpoint()
    moved = [(id_, b[key]) for key, id_ in a.items() if b.get(key, id_) != id_]
    only = (
        tuple(mine[id_] for key, id_ in a.items() if key not in b),
        tuple(theirs[id_] for key, id_ in b.items() if key not in a),
    )
    note = renumbering(Counter(new - old for old, new in moved), "piece") if moved else ""
    return ListComparison(counts, only, tuple(mine[old] for old, _ in moved), note)


def _entry(spelling: Spelling, id_: int, piece: str) -> bytes:
    """A piece in a form common to all: a space starts a word, and a marker is not text."""
    if id_ in spelling.added or fallback_byte(piece) is not None:
        return piece.encode()
    starts_word = bool(spelling.prefix) and not spelling.continues_word(piece)
    text = spelling.plain(spelling.unmarked(piece))
    return (b" " if starts_word else b"") + text + (_WORD_END if spelling.ends_word(piece) else b"")


def _merges(pair: ModelPair) -> ListComparison | None:
    mine, theirs = (spelling.merges for spelling in pair.spellings)
    if not (mine and theirs and mine.joint and theirs.joint):
        return None
    a, b = (
        [
            key.replace(table.joint, " ", 1)
            for key in sorted(table.costs, key=table.costs.__getitem__)
        ]
        for table in (mine, theirs)
    )
    checkpoint()
    if a == b:
        return ListComparison((len(a), len(b)), ((), ()))
    ranks, in_a = {merge: rank for rank, merge in enumerate(b)}, set(a)
    shared = [merge for merge in a if merge in ranks]
    swapped = (m for both in pairwise(shared) if ranks[both[0]] > ranks[both[1]] for m in both)
    changed = tuple(dict.fromkeys(swapped))
    only = tuple(m for m in a if m not in ranks), tuple(m for m in b if m not in in_a)
    note = f"{len(changed):,} merges are in another order" if changed else ""
    return ListComparison((len(a), len(b)), only, changed, note)


def _scores(pair: ModelPair) -> ListComparison | None:
    a, b = (pipeline.model.vocabulary for pipeline in pair.pipelines)
    if a.scores is None or b.scores is None:
        return None
    changed = tuple(
        piece
        for piece, id_ in a.ids.items()
        if piece in b.ids and abs(a.scores[id_] - b.scores[b.ids[piece]]) > SCORE_TOLERANCE
    )
    note = f"{len(changed):,} of the shared pieces have another score" if changed else ""
    return ListComparison((len(a.scores), len(b.scores)), ((), ()), changed, note)
