"""Mending a model that is saved as tokenizer.json, any of whose stages can be replaced."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import quoted_list
from toktrace.comparison.added_token_candidates import grouped_token_changes
from toktrace.comparison.candidates import CandidateCause, stage_candidates
from toktrace.doctor.added_tokens_decoder import with_tokens_in_config
from toktrace.doctor.agreement import source
from toktrace.doctor.agreement.mender import Edit, KeepIf, Mender
from toktrace.formats.json_models import read_merges
from toktrace.models.bpe import Bpe
from toktrace.pipeline.pipeline import Pipeline

_MAX_EDITS = 60


def mend_stages(mender: Mender) -> None:
    a, before = mender.a, mender.b
    is_alike = (a.origin.engine, a.json_version) == (before.origin.engine, before.json_version)
    keep_if = KeepIf.SAVABLE if is_alike else KeepIf.HARMLESS
    _mend_added_tokens(mender, is_alike=is_alike)
    for _ in range(_MAX_EDITS):
        candidates = sorted(stage_candidates(a, mender.b), key=lambda each: each.generality)
        if not any(_swap(mender, each, keep_if) for each in candidates):
            break
    _mend_model(mender)
    mender.b = with_tokens_in_config(before, mender.b, mender.why_not)


def _swap(mender: Mender, candidate: CandidateCause, keep_if: KeepIf) -> bool:
    make = candidate.edits[1]
    if make is None or (candidate.scope == "own option" and keep_if is KeepIf.SAVABLE):
        return False
    theirs, own = candidate.values
    if candidate.scope == "own option":
        theirs = "changed"
    setting = candidate.setting
    if candidate.option and candidate.stages[1]:
        setting = f"{candidate.stages[1]}.{candidate.option}"
    return mender.edit([Edit(setting, own, theirs)], make, keep_if)


def _mend_added_tokens(mender: Mender, *, is_alike: bool) -> None:
    """Give B the added tokens of A. From another engine, only the flag `special` is taken."""
    a, b = mender.a, mender.b
    own = {token.content: token for token in b.added_tokens.tokens}
    vocabulary = b.model.vocabulary
    tokens = {} if is_alike else dict(own)
    for token in a.added_tokens.tokens:
        if not is_alike and token.content in own:
            tokens[token.content] = replace(own[token.content], special=token.special)
        elif vocabulary.ids.get(token.content, token.id) == token.id and (
            vocabulary.pieces.get(token.id, token.content) == token.content
        ):
            if is_alike or b.piece(token.id) in (None, token.content):
                tokens[token.content] = replace(token, declared_id=None)
        elif token.content in own:
            tokens[token.content] = own[token.content]
    groups = grouped_token_changes(own, tokens, with_ids=True)
    edits = [
        Edit(f"added_tokens{name}", old_value, new_value, f"For {quoted_list(contents)}.")
        for (name, old_value, new_value), contents in groups.items()
    ]
    if edits:
        in_order = tuple(sorted(tokens.values(), key=lambda token: token.id))
        added = replace(b.added_tokens, tokens=in_order)
        mender.edit(edits, partial(replace, b, added_tokens=added), KeepIf.SAVABLE)


def _mend_model(mender: Mender) -> None:
    a, b = mender.a, mender.b
    if found := source.other_merges(a, b):
        edit = source.merges_edit("model.merges", b, found[0])
        mender.edit([edit], partial(_with_merges, b, found[0]), found[1])
    elif (scores := source.other_scores(a, b)) and a.model.vocabulary.ids == b.model.vocabulary.ids:
        edit = source.scores_edit("model.vocab scores", scores)
        mender.edit([edit], partial(replace, b, model=a.model), KeepIf.SAVABLE)


def _with_merges(b: Pipeline, pairs: list[tuple[str, str]]) -> Pipeline:
    model = b.model
    if not isinstance(model, Bpe):
        raise TokenizerError("only BPE has merges")
    merges = read_merges(pairs, model.vocabulary, model.continuing_subword_prefix or "")
    return replace(b, model=replace(model, merges=merges))
