"""From a tokenizer, and any weights that were named, to the embeddings to read."""

from __future__ import annotations

import os
from pathlib import Path

from toktrace.pipeline.pipeline import Pipeline
from toktrace.sources.resolve import Progress, open_source
from toktrace.weights.local import embeddings_at, embeddings_beside
from toktrace.weights.tensors import Embeddings, NoWeightsError


def find_embeddings(
    pipeline: Pipeline,
    weights: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
    *,
    is_asked: bool = True,
) -> Embeddings:
    """In `weights`, which is a path or a model's name, or else the model's own.

    Nothing is downloaded unless it `is_asked`. Raises NoWeightsError if there are none.
    """
    origin = pipeline.origin
    if weights is None and is_asked:
        weights = origin.facts.get("transformers_model") or origin.facts.get("name_or_path")
    if weights is not None:
        if os.path.lexists(path := os.path.expanduser(weights)):  # noqa: PTH111 (Path's can raise)
            return embeddings_at(Path(path), pipeline.size)
        origin = open_source(weights, progress=progress).origin
    if "hub_commit" not in origin.facts:
        return embeddings_beside(origin, pipeline.size, is_asked=is_asked)
    from toktrace.weights.hub import HubWeights

    hub = HubWeights(origin)
    if found := hub.cached() or hub.downloaded(pipeline.size):
        return found
    if not is_asked:
        raise NoWeightsError(f"{origin.source}: its weights have not been downloaded")
    return hub.fetch(pipeline.size, progress or (lambda *_: None))
