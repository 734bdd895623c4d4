"""Read what a model's configs and GGUF keys declare: stop ids, sizes, templates and tokens.

`doctor`, `diff`, `audit` and chats all read them here, so that they agree on which file counts.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from toktrace.pipeline.config_keys import processor_key

if TYPE_CHECKING:
    from toktrace.pipeline.pipeline import Pipeline

Config = Mapping[str, Any]

ADDED_TOKENS_FILE = "added_tokens.json"
TOKENIZER_CONFIG = "tokenizer_config.json"
TOKEN_FILES = (TOKENIZER_CONFIG, "special_tokens_map.json")
"""The files that name special tokens."""
TOKEN_LIST_KEYS = ("extra_special_tokens", "additional_special_tokens")
"""The list of special tokens without a role, in transformers 5 and in 4."""
CLEANS_BPE_KEY = "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output"
GENERATION_FILES = ("generation_config.json", "config.json")
"""`generate` reads the first, or else the second."""

PRE_KEY = "tokenizer.ggml.pre"
TYPE_KEY = "tokenizer.ggml.token_type"
_GGUF_ROLE_NAMES = {"unk": "unknown", "sep": "seperator", "pad": "padding"}


def is_gguf(pipeline: Pipeline) -> bool:
    return pipeline.origin.format == "gguf"


def uses_pre(pipeline: Pipeline) -> bool:
    """Whether it is a GGUF of the type whose split `tokenizer.ggml.pre` names."""
    return pipeline.origin.facts.get("tokenizer.ggml.model") == "gpt2"


def gguf_role_key(role: str) -> str:
    """The end of the key that holds a role's id: `padding_token_id` for `pad`."""
    return f"{_GGUF_ROLE_NAMES.get(role, role)}_token_id"


def own_configs(pipeline: Pipeline) -> Mapping[str, Config]:
    """The config files that are part of a model. llama.cpp reads none that lie beside a GGUF."""
    return {} if is_gguf(pipeline) else pipeline.origin.configs


def own_templates(pipeline: Pipeline) -> Mapping[str, str]:
    """The chat templates, less any that a GGUF borrowed from its folder on loading."""
    is_borrowed = is_gguf(pipeline) and not pipeline.origin.facts["has_chat_template"]
    return {} if is_borrowed else pipeline.origin.chat_templates


def processor_template(pipeline: Pipeline) -> str | None:
    """The template that `AutoProcessor` reads: its own, or else the tokenizer's."""
    configs = own_configs(pipeline)
    file, key = processor_key(configs)
    source = configs.get(file, {}).get(key)
    return source if source and isinstance(source, str) else own_templates(pipeline).get("default")


def text_config(config: Config) -> Config:
    """The language model's part of a multimodal config.json, or else the whole."""
    parts = map(config.get, ("text_config", "llm_config", "decoder"))
    return next((part for part in parts if isinstance(part, dict)), config)


def generation_value(config: Config, key: str) -> Any:
    """A key such as `eos_token_id`. The top level wins over the language model's part."""
    value = config.get(key)
    return text_config(config).get(key) if value is None else value


def vocab_size(pipeline: Pipeline) -> int | None:
    """The number of embeddings by config.json. The language model's part wins."""
    config = pipeline.origin.configs.get("config.json", {})
    size = text_config(config).get("vocab_size", config.get("vocab_size"))
    return size if type(size) is int and size > 0 else None


def ids_in(value: Any) -> frozenset[int]:
    """The ids in a config's value, which is one id or a list."""
    items = value if isinstance(value, list) else [value]
    return frozenset(item for item in items if type(item) is int)


def stop_ids_by_file(pipeline: Pipeline) -> dict[str, frozenset[int]]:
    """The stop ids of each file that declares any, with the deciding file first."""
    origin = pipeline.origin
    if is_gguf(pipeline):
        found = {"the GGUF": frozenset(origin.facts["stop_ids"])}
    else:
        configs = ((name, origin.configs.get(name, {})) for name in GENERATION_FILES)
        found = {name: ids_in(generation_value(each, "eos_token_id")) for name, each in configs}
    return {name: ids for name, ids in found.items() if ids}


def stop_ids(pipeline: Pipeline) -> frozenset[int]:
    """The ids at which a generation stops."""
    return next(iter(stop_ids_by_file(pipeline).values()), frozenset())


def configured_tokens(config: Config) -> Iterator[tuple[str, str, Config]]:
    """Each well-formed entry of `added_tokens_decoder`: its id as written, text and flags."""
    entries = config.get("added_tokens_decoder")
    for key, entry in entries.items() if isinstance(entries, dict) else ():
        if isinstance(entry, dict) and isinstance(content := entry.get("content"), str):
            yield key, content, entry
