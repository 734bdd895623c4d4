"""Comparing where neither side is a model: ids are all there is, so no cause can be named."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import model_letter
from toktrace.comparison.black_box.answers import BoxAnswers, hunting_probes
from toktrace.comparison.black_box.result import BoxComparison
from toktrace.comparison.differences import Difference
from toktrace.comparison.hunt import Counterexample, Hunt
from toktrace.comparison.search.counterexamples import ProbeResult, SearchEffort
from toktrace.comparison.search.id_stretches import differing_stretches
from toktrace.pipeline.tokens import Token
from toktrace.text.alignment import utf8_len

_MAX_PLACES = 10_000
_NO_CAUSE = "Neither side is a model, so no piece, span or cause is known. Compare each with one."


def compare_ids(a: BoxAnswers, b: BoxAnswers, text: str | None) -> BoxComparison:
    def differs(each: str) -> bool:
        return a.ids(each) != b.ids(each)

    effort = None
    if text is None:
        effort = SearchEffort()
        for probe in hunting_probes(None):
            is_refused = None in (a.ids(probe.text), b.ids(probe.text))
            effort.count(probe, ProbeResult(differs(probe.text), is_refused=is_refused))
            if differs(probe.text):
                text = a.shrunk(probe.text, differs)
                break
    differences = [] if text is None else list(_differences(a, b, text))
    examples = (Counterexample(text, differences[0]),) if text and differences else ()
    first, second = (None if text is None else side.ids(text) for side in (a, b))
    return BoxComparison(
        not differences,
        text,
        differences,
        (a.box.label, b.box.label),
        checked=("ids",),
        same_ids=not differences,
        token_counts=None if first is None or second is None else (len(first), len(second)),
        notes=(_NO_CAUSE,) if differences else (),
        hunt=None if effort is None else Hunt(examples, effort, ()),
    )


def _differences(a: BoxAnswers, b: BoxAnswers, text: str) -> Iterator[Difference]:
    first, second, span = a.ids(text), b.ids(text), (0, utf8_len(text))
    if first is None and second is None:
        raise TokenizerError(f"neither can encode the text: {a.refusals[text]}; {b.refusals[text]}")
    if first is None or second is None:
        side = int(first is None)
        cause = f"only {model_letter(side)} encodes this text ({(b, a)[side].refusals[text]})"
        values = ("refuses it", "encodes it") if side else ("encodes it", "refuses it")
        yield Difference("refused", span, "unknown", cause, "unknown", *values, False)
        return
    for mine, theirs in islice(differing_stretches(first, second), _MAX_PLACES):
        own, other = (
            tuple(Token(ids[at], "?", None) for at in indexes)
            for ids, indexes in ((first, mine), (second, theirs))
        )
        cause = f"the ids part at index {mine.start:,} in A and {theirs.start:,} in B"
        yield Difference("tokens", span, "unknown", cause, "unknown", "", "", False, own, other)
