"""A known model against a black box, on plain texts: find what differs, shrink it, explain it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Final, TypeVar

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import model_letter
from toktrace.comparison.black_box.alignment import Place, differing_places
from toktrace.comparison.black_box.answers import BoxAnswers
from toktrace.comparison.black_box.explanation import Explanation, excerpt, explain, wrong_texts
from toktrace.comparison.black_box.first_phase import first_phase, has_other_vocabulary
from toktrace.comparison.black_box.option_changes import with_build_details
from toktrace.comparison.black_box.result import Behavior, as_if
from toktrace.comparison.black_box.variants import Change, Variant
from toktrace.comparison.differences import DeclaredPhase, Difference, Kind
from toktrace.comparison.search.id_stretches import differing_stretches
from toktrace.comparison.search.shrinking import shrink
from toktrace.explain.spelling import Spelling
from toktrace.pipeline.pipeline import Phase, Pipeline
from toktrace.text.alignment import utf8_len

_Item = TypeVar("_Item")

_MAX_ROUNDS = 3
_MAX_UNEXPLAINED_EXAMPLES = 3
_MAX_TRIED_FOR_DETAILS = 200
_SHORT_CHARS = 12
_MAX_PLACES = 10_000
_MAX_SHRUNK_CHARS = 3000
_UNKNOWN: Final = "unknown"


class BoxPair:
    """A known model beside a black box, with the changes found so far that reproduce its ids."""

    def __init__(self, pipeline: Pipeline, evidence: BoxAnswers, known_side: int) -> None:
        self.evidence = evidence
        self.known = Variant(pipeline, evidence.flags)
        self.known_side = known_side
        self.letters = model_letter(known_side), model_letter(1 - known_side)
        self.spelling = Spelling(pipeline)
        self._explanation = Explanation(self.known, is_complete=False)
        self._explained_count = 0
        self._without: dict[Change, Variant | None] = {}

    def differs(self, text: str) -> bool:
        return self.evidence.ids(text) != self.known.ids(text)

    def explain(self) -> None:
        """Search again for changes that fit all that the black box has answered."""
        self._explanation = explain(self.spelling, self.known, self.evidence.answers)
        if not self._explanation.is_complete and self._has_other_vocabulary:
            self._explanation = Explanation(self.known, is_complete=False)  # A fit would be chance.
        self._explained_count = len(self.evidence.answers)
        changes = self._explanation.variant.changes
        self._without = {
            change: self.known.with_changes(each for each in changes if each is not change)
            for change in changes
        }

    def ask_about_excerpt(self, text: str) -> None:
        """Ask about the part of a long text that differs, which is quicker to score changes on."""
        if len(text) > _MAX_SHRUNK_CHARS and (ids := self.evidence.ids(text)) is not None:
            self.evidence.ids(excerpt(self.spelling, self.known, text, ids)[0])

    def explained_examples(self) -> list[str]:
        """Explain, and give a minimal text for each change and for what is left over."""
        for _ in range(_MAX_ROUNDS):
            self.explain()
            variant, examples = self._explanation.variant, list(self._examples_of_changes())
            if all(self.evidence.ids(text) == variant.ids(text) for text in examples):
                break
        examples += self._unexplained_examples()
        examples += islice(self._refused_examples(), 1)
        found = [text for text in dict.fromkeys(examples) if self.differs(text)]
        return found or [min(wrong_texts(self.known, self.evidence.answers), key=len)]

    def _examples_of_changes(self) -> Iterator[str]:
        """A minimal text for each change, shrunk with the changed model in place of the box."""
        variant = self._explanation.variant
        for change in sorted(variant.changes, key=lambda each: each.phase == "post_processor"):
            others = self._without[change] or self.known

            def needs_change(text: str, others: Variant = others) -> bool:
                return variant.ids(text) not in (others.ids(text), self.known.ids(text))

            if texts := list(filter(needs_change, self.evidence.answers)):
                text = min(texts, key=_plainness)
                if len(text) > _MAX_SHRUNK_CHARS:  # As for truncation, where only length counts.
                    text = _shortest_start(text, needs_change)
                yield shrink(text, needs_change) if len(text) <= _MAX_SHRUNK_CHARS else text

    def _unexplained_examples(self) -> Iterator[str]:
        variant, answers = self._explanation.variant, self.evidence.answers
        by_phase: dict[str, str] = {}
        for text in islice(
            sorted(wrong_texts(variant, answers), key=_plainness), _MAX_TRIED_FOR_DETAILS
        ):
            unexplained = (it for it in self.differences(text) if it.a == it.b == _UNKNOWN)
            by_phase.setdefault(next((it.phase for it in unexplained), ""), text)

        def is_unexplained(text: str) -> bool:
            return self.evidence.ids(text) not in (None, variant.ids(text), self.known.ids(text))

        for text in islice(by_phase.values(), _MAX_UNEXPLAINED_EXAMPLES):
            yield self.evidence.shrunk(text, is_unexplained)

    def _refused_examples(self) -> Iterator[str]:
        def is_refused(text: str) -> bool:
            return self.evidence.ids(text) is None and self.known.ids(text) is not None

        for text in filter(is_refused, sorted(self.evidence.refusals, key=len)):
            yield self.evidence.shrunk(text, is_refused)

    def behavior(self) -> Behavior | None:
        """The changes found and how well they fit, or None if no ids differ."""
        answers, (variant, _, alternatives) = self.evidence.answers, self._explanation
        if not (differing := list(wrong_texts(self.known, answers))):
            return None
        texts = sorted(differing, key=len)[:_MAX_TRIED_FOR_DETAILS]
        return Behavior(
            self.known_side,
            tuple(
                with_build_details(c, self._without[c] or self.known, texts)
                for c in variant.changes
            ),
            len(answers),
            len(differing),
            sum(1 for _ in wrong_texts(variant, answers)),
            tuple(each for each in alternatives if self._still_fit(each)),
        )

    def _still_fit(self, changes: tuple[Change, ...]) -> bool:
        """Whether these changes also fit the texts that were asked about after the search."""
        variant, answers = self.known.with_changes(changes), self.evidence.answers
        late = dict(islice(answers.items(), self._explained_count, None))
        return variant is not None and next(wrong_texts(variant, late), None) is None

    def differences(self, text: str, behavior: Behavior | None = None) -> list[Difference]:
        """Each place where a text's ids differ, with its cause. Only `behavior` confirms one."""
        theirs = self.evidence.ids(text)
        if theirs is None or self.known.ids(text) is None:
            return [self._refusal(text)]
        tokens = self.known.pipeline.tokenize(text, self.known.flags)
        places = differing_places(self.spelling, text.encode(), tokens, theirs)
        found = list(islice(places, _MAX_PLACES))
        variant = self._explanation.variant
        left = self._still_differing(variant, text, found)
        needed = {
            change: self._still_differing(others or self.known, text, found)
            for change, others in self._without.items()
        }
        described = dict(zip(variant.changes, (behavior or variant).changes, strict=True))
        differences = []
        for index, place in enumerate(found):
            if index in left or not variant.changes:
                differences.append(self.unexplained(place, text))
                continue
            change = max(
                variant.changes,
                key=lambda c: (
                    index in needed[c],
                    place.is_around == (c.phase == "post_processor"),
                ),
            )
            differences.append(self._explained(place, described[change], behavior))
        return differences

    def _still_differing(self, variant: Variant, text: str, places: list[Place]) -> set[int]:
        """The indexes of the places at which this variant, too, differs from the black box."""
        ours, theirs = variant.ids(text) or [], self.evidence.answers[text]
        stretches = differing_stretches(ours, theirs, self.spelling.bytes_of)
        found, stretch = set(), next(stretches, None)
        for index, place in enumerate(places):
            while stretch and stretch.theirs.stop <= place.stretch.theirs.start:
                if stretch.meets(place.stretch):
                    break
                stretch = next(stretches, None)
            if stretch and stretch.meets(place.stretch):
                found.add(index)
        return found

    def _explained(self, place: Place, change: Change, behavior: Behavior | None) -> Difference:
        box = self.letters[1]
        is_complete = behavior is not None and not behavior.unexplained_count
        if behavior and is_complete:
            others = (each for each in behavior.changes if each != change)
            cause = f"{box} behaves {as_if((change, *others))}"
        else:
            cause = f"here {box} behaves {as_if((change,))}, but that does not explain every text"
        kind = _kind(place, change.phase)
        return self.difference(
            place, kind, change.phase, change.setting, cause, change.values, confirmed=is_complete
        )

    @cached_property
    def _has_other_vocabulary(self) -> bool:
        return has_other_vocabulary(self.spelling, self.evidence.answers)

    def unexplained(self, place: Place, text: str) -> Difference:
        phase, seen = first_phase(self.spelling, place, utf8_len(text), self.letters)
        if self._has_other_vocabulary:
            known, box = self.letters
            phase, seen = "model", f"{box}'s ids do not spell the texts in {known}'s vocabulary"
        cause = f"{seen}; {phase} is the first phase that could account for that"
        return self.difference(place, _kind(place, phase), phase, phase, cause)

    def difference(
        self,
        place: Place,
        kind: Kind,
        phase: Phase | DeclaredPhase,
        setting: str,
        cause: str,
        values: tuple[str, str] = (_UNKNOWN, _UNKNOWN),
        *,
        confirmed: bool = False,
    ) -> Difference:
        """Make a Difference. `values` are the known side's and the black box's."""
        a, b = self.in_order(values)
        a_tokens, b_tokens = self.in_order((place.ours, place.theirs))
        span = place.byte_span
        return Difference(kind, span, phase, cause, setting, a, b, confirmed, a_tokens, b_tokens)

    def in_order(self, both: Iterable[_Item]) -> tuple[_Item, _Item]:
        """The known side's and the black box's, as A's and B's."""
        own, other = both
        return (other, own) if self.known_side else (own, other)

    def _refusal(self, text: str) -> Difference:
        (known, box), values = self.letters, ("encodes it", "refuses it")
        reason, span = self.evidence.refusals.get(text), (0, utf8_len(text))
        try:
            self.known.pipeline.encode(text, self.known.flags)
        except TokenizerError as error:
            if reason is not None:
                raise TokenizerError(f"neither can encode the text: {error}; {reason}") from None
            cause, (b, a) = f"only {box} encodes this text ({error})", self.in_order(values)
            return Difference("refused", span, "model", cause, "model", a, b, False)
        cause = f"only {known} encodes this text ({reason})"
        return Difference("refused", span, _UNKNOWN, cause, _UNKNOWN, *self.in_order(values), False)


def _shortest_start(text: str, still_differs: Callable[[str], bool]) -> str:
    return text[: bisect_left(range(len(text)), True, 1, key=lambda n: still_differs(text[:n]))]


def _plainness(text: str) -> tuple[bool, int]:
    """Short texts first, and of those the ones with a letter, which are easier to read."""
    return len(text) > _SHORT_CHARS or not any(map(str.isalpha, text)), len(text)


def _kind(place: Place, phase: Phase) -> Kind:
    return "post_processor" if place.is_around or phase == "post_processor" else "tokens"
