"""Reading tokenizer.json, the format of `tokenizers`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.formats.json_models import read_model
from toktrace.formats.json_text import JOINED_KEY
from toktrace.models.vocabulary import Vocabulary
from toktrace.pipeline.origin import Origin
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.added_tokens import AddedToken, AddedTokens
from toktrace.stages.post_processors import Padding, Truncation
from toktrace.stages.registry import TYPES, Warn, read_component, read_stages
from toktrace.stages.values import format_value_short

NO_ID = -1
"""For a token that declares no id, until it is numbered."""
MAX_REPLACEMENT_CHARS = 1000
_KEYS = {*TYPES, "version", "truncation", "padding", "added_tokens", "model"}
_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")


def read(document: Any, warn: Warn) -> Pipeline:
    """From the parsed file."""
    if not isinstance(document, dict) or "model" not in document:
        raise TokenizerError("has no model, so it is not a tokenizer.json")
    if document.get("version", "1.0") != "1.0":
        raise TokenizerError(
            f'version is {format_value_short(document["version"])}; only "1.0" is known'
        )
    for key in sorted(document.keys() - _KEYS)[:1]:
        warn(f"has the unknown key {key!r:.60}, which tokenizers refuses; it was ignored")
    stages: dict[str, Any] = {slot: read_stages(slot, document.get(slot), warn) for slot in TYPES}
    for slot in ("normalizer", "decoder"):
        _check_replacements(slot, stages[slot])
    for slot, limit in (("truncation", Truncation), ("padding", Padding)):
        if document.get(slot) is not None:
            stages[slot] = read_component(limit, document[slot], slot, warn)
    model = read_model(document["model"], warn)
    added = numbered(_added_tokens(document.get("added_tokens", []), warn), model.vocabulary)
    merges = document["model"].get("merges")
    facts: dict[str, Any] = {
        "model_keys": tuple(key for key in document["model"] if key != JOINED_KEY),
        "written_pre_tokenizer": document.get("pre_tokenizer"),
    }
    if isinstance(merges, list):
        are_pairs = JOINED_KEY in document["model"] or list in map(type, merges[-1:])
        facts |= {"merge_count": len(merges), "merges_are_pairs": are_pairs}
    pipeline = Pipeline(model, added, origin=Origin(facts=facts), **stages)
    pipeline.layout(add_special=True)  # Post-processors that cannot work together fail now.
    return pipeline


def _check_replacements(slot: str, stages: tuple[Any, ...]) -> None:
    """Replace stages that feed on each other's content multiply it until it fills the memory."""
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
            is_sound = type(id_) is int and id_ >= 0 and set(map(type, flags)) == {bool}
        except (KeyError, TypeError, AttributeError, UnicodeError):
            is_sound = False
        if is_sound:
            yield AddedToken(id_, content, *flags)
        else:  # The slower reader says what is wrong.
            yield read_component(AddedToken, entry, f"added_tokens[{index}]", warn)


def numbered(tokens: Iterable[AddedToken], vocabulary: Vocabulary) -> AddedTokens:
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
        elif token.content in ids and by_id[id_].special:
            token = replace(token, special=True)
        ids[token.content] = id_
        if id_ != token.id:
            token = replace(token, id=id_, declared_id=None if token.id == NO_ID else token.id)
        by_id[id_] = token
    return AddedTokens(tuple(by_id.values()))
