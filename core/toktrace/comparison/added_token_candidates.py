"""The ways in which one added token differs between two pipelines, each with its swap."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from toktrace.comparison.candidates import ABSENT, CandidateCause, Edit, option_candidates
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.added_tokens import AddedToken
from toktrace.stages.token_matching import SplitSpecialTokens
from toktrace.stages.values import format_value


def added_token_candidates(a: Pipeline, b: Pipeline, content: str) -> list[CandidateCause]:
    """The options of one added token and, last, the token as a whole."""
    name = f"added_tokens[{content}]"
    first, second = (
        next((t for t in side.added_tokens.tokens if t.content == content), None) for side in (a, b)
    )
    setters = partial(_with_token, a, first), partial(_with_token, b, second)
    found: list[CandidateCause] = []
    if first and second:
        found += option_candidates("added_tokens", (name, name), (first, second), setters)
        found += _splitting(a, b)
    edits = _token_edit(a, first, second), _token_edit(b, second, first)
    values = _token_state(a, first), _token_state(b, second)
    found.append(CandidateCause("added_tokens", "stage", name, values, edits))
    return [replace(candidate, token=content) for candidate in found]


def _splitting(a: Pipeline, b: Pipeline) -> list[CandidateCause]:
    """Where one of them is an object with `split_special_tokens`."""
    first, second = (isinstance(side.added_tokens, SplitSpecialTokens) for side in (a, b))
    if first == second:
        return []
    values, name = (format_value(first), format_value(second)), "split_special_tokens"
    edits = partial(_with_splitting_flipped, a), partial(_with_splitting_flipped, b)
    return [CandidateCause("added_tokens", "option", name, values, edits, option=name)]


def _with_splitting_flipped(pipeline: Pipeline) -> Pipeline:
    added = pipeline.added_tokens
    if isinstance(added, SplitSpecialTokens):
        return replace(pipeline, added_tokens=replace(added.unsplit, tokens=added.tokens))
    return replace(pipeline, added_tokens=SplitSpecialTokens(added.tokens, added))


def _token_edit(pipeline: Pipeline, own: AddedToken | None, other: AddedToken | None) -> Edit:
    """The edit that removes a side's own token, or adds the other's if the vocabulary has it."""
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


def grouped_token_changes(
    old: Mapping[str, AddedToken], new: Mapping[str, AddedToken], *, with_ids: bool
) -> dict[tuple[str, str, str], list[str]]:
    """The added tokens that differ, by how: `{(".lstrip", "false", "true"): ["<mask>"]}`."""
    groups: dict[tuple[str, str, str], list[str]] = {}
    for content in {**old, **new}:
        a, b = old.get(content), new.get(content)
        changes = [("", "present", ABSENT) if a else ("", ABSENT, "present")]
        if a and b:
            names = ("id", *a.settings()) if with_ids else a.settings()
            values = ((name, getattr(a, name), getattr(b, name)) for name in names)
            changes = [(f".{n}", format_value(x), format_value(y)) for n, x, y in values if x != y]
        for change in changes:
            groups.setdefault(change, []).append(content)
    return groups
