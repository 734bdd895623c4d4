"""The tokens whose embeddings look untrained: candidates, since the model is never run."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from toktrace.base.memo import cached_on_owner
from toktrace.base.wording import counted
from toktrace.explain.spelling import Spelling
from toktrace.formats.file import named_errors
from toktrace.pipeline.pipeline import Pipeline
from toktrace.sources.resolve import Progress
from toktrace.weights.tensors import Embeddings

_NOT_IN_UTF8 = frozenset((0xC0, 0xC1, *range(0xF5, 0x100)))
_PASSES = 3


class UntrainedToken(NamedTuple):
    id: int
    piece: str
    score: float
    """0 is surely untrained, and the median token has 1."""
    reason: str


@dataclass(frozen=True)
class UntrainedTokens:
    """docs/untrained-tokens.md describes the method."""

    candidates: tuple[UntrainedToken, ...]
    """The lowest score first."""
    weights: str
    """The file or index that names the tensors."""
    files: tuple[str, ...]
    """The paths that hold the tensors."""
    tensors: tuple[str, ...]
    row_count: int
    reference_ids: tuple[int, ...]
    """The rows that stand for an untrained one. Without any, only fresh rows can be found."""
    method: str

    def summary(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "weights": self.weights,
            "tensors": list(self.tensors),
            "row_count": self.row_count,
            "reference_ids": list(self.reference_ids),
            "candidates": len(self.candidates),
        }


def examine(
    pipeline: Pipeline, embeddings: Embeddings, progress: Progress | None = None
) -> UntrainedTokens:
    """Raises TokenizerError if the values cannot be read, or are not numbers."""
    known = _known(pipeline)
    with named_errors(embeddings.source):
        key = embeddings, *(Path(each.file).stat().st_mtime_ns for each in embeddings.tensors)
        if key not in known:
            known[key] = _scored(pipeline, embeddings, progress or (lambda *_: None))
    return known[key]


@cached_on_owner
def _known(_: Pipeline) -> dict[object, UntrainedTokens]:
    return {}


def _scored(pipeline: Pipeline, embeddings: Embeddings, progress: Progress) -> UntrainedTokens:
    from toktrace.weights.matrix import Matrix
    from toktrace.weights.scoring import Hints, Reason, score_rows

    tensors, done_bytes = embeddings.tensors, 0
    total_bytes = sum(tensor.byte_count for tensor in tensors)

    def report(byte_count: int) -> None:
        nonlocal done_bytes
        done_bytes += byte_count
        progress("scoring the embeddings", done_bytes // _PASSES, total_bytes)

    matrices = [Matrix(tensor, report) for tensor in tensors]
    pieces, row_count = dict(pipeline.entries()), tensors[0].row_count
    added = {*pipeline.special_ids, *(token.id for token in pipeline.added_tokens.tokens)}
    unusable = _unusable_ids(pipeline, pieces, max(tensor.row_count for tensor in tensors))
    scores = score_rows(matrices, Hints(unusable, sorted(added)))
    found = scores.candidates | {id_: (0.0, Reason.NO_ROW) for id_ in pieces if id_ >= row_count}
    candidates = (
        UntrainedToken(id_, pieces[id_], round(score, 4), reason.value)
        for id_, (score, reason) in found.items()
        if id_ in pieces
    )
    return UntrainedTokens(
        tuple(sorted(candidates, key=lambda each: (each.score, each.id))),
        embeddings.source,
        tuple(dict.fromkeys(tensor.file for tensor in tensors)),
        tuple(tensor.name for tensor in tensors),
        row_count,
        tuple(scores.reference),
        _method(embeddings, len(scores.reference), scores.limit),
    )


def _unusable_ids(pipeline: Pipeline, pieces: dict[int, str], row_count: int) -> list[int]:
    spelled = Spelling(pipeline).bytes_of
    short = (id_ for id_, piece in pieces.items() if len(piece) == 1 or piece.startswith("<0x"))
    missing = (id_ for id_ in range(row_count) if id_ not in pieces)
    return [*missing, *(id_ for id_ in short if not _NOT_IN_UTF8.isdisjoint(spelled(id_)))]


def _method(embeddings: Embeddings, reference_count: int, limit: float) -> str:
    read = " and ".join(
        f"{each.name} ({each.row_count:,} × {each.width:,}, {each.type})"
        for each in embeddings.tensors
    )
    fresh = "rows that are zero, the mean, a copy or noise, as after a resize"
    if not reference_count:
        return (
            f"No rows of {read} lie together as those of unseen tokens do, so there is nothing to "
            f"measure a rarely seen token against. Only {fresh}, can be found."
        )
    return (
        f"The rows of unseen tokens end up together. A score is a row's distance from the centre "
        f"of the {counted(reference_count, 'row')} that lie closest together in {read}, as a share "
        f"of the median row's. Candidates score under {limit}, or are {fresh}."
    )
