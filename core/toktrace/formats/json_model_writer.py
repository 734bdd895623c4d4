"""Writing the `model` of tokenizer.json, with one entry on each line."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from itertools import pairwise
from operator import itemgetter

from toktrace.base.errors import TokenizerError
from toktrace.formats.floats import parse_float, write_float
from toktrace.formats.json_models import read_merges
from toktrace.formats.tokenizer_json import numbered
from toktrace.models.bpe import Bpe
from toktrace.models.merging import Merges, last_merge
from toktrace.models.unigram import Unigram
from toktrace.models.version_2 import BpeV2, WordPieceV2
from toktrace.models.vocabulary import Vocabulary
from toktrace.models.wordlevel import WordLevel
from toktrace.models.wordpiece import WordPiece
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.added_tokens import AddedToken
from toktrace.stages.base import Rewriter
from toktrace.stages.steps import PatternSplit, SpellBytes
from toktrace.text.byte_alphabet import unspell

Member = tuple[str, str]
"""A name, and its value as JSON text."""

_json = json.JSONEncoder(ensure_ascii=False).encode
_string = json.encoder.encode_basestring


def object_text(members: Iterable[Member], depth: int) -> str:
    return _block("{}", (f"{_string(name)}: {value}" for name, value in members), depth)


def _block(brackets: str, lines: Iterable[str], depth: int) -> str:
    margin = "\n" + "  " * depth
    inside = f",{margin}  ".join(lines)
    return f"{brackets[0]}{margin}  {inside}{margin}{brackets[1]}" if inside else brackets


def model_members(pipeline: Pipeline) -> Iterator[Member]:
    model = pipeline.model
    is_foreign = isinstance(model, Unigram) and model.float32_sums
    if is_foreign or type(model) not in (Bpe, BpeV2, WordPiece, WordPieceV2, WordLevel, Unigram):
        raise TokenizerError(
            f"tokenizer.json cannot express {pipeline.origin.engine}'s {model.kind} model exactly"
        )
    yield "type", _json(model.kind)
    yield from ((name, _json(value)) for name, value in model.settings().items())
    ids = _ids_with_added_tokens(pipeline)
    if isinstance(model, Unigram):
        yield "vocab", _block("[]", _scored_entries(model), depth=2)
        return
    entries = ((piece, str(id_)) for piece, id_ in sorted(ids.items(), key=itemgetter(1)))
    yield "vocab", object_text(entries, depth=2)
    if isinstance(model, Bpe):
        yield "merges", _block("[]", (f"[{_string(a)}, {_string(b)}]" for a, b in _pairs(model)), 2)


def _scored_entries(model: Unigram) -> Iterator[str]:
    vocabulary = model.vocabulary
    for piece, score in zip(vocabulary.pieces.values(), vocabulary.scores or (), strict=True):
        literal = write_float(float(score))
        if parse_float(literal) != score or piece not in model.scores:
            raise TokenizerError(f"tokenizer.json cannot express the score of {piece!r} exactly")
        yield f"[{_string(piece)}, {literal}]"


def ranked_pairs(merges: Merges) -> list[tuple[str, str]]:
    """Of all the pairs that spell a piece, only one ever makes it, so that one is its merge."""
    ranked = sorted(merges.costs, key=merges.costs.__getitem__)
    return [pair for piece in ranked if (pair := last_merge(list(piece), merges))]


def _pairs(model: Bpe) -> list[tuple[str, str]]:
    merges, prefix = model.merges, model.continuing_subword_prefix or ""
    if merges.by == "pair rank":
        pairs = merges.pairs()
    elif len(set(merges.costs.values())) < len(merges.costs):
        raise TokenizerError("tokenizer.json cannot express merges that share a rank")
    else:
        pairs = ranked_pairs(merges)
    if pairs and len(prefix) != merges.prefix_length:
        raise TokenizerError(
            f"model.continuing_subword_prefix is {_json(model.continuing_subword_prefix)}, but "
            "the merges were made for another; it has to be set when the model is trained"
        )
    read_merges(pairs, model.vocabulary, prefix)  # It raises where the engine would.
    return pairs


def _ids_with_added_tokens(pipeline: Pipeline) -> dict[str, int]:
    """The vocabulary to save, with added tokens in it if that is needed to keep their ids.

    `tokenizers` numbers other added tokens from the vocabulary's size. With 100 pieces, `<x>` at
    id 105 would become 100, so it goes into the vocabulary, provided that no text can reach it.
    """
    model, tokens = pipeline.model, pipeline.added_tokens.tokens
    ids = model.vocabulary.ids
    moved = _renumbered(tokens, model.vocabulary if isinstance(model, Unigram) else Vocabulary(ids))
    if moved is None:
        return ids
    outside = [token for token in tokens if token.content not in ids]
    if isinstance(model, Bpe) and all(_is_unreachable(pipeline, t.content) for t in outside):
        ids = ids | {token.content: token.id for token in outside}
        moved = _renumbered(tokens, Vocabulary(ids))
        taken = model.vocabulary.pieces
        moved = moved or next((token for token in outside if token.id in taken), None)
    if moved is not None:
        raise TokenizerError(
            f"tokenizer.json cannot give the added token {moved.content!r} its id, {moved.id}"
        )
    return ids


def _renumbered(tokens: tuple[AddedToken, ...], vocabulary: Vocabulary) -> AddedToken | None:
    """The first token that the engine would give another id, or lose."""
    given = {token.content: token.id for token in numbered(tokens, vocabulary).tokens}
    return next((token for token in tokens if given.get(token.content) != token.id), None)


def _is_unreachable(pipeline: Pipeline, piece: str) -> bool:
    """Whether a BPE model would never find this piece, if its vocabulary had it."""
    model = pipeline.model
    assert isinstance(model, Bpe)
    unmarked = piece.removeprefix(model.continuing_subword_prefix or "")
    is_symbol = 1 in (len(piece), len(unmarked)) or any(
        len(each.removesuffix(model.end_of_word_suffix or "")) == 1 for each in (piece, unmarked)
    )
    rewriters = [step for step in pipeline.steps if isinstance(step, Rewriter)]
    is_spelled = bool(rewriters) and isinstance(rewriters[-1], SpellBytes)
    if piece == model.unk_token or (model.byte_fallback and piece.startswith("<0x")):
        return False
    if is_spelled and unspell(piece) is None and not model.end_of_word_suffix:
        return unmarked == piece
    if is_symbol or not model.ignore_merges:
        return not is_symbol
    # A whole word is looked up, so the splitting has to rule that word out.
    word = (unspell(piece) or b"").decode(errors="replace") if is_spelled else piece
    *_, last_split = [None, *(step for step in pipeline.steps if isinstance(step, PatternSplit))]
    return (
        last_split is not None
        and len(rewriters) <= is_spelled
        and len(last_split.split(word).words) > 1
        and not all(last_split.pattern.can_join(a, b) for a, b in pairwise(word))
    )
