"""The other value of a setting, and pipelines that have it."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Any
from weakref import WeakKeyDictionary

from toktrace.pipeline.options import Option, stage_options, with_options
from toktrace.pipeline.pipeline import Pipeline

NO_MARK = "<none>"
"""Switches a decoder's prefix or suffix off. An empty one would match everywhere instead."""

_USUAL_MARKS = {"prefix": "##", "suffix": "</w>"}
_MAX_KEPT = 64
_kept: WeakKeyDictionary[Pipeline, dict[Hashable, Pipeline]] = WeakKeyDictionary()
_lock = threading.Lock()


def other_values(pipeline: Pipeline, option: Option) -> list[Any]:
    """What an option can be flipped to, the most telling first. Free text has no other value."""
    value = option.value
    if option.type == "bool":
        return [False, True] if value is None else [not value]
    if option.choices:
        return sorted((c for c in option.choices if c != value), key=lambda c: c != "never")
    if option.type == "Charsmap":
        return [] if value is None else [None]
    if not option.is_marker:
        return []
    if option.type == "int":
        return [0] if value else []
    side = option.field.name.rpartition("_")[2]
    if value:
        is_decoders = option.slot == "decoder" and side in _USUAL_MARKS
        return [NO_MARK if is_decoders else None if option.is_nullable else ""]
    return _marks_in_use(pipeline, side) if side in _USUAL_MARKS else []


def _marks_in_use(pipeline: Pipeline, side: str) -> list[str]:
    """A mark that nothing else knows would only destroy every word, which shows nothing."""
    for option in stage_options(pipeline):
        if option.field.name.endswith(side) and option.type == "str" and option.value:
            return [option.value]
    mark, pieces = _USUAL_MARKS[side], pipeline.model.vocabulary.ids
    carries = str.startswith if side == "prefix" else str.endswith
    return [mark] if sum(carries(piece, mark) for piece in pieces) * 20 > len(pieces) else []


def flipped(pipeline: Pipeline, setting: str, value: Any) -> Pipeline:
    return variant(pipeline, (setting, value), lambda: with_options(pipeline, {setting: value}))


def variant(pipeline: Pipeline, key: Hashable, make: Callable[[], Pipeline]) -> Pipeline:
    """A changed copy that is kept, with its word caches, while the original lives."""
    with _lock:
        variants = _kept.setdefault(pipeline, {})
        found = variants.pop(key, None) or make()
        if found is not pipeline:
            variants[key] = found
        if len(variants) > _MAX_KEPT:
            del variants[next(iter(variants))]
    return found
