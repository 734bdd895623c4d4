"""The single-valued GGUF keys that decide how llama.cpp tokenizes, and the names of the others."""

from __future__ import annotations

from dataclasses import Field
from typing import Any

from toktrace.base.component import Component, option
from toktrace.formats.gguf.metadata import Metadata
from toktrace.formats.gguf.pre_table import PRE_TABLE
from toktrace.stages.values import value_type

COMMIT = "f5e6915c2"
"""The commit of llama.cpp that is followed."""
PREFIX = "tokenizer.ggml."
TEMPLATE_KEY = "tokenizer.chat_template"
TYPE_KEY = PREFIX + "token_type"
MODELS = ("llama", "gpt2", "gemma4", "whitespace", "bert", "t5", "plamo2", "plamo3")
PREPEND_SCHEMES = ("never", "first", "always")


class Keys(Component):
    """None stands for a key that the file lacks, so that llama.cpp takes its default."""

    kind = "GGUF"

    model: str = option("The type of vocabulary.", choices=MODELS)
    pre: str | None = option("How BPE splits text, by name.", None, choices=tuple(PRE_TABLE))
    add_bos_token: bool | None = option("Start with the BOS token.", None)
    add_eos_token: bool | None = option("End with the EOS token.", None)
    add_sep_token: bool | None = option("Put SEP between a pair; one text ignores it.", None)
    add_space_prefix: bool | None = option("Put a space first, and after special tokens.", None)
    remove_extra_whitespaces: bool | None = option("In t5, one space before each word.", None)
    clean_spaces: bool | None = option("Decode without the space before punctuation.", None)
    lowercase: bool | None = option("In bert and whitespace, lowercase the text.", None)
    strip_accents: bool | None = option("In bert, drop accents. Unset, follows lowercase.", None)
    nfc: bool | None = option("In t5, compose the text (NFC) first.", None)
    prepend_scheme: str | None = option(
        "In BPE, `first` starts the text with ▁.", None, choices=PREPEND_SCHEMES
    )
    bos_token_id: int | None = option("The first token: BOS, or CLS in bert.", None)
    eos_token_id: int | None = option("The token that ends a text.", None)
    eot_token_id: int | None = option("The token that ends a turn.", None)
    eom_token_id: int | None = option("The token that ends a message.", None)
    unknown_token_id: int | None = option("Stands for text that has no token.", None)
    seperator_token_id: int | None = option("SEP, the last token in bert.", None)
    padding_token_id: int | None = option("The padding token.", None)
    mask_token_id: int | None = option("The mask token.", None)
    fim_pre_token_id: int | None = option("Opens a fill-in prefix.", None)
    fim_suf_token_id: int | None = option("Opens a fill-in suffix.", None)
    fim_mid_token_id: int | None = option("Opens the text to fill in.", None)
    fim_pad_token_id: int | None = option("Pads a fill-in prompt.", None)
    fim_rep_token_id: int | None = option("Opens a repository's name.", None)
    fim_sep_token_id: int | None = option("Separates files.", None)
    prefix_token_id: int | None = option("The old name of fim_pre_token_id.", None)
    suffix_token_id: int | None = option("The old name of fim_suf_token_id.", None)
    middle_token_id: int | None = option("The old name of fim_mid_token_id.", None)
    chat_template: str | None = option("The default chat template.", None)
    name: str | None = option("Some names make special tokens absorb whitespace.", None)
    architecture: str | None = option("Some make <mask> absorb the whitespace before it.", None)


_OTHER_NAMES = {
    **{name: f"{PREFIX}normalizer.{name}" for name in ("lowercase", "strip_accents", "nfc")},
    "prepend_scheme": PREFIX + "metaspace.prepend_scheme",
    "chat_template": TEMPLATE_KEY,
    "name": "general.name",
    "architecture": "general.architecture",
}
FIELDS: dict[str, Field[Any]] = {
    _OTHER_NAMES.get(field.name, PREFIX + field.name): field for field in Keys.option_fields()
}
"""The fields of `Keys`, by their names in a file."""

_ARRAYS = ("tokens", "token_type", "scores", "merges", "precompiled_charsmap")
_WITHOUT_EFFECT = ("token_type_count", "cls_token_id", "suppress_tokens", "dna_auto_tags")
KNOWN_KEYS = frozenset(
    {
        *FIELDS,
        *(PREFIX + name for name in (*_ARRAYS, *_WITHOUT_EFFECT)),
        *("tokenizer.huggingface.json", "tokenizer.rwkv.world"),
        *("tokenizer.chat_templates", "tokenizer.tts_dicts"),
    }
)
_KNOWN_FAMILIES = (TEMPLATE_KEY + ".", "tokenizer.tts_dict.")


def read_keys(metadata: Metadata) -> Keys:
    def value(key: str, field: Field[Any]) -> Any:
        kind = value_type(field)[0]
        if kind == "str":
            return metadata.text(key)
        return metadata.flag(key) if kind == "bool" else metadata.number(key, "uint32")

    present = ((key, field) for key, field in FIELDS.items() if key in metadata.entries)
    return Keys(**{field.name: value(key, field) for key, field in present})


def unknown_keys(metadata: Metadata) -> tuple[str, ...]:
    """The file's `tokenizer.*` keys that llama.cpp does not know."""
    return tuple(
        key
        for key in metadata.entries
        if key.startswith("tokenizer.")
        and key not in KNOWN_KEYS
        and not key.startswith(_KNOWN_FAMILIES)
    )


def or_default(flag: bool | None, default: bool) -> bool:
    return default if flag is None else flag
