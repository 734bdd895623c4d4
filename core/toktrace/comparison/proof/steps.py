"""Whether the steps before the model give it the same words.

The steps of a pipeline are brought into a plain form: runs of splits by pattern, with single other
steps between them. Two pipelines give the same words if those other steps are equal, and the runs
in equal places cut alike.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, zip_longest
from typing import NamedTuple

from toktrace.base.wording import listed, quoted
from toktrace.comparison.proof.matching import Matchings, matching_obstacle, matchings
from toktrace.comparison.proof.obstacles import Obstacle
from toktrace.comparison.proof.splits import CutVerdict, Rules, SplitProver, split_rule
from toktrace.comparison.proof.understood import differing_fields, same_state, state
from toktrace.pipeline.pipeline import PHASES, NamedStage, Phase, Pipeline
from toktrace.stages.added_tokens import TokenMatcher
from toktrace.stages.base import Rewriter, Step
from toktrace.stages.normalizers import Precompiled
from toktrace.stages.sentencepiece import SentencePieceNormalizer
from toktrace.stages.steps import Prefix, SpellBytes, Substitute
from toktrace.text.byte_alphabet import unspell
from toktrace.text.patterns.equivalence import CutProduct


class _Placed(NamedTuple):
    step: Step | Matchings
    stage: NamedStage


class PlainSteps:
    """`splits[i]` runs before `others[i]`, and the last of `splits` before the model."""

    def __init__(self, pipeline: Pipeline, parse_special: bool) -> None:
        self.pipeline = pipeline
        steps = _with_matchings(pipeline, parse_special)
        self.minds_start = any(isinstance(s, Rewriter) and s.only_at_start for s, _ in steps)
        """Whether a step asks where the text starts. Such a pipeline is left as it is."""
        self.splits: list[Rules] = [()]
        self.others: list[_Placed] = []
        for placed in steps if self.minds_start else _simplified(steps):
            if isinstance(placed.step, Step) and (rule := split_rule(placed.step)):
                self.splits[-1] += (rule,)
            else:
                self.others.append(placed)
                self.splits.append(())
        self.is_byte_level = bool(self.others) and type(self.others[-1].step) is SpellBytes
        self.last_split = len(self.others) - (self.is_byte_level and not self.splits[-1])
        """The index of the splits whose words the model gets, but for their spelling."""

    @property
    def splits_spelled_text(self) -> bool:
        return self.is_byte_level and self.last_split == len(self.others)

    def can_give(self, word: str, prover: SplitProver) -> bool:
        """False only if the model never gets this word."""
        data = unspell(word)
        if self.is_byte_level and data is None:
            return False
        if self.is_byte_level and data is not None and not self.splits_spelled_text:
            word = data.decode(errors="ignore")
            if word.encode() != data:
                return False
        return prover.can_give(self.splits[self.last_split], word)


def _with_matchings(pipeline: Pipeline, parse_special: bool) -> list[_Placed]:
    found: list[_Placed] = []
    every = (_Placed(step, named) for named in pipeline.text_stages for step in named.steps)
    for are_matchers, group in groupby(every, lambda it: isinstance(it.step, TokenMatcher)):
        run = list(group)
        if not are_matchers:
            found += run
            continue
        joined = matchings([s for s, _ in run if isinstance(s, TokenMatcher)], parse_special)
        found += [_Placed(joined, run[0].stage)] if joined.each else []
    return found


def _simplified(steps: list[_Placed]) -> list[_Placed]:
    """Write SentencePiece's dummy prefix and `Prepend("▁")` alike, and drop what does nothing."""
    found: list[_Placed] = []
    for step, stage in steps:
        if type(step) is SentencePieceNormalizer and _only_prefixes(step):
            step = Prefix(" " if step.add_dummy_prefix else "", doubles=True)
        if type(step) is Prefix and not state(step)["_prefix"]:
            continue
        if type(step) is Precompiled and step.precompiled_charsmap is None:
            continue
        before = found[-1].step if found else None
        found.append(_Placed(step, stage))
        mark = step.space_mark if type(step) is Substitute else ""
        if mark and type(before) is Prefix and state(before)["_doubles"]:
            prefix = state(before)["_prefix"].replace(" ", mark)
            found[-2:] = found[-1], found[-2]._replace(step=Prefix(prefix, doubles=True))
    return found


def _only_prefixes(step: SentencePieceNormalizer) -> bool:
    does_more = step.remove_extra_whitespaces or step.treat_whitespace_as_suffix
    return step.precompiled_charsmap is None and not does_more


def other_step_obstacles(a: PlainSteps, b: PlainSteps) -> Iterator[Obstacle]:
    """There is at least one unless the steps other than splits are equal, one for one."""
    if len(a.others) == len(b.others) and all(map(_are_equal, a.others, b.others)):
        return
    mine, theirs = ([it for it in s.others if not isinstance(it.step, Matchings)] for s in (a, b))
    unequal = next((both for both in zip_longest(mine, theirs) if not _are_equal(*both)), None)
    first, second = ([s for s, _ in side.others if isinstance(s, Matchings)] for side in (a, b))
    if unequal is None or first != second:
        yield matching_obstacle(first, second)
    if unequal is not None:
        phase = min((it.stage.phase for it in unequal if it), key=PHASES.index)
        yield Obstacle(phase, _stage_difference(a.pipeline, b.pipeline, phase))


def _are_equal(a: _Placed | None, b: _Placed | None) -> bool:
    return a is not None and b is not None and same_state(a.step, b.step)


def _stage_difference(a: Pipeline, b: Pipeline, phase: Phase) -> str:
    mine, theirs = ([it for it in side.text_stages if it.phase == phase] for side in (a, b))
    if [type(it.stage) for it in mine] == [type(it.stage) for it in theirs]:
        names = [
            f"{x.name}.{field}"
            for x, y in zip(mine, theirs, strict=True)
            for field in differing_fields(state(x.stage), state(y.stage))
        ]
        if names:
            return f"the two differ in {listed(names)}"
    first, second = (" + ".join(it.stage.kind for it in side) or "none" for side in (mine, theirs))
    return f"A has {first} and B has {second}, which are not known to rewrite text alike"


def split_obstacles(
    a: PlainSteps,
    b: PlainSteps,
    prover: SplitProver,
    entries: Callable[[], Iterable[str]],
    is_harmless: Callable[[CutProduct], bool],
) -> Iterator[Obstacle]:
    """For steps whose `others` are equal. `is_harmless` asks the models about other cuts."""
    for at, (mine, theirs) in enumerate(zip(a.splits, b.splits, strict=True)):
        if mine == theirs:
            continue
        verdict = prover.compare_rules(mine, theirs)
        # To such a step, even an empty gap before the first word makes it no longer the first.
        asks_for_first = any(_counts_pieces(it.step) for it in a.others)
        if asks_for_first and verdict.text is None:
            verdict = CutVerdict(False, reason="a later step asks which piece is the first")
        is_last = at == a.last_split == b.last_split and not a.splits_spelled_text
        if verdict.is_proved or (is_last and verdict.product and is_harmless(verdict.product)):
            continue
        is_spelled = any(type(it.step) is SpellBytes for it in a.others[:at])
        exceptions = None if asks_for_first or is_spelled else verdict.exceptions
        yield split_obstacle(verdict, entries)._replace(exceptions=exceptions)


def split_obstacle(verdict: CutVerdict, entries: Callable[[], Iterable[str]]) -> Obstacle:
    if verdict.text is None:
        return Obstacle("pre_tokenizer", f"the splits could not be compared: {verdict.reason}")

    reason = f"the splits cut {quoted(verdict.text)} differently"
    reason += ", and it is not proved that such cuts leave the ids alone"
    return Obstacle("pre_tokenizer", reason, verdict.texts(entries()))


def _counts_pieces(step: Step | Matchings) -> bool:
    return isinstance(step, Rewriter) and step.only_at_start and step.counts_pieces
