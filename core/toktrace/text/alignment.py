"""Map byte offsets in a rewritten text back to the text that it came from.

A rewrite returns its new text and a list of edits. NFKC turns `aﬁ b` into `afi b` with one edit:
keep 1 byte, remove 3 (`ﬁ`), add 2 (`fi`). Then:

    source_span(1, 2) is (1, 4)    `f` is part of the replacement, so it gets all of `ﬁ`
    source_span(4, 5) is (5, 6)    `b` was only shifted
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property

Span = tuple[int, int]


def utf8_len(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode())


def is_inside_character(data: bytes, position: int) -> bool:
    """Whether cutting UTF-8 at this byte would split a character."""
    return position < len(data) and data[position] & 0xC0 == 0x80


def whole_characters(data: bytes, start: int, end: int) -> Span:
    """Widen a byte span until neither end splits a character."""
    while is_inside_character(data, start):
        start -= 1
    while is_inside_character(data, end):
        end += 1
    return start, end


class Edits:
    """The changes that one rewrite made, in order, counted in UTF-8 bytes.

    Edit `i` follows `kept[i]` bytes that stayed in place, takes `removed[i]` bytes out and
    puts `added[i]` in. A character that became one other of the same length needs no edit.
    """

    def __init__(
        self,
        kept: list[int] | None = None,
        removed: list[int] | None = None,
        added: list[int] | None = None,
    ) -> None:
        self.kept = kept or []
        self.removed = removed or []
        self.added = added or []

    def __len__(self) -> int:
        return len(self.kept)

    def __iter__(self) -> Iterator[tuple[Span, Span]]:
        """Each edit as its span in the source and its span in the result."""
        old = new = 0
        for kept, removed, added in zip(self.kept, self.removed, self.added, strict=True):
            old, new = old + kept, new + kept
            yield (old, old + removed), (new, new + added)
            old, new = old + removed, new + added

    def source_span(self, start: int, end: int) -> Span:
        """The span of the source that a span of the result came from.

        Any part of a replacement maps to all that it replaced. Inserted text maps to an empty span.
        Deleted text is left out, unless it lies inside the span.
        """
        new_starts, rows = self._index
        old_start, old_end, new_end = rows[bisect_right(new_starts, start)]
        first = old_start if start < new_end else old_end + start - new_end
        if end <= start:
            return first, first
        _, old_end, new_end = rows[bisect_left(new_starts, end)]
        return first, old_end + end - new_end if end > new_end else old_end

    @cached_property
    def _index(self) -> tuple[list[int], list[tuple[int, int, int]]]:
        new_starts, rows = [], [(0, 0, 0)]
        for (old_start, old_end), (new_start, new_end) in self:
            new_starts.append(new_start)
            rows.append((old_start, old_end, new_end))
        return new_starts, rows


Rewritten = tuple[str, Edits]
"""A new text, and how it lines up with the old one."""

NO_EDITS = Edits()


def splice(text: str, changes: Iterable[tuple[int, int, str]]) -> Rewritten:
    """Replace each `text[start:end]`. The changes are in order and count characters."""
    parts: list[str] = []
    edits = Edits()
    position = kept = 0
    for start, end, new in changes:
        before, old = text[position:start], text[start:end]
        parts += (before, new)
        position = end
        kept += utf8_len(before)
        removed, added = utf8_len(old), utf8_len(new)
        if removed == added and (old == new or len(old) == len(new) == 1):
            kept += removed
        else:
            edits.kept.append(kept)
            edits.removed.append(removed)
            edits.added.append(added)
            kept = 0
    if not parts:
        return text, NO_EDITS
    parts.append(text[position:])
    return "".join(parts), edits


def replace_all(text: str, old: str, new: str) -> Rewritten:
    """`str.replace` for an `old` that is not empty, without a Python step for each match."""
    if old not in text:
        return text, NO_EDITS
    removed, added = utf8_len(old), utf8_len(new)
    if removed == added and len(old) == len(new) == 1:
        return text.replace(old, new), NO_EDITS
    kept = list(map(len, text.encode().split(old.encode())))[:-1]
    return text.replace(old, new), Edits(kept, [removed] * len(kept), [added] * len(kept))


def prepend(text: str, prefix: str) -> Rewritten:
    return prefix + text, Edits([0], [0], [utf8_len(prefix)])
