"""What a model's weights say to an audit. Weights that cannot be read never stop it."""

from __future__ import annotations

import os
from typing import NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.pipeline.pipeline import Pipeline
from toktrace.sources.resolve import Progress
from toktrace.weights.locate import find_embeddings
from toktrace.weights.tensors import NoWeightsError
from toktrace.weights.untrained import UntrainedTokens, examine


class WeightsCheck(NamedTuple):
    untrained: UntrainedTokens | None = None
    problem: str | None = None
    """Why weights that are there, or were named, cannot be read."""
    is_asked: bool = False


def check_weights(
    pipeline: Pipeline,
    weights: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> WeightsCheck:
    """Without `weights`, the model's own are read if they are on this machine."""
    is_asked = weights is not None
    try:
        embeddings = find_embeddings(pipeline, weights, progress, is_asked=is_asked)
        return WeightsCheck(examine(pipeline, embeddings, progress), None, is_asked)
    except TokenizerError as error:
        is_absent = isinstance(error, NoWeightsError) and not is_asked
        return WeightsCheck(None, None if is_absent else str(error), is_asked)
