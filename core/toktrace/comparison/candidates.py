"""The settings and stages in which two pipelines differ, each with a way to swap it over.

If A's BertNormalizer lowercases and B's does not, there are three candidates, from the most
specific to the most general: the option `normalizer.lowercase`, that stage, and the whole phase.
Blame tries them in that order, and names the first whose swap makes the two agree.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from difflib import SequenceMatcher
from functools import partial
from typing import Any, Literal

from toktrace.base.component import Component
from toktrace.base.errors import TokenizerError
from toktrace.comparison.pattern_parts import differing_parts, written
from toktrace.explain.flips import other_values
from toktrace.pipeline.options import stage_options
from toktrace.pipeline.pipeline import PHASES, Phase, Pipeline
from toktrace.pipeline.version_2 import as_version_2
from toktrace.stages.decoders import NoDecoder
from toktrace.stages.piece_normalizers import NoPrefixSpace
from toktrace.stages.values import format_value, from_json, value_type
from toktrace.text.patterns import Pattern

ABSENT = "absent"
NO_STAGE = "null"
SIDES = "AB"
SEQUENCES: tuple[Phase, ...] = ("normalizer", "pre_tokenizer", "post_processor", "decoder")

CandidateScope = Literal["version", "option", "own option", "stage", "phase"]
"""An `own option` is one that only one of the two has; it is flipped, not swapped."""
Edit = Callable[[], Pipeline] | None


@dataclass(frozen=True, eq=False)
class CandidateCause:
    phase: Phase
    scope: CandidateScope
    setting: str
    values: tuple[str, str]
    """A's and B's, for people to read."""
    edits: tuple[Edit, Edit]
    """Makes A like B in this one respect, and B like A."""
    stages: tuple[str, str] = ("", "")
    """The names of the stages concerned, in A and in B."""
    option: str = ""
    """The field's name, where the candidate is one option: `lowercase`."""
    token: str | None = None
    """The added token's text, where the candidate is that token or one of its options."""
    _made: dict[int, Pipeline | None] = field(default_factory=dict)

    @property
    def generality(self) -> int:
        """0 for one option, up to 4 for a whole phase. The lowest that explains is named.

        The version comes before all, since the other swaps are made in one version.
        """
        if self.scope == "stage":
            return 1 if ABSENT in self.values else 3
        return {"version": -1, "option": 0, "own option": 2, "phase": 4}[self.scope]

    def swapped(self, side: int) -> Pipeline | None:
        """This side's pipeline with the other's setting, or None if it cannot take it."""
        if side not in self._made:
            edit = self.edits[side]
            try:
                self._made[side] = edit() if edit else None
            except TokenizerError:
                self._made[side] = None
        return self._made[side]


def describe_stages(stages: Sequence[Component]) -> str:
    """Stages by type, with what tells stages of one type apart."""

    def one(stage: Component) -> str:
        settings = stage.settings()
        telling = next(
            (settings[k] for k in ("pattern", "prepend", "delimiter") if k in settings), None
        )
        if telling is None:
            return stage.kind
        shown = written(telling) if isinstance(telling, Pattern) else format_value(telling)
        return f"{stage.kind} {shown}"

    return (
        " + ".join(one(it) for it in stages if not isinstance(it, NoDecoder | NoPrefixSpace))
        or NO_STAGE
    )


def version_candidates(
    pipelines: tuple[Pipeline, Pipeline], converted: tuple[Pipeline, Pipeline]
) -> list[CandidateCause]:
    """Offer the file's version as a cause in every phase, if one side is 1.0 and the other 2.0."""
    if converted == pipelines:
        return []
    a, b = (
        None if old is new else partial(replace, new)
        for old, new in zip(pipelines, converted, strict=True)
    )
    versions = pipelines[0].json_version, pipelines[1].json_version
    return [CandidateCause(phase, "version", "version", versions, (a, b)) for phase in PHASES]


def stage_candidates(a: Pipeline, b: Pipeline) -> list[CandidateCause]:
    """List the differing settings and stages, by phase. Added tokens and pieces are left out."""
    found: list[CandidateCause] = []
    for phase in SEQUENCES[:2]:
        found += _sequence_candidates(a, b, phase)
    found += option_candidates(
        "model", ("model", "model"), (a.model, b.model), _slot_setters(a, b, "model")
    )
    found += _sequence_candidates(a, b, "post_processor")
    for slot in ("truncation", "padding"):
        found += _limit_candidates(a, b, slot)
    return [*found, *_sequence_candidates(a, b, "decoder")]


_Setter = Callable[[Any], Pipeline]


def _slot_setters(a: Pipeline, b: Pipeline, slot: str) -> tuple[_Setter, _Setter]:
    return (lambda new: replace(a, **{slot: new})), (lambda new: replace(b, **{slot: new}))


def _spliced(pipeline: Pipeline, slot: str, start: int, stop: int, *new: Component) -> Pipeline:
    stages = getattr(pipeline, slot)
    changed: Any = (*stages[:start], *new, *stages[stop:])
    return replace(pipeline, **{slot: changed})


def _with_field(put: _Setter, stage: Component, name: str, value: Any) -> Pipeline:
    """Set one option of a stage. A None that this option does not allow becomes an empty text."""
    own = next(each for each in stage.option_fields() if each.name == name)
    kind, is_nullable = value_type(own)
    if value is None and not is_nullable and kind != "Json":
        value = from_json(own, "", name)
    return put(replace(stage, **{name: value}))


def option_candidates(
    phase: Phase,
    names: tuple[str, str],
    stages: tuple[Component, Component],
    setters: tuple[_Setter, _Setter],
) -> Iterator[CandidateCause]:
    mine, theirs = (stage.settings() for stage in stages)
    for key, value in mine.items():
        other = theirs.get(key, value)
        if other != value and (value, other) not in ((None, ""), ("", None)):
            edits = (
                partial(_with_field, setters[0], stages[0], key, other),
                partial(_with_field, setters[1], stages[1], key, value),
            )
            values = _distinct_values(value, other)
            yield CandidateCause(phase, "option", f"{names[0]}.{key}", values, edits, names, key)


def _distinct_values(a: Any, b: Any) -> tuple[str, str]:
    """Two unequal values, written so that they do not look the same."""
    if isinstance(a, dict) and isinstance(b, dict):
        a, b = _unshared(a, b), _unshared(b, a)
    if isinstance(a, Pattern) and isinstance(b, Pattern):
        return differing_parts(a, b)
    return (
        (format_value(a), format_value(b))
        if format_value(a) != format_value(b)
        else (format_value(a), f"another, {format_value(b)}")
    )


def _unshared(own: Any, other: Any) -> Any:
    """Of nested objects, only the keys whose values differ."""
    if not (isinstance(own, dict) and isinstance(other, dict)):
        return own
    return {k: _unshared(v, other.get(k)) for k, v in own.items() if v != other.get(k)}


def _limit_candidates(a: Pipeline, b: Pipeline, slot: str) -> Iterator[CandidateCause]:
    stages, setters = (getattr(a, slot), getattr(b, slot)), _slot_setters(a, b, slot)
    if all(stages):
        yield from option_candidates("post_processor", (slot, slot), stages, setters)
    if stages[0] != stages[1]:
        first, second = (format_value(stage.settings()) if stage else ABSENT for stage in stages)
        edits = partial(setters[0], stages[1]), partial(setters[1], stages[0])
        scope: CandidateScope = "phase" if all(stages) else "stage"
        yield CandidateCause("post_processor", scope, slot, (first, second), edits)


def _sequence_candidates(a: Pipeline, b: Pipeline, phase: Phase) -> Iterator[CandidateCause]:
    mine, theirs = getattr(a, phase), getattr(b, phase)
    if mine == theirs:
        return
    names = [[placed.name for placed in side.members(phase)] for side in (a, b)]
    for here, there in _lined_up(mine, theirs):
        old, new = mine[here.start : here.stop], theirs[there.start : there.stop]
        both = names[0][here.start] if old else "", names[1][there.start] if new else ""
        setters = (
            partial(_spliced, a, phase, here.start, here.stop),
            partial(_spliced, b, phase, there.start, there.stop),
        )
        options = list(option_candidates(phase, both, (*old, *new), setters)) if old and new else []
        if len(mine) != len(theirs) and any(_is_moved_split(s, mine, theirs) for s in options):
            yield from (s for s in options if not _is_moved_split(s, mine, theirs))
            continue
        yield from options
        if not old or not new or type(old[0]) is not type(new[0]):
            for side, (stages, pipeline) in enumerate(((old, a), (new, b))):
                if stages:
                    yield from _own_options(pipeline, side, both[side], (b, a)[side], phase)
        values = describe_stages(old) if old else ABSENT, describe_stages(new) if new else ABSENT
        if values[0] == values[1]:
            values = _hidden_differences(old[0], new[0])
        edits = partial(setters[0], *new), partial(setters[1], *old)
        scope: CandidateScope = "phase" if options and type(old[0]) is type(new[0]) else "stage"
        yield CandidateCause(phase, scope, both[0] or both[1], values, edits, both)
    whole = _slot_setters(a, b, phase)
    edits = partial(whole[0], theirs), partial(whole[1], mine)
    yield CandidateCause(
        phase, "phase", phase, (describe_stages(mine), describe_stages(theirs)), edits
    )


def _is_moved_split(candidate: CandidateCause, *sides: Sequence[Component]) -> bool:
    """Whether this is only ByteLevel's `use_regex` being off because a Split does that work."""
    has_split = any(stage.kind == "Split" for stages in sides for stage in stages)
    return has_split and candidate.option == "use_regex"


def _hidden_differences(a: Component, b: Component) -> tuple[str, str]:
    """Describe two stages of one type by the fields that differ, be they options or not."""
    names = [f.name for f in fields(a) if getattr(a, f.name) != getattr(b, f.name, None)]

    def one(stage: Component, fallback: str) -> str:
        parts = [
            f"{name}={format_value(value)}"
            if isinstance(value, bool | int | str | tuple | None)
            else f"{fallback} {name}"
            for name in names
            for value in [getattr(stage, name, None)]
        ]
        return f"{stage.kind} with {', '.join(parts)}" if parts else stage.kind

    return one(a, "its own"), one(b, "other")


def _own_options(
    pipeline: Pipeline, side: int, stage_name: str, other: Pipeline, phase: Phase
) -> Iterator[CandidateCause]:
    """Flips of the options of a stage that the other side lacks, such as `add_prefix_space`.

    `behavior` and `invert` are left out, since they mean nothing without a Split to compare with.
    """
    shared = {"behavior", "invert"} | {
        option.field.name for option in stage_options(other) if option.slot == phase
    }
    for option in stage_options(pipeline):
        if option.name != f"{stage_name}.{option.field.name}" or option.field.name in shared:
            continue
        put = partial(_spliced, pipeline, phase, option.index, option.index + 1)
        scope: CandidateScope = "own option"
        values = other_values(pipeline, option)
        if option.field.name == "unk_surface":  # Other decoders write the piece itself.
            scope, values = "option", [pipeline.piece(pipeline.model.unknown_id or 0)]
        for value in values:
            edit = partial(_with_field, put, option.stage, option.field.name, value)
            shown_values = _on(side, format_value(option.value), ABSENT)
            edits, names = _on(side, edit, None), _on(side, stage_name, "")
            yield CandidateCause(
                phase, scope, option.name, shown_values, edits, names, option.field.name
            )


def _on(side: int, own: Any, other: Any) -> tuple[Any, Any]:
    """A pair with `own` on this side."""
    return (other, own) if side else (own, other)


def _lined_up(
    mine: Sequence[Component], theirs: Sequence[Component]
) -> Iterator[tuple[range, range]]:
    """The stages that differ, paired by type where they can be. Each range has one or none.

    For [NFC, Replace x] against [Replace y], it gives NFC with nothing, then the two Replaces.
    """
    if [s.kind for s in mine] == [s.kind for s in theirs]:
        unequal = (k for k in range(len(mine)) if mine[k] != theirs[k])
        yield from ((range(k, k + 1), range(k, k + 1)) for k in unequal)
        return
    everything = [*mine, *theirs]
    a, b = ([everything.index(stage) for stage in side] for side in (mine, theirs))
    for tag, i, i_end, j, j_end in SequenceMatcher(None, a, b).get_opcodes():
        if tag == "equal":
            continue
        kinds = [s.kind for s in mine[i:i_end]], [s.kind for s in theirs[j:j_end]]
        for _, x, x_end, y, y_end in SequenceMatcher(None, *kinds).get_opcodes():
            here, there = range(i + x, i + x_end), range(j + y, j + y_end)
            if len(here) == len(there):
                yield from ((here[k : k + 1], there[k : k + 1]) for k in range(len(here)))
            else:
                yield from ((range(k, k + 1), there[:0]) for k in here)
                yield from ((here[:0], range(k, k + 1)) for k in there)


def in_one_version(a: Pipeline, b: Pipeline) -> tuple[Pipeline, Pipeline]:
    """If they are of versions 1.0 and 2.0, both as 2.0, so that their settings can be compared."""
    if a.json_version == b.json_version or {a.origin.format, b.origin.format} != {"tokenizer.json"}:
        return a, b
    try:
        return (as_version_2(a), b) if a.json_version == "1.0" else (a, as_version_2(b))
    except TokenizerError:
        return a, b
