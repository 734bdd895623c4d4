"""Which entries a model does not give for their own characters. It gives them in no longer word."""

from __future__ import annotations

import math
from collections.abc import Iterator

from toktrace.base.cancellation import checkpoint
from toktrace.models.base import Model
from toktrace.models.bpe import Bpe
from toktrace.models.merging import merge
from toktrace.models.renumbered import Renumbered
from toktrace.models.scored_bpe import ScoredBpe
from toktrace.models.unigram import Unigram
from toktrace.models.wordlevel import UnitLookup, WordLevel
from toktrace.text.literals import Literals

_ROUNDING = 1e-3
_MAX_RIVAL_PIECES = 5


def doubtful_pieces(model: Model) -> set[str]:
    """Every entry that the model does not give alone, and perhaps a few that it does."""
    ids = model.vocabulary.ids
    if isinstance(model, Renumbered | UnitLookup):
        return set(ids)
    if isinstance(model, Unigram):
        return ids.keys() - model.scores.keys() | set(_perhaps_outscored(model))
    if isinstance(model, ScoredBpe):
        framed = {p for p in ids if next(model.frozen.find(p), None)} if model.frozen else set()
        return ids.keys() - model.merges.costs.keys() | {*unreached(model), *model.unused, *framed}
    if isinstance(model, Bpe):
        return set(ids) if model.dropout == 1 else set(unreached(model))
    return set()


def unreached(model: Bpe | ScoredBpe) -> list[str]:
    """The entries whose own symbols do not merge into them. No other text does either."""
    prefix, suffix = _affixes(model)
    merges, is_marked = model.merges, bool(prefix or suffix)
    proved = _certainly_built(model, suffix) if isinstance(model, Bpe) and not prefix else set()
    found = []
    for index, piece in enumerate(model.vocabulary.ids):
        if not index % 256:
            checkpoint()
        if piece in proved:
            continue
        symbols = _symbols(piece, prefix, suffix) if is_marked else piece
        if len(symbols) > 1 and any(merge(symbols, merges)[1:]):
            found.append(piece)
    return found


def stay_apart(model: Model, *pieces: str) -> bool:
    """Whether the model gives just these pieces for their characters, at their place in a word."""
    if isinstance(model, Bpe):
        symbols = [symbol for piece in pieces for symbol in _symbols(piece, *_affixes(model))]
        return tuple(filter(None, merge(symbols, model.merges))) == pieces
    if isinstance(model, Unigram | ScoredBpe):
        return model.encode("".join(pieces))[0] == [model.vocabulary.ids.get(p) for p in pieces]
    return len(pieces) == 1 or not isinstance(model, WordLevel)


def _affixes(model: Bpe | ScoredBpe) -> tuple[str, str]:
    if isinstance(model, ScoredBpe):
        return "", ""
    return model.continuing_subword_prefix or "", model.end_of_word_suffix or ""


def _perhaps_outscored(model: Unigram) -> Iterator[str]:
    """The pieces that several others may add up to, found without a Viterbi search for each.

    If pieces add up to `abcd` at -12, the first or the last of them scores -6 or more. Few pieces
    score that well, so only they are taken off its ends. This needs scores of at most zero.
    """
    scores, lowest = model.scores, min(model.scores.values(), default=0) - _ROUNDING
    frequent = {piece: score for piece, score in scores.items() if score >= lowest / 2}
    positive = Literals(piece for piece, score in frequent.items() if score > 0)
    heads: dict[str, list[tuple[float, str]]] = {}
    tails: dict[str, list[tuple[float, str]]] = {}
    for piece in sorted(frequent, key=frequent.__getitem__, reverse=True):
        heads.setdefault(piece[:1], []).append((frequent[piece], piece))
        tails.setdefault(piece[-1:], []).append((frequent[piece], piece))

    def makes(text: str, needed: float, room: int) -> bool:
        return (
            not room or scores.get(text, -math.inf) >= needed or has_rival(text, needed, room - 1)
        )

    def has_rival(text: str, needed: float, room: int) -> bool:
        for score, head in heads.get(text[0], ()):
            if score + score < needed:
                break
            rest = text.removeprefix(head)
            if rest and rest != text and makes(rest, needed - score, room):
                return True
        for score, tail in tails.get(text[-1], ()):
            if score + score < needed:
                break
            rest = text.removesuffix(tail)
            if rest and rest != text and makes(rest, needed - score, room):
                return True
        return False

    has_positive = bool(positive)
    for index, (piece, score) in enumerate(scores.items()):
        if not index % 1024:
            checkpoint()
        needed = score - _ROUNDING
        if len(piece) > 1 and (
            needed <= model.unknown_score
            or (has_positive and next(positive.find(piece), None))
            or has_rival(piece, needed, _MAX_RIVAL_PIECES)
        ):
            yield piece


def _symbols(piece: str, prefix: str, suffix: str) -> list[str]:
    """What merging starts from: `##ing` gives `##i`, `##n`, `##g`."""
    lead = prefix if piece.startswith(prefix) else ""
    tail = suffix if piece.endswith(suffix) else ""
    chars = piece[len(lead) : len(piece) - len(tail)]
    symbols = [lead + chars[:1], *(prefix + char for char in chars[1:])]
    symbols[-1] += tail
    return symbols


def _certainly_built(model: Bpe, suffix: str) -> set[str]:
    """Entries that are certainly built, found without merging them.

    With the merges `a b`, `c d`, `ab cd`, the entry `abcd` is built, since both halves are. Put
    `b c` first and it is not: `abcd` becomes `a bc d` before either half exists.

    So take the merges in order. If both halves are built by earlier merges, the pair is built
    unless something merges across the middle first. The only candidates are the pieces that touch
    the middle along the way (`ab` and `b` on the left, `cd` and `c` on the right).
    """
    cost, joint = model.merges.costs.get, model.merges.joint
    built: dict[str, tuple[float, str, str]] = {}
    symbol = (-1.0, "", "")

    def is_built(piece: str) -> bool:
        return piece in built or len(piece.removesuffix(suffix)) == 1

    for index, (left, right) in enumerate(model.merges.pairs()):
        if not index % 512:
            checkpoint()
        if left + right in built or not (is_built(left) and is_built(right)):
            continue
        rank = model.merges.costs[left + joint + right]
        a, b = left, right
        while True:
            (a_rank, _, a_inner), (b_rank, b_inner, _) = built.get(a, symbol), built.get(b, symbol)
            if a_rank == b_rank == -1:
                built[left + right] = rank, left, right
                break
            # Undo the later of the two merges, and see whether a rival would have beaten it.
            a, b, limit = (a_inner, b, a_rank) if a_rank > b_rank else (a, b_inner, b_rank)
            rival = cost(a + joint + b)
            if rival is not None and rival <= limit:
                break
    return set(built)
