"""What is known of a model without running it. A saved trace has this, though it has no stages."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from toktrace.base.component import Frozen
from toktrace.base.memo import cached_on_owner
from toktrace.pipeline.origin import Origin
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.steps import spells_bytes


class ModelInfo(Frozen):
    origin: Origin
    changes: tuple[tuple[str, Any], ...]
    """The options that were set since loading, with their values as JSON."""
    kind: str
    size: int
    is_byte_level: bool
    unknown_id: int | None
    special_ids: frozenset[int]
    added_ids: frozenset[int]
    piece: Callable[[int], str | None]

    @property
    def label(self) -> str:
        return self.origin.name + (" (modified)" if self.changes else "")


@cached_on_owner
def model_info(pipeline: Pipeline) -> ModelInfo:
    return ModelInfo(
        pipeline.origin,
        pipeline.changes,
        pipeline.model.kind,
        pipeline.size,
        spells_bytes((*pipeline.normalizer, *pipeline.pre_tokenizer)),
        pipeline.model.unknown_id,
        pipeline.special_ids,
        frozenset(token.id for token in pipeline.added_tokens.tokens),
        pipeline.piece,
    )
