"""The settings and stages in which two pipelines differ, each with a way to swap it over."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from difflib import SequenceMatcher
from functools import partial
from typing import Any, Literal

from toktrace.base.component import Component
from toktrace.base.errors import TokenizerError
from toktrace.explain.flips import other_values
from toktrace.pipeline.options import stage_options
from toktrace.pipeline.pipeline import Phase, Pipeline
from toktrace.stages.added_tokens import AddedToken
from toktrace.stages.decoders import NoDecoder
from toktrace.stages.values import format_value, from_json, value_type
from toktrace.text.patterns import Pattern

ABSENT = "absent"
NO_STAGE = "null"
SIDES = "AB"
SEQUENCES: tuple[Phase, ...] = ("normalizer", "pre_tokenizer", "post_processor", "decoder")

Scope = Literal["option", "own option", "stage", "phase"]
"""An `own option` is one that only one of the two has; it is flipped, not swapped."""
_Edit = Callable[[], Pipeline] | None


@dataclass(frozen=True, eq=False)
class CandidateCause:
    phase: Phase
    grain: Scope
    setting: str
    values: tuple[str, str]
    """A's and B's, for people to read."""
    edits: tuple[_Edit, _Edit]
    """Makes A like B in this one respect, and B like A."""
    stages: tuple[str, str] = ("", "")
    """The names of the stages concerned, in A and in B."""
    _made: dict[int, Pipeline | None] = field(default_factory=dict)

    @property
    def breadth(self) -> int:
        """Of two that both explain a difference, the lower says more."""
        if self.grain == "stage":
            return 1 if ABSENT in self.values else 3
        return {"option": 0, "own option": 2, "phase": 4}[self.grain]

    def hybrid(self, side: int) -> Pipeline | None:
        if side not in self._made:
            edit = self.edits[side]
            try:
                self._made[side] = edit() if edit else None
            except TokenizerError:
                self._made[side] = None
        return self._made[side]


def described(stages: Sequence[Component]) -> str:
    """Stages by type, with what tells stages of one type apart."""

    def one(stage: Component) -> str:
        settings = stage.settings()
        telling = next(
            (settings[k] for k in ("pattern", "prepend", "delimiter") if k in settings), None
        )
        if telling is None:
            return stage.kind
        return f"{stage.kind} {format_value(getattr(telling, 'source', telling))}"

    return " + ".join(one(it) for it in stages if not isinstance(it, NoDecoder)) or NO_STAGE


def stage_suspects(a: Pipeline, b: Pipeline) -> list[CandidateCause]:
    """Everything but the added tokens and the vocabulary, in the order of the phases."""
    found: list[CandidateCause] = []
    for phase in SEQUENCES[:2]:
        found += _sequence_suspects(a, b, phase)
    found += _option_suspects(
        "model", ("model", "model"), (a.model, b.model), _slot_setters(a, b, "model")
    )
    found += _sequence_suspects(a, b, "post_processor")
    for slot in ("truncation", "padding"):
        found += _limit_suspects(a, b, slot)
    return [*found, *_sequence_suspects(a, b, "decoder")]


_Setter = Callable[[Any], Pipeline]


def _slot_setters(a: Pipeline, b: Pipeline, slot: str) -> tuple[_Setter, _Setter]:
    return (lambda new: replace(a, **{slot: new})), (lambda new: replace(b, **{slot: new}))


def _spliced(pipeline: Pipeline, slot: str, start: int, stop: int, *new: Component) -> Pipeline:
    stages = getattr(pipeline, slot)
    changed: Any = (*stages[:start], *new, *stages[stop:])
    return replace(pipeline, **{slot: changed})


def _with_field(put: _Setter, stage: Component, name: str, value: Any) -> Pipeline:
    """The value may come from a stage of another type, which allows None where this does not."""
    own = next(each for each in stage.option_fields() if each.name == name)
    kind, is_nullable = value_type(own)
    if value is None and not is_nullable and kind != "Json":
        value = from_json(own, "", name)
    return put(replace(stage, **{name: value}))


def _option_suspects(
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
            values = _told_apart(value, other)
            yield CandidateCause(phase, "option", f"{names[0]}.{key}", values, edits, names)


def _told_apart(a: Any, b: Any) -> tuple[str, str]:
    if isinstance(a, dict) and isinstance(b, dict):
        a, b = _unshared(a, b), _unshared(b, a)
    if isinstance(a, Pattern) and isinstance(b, Pattern):
        if a.source == b.source:
            return (
                f"{format_value(a.source)} ({a.dialect})",
                f"{format_value(b.source)} ({b.dialect})",
            )
        return format_value(a.source), format_value(b.source)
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


def _limit_suspects(a: Pipeline, b: Pipeline, slot: str) -> Iterator[CandidateCause]:
    stages, setters = (getattr(a, slot), getattr(b, slot)), _slot_setters(a, b, slot)
    if all(stages):
        yield from _option_suspects("post_processor", (slot, slot), stages, setters)
    if stages[0] != stages[1]:
        first, second = (format_value(stage.settings()) if stage else ABSENT for stage in stages)
        edits = partial(setters[0], stages[1]), partial(setters[1], stages[0])
        grain: Scope = "phase" if all(stages) else "stage"
        yield CandidateCause("post_processor", grain, slot, (first, second), edits)


def _sequence_suspects(a: Pipeline, b: Pipeline, phase: Phase) -> Iterator[CandidateCause]:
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
        options = list(_option_suspects(phase, both, (*old, *new), setters)) if old and new else []
        if len(mine) != len(theirs) and any(_is_moved_split(s, mine, theirs) for s in options):
            yield from (s for s in options if not _is_moved_split(s, mine, theirs))
            continue
        yield from options
        if not old or not new or type(old[0]) is not type(new[0]):
            for side, (stages, pipeline) in enumerate(((old, a), (new, b))):
                if stages:
                    yield from _own_options(pipeline, side, both[side], (b, a)[side], phase)
        values = described(old) if old else ABSENT, described(new) if new else ABSENT
        if values[0] == values[1]:
            values = _hidden_differences(old[0], new[0])
        edits = partial(setters[0], *new), partial(setters[1], *old)
        grain: Scope = "phase" if options and type(old[0]) is type(new[0]) else "stage"
        yield CandidateCause(phase, grain, both[0] or both[1], values, edits, both)
    whole = _slot_setters(a, b, phase)
    edits = partial(whole[0], theirs), partial(whole[1], mine)
    yield CandidateCause(phase, "phase", phase, (described(mine), described(theirs)), edits)


def _is_moved_split(suspect: CandidateCause, *sides: Sequence[Component]) -> bool:
    """ByteLevel's own split is off wherever a Split does that work, which alone means nothing."""
    has_split = any(stage.kind == "Split" for stages in sides for stage in stages)
    return has_split and suspect.setting.endswith(".use_regex")


def _hidden_differences(a: Component, b: Component) -> tuple[str, str]:
    """Two stages of one type, by the fields that differ, be they options or not."""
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
    """Without its partner, how a stage splits says nothing; what it switches on does."""
    shared = {"behavior", "invert"} | {
        option.field.name for option in stage_options(other) if option.slot == phase
    }
    for option in stage_options(pipeline):
        if option.name != f"{stage_name}.{option.field.name}" or option.field.name in shared:
            continue
        put = partial(_spliced, pipeline, phase, option.index, option.index + 1)
        grain: Scope = "own option"
        values = other_values(pipeline, option)
        if option.field.name == "unk_surface":  # Other decoders write the piece itself.
            grain, values = "option", [pipeline.piece(pipeline.model.unknown_id or 0)]
        for value in values:
            edit = partial(_with_field, put, option.stage, option.field.name, value)
            shown_values = _on(side, format_value(option.value), ABSENT)
            edits, names = _on(side, edit, None), _on(side, stage_name, "")
            yield CandidateCause(phase, grain, option.name, shown_values, edits, names)


def _on(side: int, own: Any, other: Any) -> tuple[Any, Any]:
    return (other, own) if side else (own, other)


def _lined_up(
    mine: Sequence[Component], theirs: Sequence[Component]
) -> Iterator[tuple[range, range]]:
    """The stages that differ, paired by type where they can be. Each range has one or none."""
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


def added_token_suspects(a: Pipeline, b: Pipeline, content: str) -> list[CandidateCause]:
    """The options of one added token and, last, the token as a whole."""
    name = f"added_tokens[{content}]"
    first, second = (
        next((t for t in side.added_tokens.tokens if t.content == content), None) for side in (a, b)
    )
    setters = partial(_with_token, a, first), partial(_with_token, b, second)
    found: list[CandidateCause] = []
    if first and second:
        found += _option_suspects("added_tokens", (name, name), (first, second), setters)
    edits = _token_edit(a, first, second), _token_edit(b, second, first)
    values = _token_state(a, first), _token_state(b, second)
    return [*found, CandidateCause("added_tokens", "stage", name, values, edits)]


def _token_edit(pipeline: Pipeline, own: AddedToken | None, other: AddedToken | None) -> _Edit:
    """Take the token away or, where the vocabulary has its piece, add it."""
    if own:
        return partial(_with_token, pipeline, own, None)
    if other is None or (id_ := pipeline.id_of(other.content)) is None:
        return None
    added = replace(
        pipeline.added_tokens, tokens=(*pipeline.added_tokens.tokens, replace(other, id=id_))
    )
    return partial(replace, pipeline, added_tokens=added)


def _with_token(pipeline: Pipeline, old: AddedToken | None, new: AddedToken | None) -> Pipeline:
    tokens = (new if token is old else token for token in pipeline.added_tokens.tokens)
    added = replace(pipeline.added_tokens, tokens=tuple(filter(None, tokens)))
    return replace(pipeline, added_tokens=added)


def _token_state(pipeline: Pipeline, token: AddedToken | None) -> str:
    if token is None:
        return ABSENT
    if not any(placed.phase == "added_tokens" for placed in pipeline.text_stages):
        return "never matched in text"
    return "a special token" if token.special else "an added token"
