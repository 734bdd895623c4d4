"""A tiktoken `Encoding`. `parse_special` stands for `allowed_special="all"`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any

from toktrace.engines.objects.live import ObjectEngine, Reading
from toktrace.formats import ranks
from toktrace.formats.file import ModelFile
from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.byte_alphabet import spell

_END = "<|endoftext|>"


def read(encoding: Any) -> Reading:
    special_ids = set(encoding._special_tokens.values())
    engine = ObjectEngine(
        lambda text, _: encoding.encode(text, allowed_special="all"),
        lambda ids, skip: encoding.decode([it for it in ids if not (skip and it in special_ids)]),
    )
    return Reading(lambda: [encoding_pipeline(encoding)], engine)


def encoding_pipeline(encoding: Any) -> Pipeline:
    ranked, specials = encoding._mergeable_ranks, encoding._special_tokens
    ids = dict(zip(map(spell, ranked), ranked.values(), strict=True))
    file = ModelFile(Path(), b"")
    pipeline = ranks.from_ranks(ids, encoding._pat_str, specials, file)
    origin = replace(
        pipeline.origin,
        name=str(encoding.name),
        warnings=tuple(file.warnings),
        named_tokens={"eos_token": _END} if _END in specials else {},
    )
    return replace(pipeline, origin=origin)
