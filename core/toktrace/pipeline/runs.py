"""Runs: tokens packed so that joining, caching and shifting them needs no Python step each.

A run is pairs of 32-bit integers: an id and a width in bytes. Its widths add up to the length of
the text that it stands for. A `GAP` entry steps over text that no token owns, or backwards where
tokens share their source.
"""

from __future__ import annotations

import sys
from array import array
from itertools import accumulate, compress, pairwise
from struct import Struct

from toktrace.base.gc_control import gc_paused
from toktrace.models.base import GAP
from toktrace.text.alignment import Edits, Span

Run = bytes
_ENTRY_BYTES = 8
_SIGN_OF_WIDTH = 7 if sys.byteorder == "little" else 4

single = Struct("ii").pack
"""The run of one id and its width."""


def pack(ids: list[int], widths: list[int]) -> Run:
    return single(ids[0], widths[0]) if len(ids) == 1 else b"".join(map(single, ids, widths))


def _columns(run: Run) -> tuple[list[int], list[int]]:
    flat = memoryview(run).cast("i")
    return flat[0::2].tolist(), flat[1::2].tolist()


def ids_of(run: Run) -> list[int]:
    ids = memoryview(run).cast("i")[0::2].tolist()
    return [id_ for id_ in ids if id_ != GAP] if GAP in ids else ids


def ids_and_spans(run: Run, offset: int = 0) -> tuple[list[int], list[Span]]:
    ids, widths = _columns(run)
    spans = pairwise(accumulate(widths, initial=offset))
    with gc_paused():
        if GAP not in ids:
            return ids, list(spans)
        is_token = [id_ != GAP for id_ in ids]
        return list(compress(ids, is_token)), list(compress(spans, is_token))


def pull_back(run: Run, edits: Edits) -> Run:
    """The same tokens, measured in the text as it was before the edits."""
    return _resized(run, edits) or _respanned(*_columns(run), edits)


def _resized(run: Run, edits: Edits) -> Run | None:
    """The usual case, at one step an edit: each lies within one entry, or between two."""
    if not run or not run[_SIGN_OF_WIDTH::_ENTRY_BYTES].isascii():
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


def _respanned(ids: list[int], widths: list[int], edits: Edits) -> Run:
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
