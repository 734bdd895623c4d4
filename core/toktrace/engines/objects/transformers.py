"""A transformers tokenizer, on any of its backends, with its special tokens and settings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.engines.objects import tokenizers
from toktrace.engines.objects.live import ObjectEngine, Reading, class_names, shallow_copy
from toktrace.formats.classes.choice import named_tokens
from toktrace.formats.folder import Folder
from toktrace.pipeline.config_keys import Configs
from toktrace.pipeline.declared import CLEANS_BPE_KEY, TOKENIZER_CONFIG
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.clean_up import CleanUpSpaces
from toktrace.stages.decoders import Fuse, ReplaceDecoder
from toktrace.text.patterns import Pattern

_SETTINGS = (
    *("model_max_length", "padding_side", "truncation_side", "split_special_tokens"),
    *("clean_up_tokenization_spaces", CLEANS_BPE_KEY, "sanitize_control_tokens"),
)


def read_processor(processor: Any) -> Reading:
    """A processor's own chat template replaces its tokenizer's."""
    tokenizer = getattr(processor, "tokenizer", None)
    if "transformers.PreTrainedTokenizerBase" not in class_names(tokenizer):
        raise TokenizerError("has no tokenizer")
    copy = shallow_copy(tokenizer)
    copy.chat_template = getattr(processor, "chat_template", None) or copy.chat_template
    return read(copy)._replace(parts=(tokenizer,))


def read(tokenizer: Any) -> Reading:
    backend = getattr(tokenizer, "backend_tokenizer", None)
    copy = shallow_copy(tokenizer)
    caller = cache(lambda: _safe_to_call(tokenizer, backend))
    engine = ObjectEngine(
        lambda text, add_special: caller()(text, add_special_tokens=add_special)["input_ids"],
        lambda ids, skip_special: copy.decode(ids, skip_special_tokens=skip_special),
    )
    is_sampling = getattr(getattr(tokenizer, "sp_model", None), "_enable_sampling", False)
    random_setting = "enable_sampling" if is_sampling else tokenizers.random_setting(backend)
    reading = Reading(lambda: _pipelines(tokenizer, backend), engine, random_setting)
    if backend is not None or _is_mistral(tokenizer):
        return reading
    from toktrace.engines.objects.python_backend import is_guessed

    return reading._replace(guessed=("_tokenize",) if is_guessed(tokenizer) else ())


def _is_mistral(tokenizer: Any) -> bool:
    return any("MistralCommon" in name for name in class_names(tokenizer))


def _safe_to_call(tokenizer: Any, backend: Any) -> Any:
    """A call resets the backend's truncation, padding and splitting, so a copy is called.

    A class for translation also sets a new post-processor. Copying the backend takes as long as
    loading it, so that is spared where a call would change nothing.
    """
    copy = shallow_copy(tokenizer)
    copy.deprecation_warnings = {}
    if backend is None:
        return copy
    is_reset = backend.truncation is None and backend.padding is None
    is_reset &= backend.encode_special_tokens == tokenizer.split_special_tokens
    is_stock = type(tokenizer).__module__.startswith("transformers.")
    if not (is_reset and is_stock) or hasattr(tokenizer, "_switch_to_input_mode"):
        copy._tokenizer = deepcopy(backend)
    return copy


def _pipelines(tokenizer: Any, backend: Any) -> Iterator[Pipeline]:
    cleans_up = bool(tokenizer.clean_up_tokenization_spaces)
    found: Iterable[Pipeline]
    if backend is not None:
        # What an earlier call left in the backend is undone by the next.
        own = replace(tokenizers.backend_pipeline(backend), truncation=None, padding=None)
        own = replace(own, origin=replace(own.origin, format="transformers"))
        found = [_with_suffix_as_space(own) if "decode" in vars(backend) else own]
        # transformers 4 has no such setting, and cleans up after any model.
        cleans_up &= own.model.kind != "BPE" or getattr(tokenizer, CLEANS_BPE_KEY, True)
    elif _is_mistral(tokenizer):
        from toktrace.engines.objects.mistral import mistral_pipeline

        add_eos = tokenizer.eos_token_id in tokenizer.build_inputs_with_special_tokens([])
        found = [mistral_pipeline(tokenizer.tokenizer, add_eos=add_eos)]
    else:
        from toktrace.engines.objects.python_backend import python_pipelines

        found = python_pipelines(tokenizer)
    for pipeline in found:
        pipeline = tokenizers.with_specials_split(pipeline, tokenizer.split_special_tokens)
        decoder = (*pipeline.decoder, CleanUpSpaces()) if cleans_up else pipeline.decoder
        yield _with_settings(replace(pipeline, decoder=decoder), tokenizer)


def _with_suffix_as_space(pipeline: Pipeline) -> Pipeline:
    """CLIP's class wraps its backend's `decode` in a function that does this."""
    from toktrace.engines.objects.python_backend import STRIPPED

    suffix = getattr(pipeline.model, "end_of_word_suffix", None)
    more = (Fuse(), ReplaceDecoder(Pattern.literal(suffix), " "), STRIPPED) if suffix else ()
    return replace(pipeline, decoder=(*pipeline.decoder, *more))


def _with_settings(pipeline: Pipeline, tokenizer: Any) -> Pipeline:
    """The origin gets the config that the object would save, which is where checks look."""
    roles = tokenizer.special_tokens_map
    named = {role: token for role, token in roles.items() if isinstance(token, str)}
    config = {name: getattr(tokenizer, name) for name in _SETTINGS if hasattr(tokenizer, name)}
    templates = tokenizer.chat_template or {}
    place = str(tokenizer.name_or_path or "")
    origin = replace(
        pipeline.origin,
        name=Folder(Path(place)).label if place else pipeline.origin.name,
        named_tokens=named,
        chat_templates={"default": templates} if isinstance(templates, str) else dict(templates),
        configs={TOKENIZER_CONFIG: named | config},
        reconfigure=_with_configs,
        facts={**pipeline.origin.facts, "name_or_path": place or None},
    )
    return replace(pipeline, origin=origin)


def _with_configs(pipeline: Pipeline, configs: Configs) -> Pipeline:
    origin = replace(pipeline.origin, configs=configs, named_tokens=named_tokens(configs))
    return replace(pipeline, origin=origin)
