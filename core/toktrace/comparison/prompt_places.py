"""Where two prompts for one chat differ.

A message's text that both prompts hold lines them up. What lies between two such texts is the
template's, and is trimmed to the words and markers that differ:

    A  <s>[INST] Hi [/INST] Hello</s>        Hi and Hello line up, which leaves two places:
    B  <s>[USER] Hi [/INST] Hello<eot>       [INST] against [USER], and </s> against <eot>
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from toktrace.base.sequences import common_prefix_length
from toktrace.chat import Prompt
from toktrace.comparison.blame.causes import quoted_bytes
from toktrace.text.alignment import Span, utf8_len

_UNIT = re.compile(r"<[^<>\s]{1,60}>|\[[^\[\]\s]{1,60}\]|\w{1,60}|.", re.DOTALL)
"""A marker, a word or one character. A place never starts or ends inside one."""
_MIN_EQUAL_UNITS = 3
_MAX_MATCHED_UNITS = 600


class PromptPlace(NamedTuple):
    a: Span
    """Bytes of A's prompt."""
    b: Span

    def described(self, a: Prompt, b: Prompt) -> str:
        return what_each_writes(a.data[slice(*self.a)], b.data[slice(*self.b)])


def what_each_writes(a: bytes, b: bytes) -> str:
    if a and b:
        return f"A writes {quoted_bytes(a)} where B writes {quoted_bytes(b)}"
    return f"only {'A' if a else 'B'} writes {quoted_bytes(a or b)}"


def differing_places(a: Prompt, b: Prompt) -> list[PromptPlace]:
    if a.text == b.text:
        return []
    places, a_start, b_start = [], 0, 0
    within = cache(_places_within)  # A template writes the same between every two messages.
    ends = PromptPlace((len(a.data), len(a.data)), (len(b.data), len(b.data)))
    for mine, theirs in (*_shared_parts(a, b), ends):
        first, second = a.data[a_start : mine[0]], b.data[b_start : theirs[0]]
        for (i, i_end), (j, j_end) in within(first, second):
            places.append(
                PromptPlace((a_start + i, a_start + i_end), (b_start + j, b_start + j_end))
            )
        a_start, b_start = mine[1], theirs[1]
    return places


def _shared_parts(a: Prompt, b: Prompt) -> Iterator[PromptPlace]:
    """The messages' texts that both prompts hold, in one order."""
    unused: dict[tuple[int, bytes], list[Span]] = {}
    for part in reversed(b.parts):
        key = part.message_index, b.data[slice(*part.byte_span)]
        unused.setdefault(key, []).append(part.byte_span)
    b_end = 0
    for part in a.parts:
        spans = unused.get((part.message_index, a.data[slice(*part.byte_span)]), [])
        while spans and spans[-1][0] < b_end:
            spans.pop()
        if spans:
            b_end = spans[-1][1]
            yield PromptPlace(part.byte_span, spans.pop())


def _places_within(a: bytes, b: bytes) -> list[PromptPlace]:
    """Two stretches without their equal ends, and cut wherever a few units in a row are equal."""
    if a == b:
        return []
    mine, theirs = _UNIT.findall(a.decode()), _UNIT.findall(b.decode())
    a_offsets, b_offsets = (list(accumulate(map(utf8_len, it), initial=0)) for it in (mine, theirs))
    head = common_prefix_length(mine, theirs)
    tail = common_prefix_length(mine[head:][::-1], theirs[head:][::-1])
    mine, theirs = mine[head : len(mine) - tail], theirs[head : len(theirs) - tail]
    equal: list[tuple[int, int, int]] = []
    if len(mine) + len(theirs) <= _MAX_MATCHED_UNITS:
        blocks = SequenceMatcher(None, mine, theirs, autojunk=False).get_matching_blocks()
        equal += (block for block in blocks if block.size >= _MIN_EQUAL_UNITS)
    places, i, j = [], head, head
    for a_index, b_index, size in (*equal, (len(mine), len(theirs), 0)):
        i_end, j_end = head + a_index, head + b_index
        if (i, j) != (i_end, j_end):
            places.append(
                PromptPlace((a_offsets[i], a_offsets[i_end]), (b_offsets[j], b_offsets[j_end]))
            )
        i, j = i_end + size, j_end + size
    return places
