"""What A states, in the terms that GGUF and SentencePiece files have for it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from toktrace.base.memo import cached_on_owner
from toktrace.base.wording import counted, quoted_list
from toktrace.comparison.blame.model import SCORE_TOLERANCE
from toktrace.doctor.agreement.mender import Edit, KeepIf
from toktrace.formats.json_model_writer import ranked_pairs
from toktrace.models.bpe import Bpe
from toktrace.models.merging import Merges
from toktrace.models.scored_bpe import ScoredBpe
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.decoders import fallback_byte
from toktrace.text.charsmap import Charsmap


def token_types(a: Pipeline) -> dict[int, str]:
    """The name of each token's type, by id, for those that are not NORMAL."""
    types = {id_: kind.upper() for id_, kind in a.model.vocabulary.kinds.items()}
    for token in a.added_tokens.tokens:
        types.setdefault(token.id, "CONTROL" if token.special else "USER_DEFINED")
    if getattr(a.model, "byte_fallback", False):
        pieces = a.model.vocabulary.ids.items()
        types |= {id_: "BYTE" for piece, id_ in pieces if fallback_byte(piece) is not None}
    return types


def type_edits(
    setting: str, pieces: Sequence[str], changes: Mapping[int, tuple[str, str]]
) -> Iterator[Edit]:
    """Describe changed token types, one edit for each pair of old and new type."""
    groups: dict[tuple[str, str], list[str]] = {}
    for id_, change in changes.items():
        groups.setdefault(change, []).append(pieces[id_])
    for (before, after), tokens in groups.items():
        yield Edit(setting, before, after, f"For {quoted_list(tokens)}.")


def other_scores(a: Pipeline, b: Pipeline) -> dict[int, float]:
    """A's scores, by id, of the ordinary pieces that B has at that id and scores otherwise."""
    mine, theirs = a.model.vocabulary, b.model.vocabulary
    if mine.scores is None or theirs.scores is None:
        return {}
    return {
        id_: mine.scores[id_]
        for piece, id_ in mine.ids.items()
        if theirs.ids.get(piece) == id_ and id_ not in theirs.kinds and id_ not in mine.kinds
        if abs(mine.scores[id_] - theirs.scores[id_]) > SCORE_TOLERANCE
    }


def scores_edit(setting: str, scores: Mapping[int, float]) -> Edit:
    return Edit(setting, "B's own", "A's", f"For {counted(len(scores), 'piece')}.")


def other_merges(a: Pipeline, b: Pipeline) -> tuple[list[tuple[str, str]], KeepIf] | None:
    """A's merges, if B lists others. Those that are worked out from ranks or scores are tried."""
    merges: Merges | None = getattr(a.model, "merges", None)
    if merges is None or not (isinstance(b.model, Bpe) and b.model.merges.joint):
        return None
    own, pairs = b.model.merges.pairs(), merges.pairs() if merges.joint else _ranked_pairs(a)
    keep_if = KeepIf.SAVABLE if merges.joint or not own else KeepIf.NEARER
    return None if pairs == own else (pairs, keep_if)


@cached_on_owner
def _ranked_pairs(a: Pipeline) -> list[tuple[str, str]]:
    assert isinstance(a.model, Bpe | ScoredBpe)
    known, costs = a.model.vocabulary.ids, a.model.merges.costs
    pairs = [pair for pair in ranked_pairs(a.model.merges) if all(part in known for part in pair)]
    # Of equal scores the leftmost merges first, so a run of spaces grows from its start.
    return sorted(pairs, key=lambda pair: (costs["".join(pair)], -len(pair[0])))


def merges_edit(setting: str, b: Pipeline, pairs: list[tuple[str, str]]) -> Edit:
    count = len(b.model.merges.costs) if isinstance(b.model, Bpe) else 0
    return Edit(setting, counted(count, "merge"), f"A's {len(pairs):,}, in A's order")


def charsmap(a: Pipeline) -> Charsmap | None:
    values = (value for stage in a.normalizer for value in stage.settings().values())
    return next((value for value in values if isinstance(value, Charsmap)), None)
