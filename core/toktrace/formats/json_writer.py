"""Writing a pipeline as a tokenizer.json with the same ids and decodes, or refusing to."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from toktrace.base.component import Component
from toktrace.base.errors import TokenizerError
from toktrace.formats.json_model_writer import model_members, object_text
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.version_2 import NotConvertibleError, model_faults
from toktrace.stages.added_tokens import AddedTokens, AddedTokensV2
from toktrace.stages.byte_level_specials import respellings
from toktrace.stages.clean_up import CleanUpSpaces
from toktrace.stages.composite import Composite
from toktrace.stages.decoders import ByteLevelDecoder, ReplaceDecoder
from toktrace.stages.normalizers import NormalForm, Precompiled, Replace
from toktrace.stages.piece_normalizers import PieceMetaspace, PrefixSpace
from toktrace.stages.post_processors import AddSpecial, TemplateProcessing
from toktrace.stages.pre_tokenizers import Split
from toktrace.stages.registry import MAX_STAGES, TYPES, write_component, write_stages
from toktrace.stages.values import Version
from toktrace.text.patterns import oniguruma

_REFUSAL = "tokenizer.json cannot express "


def tokenizer_text(pipeline: Pipeline) -> str:
    """The file's text. What the format cannot express exactly is refused by name."""
    try:
        for fault in model_faults(pipeline.model):
            raise NotConvertibleError(fault)
        members = [(name, _dumped(value)) for name, value in _settings(pipeline)]
        members.append(("model", object_text(model_members(pipeline), depth=1)))
    except TokenizerError as error:
        raise TokenizerError(f"cannot save {pipeline.label}: {error}") from None
    return object_text(members, depth=0) + "\n"


def _dumped(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=2)
    try:
        text.encode()
    except UnicodeEncodeError:  # A template is kept as the file has it.
        raise TokenizerError("a setting has a lone surrogate, which has no UTF-8 form") from None
    return text.replace("\n", "\n  ")


def _settings(pipeline: Pipeline) -> Iterator[tuple[str, Any]]:
    yield "version", pipeline.json_version
    for slot in ("truncation", "padding"):
        limit = getattr(pipeline, slot)
        yield slot, limit and write_component(limit)
    yield "added_tokens", _added_tokens(pipeline)
    for slot in TYPES:
        yield slot, _slot(slot, getattr(pipeline, slot), pipeline.json_version)
    if pipeline.json_version == "2.0":
        yield "piece_normalizer", _piece_normalizer(pipeline)
        yield "role_to_token", pipeline.origin.facts.get("role_to_token") or None


def _piece_normalizer(pipeline: Pipeline) -> Any:
    match pipeline.pre_tokenizer:
        case [PieceMetaspace() as stage, *_]:
            return {"type": stage.kind, **write_component(stage)}
        case [PrefixSpace(add_prefix_space=True), *_]:
            return {"type": PrefixSpace.kind}
    return None


def _added_tokens(pipeline: Pipeline) -> list[dict[str, Any]]:
    added = pipeline.added_tokens
    if type(added) is AddedTokensV2:
        return [write_component(token) | {"control": token.control} for token in added.tokens]
    if type(added) is not AddedTokens:
        raise TokenizerError(f"{_REFUSAL}how {pipeline.origin.engine} treats special tokens")
    return [write_component(token) for token in added.tokens]


def _slot(slot: str, stages: tuple[Component, ...], version: Version) -> Any:
    equivalents: list[Component] = []
    for stage in stages:
        if type(stage) is Precompiled and stage.precompiled_charsmap is None:
            continue  # It does nothing here, and the engine refuses it.
        try:
            equivalents += in_version_1(stage) if version == "1.0" else [stage]
        except TokenizerError as error:
            raise TokenizerError(f"{_REFUSAL}this {stage.kind} {slot} exactly: {error}") from None
    if len(equivalents) > MAX_STAGES:
        raise TokenizerError(f"its {slot} would have more than the limit of {MAX_STAGES} members")
    return write_stages(slot, tuple(equivalents))


def in_version_1(stage: Component) -> list[Component]:
    """Components of version 1.0 that do what the stage does, or else the stage itself."""
    if type(stage) is AddSpecial:
        before = [stage.bos] if stage.bos and stage.add_bos_token else []
        after = [stage.eos] if stage.eos and stage.add_eos_token else []
        return [TemplateProcessing.around(before, after)] if before or after else []
    if type(stage) is CleanUpSpaces:
        return stage.equivalent()
    if type(stage) is Composite:
        return [Split(pattern) for pattern in oniguruma.guarded(stage.parsed)]
    if type(stage) is Split:
        return [Split(oniguruma.translated(stage.pattern), stage.behavior, stage.invert)]
    if isinstance(stage, Replace | ReplaceDecoder):
        return [replace(stage, pattern=oniguruma.translated(stage.pattern))]
    if type(stage) is ByteLevelDecoder and stage.verbatim:
        return [*respellings(stage.verbatim), ByteLevelDecoder()]
    if isinstance(stage, NormalForm) and stage.current_tables:
        raise TokenizerError("the Unicode tables of tokenizers are older")
    return [stage]
