"""A `tokenizers` object: 0.23's Tokenizer and its wrappers, or 1.0's, compiled or not."""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

from toktrace.engines.base import engine_errors
from toktrace.engines.objects.live import ObjectEngine, Reading, class_names
from toktrace.formats import tokenizer_json
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.token_matching import SplitSpecialTokens


def read(tokenizer: Any) -> Reading:
    is_wrapper = "tokenizers.BaseTokenizer" in class_names(tokenizer)
    backend = tokenizer._tokenizer if is_wrapper else tokenizer
    encoder = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
    engine = ObjectEngine(
        lambda text, add_special: encoder.encode(text, add_special_tokens=add_special).ids,
        lambda ids, skip_special: encoder.decode(ids, skip_special_tokens=skip_special),
    )
    return Reading(lambda: [_as_it_encodes(backend)], engine, random_setting(backend))


def _as_it_encodes(backend: Any) -> Pipeline:
    """Unlike a file's, an object's truncation and padding are applied."""
    pipeline = backend_pipeline(backend)
    truncation, padding = pipeline.truncation, pipeline.padding
    pipeline = replace(
        pipeline,
        truncation=truncation and replace(truncation, enabled=True),
        padding=padding and replace(padding, enabled=True),
    )
    return with_specials_split(pipeline, getattr(backend, "encode_special_tokens", False))


def backend_pipeline(backend: Any) -> Pipeline:
    with engine_errors("toktrace cannot follow a component that is written in Python: "):
        # A compiled tokenizer shows its settings only to pickle.
        text = backend.to_str() if hasattr(backend, "to_str") else backend.__reduce__()[1][0]
    warnings: list[str] = []
    # These scores are the engine's own floats, not literals that it has yet to round.
    pipeline = tokenizer_json.read(json.loads(text), warnings.append)
    # 0.23 shows the ids that it gives, whatever reading them from a file would make them.
    # 1.0 numbers its added tokens only as it compiles them.
    tokens = tuple(
        replace(it, id=it.declared_id, declared_id=None)
        if it.declared_id is not None and pipeline.json_version == "1.0"
        else replace(it, declared_id=None)
        for it in pipeline.added_tokens.tokens
    )
    return replace(
        pipeline,
        added_tokens=replace(pipeline.added_tokens, tokens=tokens),
        origin=replace(pipeline.origin, name="", warnings=tuple(warnings)),
    )


def with_specials_split(pipeline: Pipeline, are_split: bool) -> Pipeline:
    if not are_split:
        return pipeline
    added = pipeline.added_tokens
    return replace(pipeline, added_tokens=SplitSpecialTokens(added.tokens, added))


def random_setting(backend: Any) -> str:
    model = getattr(backend, "model", None)
    if 0 < (getattr(model, "dropout", None) or 0) < 1:
        return "dropout"
    return "alpha" if getattr(model, "alpha", None) else ""
