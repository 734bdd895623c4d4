"""Search for the fewest changes with which the known model gives a black box's ids.

Say that the box lowercases and adds no BOS, so that every text differs:

    text    known        box
    "the"   <s> the      the
    "The"   <s> T he     the

Each change is tried alone and scored by how many ids are still wrong. None is enough, but
`add_special = false` and Lowercase come nearest, so each is tried again with every other change.
Together they fit. Scoring uses a sample of the texts. Changes that fit the sample are checked on
all of them, and a text that they fail joins the sample.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.comparison.black_box.alignment import differing_places
from toktrace.comparison.black_box.inferred_changes import inferred_changes, unmatched_token_changes
from toktrace.comparison.black_box.option_changes import flag_changes, option_changes
from toktrace.comparison.black_box.stage_changes import stage_changes
from toktrace.comparison.black_box.variants import Answers, Change, Variant
from toktrace.explain.spelling import Spelling

_MAX_CHANGES = 3
_BEAM = 3
_MAX_CHILDREN = 16
_MAX_ALTERNATIVES = 3
_MAX_CHECKED_WHOLE = 16
_SAMPLE_TEXTS, _SAMPLE_CHARS = 200, 80
_WRONG_TEXTS = 24
_MAX_SCORED_CHARS = 3000
_EXCERPT_TOKENS = 40
_MIN_MENDED_SHARE = 0.1


class Explanation(NamedTuple):
    variant: Variant
    """The known model with the changes. It has none if none was found to help."""
    is_complete: bool
    """Whether it gives the black box's ids on every text."""
    alternatives: tuple[tuple[Change, ...], ...] = ()
    """Other changes, no more in number, that do so too."""


def explain(spelling: Spelling, known: Variant, answers: Answers) -> Explanation:
    return _Search(spelling, known, answers).run()


def wrong_texts(variant: Variant, answers: Answers) -> Iterator[str]:
    return (text for text, ids in answers.items() if variant.ids(text) != ids)


def excerpt(
    spelling: Spelling, variant: Variant, text: str, ids: list[int]
) -> tuple[str, list[int]]:
    """The text around the first difference, with the ids that the black box gave for about that."""
    if variant.ids(text) is None:
        return text[:_MAX_SCORED_CHARS], []
    tokens, data = variant.pipeline.tokenize(text, variant.flags), text.encode()
    places = differing_places(spelling, data, tokens, ids)
    first = next((place.stretch for place in places if not place.is_around), None)
    at, their_at = (first.ours.start, first.theirs.start) if first else (0, 0)
    back = min(at, their_at, _EXCERPT_TOKENS)
    spans = [span for span in tokens.byte_spans[at - back : at + _EXCERPT_TOKENS] if span]
    part = data[spans[0][0] : spans[-1][1]].decode(errors="ignore") if spans else text
    return part[:_MAX_SCORED_CHARS], ids[their_at - back : their_at + _EXCERPT_TOKENS]


class _Search:
    def __init__(self, spelling: Spelling, known: Variant, answers: Answers) -> None:
        self._spelling, self._known = spelling, known
        self._answers = dict(sorted(answers.items(), key=lambda item: len(item[0])))
        self._changes = [
            *flag_changes(known),
            *option_changes(known.pipeline),
            *stage_changes(spelling),
            *unmatched_token_changes(known.pipeline, answers),
        ]
        short = (item for item in answers.items() if len(item[0]) <= _SAMPLE_CHARS)
        self._sample = dict(islice(short, _SAMPLE_TEXTS))
        self._excerpts: dict[str, list[int]] = {}
        """For texts too long to score whole. Their ids are near enough to rank changes by."""
        self._tried: set[frozenset[Change]] = set()

    def run(self) -> Explanation:
        if self._fits(self._known):
            return Explanation(self._known, is_complete=True)
        best, frontier = self._known, [self._known]
        for count in range(1, _MAX_CHANGES + 1):
            ranked = sorted(chain(*map(self._children, frontier)), key=self._distance)
            if fitting := self._fitting(ranked):
                others = tuple(each.changes for each in fitting[1:])
                pruned = self._pruned(fitting[0])
                return Explanation(pruned, True, others if pruned is fitting[0] else ())
            ranked.sort(key=self._distance)  # The sample may have grown.
            best = next((each for each in ranked if self._improves(each, best)), best)
            # A first change is followed up even if it helps only together with a second.
            nearest = min(map(self._distance, frontier))
            ranked = [each for each in ranked if count == 1 or self._distance(each) < nearest]
            frontier = list(dict.fromkeys([*islice(self._distinct(ranked), _BEAM), best]))
        return Explanation(best, is_complete=False)

    def _children(self, parent: Variant) -> list[Variant]:
        """The variants with one more change that fix the wrong texts, or come nearest to that."""
        wrong = self._wrong(parent)
        scored = {text: ids for text, ids in wrong.items() if len(text) <= _MAX_SCORED_CHARS}
        texts = scored or self._excerpts
        children = [
            child
            for change, child in self._changed(parent, wrong)
            # No excerpt shows what becomes of a long text's ends.
            if (not scored and change.phase == "post_processor")
            or any(child.ids(text) != parent.ids(text) for text in texts)
        ]
        distances = {child: _distance(child, texts) for child in children}
        nearest = set(sorted(children, key=distances.__getitem__)[:_MAX_CHILDREN])
        return [child for child in children if child in nearest or not distances[child]]

    def _changed(self, parent: Variant, wrong: Answers) -> Iterator[tuple[Change, Variant]]:
        inferred = inferred_changes(self._spelling, parent, wrong)
        for change in chain(self._changes, inferred):
            kept = [c for c in parent.changes if not c.replaces or c.replaces != change.replaces]
            if change in parent.changes or frozenset([*kept, change]) in self._tried:
                continue
            self._tried.add(frozenset([*kept, change]))
            checkpoint()
            if len(kept) == len(parent.changes) and all(c.order <= change.order for c in kept):
                child = parent.with_changes([change])
            else:
                child = self._known.with_changes([*kept, change])
            if child:
                yield change, child

    def _wrong(self, variant: Variant) -> dict[str, list[int]]:
        """Some of the texts that it gets wrong, which join the sample."""
        found = list(wrong_texts(variant, self._sample))
        if len(found) < _WRONG_TEXTS:
            found = list(wrong_texts(variant, self._answers))
        found = _spread(found, _WRONG_TEXTS)
        for text in found:
            if len(text) <= _MAX_SCORED_CHARS or len(found[0]) > _MAX_SCORED_CHARS:
                self._keep(variant, text)
        return {text: self._answers[text] for text in found}

    def _keep(self, variant: Variant, text: str) -> None:
        if len(text) <= _MAX_SCORED_CHARS:
            self._sample[text] = self._answers[text]
        else:
            self._excerpts.update([excerpt(self._spelling, variant, text, self._answers[text])])

    def _distance(self, variant: Variant) -> int:
        return _distance(variant, self._sample) + _distance(variant, self._excerpts)

    def _fitting(self, ranked: list[Variant]) -> list[Variant]:
        likely = (each for each in ranked if next(wrong_texts(each, self._sample), None) is None)
        fitting = filter(self._fits, islice(likely, _MAX_CHECKED_WHOLE))
        return sorted(islice(fitting, 1 + _MAX_ALTERNATIVES), key=lambda each: len(each.changes))

    def _fits(self, variant: Variant) -> bool:
        text = next(wrong_texts(variant, self._answers), None)
        if text is not None and len(text) <= _MAX_SCORED_CHARS:
            self._keep(variant, text)
        return text is None

    def _pruned(self, variant: Variant) -> Variant:
        """Drop each change that a later one has made needless."""
        for change in variant.changes if len(variant.changes) > 1 else ():
            fewer = self._known.with_changes(c for c in variant.changes if c is not change)
            if fewer and self._fits(fewer):
                return self._pruned(fewer)
        return variant

    def _distinct(self, ranked: Iterable[Variant]) -> Iterator[Variant]:
        seen = set()
        for variant in ranked:
            if (
                ids := repr([variant.ids(t) for t in chain(self._sample, self._excerpts)])
            ) not in seen:
                seen.add(ids)
                yield variant

    def _improves(self, variant: Variant, best: Variant) -> bool:
        """Whether it has `best`'s changes and one more, which mends some texts and breaks none.

        One that mends few of the texts that it alters is right by chance.
        """
        if not set(best.changes) < set(variant.changes):
            return False
        for answers in (self._sample, self._answers):
            if not set(wrong_texts(variant, answers)) < set(wrong_texts(best, answers)):
                return False
        altered = [text for text in self._answers if variant.ids(text) != best.ids(text)]
        mended = sum(variant.ids(text) == self._answers[text] for text in altered)
        return mended >= len(altered) * _MIN_MENDED_SHARE


def _distance(variant: Variant, answers: Answers) -> int:
    """How many ids only one side has, and one more for each text that is wrong."""
    total = 0
    for text, theirs in answers.items():
        if (ours := variant.ids(text)) != theirs:
            counts = Counter(ours or ())
            counts.subtract(theirs)
            total += 1 + sum(map(abs, counts.values()))
    return total


def _spread(texts: Sequence[str], limit: int) -> list[str]:
    """Pick `limit` texts, evenly from the shortest to the longest."""
    ordered = sorted(texts, key=len)
    if len(ordered) <= limit:
        return ordered
    return [ordered[index * (len(ordered) - 1) // (limit - 1)] for index in range(limit)]
