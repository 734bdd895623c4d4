"""Lay tokens out so that a browser shapes their text as it would shape the text whole.

A reader's character may be several tokens. Those are grouped under it:

    text      न          म          स्ते
    tokens    E0 A4│A8   E0 A4│AE   स│◌्ते

A group is a box of its own, across which letters would not join and which has no direction. So
each box gets a joiner on any side where its letter joins, and a right-to-left one says so.
"""

from __future__ import annotations

from bisect import bisect_right
from itertools import accumulate
from typing import NamedTuple
from unicodedata import bidirectional

import regex

from toktrace.report.wording import visible
from toktrace.services.token_window import TokenWindow, char_start

_JOINER = "\u200d"
_CONTEXT_BYTES = 12
_MAX_CLUSTER_CHARS = 12
_MAX_GROUP_TOKENS = 48
_CLUSTER = regex.compile(r"\r|\X")
_JOINS_NEXT = regex.compile(r"[\p{jt=D}\p{jt=L}\p{jt=C}]\p{jt=T}*\Z")
_JOINS_PREVIOUS = regex.compile(r"\p{jt=T}*[\p{jt=D}\p{jt=R}\p{jt=C}]")


class Group(NamedTuple):
    """The tokens from `first` up to `stop`, and the characters that they share."""

    first: int
    stop: int
    shown: str
    is_right_to_left: bool


def groups(window: TokenWindow, first: int, stop: int) -> dict[int, Group]:
    """Those among the tokens from `first` up to `stop`, by the first token of each."""
    data, spans = window.data, window.spans[first:stop]
    start = char_start(data, window.starts[first])
    end = max((span[1] for span in spans if span), default=start)
    passage = data[start : char_start(data, end + 3)]
    if passage.isascii():
        return {}
    sizes = (len(cluster.encode()) for cluster in _CLUSTER.findall(passage.decode()))
    edges = list(accumulate(sizes, initial=start))
    found, reach = {}, 0
    for index, span in enumerate([*spans, None], first):
        if span is None or not span[0] < min(span[1], reach) or index - first >= _MAX_GROUP_TOKENS:
            if index - first > 1:
                begin = edges[max(0, bisect_right(edges, window.starts[first]) - 1)]
                found[first] = _group(data, first, index, begin, reach)
            first, reach = index, 0
        if span and span[0] < span[1]:
            reach = max(reach, edges[min(bisect_right(edges, span[1] - 1), len(edges) - 1)])
    return found


def _group(data: bytes, first: int, stop: int, start: int, end: int) -> Group:
    text = data[start:end].decode()
    shown = "".join(map(_shown, _CLUSTER.findall(text)))
    is_right_to_left = any(bidirectional(char) in ("R", "AL") for char in text)
    return Group(first, stop, joined(shown, data, start, end), is_right_to_left)


def _shown(cluster: str) -> str:
    """Whole, so that an emoji's parts make one picture, unless its base cannot be seen."""
    is_plain = visible(cluster[0]) == cluster[0] and len(cluster) <= _MAX_CLUSTER_CHARS
    return cluster if is_plain else visible(cluster)


def joined(shown: str, data: bytes, start: int, end: int) -> str:
    """What is shown for `data[start:end]`, with its letters in the forms that they have there."""
    before = data[char_start(data, start - _CONTEXT_BYTES) : start].decode(errors="ignore")
    after = data[end : end + _CONTEXT_BYTES].decode(errors="ignore")
    lead = _JOINER if _JOINS_NEXT.search(before) and _JOINS_PREVIOUS.match(shown) else ""
    tail = _JOINER if _JOINS_NEXT.search(shown) and _JOINS_PREVIOUS.match(after) else ""
    return lead + shown + tail
