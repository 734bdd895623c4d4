"""Options by dotted name: listing, finding and setting them.

They are declared on the stages (`decoder.suffix`). A GGUF also has its file's own keys
(`tokenizer.ggml.pre`), for which see file_keys.py. For configs and templates, see config_keys.py.
"""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Mapping
from dataclasses import Field, dataclass, replace
from typing import Any

from toktrace.base.component import Affix, Component
from toktrace.base.errors import TokenizerError
from toktrace.base.wording import MAX_QUOTED_CHARS, clipped, quoted
from toktrace.pipeline import config_keys
from toktrace.pipeline.file_keys import FileKey, KeyedOrigin
from toktrace.pipeline.pipeline import Phase, Pipeline
from toktrace.pipeline.slots import SLOTS, with_fields, with_slot
from toktrace.stages import values

_SEQUENCES: tuple[Phase, ...] = ("normalizer", "pre_tokenizer", "post_processor", "decoder")
_LIMITS = ("truncation", "padding")
_FILE_SLOT = "file"
_ADDED = re.compile(r"added_tokens\[(.*)\]\.(\w+)", re.DOTALL)


class UnknownOptionError(TokenizerError):
    """This tokenizer has no such option, though another might."""


@dataclass(frozen=True)
class Option:
    name: str
    slot: str
    """The pipeline's field that holds the stage, or `file` for a file's own key."""
    index: int
    stage: Component
    field: Field[Any]

    @property
    def value(self) -> Any:
        return getattr(self.stage, self.field.name)

    @property
    def type(self) -> values.ValueKind:
        return values.value_type(self.field)[0]

    @property
    def is_nullable(self) -> bool:
        return values.value_type(self.field)[1]

    @property
    def about(self) -> str:
        return str(self.field.metadata["about"])

    @property
    def choices(self) -> tuple[str, ...]:
        return tuple(self.field.metadata["choices"])

    @property
    def is_marker(self) -> bool:
        return bool(self.field.metadata["marker"])

    @property
    def affix(self) -> Affix | None:
        """Which end of a piece it marks, if its value is such a mark."""
        affix: Affix | None = self.field.metadata["affix"]
        return affix


def _options(prefix: str, slot: str, index: int, stage: Component) -> Iterator[Option]:
    for field in stage.option_fields():
        yield Option(f"{prefix}.{field.name}", slot, index, stage, field)


def stage_options(pipeline: Pipeline) -> list[Option]:
    """Every option but those of added tokens, in the order of the stages."""
    found: list[Option] = []
    for slot in (*_SEQUENCES[:2], "model", *_SEQUENCES[2:], *_LIMITS):
        if slot in _SEQUENCES:
            for index, placed in enumerate(pipeline.members(slot)):
                found += _options(placed.name, slot, index, placed.stage)
        elif (stage := getattr(pipeline, slot)) is not None:
            found += _options(slot, slot, 0, stage)
    return found


def added_token_options(pipeline: Pipeline, content: str | None = None) -> list[Option]:
    """The options of one added token, or of all. A model may have thousands."""
    return [
        option
        for index, token in enumerate(pipeline.added_tokens.tokens)
        if content in (None, token.content)
        for option in _options(f"added_tokens[{token.content}]", "added_tokens", index, token)
    ]


def file_key_options(pipeline: Pipeline) -> list[Option]:
    """The file's own keys, if its format has any. A key that the file lacks is None."""
    origin = pipeline.origin
    return list(map(_key_option, origin.keys())) if isinstance(origin, KeyedOrigin) else []


def all_options(pipeline: Pipeline) -> list[Option]:
    """Everything to offer a user."""
    return [*stage_options(pipeline), *file_key_options(pipeline), *added_token_options(pipeline)]


def _key_option(key: FileKey) -> Option:
    return Option(key.name, _FILE_SLOT, 0, key.holder, key.field)


def find_option(pipeline: Pipeline, name: str) -> Option:
    """A member's index may be left out where only one member has the option."""
    added = _ADDED.fullmatch(name)
    options = added_token_options(pipeline, added[1]) if added else stage_options(pipeline)
    found = [
        o
        for o in options
        if name in (o.name, f"{o.slot}.{o.field.name}", o.name.replace(".", ".0.", 1))
    ]
    if len(found) == 1:
        return found[0]
    if found:
        raise TokenizerError(f"{name} could mean {' or '.join(o.name for o in found)}")
    if added and not options:
        raise UnknownOptionError(f"{pipeline.origin.name} has no added token {quoted(added[1])}")
    if isinstance(pipeline.origin, KeyedOrigin) and (key := pipeline.origin.find_key(name)):
        return _key_option(key)
    names = [option.name for option in (*options, *(() if added else file_key_options(pipeline)))]
    close = _close_names(name, names)
    hint = f"did you mean {' or '.join(close)}?" if close else f"it has {', '.join(names)}"
    shown = clipped(name, MAX_QUOTED_CHARS)
    raise UnknownOptionError(f"{pipeline.origin.name} has no option {shown}; {hint}")


def _close_names(name: str, names: list[str]) -> list[str]:
    """Those whose last part is like that of `name` or, failing that, that are like it whole."""
    endings = {each: each.rpartition(".")[2] for each in names}
    close = difflib.get_close_matches(name.rpartition(".")[2], set(endings.values()), 2, 0.8)
    by_ending = [each for ending in close for each in names if endings[each] == ending]
    return by_ending[:3] or difflib.get_close_matches(name, names, n=3)


def parse_setting(pipeline: Pipeline, name: str, text: str) -> Any:
    """The value that a user means by typing `text` for an option, or for a whole slot."""
    if config_keys.is_beside_model(name):
        return config_keys.typed_value(name, text)
    if name not in SLOTS:
        return values.from_text(find_option(pipeline, name).field, text)
    import json

    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise TokenizerError(f"{name} takes null, or a component as JSON") from None


def with_options(pipeline: Pipeline, settings: Mapping[str, Any]) -> Pipeline:
    """A changed copy. A slot's bare name, such as `decoder`, takes a whole component as JSON."""
    for name, value in settings.items():
        if name in SLOTS:
            changed = with_slot(pipeline, name, value)
        elif key := config_keys.config_key(name, pipeline.origin.configs):
            name, changed = key.name, _with_config_value(pipeline, key, value)
        elif (template := config_keys.template_name(name)) and pipeline.origin.format != "gguf":
            changed = _with_template(pipeline, template, value)
        elif (option := find_option(pipeline, name)).slot == _FILE_SLOT:
            pipeline = _with_file_key(pipeline, option, value)
            continue
        else:
            name = option.name
            value = values.from_json(option.field, value, name, option.value)
            changed = pipeline
            if value != option.value:
                changed = with_fields(
                    pipeline, **{option.slot: _slot_with(pipeline, option, value)}
                )
        if changed is not pipeline:
            others = (change for change in pipeline.changes if change[0] != name)
            pipeline = replace(changed, changes=(*others, (name, _recorded(value))))
    return pipeline


def _with_config_value(pipeline: Pipeline, key: config_keys.ConfigKey, value: Any) -> Pipeline:
    origin = pipeline.origin
    if origin.format == "gguf":
        raise UnknownOptionError(f"{origin.name} has no {key.name}: llama.cpp reads no {key.file}")
    configs = key.set_in(origin.configs, value)
    if configs == origin.configs:
        return pipeline
    if origin.reconfigure is None:
        return replace(pipeline, origin=replace(origin, configs=configs))
    changed: Pipeline = origin.reconfigure(pipeline, configs)
    if changed.model is not pipeline.model:  # A class has built the stages again.
        own = {n: v for n, v in pipeline.changes if not config_keys.is_beside_model(n)}
        changed = with_options(changed, own)
    return replace(changed, changes=pipeline.changes)


def _with_template(pipeline: Pipeline, name: str, source: Any) -> Pipeline:
    if not isinstance(source, str | None):
        raise TokenizerError(f"{config_keys.template_option(name)} takes text, or null")
    if source == pipeline.origin.chat_templates.get(name):
        return pipeline
    templates = {**pipeline.origin.chat_templates, name: source}
    kept = {each: text for each, text in templates.items() if text is not None}
    return replace(pipeline, origin=replace(pipeline.origin, chat_templates=kept))


def _with_file_key(pipeline: Pipeline, option: Option, value: Any) -> Pipeline:
    """Build the stages again. Earlier changes to them stay, unless this key decides the same."""
    origin = pipeline.origin
    assert isinstance(origin, KeyedOrigin)
    value = origin.checked(FileKey(option.name, option.stage, option.field), value)
    if value == option.value:
        return pipeline
    keys: dict[str, Any] = {}
    to_stages: dict[str, Any] = {}
    for name, earlier in pipeline.changes:
        key = origin.find_key(name)
        (keys if key and key.name == name else to_stages)[name] = earlier
    rebuilt = origin.build({option.name: value})
    rebuilt = replace(rebuilt, changes=tuple((keys | {option.name: value}).items()))
    other_value = not value if isinstance(value, bool) else option.value
    otherwise = origin.build({option.name: other_value}) if to_stages else rebuilt
    kept = {
        name: earlier
        for name, earlier in to_stages.items()
        if _decided(otherwise, name) == _decided(rebuilt, name)
    }
    return with_options(rebuilt, kept)


def _decided(pipeline: Pipeline, name: str) -> Any:
    """What setting `name` would replace: a whole slot, or one option's value."""
    if config_keys.is_beside_model(name):
        return None
    if name in (*_SEQUENCES, *_LIMITS):
        return getattr(pipeline, name)
    try:
        return find_option(pipeline, name).value
    except UnknownOptionError:
        return getattr(pipeline, name.partition(".")[0].partition("[")[0])


def _recorded(value: Any) -> Any:
    """As JSON that gives this value again, which for a pattern includes keeping its dialect."""
    is_foreign = getattr(value, "dialect", "literal") not in (
        "literal",
        "oniguruma",
        *values.SYNTAXES,
    )
    return value.source if is_foreign else values.to_json(value)


def _slot_with(pipeline: Pipeline, option: Option, value: Any) -> Any:
    stage = replace(option.stage, **{option.field.name: value})
    if option.slot == "added_tokens":
        tokens = pipeline.added_tokens.tokens
        changed: Any = (*tokens[: option.index], stage, *tokens[option.index + 1 :])
        return replace(pipeline.added_tokens, tokens=changed)
    if option.slot in _SEQUENCES:
        stages = getattr(pipeline, option.slot)
        return (*stages[: option.index], stage, *stages[option.index + 1 :])
    return stage


def has_same_stages(one: Pipeline, other: Pipeline) -> bool:
    """For two copies of one model, whether they are set to do the same."""
    slots = ("added_tokens", *_SEQUENCES, *_LIMITS)
    return (
        type(one.model) is type(other.model)
        and one.model.settings() == other.model.settings()
        and all(getattr(one, slot) == getattr(other, slot) for slot in slots)
    )


def uncarried_markers(pipeline: Pipeline) -> dict[str, str]:
    """A message, by option name, for each prefix or suffix that no vocabulary entry carries."""
    found = {}
    for option in stage_options(pipeline):
        if (side := option.affix) and isinstance(mark := option.value, str) and mark:
            carries = str.startswith if side == "prefix" else str.endswith
            if not any(carries(p, mark) and p != mark for p in pipeline.model.vocabulary.ids):
                found[option.name] = (
                    f"{option.name} is {mark!r}, but no vocabulary entry carries that {side}; "
                    f"it has to be set when the model is trained"
                )
    return found
