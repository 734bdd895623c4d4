"""Where the post-processors put each text and each added token, worked out without the texts.

BERT's layout for a pair has two parts, `[CLS] A [SEP]` with type id 0 and `B [SEP]` with type id 1.
Parts stay apart until the last post-processor has run, as the encodings of `tokenizers` do, since
each post-processor takes every part that it is given for a text.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple


class Slot(NamedTuple):
    id: int | None
    """An added token, or None for the tokens of a text."""
    type_id: int = 0
    text: int | None = None
    """0 for the first text and 1 for the second."""


class Part(NamedTuple):
    """Added tokens around at most one text."""

    slots: tuple[Slot, ...]
    sequences: Mapping[int, range] = {}
    """The slots that `tokenizers` gives each sequence id. It does not always match `Slot.text`."""
    is_overflow: bool = False
    """Whether the text is in its second or a later window, which some post-processors skip."""

    @classmethod
    def of_ids(cls, ids: Iterable[int], type_id: int) -> Part:
        return cls(tuple(Slot(id_, type_id) for id_ in ids))

    def with_type_id(self, type_id: int) -> Part:
        return self._replace(slots=tuple(slot._replace(type_id=type_id) for slot in self.slots))

    def with_sequence_id(self, sequence_id: int) -> Part:
        return self._replace(sequences={**self.sequences, sequence_id: range(len(self.slots))})

    def between(self, before: list[Slot], after: list[Slot], sequence_id: int) -> Part:
        inner = range(len(before), len(before) + len(self.slots))
        return Part((*before, *self.slots, *after), {sequence_id: inner}, self.is_overflow)


Layout = list[Part]


def bare_layout(text_count: int, *, is_overflow: bool = False) -> Layout:
    """What the first post-processor is given."""
    return [Part((Slot(None, n, n),), {n: range(1)}, is_overflow) for n in range(text_count)]


def slots_of(layout: Layout) -> list[Slot]:
    return [slot for part in layout for slot in part.slots]
