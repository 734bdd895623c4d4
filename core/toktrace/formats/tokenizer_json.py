"""Reading tokenizer.json: version 1.0 as `tokenizers` 0.23 does, and version 2.0 as 1.0 does."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from toktrace.base.errors import Refusal, TokenizerError
from toktrace.formats.json_models import read_model
from toktrace.formats.json_text import JOINED_KEY
from toktrace.models.vocabulary import Vocabulary
from toktrace.pipeline.origin import Origin
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.added_tokens import AddedToken, AddedTokens
from toktrace.stages.normalizers import ByteLevelNormalizer, Lowercase, NormalForm, Prepend, Replace
from toktrace.stages.post_processors import Padding, Truncation
from toktrace.stages.registry import (
    TYPES,
    Warn,
    old_spellings,
    read_component,
    read_piece_normalizer,
    read_stages,
)
from toktrace.stages.values import Version, format_value_short

NO_ID = -1
"""For a token that declares no id, until it is numbered."""
MAX_REPLACEMENT_CHARS = 1000
_KEYS = {*TYPES, "version", "truncation", "padding", "added_tokens", "model"}
_KEYS_IN_2 = {*_KEYS, "piece_normalizer", "role_to_token"}
_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")


def read(document: Any, warn: Warn) -> Pipeline:
    """From the parsed file."""
    if not isinstance(document, dict) or "model" not in document:
        raise TokenizerError("has no model, so it is not a tokenizer.json")
    version = document.get("version", "1.0")
    if version not in ("1.0", "2.0"):
        raise TokenizerError(
            f'version is {format_value_short(version)}; only "1.0" and "2.0" are known'
        )
    if version == "1.0" and document.get("piece_normalizer") is not None:
        raise TokenizerError('has a piece_normalizer, so its version must be "2.0"')
    for key in sorted(document.keys() - (_KEYS if version == "1.0" else _KEYS_IN_2))[:1]:
        warn(Refusal(f"has the unknown key {key!r:.60}, which tokenizers refuses; it was ignored"))
    stages: dict[str, Any] = {
        slot: read_stages(slot, document.get(slot), warn, version=version) for slot in TYPES
    }
    for slot in ("normalizer", "decoder"):
        _check_replacements(slot, stages[slot])
    for slot, limit in (("truncation", Truncation), ("padding", Padding)):
        if document.get(slot) is not None:
            stages[slot] = read_component(limit, document[slot], slot, warn)
    model = read_model(document["model"], warn, version)
    tokens = _added_tokens(document.get("added_tokens", []), warn)
    pipeline = Pipeline(model, numbered(tokens, model.vocabulary, version), **stages)
    spellings = tuple(each for slot in TYPES for each in old_spellings(slot, document.get(slot)))
    if version == "2.0":
        return _finish_version_2(pipeline, document, spellings, warn)
    facts = _merge_facts(document["model"]) | {
        "model_keys": tuple(key for key in document["model"] if key != JOINED_KEY),
        "written_pre_tokenizer": document.get("pre_tokenizer"),
        "old_spellings": spellings,
    }
    pipeline = replace(pipeline, origin=Origin(facts=facts))
    pipeline.layout(add_special=True)  # Post-processors that cannot work together fail now.
    return pipeline


def _merge_facts(model: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(merges := model.get("merges"), list):
        return {}
    are_pairs = JOINED_KEY in model or list in map(type, merges[-1:])
    return {"merge_count": len(merges), "merges_are_pairs": are_pairs}


def _finish_version_2(
    pipeline: Pipeline, document: dict[str, Any], spellings: tuple[str, ...], warn: Warn
) -> Pipeline:
    from toktrace.pipeline.version_2 import as_version_2, model_faults

    roles = _roles(document.get("role_to_token"))
    origin = Origin(
        named_tokens={role.removesuffix("_token") + "_token": p for role, p in roles.items()},
        facts=_merge_facts(document["model"]) | {"role_to_token": roles},
    )
    stages = (
        *read_piece_normalizer(document.get("piece_normalizer"), warn),
        *pipeline.pre_tokenizer,
    )
    pipeline = as_version_2(replace(pipeline, pre_tokenizer=stages, origin=origin))
    for fault in (*spellings, *model_faults(pipeline.model)):
        warn(Refusal(f"{fault}, which tokenizers refuses"))
    for name in _refills_empty_text(pipeline):
        warn(
            f"{name} matches empty text, so the engine adds its content where earlier normalizers "
            "left nothing; toktrace gives no tokens there"
        )
    return pipeline


def _refills_empty_text(pipeline: Pipeline) -> Iterator[str]:
    """The Replace normalizers that would act on a text after another had deleted all of it."""
    can_be_empty = False
    for _, name, stage, _ in pipeline.members("normalizer"):
        if isinstance(stage, Replace) and stage.content:
            if can_be_empty and stage.pattern.spans(""):
                yield name
        elif not isinstance(stage, NormalForm | Lowercase | Prepend | ByteLevelNormalizer):
            can_be_empty = True


def _roles(value: Any) -> dict[str, str]:
    roles = {} if value is None else value
    try:
        "".join([*roles.keys(), *roles.values()]).encode()
    except (AttributeError, TypeError, UnicodeError):
        raise TokenizerError(
            f'role_to_token must be null or like {{"eos_token": "</s>"}}, '
            f"not {format_value_short(value)}"
        ) from None
    return dict(roles)


def _check_replacements(slot: str, stages: tuple[Any, ...]) -> None:
    """Refuse Replace stages that multiply one another's content, which could fill the memory."""
    replacing = [stage for stage in stages if stage.kind == "Replace" and len(stage.content) > 1]
    for index, first in enumerate(replacing):
        grown = first.content
        for later in replacing[index + 1 :]:
            if len(grown) <= MAX_REPLACEMENT_CHARS:
                between = later.pattern.split(grown)[::2]
                grown = later.content[: MAX_REPLACEMENT_CHARS + 1].join(between)
        if len(grown) > MAX_REPLACEMENT_CHARS:
            raise TokenizerError(
                f"{slot} turns one match of {first.pattern.source!r:.40} into more than the limit "
                f"of {MAX_REPLACEMENT_CHARS:,} characters; check its Replace stages"
            )


def _added_tokens(entries: Any, warn: Warn) -> Iterable[AddedToken]:
    if not isinstance(entries, list):
        raise TokenizerError(f"added_tokens must be a list, not {format_value_short(entries)}")
    for index, entry in enumerate(entries):
        try:
            id_, content = entry["id"], entry["content"].encode().decode()
            flags = [entry[flag] for flag in _FLAGS]
            is_valid = type(id_) is int and id_ >= 0 and set(map(type, flags)) == {bool}
        except (KeyError, TypeError, AttributeError, UnicodeError):
            is_valid = False
        if is_valid:
            token = AddedToken(id_, content, *flags)
        else:  # The slower reader says what is wrong.
            token = read_component(AddedToken, entry, f"added_tokens[{index}]", warn)
        if type(control := entry.get("control", False)) is not bool:
            raise TokenizerError(f"added_tokens[{index}].control must be true or false")
        yield replace(token, control=True) if control else token


def numbered(
    tokens: Iterable[AddedToken], vocabulary: Vocabulary, version: Version = "1.0"
) -> AddedTokens:
    """Number tokens as `AddedVocabulary::add_tokens` does, whatever ids they declare."""
    ids: dict[str, int] = {}
    by_id: dict[int, AddedToken] = {}
    next_id = len(vocabulary)
    for token in tokens:
        if not token.content:
            continue
        id_ = ids.get(token.content, vocabulary.ids.get(token.content))
        if id_ is None:
            id_, next_id = next_id, next_id + 1
        elif token.content in ids and by_id[id_].special and version == "1.0":
            token = replace(token, special=True)
        ids[token.content] = id_
        if id_ != token.id:
            token = replace(token, id=id_, declared_id=None if token.id == NO_ID else token.id)
        by_id[id_] = token
    return AddedTokens(tuple(by_id.values()))
