"""Listing a loaded model's options, and making a copy with some of them changed."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from toktrace.base.memo import cached_on_owner
from toktrace.pipeline import options
from toktrace.pipeline.config_keys import setting_text
from toktrace.pipeline.options import Option
from toktrace.services.open_models import LiveModel, Model
from toktrace.stages import values
from toktrace.stages.values import format_value_short

__all__ = [
    "Option",
    "all_options",
    "find_option",
    "format_value_short",
    "have_same_settings",
    "offered_values",
    "parsed_value",
    "typed_value",
    "with_typed_settings",
    "with_values",
]

_Typed = tuple[tuple[str, str], ...]


class OptionList(NamedTuple):
    in_order: list[Option]
    by_name: dict[str, Option]


@cached_on_owner
def all_options(model: LiveModel) -> OptionList:
    """With those of its added tokens, a model may have 30,000."""
    found = options.all_options(model.pipeline)
    return OptionList(found, {option.name: option for option in found})


def find_option(model: LiveModel, name: str) -> Option:
    return options.find_option(model.pipeline, name)


def offered_values(option: Option, original: Model | None) -> dict[str, str]:
    """Values worth offering, as they are typed, each with a note."""
    offered = dict.fromkeys(("true", "false") if option.type == "bool" else option.choices, "")
    if option.is_nullable:
        offered["null"] = "not set"
    if option.type == "str" and not option.choices:
        offered['""'] = "empty"
    if option.type != "Charsmap":
        if isinstance(original, LiveModel) and (
            before := all_options(original).by_name.get(option.name)
        ):
            offered[typed_value(before)] = "in the file"
        offered[typed_value(option)] = "now"
    return offered


def typed_value(option: Option) -> str:
    """As `parsed_value` reads it."""
    return setting_text(option.name, values.to_json(option.value)) or '""'


def parsed_value(model: LiveModel, name: str, typed: str) -> Any:
    return options.parse_setting(model.pipeline, name, typed)


def with_values(model: LiveModel, new: Mapping[str, Any]) -> tuple[LiveModel, list[str]]:
    """The changed model, and warnings, such as of a new suffix that no entry carries."""
    changed = options.with_options(model.pipeline, new)
    if changed is model.pipeline:
        return model, []
    has_marker = any(each.affix and each.name in new for each in options.stage_options(changed))
    uncarried = options.uncarried_markers(changed) if has_marker else {}
    warnings = [text for name, text in uncarried.items() if name in new]
    warnings += (each for each in changed.origin.warnings if each not in model.info.origin.warnings)
    return LiveModel(changed), warnings


def with_typed_settings(model: LiveModel, own: _Typed, shared: _Typed) -> tuple[LiveModel, _Typed]:
    """The changed model, and those of the `shared` settings that it has no option for."""
    pipeline, unfit = model.pipeline, []
    for name, typed in (*shared, *own):
        try:
            value = options.parse_setting(pipeline, name, typed)
            pipeline = options.with_options(pipeline, {name: value})
        except options.UnknownOptionError:
            if (name, typed) in own:
                raise
            unfit.append((name, typed))
    return (model if pipeline is model.pipeline else LiveModel(pipeline)), tuple(unfit)


def have_same_settings(model: LiveModel, original: Model) -> bool:
    if not isinstance(original, LiveModel):
        return False
    a, b = model.pipeline, original.pipeline
    stated = ("facts", "configs", "chat_templates")
    is_stated_alike = all(getattr(a.origin, name) == getattr(b.origin, name) for name in stated)
    return is_stated_alike and options.has_same_stages(a, b)
