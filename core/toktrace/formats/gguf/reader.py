"""From a GGUF to a pipeline, and to another pipeline when one of its keys is set."""

from __future__ import annotations

import re
from dataclasses import field, replace
from typing import Any

from toktrace.base.component import Component, option
from toktrace.base.errors import TokenizerError
from toktrace.base.wording import quoted, quoted_list
from toktrace.formats.file import ModelFile, is_for_repair
from toktrace.formats.gguf.contents import NORMAL, TYPE_NAMES, UNUSED, Contents, read_contents
from toktrace.formats.gguf.keys import COMMIT, FIELDS, PREFIX, TEMPLATE_KEY, TYPE_KEY
from toktrace.formats.gguf.metadata import Metadata, read_metadata
from toktrace.formats.gguf.stages import make_stages
from toktrace.formats.gguf.vocabulary_types import Plan, make_plan
from toktrace.pipeline.config_keys import template_name
from toktrace.pipeline.file_keys import FileKey, KeyedOrigin
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages import values

_NAMED_ROLES = ("bos", "eos", "eot", "eom", "unk", "sep", "pad", "mask")
_FILL_IN_FIELDS = ("fim_", "prefix_", "suffix_", "middle_")
_TOKEN_TYPE = re.compile(r"(?:tokenizer\.ggml\.)?token_type\[(.+)\]", re.DOTALL)
_MAX_CHOICES_SHOWN = 10


class _TokenType(Component):
    """One item of `tokenizer.ggml.token_type`."""

    kind = "GGUF"

    type: str = option("The token's type in the file.", choices=TYPE_NAMES)


class _NamedTemplate(Component):
    """A key under `tokenizer.chat_template`."""

    kind = "GGUF"

    source: str | None = option("A chat template other than the default.", None)


def type_key(token_id: int) -> str:
    """The name under which one token's type is set."""
    return f"{TYPE_KEY}[{token_id}]"


class GgufOrigin(KeyedOrigin):
    """`facts` has the file's single values by key, and `stop_ids` and `has_chat_template`."""

    contents: Contents = field(kw_only=True)
    has_tensors: bool = False
    """Whether the file lists any, and goes on after its keys."""
    made_control: tuple[str, ...] = ()
    """Tokens that are plain text by the file, and control tokens to llama.cpp by their spelling."""
    own_warnings: tuple[str, ...] = ()
    own_roles: tuple[str, ...] = ()
    """What of `warnings` and `named_tokens` comes from `contents`, and is renewed with it."""

    def keys(self) -> list[FileKey]:
        keys = self.contents.keys
        return [
            FileKey(name, keys, each)
            for name, each in FIELDS.items()
            if getattr(keys, each.name) is not None or not each.name.startswith(_FILL_IN_FIELDS)
        ]

    def find_key(self, name: str) -> FileKey | None:
        """`tokenizer.ggml.` may be left out. `token_type[...]` takes an id or a token."""
        if found := _TOKEN_TYPE.fullmatch(name):
            token_id = self._id_of(found[1])
            number = self.contents.types[token_id]
            holder = _TokenType(TYPE_NAMES[number if 0 < number < len(TYPE_NAMES) else 0])
            return FileKey(type_key(token_id), holder, holder.option_fields()[0])
        if name in (TYPE_KEY, "token_type"):
            raise TokenizerError(f"{name} is set for one token, as in {type_key(7)}=CONTROL")
        if template := template_name(name.removeprefix("tokenizer.")):
            if template == "default":
                return FileKey(TEMPLATE_KEY, self.contents.keys, FIELDS[TEMPLATE_KEY])
            named = _NamedTemplate(self.contents.named_templates.get(template))
            return FileKey(f"{TEMPLATE_KEY}.{template}", named, named.option_fields()[0])
        full_name = name if name in FIELDS else PREFIX + name
        if full_name not in FIELDS:
            return None
        return FileKey(full_name, self.contents.keys, FIELDS[full_name])

    def _id_of(self, token: str) -> int:
        is_id = re.fullmatch("[0-9]{1,9}", token)
        token_id = int(token) if is_id else self.contents.ids.get(token)
        if token_id is None or token_id >= len(self.contents.pieces):
            raise TokenizerError(f"{self.name} has no token {token if is_id else quoted(token)}")
        return token_id

    def checked(self, key: FileKey, value: Any) -> Any:
        if isinstance(key.holder, _TokenType):
            by_number = {str(number): name for number, name in enumerate(TYPE_NAMES)}
            value = by_number.get(str(value), value.upper() if isinstance(value, str) else value)
        choices = key.field.metadata["choices"]
        if len(choices) > _MAX_CHOICES_SHOWN and value is not None and value not in choices:
            raise TokenizerError(_unknown_value(key.name, value, choices))
        value = values.from_json(key.field, value, key.name)
        if type(value) is int and value >= (size := len(self.contents.pieces)):
            raise TokenizerError(
                f"{key.name} must be the id of a token, 0 to {size - 1}, not {value}"
            )
        return value

    def build(self, settings: dict[str, Any]) -> Pipeline:
        contents = self.contents
        for name, value in settings.items():
            if found := _TOKEN_TYPE.fullmatch(name):
                types = list(contents.types)
                types[int(found[1])] = TYPE_NAMES.index(value)
                contents = replace(contents, types=types)
            elif name.startswith(f"{TEMPLATE_KEY}."):
                changed = {**contents.named_templates, name.removeprefix(f"{TEMPLATE_KEY}."): value}
                kept = {each: text for each, text in changed.items() if text is not None}
                contents = replace(contents, named_templates=kept)
            else:
                keys = replace(contents.keys, **{FIELDS[name].name: value})
                contents = replace(contents, keys=keys)
        try:
            return self.with_contents(contents)
        except TokenizerError as error:
            raise TokenizerError(f"{self.name}: {error}") from None

    def with_contents(self, contents: Contents) -> Pipeline:
        """The pipeline of a file that is like this one but for its `contents`."""
        pipeline, origin = _build(contents, self)
        kept = (text for text in self.warnings if not text.endswith(self.own_warnings))
        earlier = {own: text for own in self.own_warnings for text in self.warnings if own in text}
        own = (earlier.get(text, f"{self.name}: {text}") for text in origin.own_warnings)
        return replace(pipeline, origin=replace(origin, warnings=(*own, *kept)))


def read(file: ModelFile) -> Pipeline:
    with file.open() as stream:
        metadata = read_metadata(stream, file.size)
    if metadata.big_endian:
        file.warn("is big-endian, which llama.cpp loads only on a big-endian machine")
    contents = replace(read_contents(metadata), is_for_repair=is_for_repair.get())
    if contents.unknown_keys:
        file.warn(
            f"has {quoted_list(contents.unknown_keys)}, which llama.cpp at {COMMIT} does not know; "
            "that is ignored here, so the ids may not be the model's"
        )
    blank = GgufOrigin(
        sha256=file.sha256_of_start(metadata.byte_count),
        format="gguf",
        engine="llama.cpp",
        facts=_sizes(metadata),
        contents=contents,
        has_tensors=metadata.tensor_count > 0 and file.size > metadata.byte_count,
    )
    pipeline, origin = _build(contents, blank)
    for warning in origin.own_warnings:
        file.warn(warning)
    return replace(pipeline, origin=origin)


def _build(contents: Contents, earlier: GgufOrigin) -> tuple[Pipeline, GgufOrigin]:
    """The stages, and `earlier` with everything renewed that comes from the contents."""
    plan = make_plan(contents)
    pipeline, table = make_stages(contents, plan), plan.table
    roles = _named_tokens(plan)
    other_roles = {k: v for k, v in earlier.named_tokens.items() if k not in earlier.own_roles}
    templates = dict(contents.named_templates)
    if contents.keys.chat_template is not None:
        templates = {"default": contents.keys.chat_template, **templates}
    facts = {
        **earlier.facts,
        **{name: getattr(contents.keys, each.name) for name, each in FIELDS.items()},
        "stop_ids": sorted(table.stop_ids),
        "has_chat_template": bool(templates),
    }
    if not templates and not earlier.facts.get("has_chat_template"):
        templates = dict(earlier.chat_templates)  # Those of the folder.
    return pipeline, replace(
        earlier,
        contents=contents,
        named_tokens=other_roles | roles,
        chat_templates=templates,
        facts={name: value for name, value in facts.items() if value is not None},
        made_control=tuple(
            table.pieces[i] for i in sorted(table.control) if table.types[i] in (NORMAL, UNUSED)
        ),
        refusals=tuple(table.refusals),
        own_warnings=(*table.refusals, *table.warnings),
        own_roles=tuple(roles),
    )


def _named_tokens(plan: Plan) -> dict[str, str]:
    return {
        f"{role}_token": plan.table.pieces[plan.table.roles[role]]
        for role in _NAMED_ROLES
        if role in plan.table.roles and role not in plan.guessed_roles
    }


def _sizes(metadata: Metadata) -> dict[str, Any]:
    """What the model's own keys say that bears on the tokenizer, and the number of merges."""
    sizes = {
        key: metadata.number(key, "uint32")
        for key in metadata.entries
        if key.endswith((".vocab_size", ".context_length")) and metadata.type_of(key) == "uint32"
    }
    merges = metadata.items(PREFIX + "merges", "string")
    return sizes | ({} if merges is None else {"merge_count": len(merges)})


def _unknown_value(name: str, value: Any, choices: tuple[str, ...]) -> str:
    from difflib import get_close_matches

    near = get_close_matches(str(value)[:100].lower(), choices, n=3, cutoff=0.5)
    hint = (
        f"did you mean {' or '.join(near)}?" if near else f"it knows {', '.join(sorted(choices))}"
    )
    return f"llama.cpp knows no {name} {values.format_value_short(value)}; {hint}"
