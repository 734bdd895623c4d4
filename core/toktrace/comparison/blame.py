"""A verdict on one difference, and how it is put into words."""

from __future__ import annotations

import json
from typing import NamedTuple

from toktrace.comparison.pair import Pair
from toktrace.comparison.suspects import ABSENT, NO_STAGE, SIDES, CandidateCause, described
from toktrace.pipeline.pipeline import Phase, Pipeline
from toktrace.stages.values import format_value

PRE_KEY = "tokenizer.ggml.pre"
TYPE_KEYS = {"gguf": "tokenizer.ggml.token_type", "sentencepiece": "pieces.type"}
_FROM_PRE = ("model.ignore_merges", "decoder.clean_spaces")
_VALUE_CHARS = 60
_QUOTED_CHARS = 40


class Blame(NamedTuple):
    phase: Phase
    setting: str
    values: tuple[str, str]
    cause: str
    """One or two sentences."""
    confirmed: bool = False
    """Whether changing that alone in one of the two made the difference go away."""


def blamed(pair: Pair, suspect: CandidateCause, confirmed: bool, seen: str = "") -> Blame:
    """`seen` says what the stage did to the text."""
    a, b = map(_short, suspect.values)
    if suspect.values[0] == suspect.values[1]:
        cause = f"{suspect.setting} is {a} in both, but does not work alike"
    elif ABSENT in (a, b) and suspect.phase != "added_tokens":
        side = int(a == ABSENT)
        owner, value = SIDES[side], (a, b)[side]
        if suspect.grain == "stage":
            cause = f"only {owner} has {suspect.setting} ({value})"
        else:
            cause = f"{owner} sets {suspect.setting} to {value}"
            cause += f", and {SIDES[1 - side]} has {_instead(pair.pipelines[1 - side], suspect)}"
    else:
        cause = f"{suspect.setting} is {a} in A and {b} in B"
    cause += f": {seen}" if seen else ""
    return traced_to_file(
        pair, Blame(suspect.phase, suspect.setting, suspect.values, cause, confirmed)
    )


def _instead(pipeline: Pipeline, suspect: CandidateCause) -> str:
    """What stands in the place of a setting that only the other side has."""
    stages = described(getattr(pipeline, suspect.phase))
    return f"no {suspect.phase}" if stages == NO_STAGE else f"{_short(stages)} instead"


def traced_to_file(pair: Pair, blame: Blame) -> Blame:
    """A GGUF and a rank file hold no stages, so name what they were made from."""
    if blame.phase == "added_tokens" and ABSENT in blame.values:
        return _with_stored_type(pair, blame)
    if blame.phase != "pre_tokenizer" and blame.setting not in _FROM_PRE:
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
                own = described(pair.pipelines[other].pre_tokenizer)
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


def _with_stored_type(pair: Pair, blame: Blame) -> Blame:
    """The side that lacks an added token may hold its piece, with a type that is never matched."""
    side, content = blame.values.index(ABSENT), blame.setting.partition("[")[2][:-1]
    pipeline = pair.pipelines[side]
    key, id_ = TYPE_KEYS.get(pipeline.origin.format), pipeline.id_of(content)
    if key is None or id_ is None:
        return blame
    stored = f"{key} makes it {stored_type(pipeline, id_)} in {SIDES[side]}"
    return blame._replace(cause=f"{blame.cause}; {stored}, which is never matched in text")


def stored_type(pipeline: Pipeline, id_: int) -> str:
    return pipeline.model.vocabulary.kinds.get(id_, "normal").upper()


def uses_pre(pipeline: Pipeline) -> bool:
    return pipeline.origin.facts.get("tokenizer.ggml.model") == "gpt2"


def pre_value(pipeline: Pipeline) -> str:
    name = pipeline.origin.facts.get(PRE_KEY)
    return format_value(name) if name else "missing"


def quoted(text: str | bytes) -> str:
    """A text within a sentence: short, and with its control characters escaped."""
    if isinstance(text, bytes):
        text = text.decode(errors="backslashreplace")
    cut = text if len(text) <= _QUOTED_CHARS else text[: _QUOTED_CHARS - 1] + "…"
    shown = json.dumps(cut, ensure_ascii=False)
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in shown)


def _short(value: str) -> str:
    return value if len(value) <= _VALUE_CHARS else value[: _VALUE_CHARS - 1] + "…"
