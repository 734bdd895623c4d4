"""Reading SentencePiece's `.model`."""

from __future__ import annotations

import math
from array import array
from collections import Counter
from dataclasses import replace
from itertools import count
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.formats.sentencepiece_schema import model_message
from toktrace.models.base import Model
from toktrace.models.merging import Merges
from toktrace.models.scored_bpe import ScoredBpe
from toktrace.models.unigram import UNKNOWN_PENALTY, Unigram
from toktrace.models.vocabulary import BYTE_PIECES, PieceKind, Vocabulary
from toktrace.models.wordlevel import UnitLookup
from toktrace.pipeline.origin import Origin
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.base import Decoder
from toktrace.stages.post_processors import AddSpecial
from toktrace.stages.sentencepiece import (
    Denormalizer,
    SentencePieceDecoder,
    SentencePieceNormalizer,
)
from toktrace.stages.values import NamedId
from toktrace.text.charsmap import Charsmap
from toktrace.text.literals import Literals

PIECE_KINDS: dict[int, PieceKind] = {
    2: "unknown",
    3: "control",
    4: "user_defined",
    5: "unused",
    6: "byte",
}
UNIGRAM_TYPE, _BPE_TYPE, _WORD_TYPE, _CHAR_TYPE = 1, 2, 3, 4
MAX_PIECES = 4_000_000
_ALWAYS_FITS_BYTES = 16 << 20
_TOO_MANY = f"has more than the limit of {MAX_PIECES:,} pieces; check that it is a tokenizer"


def parse(data: bytes) -> tuple[Any, Vocabulary]:
    """The file's protobuf message, and its pieces."""
    from google.protobuf.message import DecodeError

    # Each piece starts with this byte. Too many would fill memory while they are being parsed.
    if len(data) > _ALWAYS_FITS_BYTES and data.count(b"\n") > 2 * MAX_PIECES:
        raise TokenizerError(_TOO_MANY)
    try:
        proto = model_message().FromString(data)
    except DecodeError:
        raise TokenizerError(
            "is a damaged SentencePiece model; if the download was cut, fetch it again"
        ) from None
    return proto, _vocabulary(proto)


def read(data: bytes) -> Pipeline:
    proto, vocabulary = parse(data)
    trainer = proto.trainer
    of_kind: dict[PieceKind, list[str]] = {kind: [] for kind in PIECE_KINDS.values()}
    for id_, kind in vocabulary.kinds.items():
        of_kind[kind].append(proto.pieces[id_].piece.decode())
    _check(of_kind, trainer.byte_fallback)
    user_defined = Literals(of_kind["user_defined"])
    normalizer = replace(
        _normalizer(proto.normalizer),
        treat_whitespace_as_suffix=trainer.treat_whitespace_as_suffix,
        protected=user_defined,
    )
    decoders: list[Decoder] = [
        SentencePieceDecoder(
            normalizer.add_dummy_prefix,
            normalizer.remove_extra_whitespaces,
            _c_string(trainer.unk_surface),
            of_kind["unknown"][0],
            frozenset(of_kind["control"]),
            frozenset(of_kind["byte"]),
        )
    ]
    if proto.denormalizer.precompiled_charsmap:
        decoders.append(Denormalizer(_normalizer(proto.denormalizer)))

    named: dict[str, NamedId] = {}
    for role, default in (("bos", "<s>"), ("eos", "</s>"), ("pad", "<pad>")):
        piece = _c_string(getattr(trainer, f"{role}_piece")) or default
        if piece in of_kind["control"]:
            named[f"{role}_token"] = piece, vocabulary.ids[piece]
    bos, eos = named.get("bos_token"), named.get("eos_token")
    names = {"unk_token": of_kind["unknown"][0], **{role: it[0] for role, it in named.items()}}
    return Pipeline(
        _model(trainer, vocabulary, of_kind, user_defined),
        normalizer=(normalizer,),
        post_processor=(AddSpecial(bos, eos, add_bos_token=bos is not None),),
        decoder=tuple(decoders),
        origin=Origin(format="sentencepiece", engine="sentencepiece", named_tokens=names),
    )


def _c_string(data: bytes) -> str:
    return data.partition(b"\0")[0].decode(errors="replace")


def _vocabulary(proto: Any) -> Vocabulary:
    if len(proto.pieces) > MAX_PIECES:
        raise TokenizerError(_TOO_MANY)
    entries = list(proto.pieces)
    if not proto.HasField("trainer") and not proto.HasField("normalizer"):
        raise TokenizerError(
            "is a SentencePiece model that ends before its settings; if the download was cut, "
            "fetch it again"
        )
    try:
        pieces = [entry.piece.decode() for entry in entries]
    except UnicodeDecodeError as error:
        raise TokenizerError(f"has the piece {error.object!r:.40}, which is not UTF-8") from None
    ids = dict(zip(pieces, count()))
    if "" in ids:
        raise TokenizerError(f"piece {ids['']} is empty")
    if len(ids) < len(pieces):
        raise TokenizerError(
            f"defines the piece {Counter(pieces).most_common(1)[0][0]!r:.80} twice"
        )
    scores = [entry.score for entry in entries]
    if not math.isfinite(sum(scores)):
        index = next(i for i, score in enumerate(scores) if not math.isfinite(score))
        raise TokenizerError(f"piece {index} has the score {scores[index]}")
    kinds = {i: PIECE_KINDS[e.type] for i, e in enumerate(entries) if e.type in PIECE_KINDS}
    return Vocabulary(ids, pieces=pieces, scores=scores, kinds=kinds)


def _check(of_kind: dict[PieceKind, list[str]], byte_fallback: bool) -> None:
    """What `ModelInterface::InitializePieces` insists on."""
    if len(of_kind["unknown"]) != 1:
        raise TokenizerError(f"has {len(of_kind['unknown'])} unknown pieces, and needs exactly one")
    if byte_fallback and set(of_kind["byte"]) != set(BYTE_PIECES):
        raise TokenizerError("sets byte_fallback, but lacks the 256 byte pieces <0x00> to <0xFF>")
    if not byte_fallback and of_kind["byte"]:
        raise TokenizerError(f"has the byte piece {of_kind['byte'][0]!r} without byte_fallback")


def _normalizer(spec: Any) -> SentencePieceNormalizer:
    return SentencePieceNormalizer(
        Charsmap(spec.precompiled_charsmap) if spec.precompiled_charsmap else None,
        spec.add_dummy_prefix,
        spec.remove_extra_whitespaces,
        spec.escape_whitespaces,
    )


def _model(
    trainer: Any, vocabulary: Vocabulary, of_kind: dict[PieceKind, list[str]], frozen: Literals
) -> Model:
    unk_id, fallback = vocabulary.ids[of_kind["unknown"][0]], trainer.byte_fallback
    if trainer.model_type in (_WORD_TYPE, _CHAR_TYPE):
        unit: Any = "word" if trainer.model_type == _WORD_TYPE else "char"
        return UnitLookup(vocabulary, unit, unk_id, frozen, fallback)
    scores = dict(zip(vocabulary.ids, vocabulary.scores or (), strict=True))
    for piece in (*of_kind["unknown"], *of_kind["control"], *of_kind["byte"]):
        del scores[piece]
    if trainer.model_type == _BPE_TYPE:
        merges = Merges("score", {piece: -score for piece, score in scores.items()})
        return ScoredBpe(vocabulary, merges, unk_id, frozen, frozenset(of_kind["unused"]), fallback)
    if trainer.model_type != UNIGRAM_TYPE:
        raise TokenizerError(f"has the unknown model_type {trainer.model_type}")
    for piece in (*of_kind["unused"], *of_kind["user_defined"]):
        del scores[piece]
    unknown_score = _float32(min(scores.values(), default=0.0) - UNKNOWN_PENALTY)
    for piece in of_kind["user_defined"]:
        scores[piece] = _float32(0.1 * (len(piece.encode()) - 1))
    return Unigram(
        vocabulary, scores, unknown_score, unk_id, fallback, float32_sums=True, rebase_beyond=1e5
    )


def _float32(value: float) -> float:
    return array("f", [value])[0]
