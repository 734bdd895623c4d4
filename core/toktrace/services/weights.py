"""The untrained tokens of a model, by its weights."""

from __future__ import annotations

import os

from toktrace.pipeline.pipeline import Pipeline
from toktrace.sources.resolve import Progress
from toktrace.weights.locate import find_embeddings
from toktrace.weights.untrained import UntrainedToken, UntrainedTokens, examine

__all__ = ["UntrainedToken", "UntrainedTokens", "untrained_tokens"]


def untrained_tokens(
    pipeline: Pipeline,
    weights: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    *,
    is_asked: bool = True,
) -> UntrainedTokens:
    """`weights` is a path or a model's name, by default the model's own.

    Nothing is downloaded unless it `is_asked`.
    """
    return examine(
        pipeline, find_embeddings(pipeline, weights, progress, is_asked=is_asked), progress
    )
