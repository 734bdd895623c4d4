"""Replacing a whole slot of tokenizer.json, such as `decoder`, with a component given as JSON."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from toktrace.base.component import Component
from toktrace.base.errors import TokenizerError
from toktrace.models.version_2 import BpeV2
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.version_2 import as_version_2
from toktrace.stages.piece_normalizers import PieceNormalizer
from toktrace.stages.post_processors import Padding, Truncation
from toktrace.stages.pre_tokenizers import ByteLevel, Metaspace
from toktrace.stages.registry import TYPES, read_component, read_piece_normalizer, read_stages

_LIMITS: dict[str, type[Component]] = {"truncation": Truncation, "padding": Padding}
SLOTS = (*TYPES, "piece_normalizer", *_LIMITS)


def with_slot(pipeline: Pipeline, name: str, value: Any) -> Pipeline:
    """A changed copy, or the pipeline itself if the slot already holds this."""
    changes: dict[str, Any]
    if name in _LIMITS:
        changes = {name: value and read_component(_LIMITS[name], value, name, _ignore)}
    elif name != "piece_normalizer":
        changes = {name: read_stages(name, value, _ignore, version=pipeline.json_version)}
    elif pipeline.json_version == "2.0":
        others = (s for s in pipeline.pre_tokenizer if not isinstance(s, PieceNormalizer))
        changes = {"pre_tokenizer": (*read_piece_normalizer(value, _ignore), *others)}
    else:
        raise TokenizerError("only a tokenizer.json of version 2.0 has a piece_normalizer")
    if name == "pre_tokenizer":
        if not any(isinstance(stage, ByteLevel | Metaspace) for stage in changes[name]):
            changes[name] += tuple(stage for stage in pipeline.pre_tokenizer if stage.own_name)
        elif isinstance(pipeline.model, BpeV2):  # As in 1.0, these say how text is spelled too.
            changes["model"] = replace(pipeline.model, byte_level=False)
    changed = with_fields(pipeline, **changes)
    is_same = all(getattr(changed, s) == getattr(pipeline, s) for s in changes if s != "model")
    return pipeline if is_same else changed


def with_fields(pipeline: Pipeline, **fields: Any) -> Pipeline:
    """`replace`, and then what follows from it in version 2.0, as `model.byte_level`'s decoder."""
    changed = replace(pipeline, **fields)
    return as_version_2(changed) if changed.json_version == "2.0" else changed


def _ignore(warning: str) -> None:
    """A flag may be left out of a component that is typed."""
