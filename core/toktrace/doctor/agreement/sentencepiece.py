"""Mending a SentencePiece model: its pieces' types and scores, and its normalizer."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from toktrace.doctor.agreement import source
from toktrace.doctor.agreement.mender import Edit, KeepIf, Mender, shown
from toktrace.formats.sentencepiece_keys import SentencePieceOrigin, edited, model_bytes
from toktrace.pipeline.pipeline import Pipeline


def mend_sentencepiece(mender: Mender) -> None:
    a = mender.a
    mender.b = replace(_origin(mender.b), data=model_bytes(mender.b)).with_pieces()
    is_alike = a.origin.engine == "sentencepiece"
    _mend_pieces(mender, KeepIf.SAVABLE if is_alike else KeepIf.HARMLESS)
    theirs = _settings(a) if is_alike else {}
    for name, own in _settings(mender.b).items():
        if name in theirs:
            value = theirs[name]
        elif name == "precompiled_charsmap":
            value = source.charsmap(a)
        else:
            value = not own if isinstance(own, bool) else own
        if value != own:
            make = partial(_with_setting, _origin(mender.b), name, value)
            keep_if = KeepIf.SAVABLE if name in theirs else KeepIf.HARMLESS
            mender.edit([Edit(name, shown(own), shown(value))], make, keep_if)


def _origin(pipeline: Pipeline) -> SentencePieceOrigin:
    assert isinstance(pipeline.origin, SentencePieceOrigin)
    return pipeline.origin


def _settings(pipeline: Pipeline) -> dict[str, Any]:
    stages = (*pipeline.decoder[:1], *pipeline.normalizer[:1])
    return {name: value for stage in stages for name, value in stage.settings().items()}


def _with_setting(origin: SentencePieceOrigin, name: str, value: Any) -> Pipeline:
    return replace(origin, data=edited(origin.data, {name: value})).with_pieces()


def _mend_pieces(mender: Mender, keep_if: KeepIf) -> None:
    """Give B's pieces the types and scores of A's.

    From another format, a control piece stays one: as USER_DEFINED it would be matched in text, but
    no longer serve as BOS or EOS.
    """
    a, vocabulary = mender.a, mender.b.model.vocabulary
    stated, changes = source.token_types(a), {}
    for id_ in sorted({*stated, *vocabulary.kinds}):
        old, new = vocabulary.kinds.get(id_, "normal").upper(), stated.get(id_, "NORMAL")
        if keep_if is KeepIf.HARMLESS:
            is_plain = old in ("NORMAL", "USER_DEFINED") and new != "BYTE"
            new = ("NORMAL" if new == "NORMAL" else "USER_DEFINED") if is_plain else old
        if old != new and a.piece(id_) == vocabulary.pieces.get(id_):
            changes[id_] = old, new
    if changes:
        edits = source.type_edits("pieces.type", list(vocabulary.pieces.values()), changes)
        types = {id_: new for id_, (_, new) in changes.items()}
        mender.edit(edits, partial(_origin(mender.b).with_pieces, types=types), KeepIf.SAVABLE)
    if scores := source.other_scores(a, mender.b):
        make = partial(_origin(mender.b).with_pieces, scores=scores)
        mender.edit([source.scores_edit("pieces.score", scores)], make, KeepIf.SAVABLE)
