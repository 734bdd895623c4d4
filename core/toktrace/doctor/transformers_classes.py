"""What the tokenizer classes of transformers 4 and 5 do with a tokenizer.json."""

from __future__ import annotations

import json
from importlib.resources import files
from typing import Any

from toktrace.doctor.subject import Subject
from toktrace.formats.classes.choice import has_own_code

SLOTS = ("normalizer", "pre_tokenizer", "model", "decoder")
ADDS_BOS_BY_DEFAULT = {
    "CodeLlamaTokenizer": True,
    "CohereTokenizer": True,
    "GemmaTokenizer": True,
    "GPTNeoXTokenizer": False,
    "LlamaTokenizer": True,
}
"""The classes of transformers 4 that call `update_post_processor`, which replaces the file's."""


def _table(name: str) -> dict[str, Any]:
    """One of the files that scripts/tokenizer_classes.py writes."""
    return dict(json.loads(files("toktrace.doctor").joinpath(name).read_text(encoding="utf-8")))


def named_class(subject: Subject) -> str | None:
    """The class that the configs name, unless they also name code of their own to load it with."""
    configs = subject.config, subject.origin.configs.get("config.json", {})
    name = next(filter(None, (config.get("tokenizer_class") for config in configs)), None)
    return name if isinstance(name, str) and not has_own_code(subject.origin.configs) else None


def versions_with_class(name: str) -> list[int]:
    """The major versions in which AutoTokenizer finds this name."""
    names = _table("class_names.json")
    spellings = {4: {name, f"{name}Fast"}, 5: {name, name.removesuffix("Fast")}}
    return [major for major, each in spellings.items() if not each.isdisjoint(names[str(major)])]


def class_with_own_post_processor(subject: Subject) -> str | None:
    """The named class, if in transformers 4 it goes by `add_bos_token` and `add_eos_token`."""
    name = (named_class(subject) or "").removesuffix("Fast")
    return name if name in ADDS_BOS_BY_DEFAULT else None


def built_by(name: str, subject: Subject) -> dict[str, Any] | None:
    """The stages that a class of transformers 5 builds, or None if it loads the file as it is."""
    table = _table("tokenizer_classes.json")
    row = table["classes"].get(name.removesuffix("Fast"))
    if row is None:
        return None
    given = ((switch, subject.config.get(switch)) for switch in row["switches"])
    key = ",".join(f"{s}={json.dumps(value)}" for s, value in given if isinstance(value, bool))
    parts = row["builds"].get(key, row["builds"][""])
    return {slot: table["parts"][part] for slot, part in zip(SLOTS, parts, strict=True)}
