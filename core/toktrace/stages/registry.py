"""The registry of tokenizer.json's component types, and reading and writing one slot of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import MISSING, Field, fields
from typing import Any

from toktrace.base.component import Component
from toktrace.base.errors import Refusal, TokenizerError
from toktrace.stages import decoders as de
from toktrace.stages import normalizers as no
from toktrace.stages import piece_normalizers as pieces
from toktrace.stages import post_processors as po
from toktrace.stages import pre_tokenizers as pre
from toktrace.stages.base import TextStage
from toktrace.stages.values import (
    SYNTAXES,
    Version,
    format_value_short,
    from_json,
    to_json,
    value_type,
)
from toktrace.text.patterns import Pattern

Warn = Callable[[str], None]

# Those that may leave out their type come first, in the order in which the engine tries them.
TYPES: dict[str, tuple[type[Component], ...]] = {
    "normalizer": (
        *(no.BertNormalizer, no.Strip, no.Precompiled, no.Replace, no.Prepend),
        *(no.StripAccents, no.Nfc, no.Nfd, no.Nfkc, no.Nfkd, no.Lowercase, no.Nmt),
        no.ByteLevelNormalizer,
    ),
    "pre_tokenizer": (
        *(pre.BertPreTokenizer, pre.ByteLevel, pre.CharDelimiterSplit, pre.Metaspace),
        *(pre.Whitespace, pre.WhitespaceSplit, pre.Split, pre.Punctuation, pre.Digits),
        *(pre.UnicodeScripts, pre.FixedLength),
    ),
    "post_processor": (
        *(po.RobertaProcessing, po.BertProcessing, po.TemplateProcessing),
        po.ByteLevelProcessing,
    ),
    "decoder": (
        *(de.BpeDecoder, de.WordPieceDecoder, de.Ctc, de.ReplaceDecoder, de.StripDecoder),
        *(de.ByteLevelDecoder, de.MetaspaceDecoder, de.Fuse, de.ByteFallback),
    ),
}
_UNTYPED_COUNTS = {"normalizer": 5, "pre_tokenizer": 0, "post_processor": 3, "decoder": 5}
_MEMBERS = {
    "normalizer": "normalizers",
    "pre_tokenizer": "pretokenizers",
    "post_processor": "processors",
    "decoder": "decoders",
}
_ALIASES = {"Bert": "BertNormalizer"}
_ROBERTA_FLAGS = ("trim_offsets", "add_prefix_space")
_MAY_BE_LEFT_OUT = {"use_regex", "split", "prepend_scheme", "length"}
_NOT_IN_FILE = {
    *("current_tables", "unicode_tables", "verbatim", "enabled", "wraps_around"),
    *("declared_id", "control"),
}
"""Fields that are no key of a component in tokenizer.json 1.0."""
_BYTE_LEVEL_FLAGS = {"add_prefix_space": False, "trim_offsets": True}
_DEFAULTS_IN_2: dict[type[Component], dict[str, Any]] = {
    pre.Split: {"behavior": "Isolated", "invert": False},
    pre.Digits: {"individual_digits": False},
    pre.ByteLevel: _BYTE_LEVEL_FLAGS,
    po.ByteLevelProcessing: _BYTE_LEVEL_FLAGS,
    de.ByteLevelDecoder: _BYTE_LEVEL_FLAGS,
}
"""What version 2.0 may leave out, though 1.0 may not."""
MAX_DEPTH = 32
MAX_STAGES = 200
MAX_BYTE_LEVELS = 6
"""Each of these stages doubles a text that is not ASCII."""


def read_stages(
    slot: str, value: Any, warn: Warn, place: str = "", *, version: Version = "1.0"
) -> tuple[Any, ...]:
    """The stages that a slot of tokenizer.json describes, with nested Sequences flattened."""
    place = place or slot
    if value is None and place == slot:
        return (de.NoDecoder(),) if slot == "decoder" else ()
    if not isinstance(value, dict):
        raise TokenizerError(
            f"{place} must be an object with a type, not {format_value_short(value)}"
        )
    if value.get("type") is None and _MEMBERS[slot] in value:
        if slot != "normalizer":
            warn(Refusal(f"{place} has no type, which tokenizers refuses; took Sequence"))
    elif value.get("type") != "Sequence":
        component = _type_of(slot, value, place)
        if version == "2.0":
            if component is pre.FixedLength and value.get("length") == 0:
                return ()  # It cuts nowhere.
            value = _DEFAULTS_IN_2.get(component, {}) | value
            if component is po.TemplateProcessing and value.get("special_tokens") is None:
                component = po.IdTemplate
        stage = read_component(component, _with_prepend_scheme(value, place, warn), place, warn)
        if fault := _fault(component, value) or _pattern_fault(stage, version):
            warn(Refusal(f"{place} {fault}, which tokenizers refuses"))
        return (stage,)
    members = value.get(_MEMBERS[slot])
    if not isinstance(members, list):
        raise TokenizerError(
            f"{place}.{_MEMBERS[slot]} must be a list, not {format_value_short(members)}"
        )
    if place.count(".") >= MAX_DEPTH:
        raise TokenizerError(f"{slot} nests sequences past the limit of {MAX_DEPTH}")
    stages: list[Any] = []
    for index, member in enumerate(members):
        stages += read_stages(slot, member, warn, f"{place}.{index}", version=version)
        if len(stages) > MAX_STAGES:
            raise TokenizerError(f"{slot} has more than the limit of {MAX_STAGES} members")
    if sum(type(it) in (no.ByteLevelNormalizer, pre.ByteLevel) for it in stages) > MAX_BYTE_LEVELS:
        raise TokenizerError(
            f"{slot} has more than the limit of {MAX_BYTE_LEVELS} ByteLevel stages; one is enough"
        )
    return tuple(stages)


def read_piece_normalizer(value: Any, warn: Warn) -> tuple[pieces.PieceNormalizer, ...]:
    match value:
        case None:
            return ()
        case {"type": "PrefixSpace"}:
            return (pieces.PrefixSpace(),)
        case {"type": "Metaspace"}:
            return (read_component(pieces.PieceMetaspace, value, "piece_normalizer", warn),)
    raise TokenizerError(
        "piece_normalizer must be null, or an object whose type is Metaspace or PrefixSpace, "
        f"not {format_value_short(value)}"
    )


def old_spellings(slot: str, value: Any, place: str = "") -> Iterator[str]:
    """How a slot that `read_stages` accepts is written in a way that `tokenizers` 1.0 refuses."""
    place = place or slot
    if value is None:
        return
    if value.get("type") is None:
        yield f"{place} has no type"
    elif value["type"] in _ALIASES:
        yield f"{place} has the old type name {value['type']}"
    elif value["type"] == "BertNormalizer" and "strip_accents" not in value:
        yield f"{place}.strip_accents is missing"
    elif value["type"] == "FixedLength" and "length" not in value:
        yield f"{place}.length is missing"
    elif value["type"] == "Sequence":
        if slot == "pre_tokenizer" and place != slot:
            yield f"{place} is a Sequence inside a Sequence"
        if slot == "post_processor" and not value[_MEMBERS[slot]]:
            yield f"{place} is an empty Sequence"
        for index, member in enumerate(value[_MEMBERS[slot]]):
            yield from old_spellings(slot, member, f"{place}.{index}")


def _pattern_fault(stage: Component, version: Version) -> str | None:
    pattern = getattr(stage, "pattern", None)
    if isinstance(pattern, Pattern) and pattern.dialect != "literal":
        if version == "2.0" and pattern.dialect not in SYNTAXES:
            return "has a Regex without a syntax"
        if version == "1.0" and pattern.dialect in SYNTAXES:
            return "has a Regex with a syntax, as only version 2.0 may"
    return None


def _type_of(slot: str, value: dict[str, Any], place: str) -> type[Component]:
    name = value.get("type")
    # The engine tells these two apart by their fields alone.
    if name is None or name in ("RobertaProcessing", "BertProcessing"):
        for each in TYPES[slot][: _UNTYPED_COUNTS[slot]]:
            if all(
                field.name in value for field in _file_fields(each) if _is_needed(each, field)
            ) and not (each is po.RobertaProcessing and None in map(value.get, _ROBERTA_FLAGS)):
                return each
    for each in TYPES[slot]:
        if isinstance(name, str) and each.kind == _ALIASES.get(name, name):
            return each
    known = ", ".join(sorted([*(each.kind for each in TYPES[slot]), "Sequence"]))
    problem = "has no type" if name is None else f"has the unknown type {format_value_short(name)}"
    raise TokenizerError(f"{place} {problem}; the known types are {known}")


def _with_prepend_scheme(value: dict[str, Any], place: str, warn: Warn) -> dict[str, Any]:
    """Turn the `add_prefix_space` of an old Metaspace into its `prepend_scheme`."""
    if value.get("type") != "Metaspace":
        return value
    value = {name: each for name, each in value.items() if each is not None}
    if value.get("add_prefix_space") is False and value.get("prepend_scheme") != "never":
        if "prepend_scheme" in value:
            raise TokenizerError(f"{place}.add_prefix_space is false, against its prepend_scheme")
        warn(Refusal(f"{place} lacks prepend_scheme 'never', without which tokenizers refuses it"))
        value["prepend_scheme"] = "never"
    return value


def _fault(component: type[Component], value: dict[str, Any]) -> str | None:
    """Why the engine refuses a component that toktrace can read, if it does."""
    if component is no.Precompiled and not value.get("precompiled_charsmap"):
        return "has no precompiled_charsmap"
    if component is no.Precompiled and value.get("type") is None:
        return "has no type"
    if value.get("type") == "Metaspace" and value.get("prepend_scheme", "") is None:
        return "has a null prepend_scheme"
    if component is po.TemplateProcessing:
        for name in ("single", "pair"):
            if not isinstance(value[name], list) or not all(map(_is_template_part, value[name])):
                return f"has an entry in `{name}` without an id and a type_id"
        tokens = value["special_tokens"]
        if not isinstance(tokens, dict) or not all(map(_is_template_token, tokens.values())):
            return "has an entry in `special_tokens` without an id, ids and tokens"
    return None


def _is_template_part(part: Any) -> bool:
    match part:
        case {"Sequence": {"id": "A" | "B", "type_id": int()}}:
            return True
        case {"SpecialToken": {"id": str(), "type_id": int()}}:
            return True
    return False


def _is_template_token(token: Any) -> bool:
    match token:
        case {"id": str(), "ids": list(), "tokens": list()}:
            return True
    return False


def _file_fields(component: type[Component]) -> list[Field[Any]]:
    return [field for field in fields(component) if field.name not in _NOT_IN_FILE]


def _is_needed(component: type[Component], field: Field[Any]) -> bool:
    if field.default is MISSING:
        return True
    has_default = component in (pre.Punctuation, po.Truncation) and field.name != "strategy"
    return not (has_default or field.name in _MAY_BE_LEFT_OUT or value_type(field)[1])


def read_component(component: type[Component], value: Any, place: str, warn: Warn) -> Any:
    if not isinstance(value, dict):
        raise TokenizerError(f"{place} must be an object, not {format_value_short(value)}")
    found = {}
    for field in _file_fields(component):
        name = f"{place}.{field.name}"
        if field.name in value:
            found[field.name] = from_json(field, value[field.name], name)
        elif field.default is MISSING:
            raise TokenizerError(f"{name} is missing")
        elif _is_needed(component, field):
            warn(
                Refusal(
                    f"{name} is missing, which tokenizers refuses; took "
                    f"{format_value_short(field.default)}"
                )
            )
    return component(**found)


def write_stages(slot: str, stages: tuple[Component, ...]) -> Any:
    """The slot's value in tokenizer.json. A stage that it cannot express is refused by name."""
    if stages and isinstance(stages[-1], de.ModelBytesDecoder):
        stages = (*stages[:-1], *stages[-1].ignored)
    if slot == "decoder" and [type(stage) for stage in stages] == [de.NoDecoder]:
        return None
    members = []
    for stage in stages:
        if isinstance(stage, TextStage) and stage.own_name:
            continue
        if type(stage) not in (*TYPES[slot], po.IdTemplate) or not _is_expressible(stage):
            raise TokenizerError(f"tokenizer.json cannot express this {stage.kind} {slot} exactly")
        members.append({"type": stage.kind, **write_component(stage)})
    if len(members) == 1:
        return members[0]
    return {"type": "Sequence", _MEMBERS[slot]: members} if members or slot == "decoder" else None


def _is_expressible(stage: Component) -> bool:
    pattern = getattr(stage, "pattern", None)
    if isinstance(pattern, Pattern) and pattern.dialect not in ("oniguruma", "literal", *SYNTAXES):
        return False
    return not any(getattr(stage, name, None) for name in ("current_tables", "verbatim"))


def write_component(component: Component) -> dict[str, Any]:
    names = (field.name for field in _file_fields(type(component)))
    return {name: to_json(getattr(component, name)) for name in names}
