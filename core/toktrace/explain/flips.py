"""Choose another value for an option, and make cached copies of a pipeline with it changed."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Any

from toktrace.base.memo import cached_on_owner
from toktrace.pipeline.options import Option, stage_options, with_options
from toktrace.pipeline.pipeline import Pipeline

_NO_AFFIX = "<none>"
"""Switches a decoder's prefix or suffix off. An empty one would match everywhere instead."""

_USUAL_AFFIXES = {"prefix": "##", "suffix": "</w>"}
_MAX_VARIANTS = 64
_lock = threading.Lock()


def other_values(pipeline: Pipeline, option: Option) -> list[Any]:
    """The values to try instead of an option's own, best first. Free text has none."""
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
    side = option.field.metadata["affix"]
    if value:
        is_decoders = option.slot == "decoder" and side
        return [_NO_AFFIX if is_decoders else None if option.is_nullable else ""]
    return _affixes_in_use(pipeline, side) if side else []


def _affixes_in_use(pipeline: Pipeline, side: str) -> list[str]:
    """A prefix or suffix worth switching on: one that another stage or the vocabulary has."""
    for option in stage_options(pipeline):
        if option.field.metadata["affix"] == side and option.value:
            return [option.value]
    affix, pieces = _USUAL_AFFIXES[side], pipeline.model.vocabulary.ids
    carries = str.startswith if side == "prefix" else str.endswith
    return [affix] if sum(carries(piece, affix) for piece in pieces) * 20 > len(pieces) else []


def flipped(pipeline: Pipeline, setting: str, value: Any) -> Pipeline:
    return variant(pipeline, (setting, value), lambda: with_options(pipeline, {setting: value}))


@cached_on_owner
def _variants(pipeline: Pipeline) -> dict[Hashable, Pipeline]:
    """Least recently used first."""
    return {}


def variant(pipeline: Pipeline, key: Hashable, make: Callable[[], Pipeline]) -> Pipeline:
    """A changed copy from `make`. The original keeps it, so its word caches stay warm."""
    with _lock:
        variants = _variants(pipeline)
        found = variants.pop(key, None) or make()
        if found is not pipeline:
            variants[key] = found
        if len(variants) > _MAX_VARIANTS:
            del variants[next(iter(variants))]
    return found
