"""Runs: tokens packed so that joining, caching and shifting them needs no Python step each.

A run is pairs of 32-bit integers: an id and a width in bytes. Its widths add up to the length of
the text that it stands for. A `GAP` entry steps over text that no token owns, or backwards where
tokens share their source.
"""

from __future__ import annotations

from array import array
from itertools import accumulate, compress, pairwise

from toktrace.models.base import GAP
from toktrace.text.alignment import Edits, Span

Run = bytes


def pack(ids: list[int], widths: list[int]) -> Run:
    flat = ids + widths
    flat[0::2], flat[1::2] = ids, widths
    return array("i", flat).tobytes()


def single(id_: int, width: int) -> Run:
    return array("i", (id_, width)).tobytes()


def _columns(run: Run) -> tuple[list[int], list[int]]:
    flat = memoryview(run).cast("i")
    return flat[0::2].tolist(), flat[1::2].tolist()


def ids_of(run: Run) -> list[int]:
    ids = memoryview(run).cast("i")[0::2].tolist()
    return list(filter(GAP.__ne__, ids)) if GAP in ids else ids


def ids_and_spans(run: Run, offset: int = 0) -> tuple[list[int], list[Span]]:
    ids, widths = _columns(run)
    spans = pairwise(accumulate(widths, initial=offset))
    if GAP not in ids:
        return ids, list(spans)
    is_token = list(map(GAP.__ne__, ids))
    return list(compress(ids, is_token)), list(compress(spans, is_token))


def pull_back(run: Run, edits: Edits) -> Run:
    """The same tokens, measured in the text as it was before the edits."""
    ids, widths = _columns(run)
    resized = _resized(ids, widths, edits)
    return _respanned(ids, widths, edits) if resized is None else pack(ids, resized)


def _resized(ids: list[int], widths: list[int], edits: Edits) -> list[int] | None:
    """The usual case, at the cost of one step an edit: each lies within one entry."""
    if not widths or min(widths) < 0:
        return None
    resized, last = widths[:], len(widths) - 1
    index, end, position = 0, widths[0], 0
    for kept, removed, added in zip(edits.kept, edits.removed, edits.added, strict=True):
        start = position + kept
        position = start + added
        while end < position:
            index += 1
            end += widths[index]
        if start < end - widths[index]:
            return None
        target = index
        if not added and ids[index] != GAP and (start == end or start == end - widths[index]):
            # Text deleted at a token's edge is no part of it, but a gap beside it can take it.
            target += 1
            if start != end or not widths[index] or index == last or ids[target] != GAP:
                return None
        resized[target] += removed - added
    return resized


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
