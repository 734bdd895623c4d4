"""The known model with some changes made to it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from operator import attrgetter
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Phase, Pipeline
from toktrace.pipeline.slots import with_fields

Answers = Mapping[str, list[int]]
"""Texts with the ids that the black box gave for them."""


class Order(IntEnum):
    """Changes are made in this order, since a file's key builds every stage again."""

    FILE_KEY = 0
    OLDER_BUILD = 1
    OPTION = 2
    STAGE = 3


@dataclass(frozen=True)
class Change:
    phase: Phase
    setting: str
    values: tuple[str, str]
    """The known model's, and the one that it is changed to."""
    clause: str
    """To follow "it behaves as if"."""
    make: Callable[[Variant], Variant] = field(compare=False, repr=False)
    order: Order = Order.STAGE
    replaces: str = ""
    """Two changes with one name here exclude each other."""
    typed: str = ""
    """`NAME=VALUE`, if `--set` can make the change."""


@dataclass(frozen=True, eq=False)
class Variant:
    pipeline: Pipeline
    flags: EncodeFlags
    rewrites: tuple[Callable[[str], str], ...] = ()
    """What is done to a text before it reaches the tokenizer."""
    edits: tuple[Callable[[list[int]], list[int]], ...] = ()
    """What is done to the ids after it."""
    changes: tuple[Change, ...] = ()
    _ids: dict[str, list[int] | None] = field(default_factory=dict, init=False, repr=False)

    def ids(self, text: str) -> list[int] | None:
        """None for a text that it cannot encode."""
        if text not in self._ids:
            given = text
            for rewrite in self.rewrites:
                given = rewrite(given)
            ids = self.pipeline.try_encode(given, self.flags)
            for edit in self.edits:
                ids = None if ids is None else edit(ids)
            self._ids[text] = ids
        return self._ids[text]

    def with_changes(self, changes: Iterable[Change]) -> Variant | None:
        """None if one of them cannot be made."""
        variant = self
        try:
            for change in sorted(changes, key=attrgetter("order")):
                variant = replace(change.make(variant), changes=(*variant.changes, change))
        except TokenizerError:
            return None
        return variant


def editing(edit: Callable[[Pipeline], Pipeline]) -> Callable[[Variant], Variant]:
    return lambda variant: replace(variant, pipeline=edit(variant.pipeline))


def editing_ids(edit: Callable[[list[int]], list[int]]) -> Callable[[Variant], Variant]:
    return lambda variant: replace(variant, edits=(*variant.edits, edit))


def editing_slot(slot: str, edit: Callable[[Any], Any]) -> Callable[[Variant], Variant]:
    return editing(lambda pipeline: with_fields(pipeline, **{slot: edit(getattr(pipeline, slot))}))
