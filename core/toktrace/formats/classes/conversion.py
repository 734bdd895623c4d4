"""Convert a SentencePiece .model into a model of `tokenizers`, as transformers does.

The result is not SentencePiece. Every piece can match text, control pieces too, and a BPE gets a
merge for each way to cut a piece in two: `▁the` gives `▁ the`, `▁t he` and `▁th e`.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import count
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.formats.classes.assembly import assemble, settings_for
from toktrace.formats.classes.choice import GENERIC
from toktrace.formats.classes.recipe import Recipe, ScoredPieces, Stages
from toktrace.formats.classes.settings import Entry, Settings, text_of
from toktrace.formats.classes.table import RECIPES, precompiled, rewriting
from toktrace.formats.sentencepiece import UNIGRAM_TYPE, parse
from toktrace.models.base import Model
from toktrace.models.bpe import Bpe
from toktrace.models.merging import Merges
from toktrace.models.unigram import UNKNOWN_PENALTY, Unigram
from toktrace.models.vocabulary import APART, PieceKind, Vocabulary
from toktrace.pipeline.config_keys import Configs
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages import decoders as de
from toktrace.stages import normalizers as no
from toktrace.stages import pre_tokenizers as pre
from toktrace.stages.registry import Warn
from toktrace.text.charsmap import Charsmap
from toktrace.text.patterns import Pattern

GENERIC_FILE = "tokenizer.model"


def convert(data: bytes, class_name: str, configs: Configs, warn: Warn) -> Pipeline:
    proto, vocabulary = parse(data)
    if class_name == GENERIC:
        return _convert_generic(proto, vocabulary, configs, warn)
    recipe = RECIPES[class_name]
    settings = settings_for(class_name, recipe, configs)
    settings.charsmap = _charsmap(proto)
    pieces = list(zip(vocabulary.ids, vocabulary.scores or (), strict=True))
    if recipe.renumber:
        pieces = recipe.renumber(pieces, settings)
    model: Model
    if recipe.model == "BPE":
        model = Bpe(
            Vocabulary({piece: id_ for id_, (piece, _) in enumerate(pieces)}),
            _merges(vocabulary.ids, vocabulary.ids),
            unk_token=settings.token("unk_token") if recipe.uses_unk_token else None,
            **recipe.model_options,
        )
    else:
        model = _unigram(pieces, _unknown_id(pieces, recipe, settings, proto))
    kinds: list[PieceKind] = ["control", "user_defined"] if recipe.model == "BPE" else ["control"]
    pipeline = assemble(model, recipe, settings, _as_tokens(vocabulary, kinds), warn)
    if "infills" in recipe.quirks and (fill := settings.named.get("fill_token")):
        note = f"{fill} is one token here; {class_name} would rearrange the text around it"
        return replace(pipeline, origin=replace(pipeline.origin, notes=(note,)))
    return pipeline


def _convert_generic(proto: Any, vocabulary: Vocabulary, configs: Configs, warn: Warn) -> Pipeline:
    """`SpmConverter.build_tokenizer_from_spm_proto`, which imitates the file's own settings."""
    trainer = proto.trainer
    defaults = {
        f"{role}_token": getattr(trainer, f"{role}_piece").decode(errors="replace") or piece
        for role, piece in (("bos", "<s>"), ("eos", "</s>"), ("unk", "<unk>"))
        if getattr(trainer, f"{role}_id") >= 0
    }
    settings = Settings(configs, defaults)
    settings.charsmap = _charsmap(proto)
    pieces, scores = list(vocabulary.ids), vocabulary.scores or ()
    is_unigram = trainer.model_type == UNIGRAM_TYPE
    if not is_unigram:
        _rename(pieces, settings)
    user_defined = [pieces[id_] for id_, kind in vocabulary.kinds.items() if kind == "user_defined"]
    model: Unigram | Bpe
    if is_unigram:
        model = _unigram(list(zip(pieces, scores, strict=True)), trainer.unk_id)
    else:
        by_score = sorted(range(len(pieces)), key=lambda id_: -scores[id_])
        normal = dict.fromkeys(pieces[id_] for id_ in by_score if id_ not in vocabulary.kinds)
        model = Bpe(
            Vocabulary(dict(zip(pieces, count()))),
            _merges(normal, normal),
            unk_token=trainer.unk_piece.decode(errors="replace"),
            fuse_unk=True,
            ignore_merges=bool(user_defined),
        )
    if proto.normalizer.add_dummy_prefix:
        for id_, entry in settings.listed.items():
            settings.listed[id_] = {**entry, "normalized": False}
    model = replace(model, byte_fallback=trainer.byte_fallback)
    recipe = _generic_recipe(proto, user_defined, is_legacy=settings.flag("legacy", True))
    return assemble(model, recipe, settings, _as_tokens(vocabulary, ["control"]), warn)


def _rename(pieces: list[str], settings: Settings) -> None:
    """An added token that declares a piece's id takes its place, unless it is another piece."""
    kept = {piece for id_, piece in enumerate(pieces) if id_ not in settings.listed}
    for id_, entry in settings.listed.items():
        if id_ < len(pieces) and text_of(entry) not in kept:
            pieces[id_] = text_of(entry)


def _generic_recipe(proto: Any, user_defined: list[str], *, is_legacy: bool) -> Recipe:
    spec = proto.normalizer
    normalizer: Stages = (precompiled,) if spec.precompiled_charsmap else ()
    pre_tokenizer: Stages = ()
    decoder: Stages = (de.ReplaceDecoder(Pattern.literal("▁"), " "),)
    if spec.remove_extra_whitespaces:
        normalizer += (rewriting(r"\A +| +\z", ""), rewriting(" {2,}", " "))
    if spec.escape_whitespaces:
        normalizer += (no.Replace(Pattern.literal(" "), "▁"),)
    if proto.trainer.byte_fallback:
        decoder += (de.ByteFallback(),)
    if proto.trainer.byte_fallback or spec.add_dummy_prefix:
        decoder += (de.Fuse(),)
    if spec.add_dummy_prefix:
        normalizer += (rewriting(r"\A▁", "▁▁"),) if is_legacy else ()
        pre_tokenizer += (pre.Metaspace("▁", "always" if is_legacy else "first", split=False),)
        decoder += (de.StripDecoder(" ", 1),)
    if user_defined:
        longest_first = sorted(user_defined, key=len, reverse=True)
        pre_tokenizer += (pre.Split(Pattern("|".join(map(re.escape, longest_first)))),)
    return Recipe(GENERIC_FILE, None, normalizer, pre_tokenizer, decoder)


def _charsmap(proto: Any) -> Charsmap | None:
    data = proto.normalizer.precompiled_charsmap
    return Charsmap(data) if data else None


def _merges(results: Iterable[str], operands: Collection[str]) -> Merges:
    """`generate_merges`: in the order of the results, and for each the shortest left half first."""
    pairs = [
        piece[:cut] + APART + piece[cut:]
        for piece in results
        for cut in range(1, len(piece))
        if piece[:cut] in operands and piece[cut:] in operands
    ]
    return Merges("pair rank", dict(zip(pairs, count())), APART)


def _unigram(entries: ScoredPieces, unk_id: int) -> Unigram:
    pieces, scores = [piece for piece, _ in entries], [score for _, score in entries]
    if not 0 <= unk_id < len(pieces):
        raise TokenizerError(f"has no piece {unk_id}, which its class takes for the unknown token")
    vocabulary = Vocabulary(dict(zip(pieces, count())), pieces=pieces, scores=scores)
    return Unigram(vocabulary, dict(entries), min(scores) - UNKNOWN_PENALTY, unk_id)


def _unknown_id(pieces: ScoredPieces, recipe: Recipe, settings: Settings, proto: Any) -> int:
    unknown = settings.named.get("unk_token", ""), 0.0
    if recipe.uses_unk_token and unknown in pieces:
        return pieces.index(unknown)
    return int(proto.trainer.unk_id) if recipe.unk_id is None else recipe.unk_id


def _as_tokens(vocabulary: Vocabulary, kinds: Collection[PieceKind]) -> list[Entry]:
    """The file's pieces of these kinds, which transformers makes added tokens."""
    return [
        {"content": vocabulary.pieces[id_], "normalized": False, "special": kind == "control"}
        for id_, kind in vocabulary.kinds.items()
        if kind in kinds
    ]
