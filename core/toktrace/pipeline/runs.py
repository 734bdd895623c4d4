"""Packed tokens, which can be joined, cached and shifted without a Python step for each token.

A run is pairs of 32-bit integers: an id, and a width in bytes of the text. `the  sea`, with its
spaces dropped, is `(the, 3) (GAP, 2) (sea, 3)`. The widths add up to the length of the text, so
spans are running sums. A `GAP` skips text that no token covers, or has a negative width where two
tokens come from the same bytes.
"""

from __future__ import annotations

import sys
from array import array
from collections.abc import Iterable, Sequence
from io import BytesIO
from itertools import accumulate, compress, pairwise
from struct import Struct

from toktrace.models.base import GAP
from toktrace.text.alignment import Edits, Span

Run = bytes
_ENTRY_BYTES = 8
_SIGN_OF_WIDTH = 7 if sys.byteorder == "little" else 4

single = Struct("ii").pack
"""The run of one id and its width."""
_GAP_BYTES = Struct("i").pack(GAP)
_first = Struct("ii").unpack_from


def pack(ids: list[int], widths: list[int]) -> Run:
    return single(ids[0], widths[0]) if len(ids) == 1 else b"".join(map(single, ids, widths))


def join(runs: Iterable[Run]) -> Run:
    """For many runs: `bytes.join` would first take 80 bytes for each."""
    joined = BytesIO()
    joined.writelines(runs)
    return joined.getvalue()


def _columns(run: Run) -> tuple[list[int], Sequence[int]]:
    flat = memoryview(run).cast("i")
    return flat[0::2].tolist(), flat[1::2]


def ids_of(run: Run) -> list[int]:
    ids = memoryview(run).cast("i")[0::2].tolist()
    return [id_ for id_ in ids if id_ != GAP] if _GAP_BYTES in run else ids


def ids_and_spans(run: Run, offset: int = 0) -> tuple[list[int], list[Span]]:
    ids, widths = _columns(run)
    spans = pairwise(accumulate(widths, initial=offset))
    if _GAP_BYTES not in run:
        return ids, list(spans)
    is_token = [id_ != GAP for id_ in ids]
    return list(compress(ids, is_token)), list(compress(spans, is_token))


def pull_back(run: Run, edits: Edits) -> Run:
    """The same tokens, measured in the text as it was before the edits.

    If NFKC made `fine` of `ﬁne`, then `(fine, 4)` becomes `(fine, 5)`. `(f, 1) (ine, 3)` becomes
    `(f, 3) (GAP, -3) (ine, 5)`, since both tokens come from the ligature.
    """
    return _resized(run, edits) or _respanned(*_columns(run), edits)


def without_prefix(run: Run, width: int) -> Run:
    """`pull_back` for the one edit that puts `width` bytes before a text."""
    id_, first_width = _first(run)
    if first_width >= width and _has_no_overlap(run):
        return single(id_, first_width - width) + run[_ENTRY_BYTES:]
    return pull_back(run, Edits([0], [0], [width]))


def _has_no_overlap(run: Run) -> bool:
    return run[_SIGN_OF_WIDTH::_ENTRY_BYTES].isascii()


def _resized(run: Run, edits: Edits) -> Run | None:
    """The quick way, if each edit lies inside one token or between two. Otherwise None."""
    if not run or not _has_no_overlap(run):
        return None
    flat = array("i", run)
    widths = flat[1::2]
    new_gaps = []
    index, start, end, position = 0, 0, widths[0], 0
    for kept, removed, added in zip(edits.kept, edits.removed, edits.added, strict=True):
        edit_start = position + kept
        position = edit_start + added
        while end < position:
            index += 1
            start, end = end, end + widths[index]
        if edit_start < start:
            return None
        if added or start < position < end or flat[2 * index] == GAP:
            widths[index] += removed - added
        elif start == end:
            return None
        else:  # Text deleted at a token's edge is no part of it.
            new_gaps.append((index + (position == end), removed))
    flat[1::2] = widths
    run, done = flat.tobytes(), 0
    parts: list[Run] = []
    for index, width in new_gaps:
        parts += (run[done : index * _ENTRY_BYTES], single(GAP, width))
        done = index * _ENTRY_BYTES
    return b"".join((*parts, run[done:]))


def _respanned(ids: list[int], widths: Sequence[int], edits: Edits) -> Run:
    """The general way: map each token's span through the edits."""
    source_span = edits.source_span
    flat: list[int] = []
    done = 0
    for id_, (start, end) in zip(ids, pairwise(accumulate(widths, initial=0)), strict=True):
        if id_ != GAP:
            start, end = source_span(start, end)
            if start != done:
                flat += (GAP, start - done)
            flat += (id_, end - start)
            done = end
    if rest := sum(widths) + sum(edits.removed) - sum(edits.added) - done:
        flat += (GAP, rest)
    return array("i", flat).tobytes()
