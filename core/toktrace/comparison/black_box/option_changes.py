"""Changes to try that the known model itself offers: its flags, options and a GGUF's keys."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import listed
from toktrace.comparison.black_box.variants import Change, Order, Variant, editing
from toktrace.explain.flips import other_values
from toktrace.formats.gguf.b9222 import older_build, with_older_stages
from toktrace.formats.gguf.pre_table import DISTINCT_NAMES, PRE_TABLE
from toktrace.formats.gguf.reader import GgufOrigin
from toktrace.pipeline.config_keys import setting_text
from toktrace.pipeline.declared import PRE_KEY, uses_pre
from toktrace.pipeline.options import Option, find_option, stage_options, with_options
from toktrace.pipeline.pipeline import PHASES, Phase, Pipeline
from toktrace.stages.values import format_value

_FLAG_PHASES: dict[str, Phase] = {"add_special": "post_processor", "parse_special": "added_tokens"}
_SWITCH = (True, False)
_KEYS: dict[str, tuple[Phase, tuple[Any, ...]]] = {
    "add_bos_token": ("post_processor", _SWITCH),
    "add_eos_token": ("post_processor", _SWITCH),
    "add_space_prefix": ("normalizer", _SWITCH),
    "remove_extra_whitespaces": ("normalizer", _SWITCH),
    "normalizer.lowercase": ("normalizer", _SWITCH),
    "normalizer.strip_accents": ("normalizer", _SWITCH),
    "normalizer.nfc": ("normalizer", _SWITCH),
    "metaspace.prepend_scheme": ("pre_tokenizer", ("first", "never")),
    "general.name": ("added_tokens", (None, "Phi-3", "modern-bert")),
}
_MORE_VALUES = {"max_input_chars_per_word": (100, 200, 1_000_000), "unk_token": (None,)}


def flag_changes(known: Variant) -> Iterator[Change]:
    for name, phase in _FLAG_PHASES.items():
        own = getattr(known.flags, name)
        values = format_value(own), format_value(not own)
        yield Change(phase, name, values, f"{name} were {values[1]}", partial(_flipped, name))


def _flipped(name: str, variant: Variant) -> Variant:
    return replace(variant, flags=variant.flags.flipped(name))


def option_changes(pipeline: Pipeline) -> Iterator[Change]:
    """Each other value of each option. A GGUF's keys come first, since they can be saved."""
    if isinstance(pipeline.origin, GgufOrigin):
        yield from _gguf_changes(pipeline, pipeline.origin)
    for option in stage_options(pipeline):
        if option.slot != "decoder":
            phase: Phase = option.slot if option.slot in PHASES else "post_processor"
            more = _MORE_VALUES.get(option.field.name, ())
            for value in (*other_values(pipeline, option), *more):
                if value != option.value:
                    yield option_change(phase, option, value)


def option_change(phase: Phase, option: Option, value: Any) -> Change:
    values = format_value(option.value), format_value(value)
    is_key = option.slot == "file"
    return Change(
        phase,
        option.name,
        ("missing", values[1]) if is_key and option.value is None else values,
        f"{option.name} were {values[1]}",
        editing(partial(with_options, settings={option.name: value})),
        Order.FILE_KEY if is_key else Order.OPTION,
        replaces=option.name,
        typed=f"{option.name}={setting_text(option.name, value)}",
    )


def _gguf_changes(pipeline: Pipeline, origin: GgufOrigin) -> Iterator[Change]:
    build = older_build(origin)
    if build.undone and not build.refusals:
        clause = "the file were read by an older llama.cpp such as b9222"
        make = editing(_as_older)
        yield Change("model", "llama.cpp", ("followed", "b9222"), clause, make, Order.OLDER_BUILD)
    keys = dict(_KEYS)
    if uses_pre(pipeline):
        own = PRE_TABLE[origin.facts.get(PRE_KEY) or "default"]
        others = (name for name in DISTINCT_NAMES if PRE_TABLE[name].spelling is own.spelling)
        keys["pre"] = "pre_tokenizer", tuple(name for name in others if PRE_TABLE[name] != own)
    for name, (phase, values) in keys.items():
        option = find_option(pipeline, name)
        yield from (option_change(phase, option, v) for v in values if v != option.value)


def _as_older(pipeline: Pipeline) -> Pipeline:
    older = with_older_stages(pipeline)
    if older is None:
        raise TokenizerError("b9222 does not load this file")
    return older


def with_build_details(change: Change, without: Variant, texts: list[str]) -> Change:
    """The change to an older build, with what that build does differently on these texts."""
    if change.order is not Order.OLDER_BUILD:
        return change
    assert isinstance(without.pipeline.origin, GgufOrigin)
    build = older_build(without.pipeline.origin)
    current = Variant(build.current, without.flags)
    seen = [
        (each, older.pipeline)
        for each, pipeline in build.undone
        if (older := Variant(pipeline, without.flags))
        and any(older.ids(text) != current.ids(text) for text in texts)
    ]
    if not seen:
        return change
    phases = (p for p in PHASES if getattr(seen[0][1], p) != getattr(build.current, p))
    clause = f"{change.clause}, which {listed(each.behavior for each, _ in seen)}"
    return replace(change, phase=next(phases, "model"), clause=clause)
