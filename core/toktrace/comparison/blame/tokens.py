"""The phase and the setting behind one region of different tokens.

The traces show where the two first differ (evidence.py). Swapping one setting at a time then shows
which difference reaches the tokens, since two formats differ in many ways that do not.

Say that B lacks A's NFC and also adds a prefix space, and `the` gives `the` in A and `Ġthe` in B.
Giving B the NFC changes nothing. Taking its prefix space away gives A's token, so
`pre_tokenizer.add_prefix_space` is blamed, and confirmed.
"""

from __future__ import annotations

from collections.abc import Iterator

from toktrace.base.errors import TokenizerError
from toktrace.comparison.blame.causes import Blame, blame_candidate, traced_to_file
from toktrace.comparison.blame.evidence import DifferenceContext, Evidence, first_evidence
from toktrace.comparison.blame.model import missing_tokens, model_blame
from toktrace.comparison.candidates import SIDES, CandidateCause, describe_stages
from toktrace.comparison.pair import ModelPair, TextTokens, spans_meet, text_tokens
from toktrace.explain.regions import Unmatched, unmatched_tokens
from toktrace.pipeline.options import stage_options
from toktrace.text.alignment import whole_characters

_MARGINS_BYTES = (12, 100, 1600)
_PHASES = ("added_tokens", "normalizer", "pre_tokenizer", "model")


class TokenBlamer:
    """Finds the cause of each region of one text, from a short excerpt around the region."""

    def __init__(
        self,
        pair: ModelPair,
        data: bytes,
        parse_special: bool,
        splits: tuple[TextTokens, TextTokens],
    ) -> None:
        self._pair, self._data = pair, data
        self._parse_special, self._splits = parse_special, splits

    def blame(self, region: Unmatched) -> Blame:
        start, end = region.byte_span
        source = self._data[start:end]
        before = self._data[max(0, start - _MARGINS_BYTES[0]) : start]
        after = self._data[end : end + _MARGINS_BYTES[0]]
        if source.strip():  # The cause may quote the rest of the word, but nothing beyond it.
            before, after = (
                before[max(0, before.rfind(b" ")) :],
                after[: after.find(b" ") + 1 or None],
            )
        key = self._parse_special, before, source, after, *_ids(self._splits, region)

        def judge() -> Blame:
            context = self._context(region)
            return _judge(context) if context else _blame_without_context(self._pair)

        return self._pair.cached_blame(key, judge)

    def _context(self, region: Unmatched) -> DifferenceContext | None:
        """The shortest excerpt of the text that has the same difference, if any has."""
        pair, (start, end) = self._pair, region.byte_span
        for margin in _MARGINS_BYTES:
            first, last = max(0, start - margin), min(len(self._data), end + margin)
            first, last = whole_characters(self._data, first, last)
            text = self._data[first:last].decode()
            try:
                a, b = (text_tokens(side, text, self._parse_special) for side in pair.pipelines)
            except TokenizerError:  # Half of a word may need the unknown token.
                continue
            for found in pair.unmatched(a, b):
                is_there = found.byte_span == (start - first, end - first)
                if is_there and _ids((a, b), found) == _ids(self._splits, region):
                    return DifferenceContext(pair, text, self._parse_special, (a, b), found)
        return None


def _ids(splits: tuple[TextTokens, TextTokens], region: Unmatched) -> tuple[tuple[int, ...], ...]:
    ranges = region.a, region.b
    return tuple(tuple(side.ids[r.start : r.stop]) for side, r in zip(splits, ranges, strict=True))


def _blame_without_context(pair: ModelPair) -> Blame:
    """Guess the cause of a difference that no short excerpt shows. It is never confirmed."""
    candidates = [
        s for s in pair.candidates if s.phase in _PHASES and s.scope in ("option", "stage")
    ]
    a, b = pair.pipelines
    is_rounding = a.model.kind == b.model.kind == "Unigram" and a.origin.engine != b.origin.engine
    if candidates and not is_rounding:
        return blame_candidate(
            pair, candidates[0], False, "it shows only with the distant text around it"
        )
    engines = a.origin.engine, b.origin.engine
    cause = f"a tie is settled by the rounding of a long sum: {engines[0]} in A, {engines[1]} in B"
    return Blame("model", "model.scores", engines, cause)


def _judge(context: DifferenceContext) -> Blame:
    pair, evidence = context.pair, first_evidence(context)
    phase = evidence.phase if evidence else "model"
    candidates = _ranked_candidates(context, evidence)
    # Only a side that has the other's tokens can be brought to agree with it.
    sides = [side for side in (0, 1) if not missing_tokens(context, side)]
    for candidate in candidates:
        if any(_agrees(context, candidate, side) for side in sides):
            seen = evidence.seen if evidence and phase == candidate.phase else ""
            through = _through(context, candidate, evidence)
            blame = blame_candidate(pair, candidate, True, seen + through)
            return blame._replace(option=evidence.field or "") if evidence and through else blame
    if evidence is None:
        found = model_blame(context)
        if pair.spellings[0].is_like(pair.spellings[1]):
            return found._replace(confirmed=_agrees_with_one_model(context))
        return found
    return _unconfirmed(context, evidence, candidates)


def _through(
    context: DifferenceContext, candidate: CandidateCause, evidence: Evidence | None
) -> str:
    """A clause that names the option seen at work, where a whole stage gets the blame."""
    if not evidence or evidence.field in (None, "pattern") or evidence.phase != candidate.phase:
        return ""
    if candidate.scope not in ("stage", "phase"):
        return ""
    values = [
        [
            option.value
            for option in stage_options(side)
            if option.field.name == evidence.field and option.slot == evidence.phase
        ]
        for side in context.pair.pipelines
    ]
    if values[0] == values[1]:
        return f"; they have the same {evidence.field}, but apply it in different ways"
    return f", through {SIDES[evidence.side]}'s {evidence.stage}.{evidence.field}"


def _ranked_candidates(
    context: DifferenceContext, evidence: Evidence | None
) -> list[CandidateCause]:
    """Order the candidates: the narrowest first, and then those of the stage seen at work."""
    pair, phase = context.pair, evidence.phase if evidence else "model"
    matches = context.matches(0), context.matches(1)
    contents = dict.fromkeys(content for content, _ in sorted(matches[0] ^ matches[1]))
    candidates = [s for content in contents for s in pair.token_candidates(content)]
    for content, _ in sorted(matches[0] & matches[1]):
        candidates += [s for s in pair.token_candidates(content) if s.scope == "option"]
    candidates += [s for s in pair.candidates if s.phase in _PHASES]

    def order(candidate: CandidateCause) -> tuple[bool, int, bool]:
        is_far = candidate.phase != phase and candidate.scope != "option"
        return (
            is_far,
            2 * candidate.generality + (candidate.phase != phase),
            not _is_seen(candidate, evidence),
        )

    if evidence is None:
        # The same words went in, so only a swap that both could have made says anything.
        is_alike = context.pair.spellings[0].is_like(context.pair.spellings[1])
        candidates = [
            s
            for s in candidates
            if s.scope in ("version", "option")
            or (is_alike and _has_other_words(context))
            or s.phase == "added_tokens"
        ]
    return sorted(candidates, key=order)


def _has_other_words(context: DifferenceContext) -> bool:
    words = (
        [word.text for word in context.words(side, context.region.byte_span)] for side in (0, 1)
    )
    models = [pipeline.model for pipeline in context.pair.pipelines]
    mine, theirs = words
    return mine != theirs and (models[0] is models[1] or not _agrees_with_one_model(context))


def _is_seen(candidate: CandidateCause, evidence: Evidence | None) -> bool:
    """Whether the candidate is part of the stage that the evidence points at."""
    if evidence is None or evidence.phase != candidate.phase:
        return False
    if evidence.phase == "added_tokens":
        return candidate.token == evidence.stage
    return candidate.stages[evidence.side] == evidence.stage


def _swapped(context: DifferenceContext, candidate: CandidateCause, side: int) -> TextTokens | None:
    swapped = candidate.swapped(side)
    try:
        return text_tokens(swapped, context.text, context.parse_special) if swapped else None
    except TokenizerError:
        return None


def _agrees(context: DifferenceContext, candidate: CandidateCause, side: int) -> bool:
    """Whether one side, made like the other in this respect, has the other's tokens here."""
    changed = _swapped(context, candidate, side)
    if (
        changed is None
        or changed == context.splits[side]
        or not context.pair.keeps_ordinary_text(candidate, side)
    ):
        return False
    a, b = (context.splits[0], changed) if side else (changed, context.splits[1])
    return _is_clear(context, context.pair.unmatched(a, b))


def _agrees_with_one_model(context: DifferenceContext) -> bool:
    changed, theirs = _swapped(context, context.pair.model_swap, 0), context.splits[1]
    if changed is None:
        return False
    ids = changed.ids
    left = unmatched_tokens(
        changed.byte_spans, theirs.byte_spans, lambda i, j: ids[i] == theirs.ids[j]
    )
    return _is_clear(context, left)


def _is_clear(context: DifferenceContext, regions: Iterator[Unmatched]) -> bool:
    return not any(spans_meet(region.byte_span, context.region.byte_span) for region in regions)


def _changes_tokens(context: DifferenceContext, candidate: CandidateCause) -> bool:
    def here(tokens: TextTokens) -> list[int]:
        pairs = zip(*tokens, strict=True)
        return [id_ for id_, span in pairs if spans_meet(span, context.region.byte_span)]

    swaps = ((_swapped(context, candidate, side), context.splits[side]) for side in (0, 1))
    return any(changed is not None and here(changed) != here(now) for changed, now in swaps)


def _unconfirmed(
    context: DifferenceContext, evidence: Evidence, candidates: list[CandidateCause]
) -> Blame:
    """Blame the first phase that differs, where no single swap makes the two agree."""
    pair = context.pair
    in_phase = [candidate for candidate in candidates if candidate.phase == evidence.phase]
    seen = [candidate for candidate in in_phase if _is_seen(candidate, evidence)]
    for candidate in sorted(seen, key=lambda it: it.option != evidence.field):
        is_named = candidate.option == evidence.field
        if is_named or (candidate.scope == "option" and _changes_tokens(context, candidate)):
            return blame_candidate(pair, candidate, False, evidence.seen)
    for candidate in (*seen, *in_phase[-1:]):
        if candidate.scope in ("stage", "phase"):
            return blame_candidate(pair, candidate, False, evidence.seen)
    # The stage is the same in both, so an earlier one gave it something else to work on.
    for candidate in candidates:
        if candidate.scope != "own option" and _changes_tokens(context, candidate):
            return blame_candidate(pair, candidate, False, evidence.seen)
    a, b = (describe_stages(getattr(side, evidence.phase)) for side in pair.pipelines)
    return traced_to_file(pair, Blame(evidence.phase, evidence.phase, (a, b), evidence.seen))
