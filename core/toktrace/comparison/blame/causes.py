"""`Blame`: the setting behind one difference, and the sentence that names it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import clipped, quoted
from toktrace.comparison.candidates import ABSENT, NO_STAGE, SIDES, CandidateCause, describe_stages
from toktrace.comparison.pair import ModelPair
from toktrace.comparison.pattern_parts import differing_parts
from toktrace.pipeline.declared import PRE_KEY, TYPE_KEY, uses_pre
from toktrace.pipeline.pipeline import Phase, Pipeline
from toktrace.stages.pre_tokenizers import GPT2_PATTERN, ByteLevel, Split
from toktrace.stages.values import format_value
from toktrace.text.patterns import Pattern

TYPE_KEYS = {"gguf": TYPE_KEY, "sentencepiece": "pieces.type"}
_FROM_PRE = ("model.ignore_merges", "decoder.clean_spaces")
_VALUE_CHARS = 60
_QUOTED_CHARS = 40


class Blame(NamedTuple):
    phase: Phase
    setting: str
    values: tuple[str, str]
    cause: str
    """Names the setting and its two values."""
    confirmed: bool = False
    """Whether changing that alone in one of the two made the difference go away."""
    option: str = ""
    """The field that is to blame or, where a whole stage is, the one seen at work in it."""
    token: str | None = None
    """The added token's text, where one is to blame."""
    seen: str = ""
    """What the setting did at this place: `the model is given 'h' in A and 'H' in B`."""


def blame_candidate(
    pair: ModelPair, candidate: CandidateCause, confirmed: bool, seen: str = ""
) -> Blame:
    """Word a candidate as the cause of a difference. `seen` says what it did to the text."""
    a, b = candidate.values
    if candidate.option != "pattern":  # Of those, only the parts that differ are given.
        a, b = clipped(a, _VALUE_CHARS), clipped(b, _VALUE_CHARS)
    if candidate.values[0] == candidate.values[1]:
        cause = f"{candidate.setting} is {a} in both, but does not work alike"
    elif ABSENT in (a, b) and candidate.phase != "added_tokens":
        side = int(a == ABSENT)
        owner, value = SIDES[side], (a, b)[side]
        if candidate.scope == "stage":
            value = _against_byte_level(pair, candidate, side) or value
            cause = f"only {owner} has {candidate.setting} ({value})"
        else:
            cause = f"{owner} sets {candidate.setting} to {value}"
            cause += f", and {SIDES[1 - side]} has {_instead(pair.pipelines[1 - side], candidate)}"
    else:
        cause = f"{candidate.setting} is {a} in A and {b} in B"
    blame = Blame(candidate.phase, candidate.setting, candidate.values, cause, confirmed)
    return traced_to_file(
        pair, blame._replace(option=candidate.option, token=candidate.token, seen=seen)
    )


def blame_by_swapping(
    pair: ModelPair,
    phase: Phase,
    agrees: Callable[[Pipeline, int], bool],
    seen: str,
    more: Iterable[CandidateCause] = (),
) -> Blame:
    """The narrowest swap that makes the two agree, or else the phase as a whole."""
    own = [candidate for candidate in pair.candidates if candidate.phase == phase]
    for candidate in sorted([*own, *more], key=lambda candidate: candidate.generality):
        for side in (0, 1):
            swapped = candidate.swapped(side)
            try:
                if swapped and agrees(swapped, side):
                    return blame_candidate(pair, candidate, True, seen)
            except TokenizerError:
                continue
    if own:
        narrow = [candidate for candidate in own if candidate.scope in ("option", "stage")]
        return blame_candidate(pair, narrow[0] if len(narrow) == 1 else own[-1], False, seen)
    a, b = (describe_stages(getattr(side, phase)) for side in pair.pipelines)
    return Blame(phase, phase, (a, b), f"{phase} is the same in both, but {seen}")


def _against_byte_level(pair: ModelPair, candidate: CandidateCause, side: int) -> str:
    """Describe a Split that one side has by how it differs from the other's ByteLevel pattern."""
    stages = {it.name: it.stage for it in pair.pipelines[side].members("pre_tokenizer")}
    split, others = stages.get(candidate.stages[side]), pair.pipelines[1 - side].pre_tokenizer
    if not isinstance(split, Split) or not _splits_as_gpt2(others):
        return ""
    if _splits_as_gpt2(stages.values()) or sum(it.kind == "Split" for it in stages.values()) > 1:
        return ""
    built_in = Pattern(GPT2_PATTERN)
    own, other = differing_parts(split.pattern, built_in)
    whose = f"the ByteLevel of {SIDES[1 - side]}"
    if split.pattern.source != built_in.source:
        return f"Split {own}, where {whose} has {other}"
    return "" if split.pattern == built_in else f"Split by the pattern of {whose}, but {own}"


def _splits_as_gpt2(stages: Iterable[object]) -> bool:
    return any(isinstance(stage, ByteLevel) and stage.use_regex for stage in stages)


def _instead(pipeline: Pipeline, candidate: CandidateCause) -> str:
    """What stands in the place of a setting that only the other side has."""
    stages = describe_stages(getattr(pipeline, candidate.phase))
    return (
        f"no {candidate.phase}"
        if stages == NO_STAGE
        else f"{clipped(stages, _VALUE_CHARS)} instead"
    )


def traced_to_file(pair: ModelPair, blame: Blame) -> Blame:
    """Add what a stage was built from: a GGUF's `pre`, a stored token type or a preset."""
    if blame.token is not None and ABSENT in blame.values:
        return _with_stored_type(pair, blame, blame.token)
    if not is_decided_by_pre(blame.phase, blame.setting):
        return blame
    sides = [side for side in (0, 1) if uses_pre(pair.pipelines[side])]
    names = [pair.pipelines[side].origin.facts.get(PRE_KEY) for side in sides]
    if any(pipeline.changes for pipeline in pair.pipelines) and len({*names}) < 2 == len(names):
        return blame
    if not all(names) or len(set(names)) == 2:
        a, b = (
            pre_value(pipeline) if uses_pre(pipeline) else value
            for pipeline, value in zip(pair.pipelines, blame.values, strict=True)
        )
        if len(sides) == 2:
            lead = f"{PRE_KEY} is {a} in A and {b} in B"
        else:
            lead = f"{PRE_KEY} is missing in {SIDES[sides[0]]}, so llama.cpp uses its default"
            other = 1 - sides[0]
            if blame.phase == "pre_tokenizer":
                own = describe_stages(pair.pipelines[other].pre_tokenizer)
                a, b = (a, own) if other else (own, b)
        return blame._replace(setting=PRE_KEY, values=(a, b), cause=f"{lead}; {blame.cause}")
    notes = [
        f"{SIDES[s]} has {PRE_KEY} {format_value(n)}" for s, n in zip(sides, names, strict=True)
    ]
    if blame.phase == "pre_tokenizer":
        notes += [
            f"{SIDES[side]} splits by "
            + ("the given pattern" if origin.pattern else f"the preset {origin.facts['preset']}")
            for side, origin in enumerate(pipeline.origin for pipeline in pair.pipelines)
            if origin.pattern or "preset" in origin.facts
        ]
    return blame._replace(cause=f"{blame.cause} ({'; '.join(notes)})") if notes else blame


def _with_stored_type(pair: ModelPair, blame: Blame, content: str) -> Blame:
    """If the side without an added token has it as a piece, say which type keeps it unmatched."""
    side = blame.values.index(ABSENT)
    pipeline = pair.pipelines[side]
    key, id_ = TYPE_KEYS.get(pipeline.origin.format), pipeline.id_of(content)
    if key is None or id_ is None:
        return blame
    stored = f"{key} makes it {stored_type(pipeline, id_)} in {SIDES[side]}"
    seen = filter(None, (blame.seen, f"{stored}, which is never matched in text"))
    return blame._replace(seen="; ".join(seen))


def is_decided_by_pre(phase: Phase, setting: str) -> bool:
    """Whether a GGUF gets this setting from its `tokenizer.ggml.pre`."""
    return phase == "pre_tokenizer" or setting in _FROM_PRE


def stored_type(pipeline: Pipeline, id_: int) -> str:
    return pipeline.model.vocabulary.kinds.get(id_, "normal").upper()


def pre_value(pipeline: Pipeline) -> str:
    name = pipeline.origin.facts.get(PRE_KEY)
    return format_value(name) if name else "missing"


def quoted_bytes(data: bytes) -> str:
    return quoted(data.decode(errors="replace"), _QUOTED_CHARS)
