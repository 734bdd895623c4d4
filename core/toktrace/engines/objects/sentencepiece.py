"""A `SentencePieceProcessor`, with the options that it was made with."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.engines.objects.live import ObjectEngine, Reading
from toktrace.formats import sentencepiece
from toktrace.formats.sentencepiece_keys import SentencePieceOrigin
from toktrace.pipeline.pipeline import Pipeline


def read(processor: Any) -> Reading:
    engine = ObjectEngine(
        lambda text, add_special: processor.encode(
            text, out_type=int, **({} if add_special else {"add_bos": False, "add_eos": False})
        ),
        lambda ids, _: processor.decode(ids),
    )

    def pipelines() -> list[Pipeline]:
        if getattr(processor, "_reverse", False):
            raise TokenizerError("toktrace cannot follow reverse=True")
        ends = (bool(getattr(processor, name, False)) for name in ("_add_bos", "_add_eos"))
        return [model_pipeline(processor, *ends)]

    is_sampling = getattr(processor, "_enable_sampling", False)
    return Reading(pipelines, engine, "enable_sampling" if is_sampling else "")


def model_pipeline(processor: Any, add_bos: bool, add_eos: bool) -> Pipeline:
    if not (data := processor.serialized_model_proto()):
        raise TokenizerError("has no model; load one into it first")
    pipeline = sentencepiece.read(data)
    origin = _ObjectOrigin(
        **vars(replace(pipeline.origin, name="")),
        data=data,
        vocabulary=pipeline.model.vocabulary,
        ends={"add_bos_token": add_bos, "add_eos_token": add_eos},
    )
    return origin.with_ends(replace(pipeline, origin=origin))


class _ObjectOrigin(SentencePieceOrigin):
    """Setting a piece's type reads the model again, which does not say what the object adds."""

    ends: Mapping[str, Any] = field(kw_only=True)

    def with_pieces(
        self, *, types: Mapping[int, str] = {}, scores: Mapping[int, float] = {}
    ) -> Pipeline:
        return self.with_ends(super().with_pieces(types=types, scores=scores))

    def with_ends(self, pipeline: Pipeline) -> Pipeline:
        return replace(pipeline, post_processor=(replace(pipeline.post_processor[0], **self.ends),))
