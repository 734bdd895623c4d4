"""Shrinking a text for as long as it still shows a difference."""

from __future__ import annotations

from collections.abc import Callable

from toktrace.text.alignment import Span

_NEAR_CHARS = 24


def shrink(text: str, still_differs: Callable[[str], bool]) -> str:
    """A text, never empty, from which no one character can be taken.

    It deletes chunks, and halves their size each round. If only capitals differ, `the Tide` loses
    a chunk of four to give `Tide`, then of two to give `Ti`, then of one to give `T`.
    """
    size = max(1, len(text) // 2)
    while True:
        at, before = 0, text
        while at < len(text):
            shorter = text[:at] + text[at + size :]
            if shorter and still_differs(shorter):
                text = shorter
            else:
                at += size
        if size == 1 and text == before:
            return text
        size = max(1, size // 2)


def shrink_around(text: str, byte_span: Span, still_differs: Callable[[str], bool]) -> str:
    """Like `shrink`, but it starts from the text near the difference if that is enough."""
    data, (start, end) = text.encode(), byte_span
    before, after = data[:start].decode()[-_NEAR_CHARS:], data[end:].decode()[:_NEAR_CHARS]
    near = before + data[start:end].decode() + after
    return shrink(near if still_differs(near) else text, still_differs)
