"""The phase and the setting behind one region of different tokens.

The traces show where the two first part ways. Swapping one setting at a time then shows which
difference reaches the tokens, since two formats differ in many ways that do not.
"""

from __future__ import annotations

from collections.abc import Iterator

from toktrace.base.errors import TokenizerError
from toktrace.comparison.blame import Blame, blamed, traced_to_file
from toktrace.comparison.evidence import DifferenceContext, Evidence, first_evidence
from toktrace.comparison.model_blame import lacking, model_blame
from toktrace.comparison.pair import Pair, Split, meets, split
from toktrace.comparison.suspects import SIDES, CandidateCause, described
from toktrace.explain.decoded import whole_characters
from toktrace.explain.regions import Unmatched, unmatched_tokens
from toktrace.pipeline.options import stage_options

_MARGINS_BYTES = (12, 100, 1600)
_PHASES = ("added_tokens", "normalizer", "pre_tokenizer", "model")


class TokenBlamer:
    """For one text. Each region is judged in a little of the text around it, and only once."""

    def __init__(
        self, pair: Pair, data: bytes, parse_special: bool, splits: tuple[Split, Split]
    ) -> None:
        self._pair, self._data, self._parse_special, self._splits = (
            pair,
            data,
            parse_special,
            splits,
        )

    def blame(self, region: Unmatched) -> Blame:
        start, end = region.byte_span
        source = self._data[start:end]
        margin = 1 if source.strip() else _MARGINS_BYTES[0]
        before = self._data[max(0, start - margin) : start]
        key = (
            self._parse_special,
            before,
            source,
            self._data[end : end + 1],
            *_ids(self._splits, region),
        )

        def judge() -> Blame:
            scene = self._scene(region)
            return _judge(scene) if scene else _from_afar(self._pair)

        return self._pair.remembered(key, judge)

    def _scene(self, region: Unmatched) -> DifferenceContext | None:
        pair, (start, end) = self._pair, region.byte_span
        for margin in _MARGINS_BYTES:
            first, last = max(0, start - margin), min(len(self._data), end + margin)
            first, last = whole_characters(self._data, first, last)
            text = self._data[first:last].decode()
            try:
                a, b = (split(side, text, self._parse_special) for side in pair.pipelines)
            except TokenizerError:  # Half of a word may need the unknown token.
                continue
            for found in pair.unmatched(a, b):
                is_there = found.byte_span == (start - first, end - first)
                if is_there and _ids((a, b), found) == _ids(self._splits, region):
                    return DifferenceContext(pair, text, self._parse_special, (a, b), found)
        return None


def _ids(splits: tuple[Split, Split], region: Unmatched) -> tuple[tuple[int, ...], ...]:
    ranges = region.a, region.b
    return tuple(tuple(side.ids[r.start : r.stop]) for side, r in zip(splits, ranges, strict=True))


def _from_afar(pair: Pair) -> Blame:
    """The difference goes away without the distant text, so no short scene can show it."""
    suspects = [s for s in pair.suspects if s.phase in _PHASES and s.grain in ("option", "stage")]
    a, b = pair.pipelines
    is_rounding = a.model.kind == b.model.kind == "Unigram" and a.origin.engine != b.origin.engine
    if suspects and not is_rounding:
        return blamed(pair, suspects[0], False, "it shows only with the distant text around it")
    engines = a.origin.engine, b.origin.engine
    cause = f"a tie is settled by the rounding of a long sum: {engines[0]} in A, {engines[1]} in B"
    return Blame("model", "model.scores", engines, cause)


def _judge(scene: DifferenceContext) -> Blame:
    pair, evidence = scene.pair, first_evidence(scene)
    phase = evidence.phase if evidence else "model"
    suspects = _suspects(scene, evidence)
    # Only a side that has the other's tokens can be brought to agree with it.
    sides = [side for side in (0, 1) if not lacking(scene, side)]
    for suspect in suspects:
        if any(_agrees(scene, suspect, side) for side in sides):
            seen = evidence.seen if evidence and phase == suspect.phase else ""
            return blamed(pair, suspect, True, seen + _through(scene, suspect, evidence))
    if evidence is None:
        found = model_blame(scene)
        if pair.spellings[0].is_like(pair.spellings[1]):
            return found._replace(confirmed=_agrees_with_one_model(scene))
        return found
    return _unconfirmed(scene, evidence, suspects)


def _through(scene: DifferenceContext, suspect: CandidateCause, evidence: Evidence | None) -> str:
    """Where a whole stage gets the blame, the part of it that was seen at work."""
    if not evidence or evidence.field in (None, "pattern") or evidence.phase != suspect.phase:
        return ""
    if suspect.grain not in ("stage", "phase"):
        return ""
    values = [
        [
            option.value
            for option in stage_options(side)
            if option.field.name == evidence.field and option.slot == evidence.phase
        ]
        for side in scene.pair.pipelines
    ]
    if values[0] == values[1]:
        return f"; they have the same {evidence.field}, but apply it in different ways"
    return f", through {SIDES[evidence.side]}'s {evidence.stage}.{evidence.field}"


def _suspects(scene: DifferenceContext, evidence: Evidence | None) -> list[CandidateCause]:
    """The narrowest first, and of equals those of the stage that was seen at work."""
    pair, phase = scene.pair, evidence.phase if evidence else "model"
    matches = scene.matches(0), scene.matches(1)
    contents = dict.fromkeys(content for content, _ in sorted(matches[0] ^ matches[1]))
    candidates = [s for content in contents for s in pair.token_suspects(content)]
    for content, _ in sorted(matches[0] & matches[1]):
        candidates += [s for s in pair.token_suspects(content) if s.grain == "option"]
    candidates += [s for s in pair.suspects if s.phase in _PHASES]

    def order(suspect: CandidateCause) -> tuple[bool, int, bool]:
        is_far = suspect.phase != phase and suspect.grain != "option"
        return (
            is_far,
            2 * suspect.breadth + (suspect.phase != phase),
            not _is_seen(suspect, evidence),
        )

    if evidence is None:
        # The same words went in, so only a swap that both could have made says anything.
        is_alike = scene.pair.spellings[0].is_like(scene.pair.spellings[1])
        candidates = [
            s
            for s in candidates
            if s.grain == "option"
            or (is_alike and _has_other_words(scene))
            or s.phase == "added_tokens"
        ]
    return sorted(candidates, key=order)


def _has_other_words(scene: DifferenceContext) -> bool:
    words = ([word.text for word in scene.words(side, scene.region.byte_span)] for side in (0, 1))
    models = [pipeline.model for pipeline in scene.pair.pipelines]
    mine, theirs = words
    return mine != theirs and (models[0] is models[1] or not _agrees_with_one_model(scene))


def _is_seen(suspect: CandidateCause, evidence: Evidence | None) -> bool:
    if evidence is None or evidence.phase != suspect.phase:
        return False
    if evidence.phase == "added_tokens":
        return suspect.setting.startswith(f"added_tokens[{evidence.stage}]")
    return suspect.stages[evidence.side] == evidence.stage


def _swapped(scene: DifferenceContext, suspect: CandidateCause, side: int) -> Split | None:
    hybrid = suspect.hybrid(side)
    try:
        return split(hybrid, scene.text, scene.parse_special) if hybrid else None
    except TokenizerError:
        return None


def _agrees(scene: DifferenceContext, suspect: CandidateCause, side: int) -> bool:
    """Whether one side, made like the other in this respect, has the other's tokens here."""
    changed = _swapped(scene, suspect, side)
    if changed is None or changed == scene.splits[side] or not scene.pair.is_fair(suspect, side):
        return False
    a, b = (scene.splits[0], changed) if side else (changed, scene.splits[1])
    return _is_clear(scene, scene.pair.unmatched(a, b))


def _agrees_with_one_model(scene: DifferenceContext) -> bool:
    changed, theirs = _swapped(scene, scene.pair.model_swap, 0), scene.splits[1]
    if changed is None:
        return False
    ids = changed.ids
    left = unmatched_tokens(
        changed.byte_spans, theirs.byte_spans, lambda i, j: ids[i] == theirs.ids[j]
    )
    return _is_clear(scene, left)


def _is_clear(scene: DifferenceContext, regions: Iterator[Unmatched]) -> bool:
    return not any(meets(region.byte_span, scene.region.byte_span) for region in regions)


def _matters(scene: DifferenceContext, suspect: CandidateCause) -> bool:
    def here(tokens: Split) -> list[int]:
        pairs = zip(*tokens, strict=True)
        return [id_ for id_, span in pairs if meets(span, scene.region.byte_span)]

    swaps = ((_swapped(scene, suspect, side), scene.splits[side]) for side in (0, 1))
    return any(changed is not None and here(changed) != here(now) for changed, now in swaps)


def _unconfirmed(
    scene: DifferenceContext, evidence: Evidence, suspects: list[CandidateCause]
) -> Blame:
    """Later phases differ too, so no one swap is enough. The first phase gets the blame."""
    pair = scene.pair
    in_phase = [suspect for suspect in suspects if suspect.phase == evidence.phase]
    seen = [suspect for suspect in in_phase if _is_seen(suspect, evidence)]
    named = f".{evidence.field}" if evidence.field else None
    for suspect in sorted(seen, key=lambda s: not (named and s.setting.endswith(named))):
        is_named = bool(named and suspect.setting.endswith(named))
        if is_named or (suspect.grain == "option" and _matters(scene, suspect)):
            return blamed(pair, suspect, False, evidence.seen)
    for suspect in (*seen, *in_phase[-1:]):
        if suspect.grain in ("stage", "phase"):
            return blamed(pair, suspect, False, evidence.seen)
    # The stage is the same in both, so an earlier one gave it something else to work on.
    for suspect in suspects:
        if suspect.grain != "own option" and _matters(scene, suspect):
            return blamed(pair, suspect, False, evidence.seen)
    a, b = (described(getattr(side, evidence.phase)) for side in pair.pipelines)
    return traced_to_file(pair, Blame(evidence.phase, evidence.phase, (a, b), evidence.seen))
