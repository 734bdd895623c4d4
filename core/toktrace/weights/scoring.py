"""Score the rows of embedding matrices by how untrained they look.

Tokens that never occur in training all get the same updates, so their rows end up together, while
a trained row goes its own way. In distilgpt2 the eight rows that lie closest together are those of
single bytes and `oreAndOnline`. The median row is 3.63 from their centre, `InstoreAndOnline` is
0.17 from it and `Nobody` about 3. So they score 0.05 and 0.8, and under 0.4 is a candidate.

A row that a resize has just made is not in that group. It is zero, the mean of all rows, a copy of
another row or random noise. Each has a test of its own, and is kept out of the search for a group.

The limits were set on 14 public models. An untrained group's rows score about 0.3 in RoBERTa and
0.2 or less in the others. The tightest groups of ordinary tokens (digits, years or first names)
score 0.25 or more.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import counted
from toktrace.weights.matrix import Floats, Matrix

Ids = NDArray[np.intp]
Mask = NDArray[np.bool_]

CANDIDATE_LIMIT = 0.4
_LIMIT_NEAR_ZERO = 0.25
"""The commonest tokens have short rows, so they score low against a reference near zero."""
_FILLED_LIMIT = 0.1
_GROUP_SIZE, _SPREAD_LIMIT = 8, 0.2
_SMALL_GROUP_SIZE, _SMALL_SPREAD_LIMIT = 3, 0.06
_UNUSABLE_SPREAD_LIMIT = 0.35
"""For a group of rows that no text can reach, which cannot be alike by meaning."""
_POOL_PART = 256
_SAMPLE_ROWS, _SAMPLE_WIDTH = 4096, 512
_NOISE_DEVIATIONS = 4.5
_MAJORITY_LIMIT = 0.2
"""A median under this share of the top tenth's distance is an untrained row's."""
_MAX_LENGTH = 1e15


class Reason(Enum):
    UNTRAINED_GROUP = "near untrained rows"
    ZERO = "near zero"
    MEAN = "mean of all rows"
    COPY = "copy of a row"
    NOISE = "random noise"
    NO_ROW = "no row"


class Hints(NamedTuple):
    """What the tokenizer says of its ids."""

    unusable: Sequence[int]
    """No text gives them: there is no token, or it holds a byte that UTF-8 never has."""
    added: Sequence[int]
    """Added and special tokens."""


class Scores(NamedTuple):
    candidates: dict[int, tuple[float, Reason]]
    reference: list[int]
    """The rows of the untrained group, if one was found."""
    limit: float


class _Survey:
    """Two passes over one matrix: each row's length and distance from the mean, and a sample."""

    def __init__(self, matrix: Matrix, hints: Hints) -> None:
        self.matrix, count = matrix, matrix.tensor.row_count
        self.unusable, self.added = (np.isin(np.arange(count), ids) for ids in hints)
        total, lengths, digests = np.zeros(matrix.tensor.width), [], list[int]()
        for block in matrix.blocks():
            lengths.append(_lengths(block))
            total += block.sum(axis=0, dtype=np.float64)
            digests += (hash(row.tobytes()) for row in block[:, :: block.shape[1] // 64 or 1])
        self.lengths = np.concatenate(lengths)
        if len(broken := np.flatnonzero(~(self.lengths < _MAX_LENGTH))):
            raise TokenizerError(
                f"{matrix.tensor.name} has NaN, infinite or huge values in "
                f"{counted(len(broken), 'row')}, first for id {broken[0]}; training diverged or "
                "the file is damaged, so take an earlier checkpoint"
            )
        if not _typical(self.lengths):
            raise TokenizerError(
                f"{matrix.tensor.name} is zero in most rows; the weights were not saved, or not "
                "downloaded to the end"
            )
        self.mean = (total / count).astype(np.float32)
        self.from_mean = self.distances(self.mean)
        self.sample = matrix.rows(np.unique(np.linspace(0, count - 1, self._fit(1024), dtype=int)))
        is_copy = self.added.copy()
        is_copy[np.unique(digests, return_index=True)[1]] = False
        self.noise = _trailing_noise(matrix, self.added | self.unusable)
        """None if the trained rows look like noise too."""
        self.filled = {
            Reason.ZERO: _relative(self.lengths),
            Reason.MEAN: self.from_mean,
            Reason.COPY: np.where(is_copy, 0, np.inf),
        }

    def distances(self, point: Floats) -> Floats:
        """From each row, as a share of the median."""
        return _relative(np.concatenate([_lengths(rows - point) for rows in self.matrix.blocks()]))

    def centre(self, group: Ids) -> Floats:
        return np.asarray(np.median(self.matrix.rows(group), axis=0))

    def scores_within(self, group: Ids) -> Floats:
        """What these rows would score, were they the reference."""
        centre = self.centre(group)
        typical = _typical(_lengths(self.sample - centre))
        return np.asarray(_lengths(self.matrix.rows(group) - centre) / typical)

    def untrained_group(self) -> Ids | None:
        is_open = np.min(list(self.filled.values()), axis=0) >= _FILLED_LIMIT
        if self.noise is not None:
            is_open &= ~self.noise
        ids, part = np.flatnonzero(is_open), self._fit(8 * _POOL_PART) // 8
        unusable, added = (ids[mask[ids]] for mask in (self.unusable, self.added))
        ranked = (ids[np.argsort(values[ids])] for values in (self.lengths, self.from_mean))
        ends = [end for each in (ids, *ranked) for end in (each[:part], each[-part:])]
        pool = np.unique(np.concatenate([*ends, unusable[:part], added[-part:]]))
        pool = ids if len(ids) <= 8 * part else pool
        for rows, size, limit in (
            (pool, _GROUP_SIZE, _SPREAD_LIMIT),
            (unusable[:part], _GROUP_SIZE, _UNUSABLE_SPREAD_LIMIT),
            (pool, _SMALL_GROUP_SIZE, _SMALL_SPREAD_LIMIT),
        ):
            if len(rows) >= size:
                group = self._tightest(rows, size)
                if np.median(self.scores_within(group)) <= limit:
                    return group
        return None

    def _tightest(self, ids: Ids, size: int) -> Ids:
        rows = self.matrix.rows(ids) - self.mean
        squares = np.einsum("ij,ij->i", rows, rows)
        apart = squares[:, None] + squares - 2 * rows @ rows.T
        centre = np.partition(apart, size - 1, axis=1)[:, size - 1].argmin()
        return np.sort(ids[np.argsort(apart[centre], kind="stable")[:size]])

    def _fit(self, row_count: int) -> int:
        """Fewer rows of a wide matrix, so that they take at most 32 MB."""
        return min(row_count, (1 << 23) // self.matrix.tensor.width)


def score_rows(matrices: Sequence[Matrix], hints: Hints) -> Scores:
    """`matrices` are the input embeddings and then, if they are not tied, the output's."""
    with np.errstate(all="ignore"):  # Values that are not finite are reported by their rows.
        surveys = [_Survey(matrix, hints) for matrix in matrices]
        candidates = _fresh_rows(surveys)
        # In the output, the rows of unseen tokens move together. In the input they only decay.
        groups = (survey.untrained_group() for survey in reversed(surveys))
        group = next((each for each in groups if each is not None), None)
        if group is None:
            return Scores(candidates, [], CANDIDATE_LIMIT)
        scores, limit = _group_scores(surveys, group)
    # A fine-tune moves a chat marker only a little (from 0.02 to 0.15 in SmolLM2), yet it works.
    added_limit = min(limit, max(_FILLED_LIMIT, 2 * float(np.median(scores[group]))))
    limits = np.where(np.isin(np.arange(len(scores)), hints.added), added_limit, limit)
    for id_ in np.flatnonzero(scores < limits).tolist():
        candidates.setdefault(id_, (float(scores[id_]), Reason.UNTRAINED_GROUP))
    return Scores(candidates, group.tolist(), limit)


def _group_scores(surveys: list[_Survey], group: Ids) -> tuple[Floats, float]:
    """The higher of a row's scores, since a token that is only ever read is trained all the same.

    A matrix in which the group is not together has no say.
    """
    scores = np.zeros(max(len(survey.lengths) for survey in surveys), np.float32)
    limit, row_count = _LIMIT_NEAR_ZERO, 0
    for survey in surveys:
        rows = group[group < len(survey.lengths)]
        if len(rows) and np.median(survey.scores_within(rows)) <= _UNUSABLE_SPREAD_LIMIT:
            centre = survey.centre(rows)
            own = survey.distances(centre)
            scores[: len(own)] = np.maximum(scores[: len(own)], own)
            row_count = max(row_count, len(own))
            if np.linalg.norm(centre) > _LIMIT_NEAR_ZERO * _typical(survey.lengths):
                limit = CANDIDATE_LIMIT
    return scores[:row_count], limit


def _fresh_rows(surveys: list[_Survey]) -> dict[int, tuple[float, Reason]]:
    """The input rows that are as a resize or an initialiser left them."""
    found: dict[int, tuple[float, Reason]] = {}
    for reason, scores in surveys[0].filled.items():
        for id_ in np.flatnonzero(scores < _FILLED_LIMIT).tolist():
            found.setdefault(id_, (float(scores[id_]), reason))
    noisy = [set(np.flatnonzero(each.noise).tolist()) for each in surveys if each.noise is not None]
    for id_ in set.intersection(*noisy) if noisy else ():
        found.setdefault(id_, (0.0, Reason.NOISE))
    return found


def _trailing_noise(matrix: Matrix, may_be_new: Mask) -> Mask | None:
    """Which of the last rows look like independent normal numbers.

    Trained rows favour the directions in which the other rows vary, and noise favours none. Rows
    are tested from the end, until one fails that is an ordinary token's.
    """
    count = matrix.tensor.row_count
    is_noise, step = np.zeros(count, bool), _POOL_PART
    ordinary = np.flatnonzero(~may_be_new)
    chosen = ordinary[:: len(ordinary) // _SAMPLE_ROWS + 1]
    width = min(_SAMPLE_WIDTH, len(chosen) // 4, matrix.tensor.width)
    if width < 16:
        return None

    def directions(ids: Ids) -> Floats:
        parts = (matrix.rows(ids[at : at + step])[:, :width] for at in range(0, len(ids), step))
        return np.concatenate([_unit(part) for part in parts])

    sample = directions(chosen)
    variances, axes = np.linalg.eigh(sample.T @ sample * width / len(sample))
    weights = np.log(np.maximum(variances, 0.1))

    def traits(rows: Floats) -> Floats:
        """How far rows favour the strong axes, the mean's direction, and a few coordinates."""
        along_mean, peaks = rows @ sample.mean(axis=0), np.abs(rows).sum(axis=1)
        return np.stack([(rows @ axes) ** 2 @ weights, along_mean, peaks], axis=1)

    noise = traits(_unit(np.random.default_rng(0).standard_normal((2048, width), np.float32)))

    def passes(rows: Floats) -> Mask:
        deviations = np.abs(traits(rows) - noise.mean(axis=0)) / noise.std(axis=0)
        return np.asarray((deviations < _NOISE_DEVIATIONS).all(axis=1))

    if passes(sample).mean() > 0.03:
        return None
    start = 0
    for stop in range(count, 0, -step):
        ids = np.arange(max(stop - step, 0), stop)
        is_noise[ids] = passes(directions(ids))
        if len(trained := ids[~is_noise[ids] & ~may_be_new[ids]]):
            start = trained[-1]
            break
    is_noise[:start] = False
    if np.count_nonzero(is_noise & ~may_be_new) < _GROUP_SIZE:  # One or two may pass by chance.
        is_noise &= may_be_new
    return is_noise


def _lengths(rows: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", rows, rows)))


def _unit(rows: Floats) -> Floats:
    return np.asarray(np.nan_to_num(rows / _lengths(rows)[:, None]))


def _relative(distances: Floats) -> Floats:
    return np.asarray(distances / _typical(distances))


def _typical(distances: Floats) -> float:
    """The median. Where most rows are untrained, as in a doubled vocabulary, that of the rest."""
    median, high = np.quantile(distances, [0.5, 0.9])
    near = _MAJORITY_LIMIT * high
    return float(np.median(distances[distances > near]) if median < near else median)
