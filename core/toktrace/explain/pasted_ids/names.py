"""What the name of a list or a column says of its numbers: `input_ids`, `attention_mask`."""

from __future__ import annotations

import re
from typing import Literal

Role = Literal["shape", "other", "ids", "labels", ""]
"""A `shape` is part of how an array is printed. Empty is a name that says nothing."""

_NAMES: dict[Role, str] = {
    "shape": "shapes?|sizes?|dims|dtype|device|place|strides?|ndim|grad_fn|num_tokens",
    "other": (
        r"masks?|offsets?|mapping|spans?|lengths?|(?:seq)?lens|logits|(?:log)?probs|scores|"
        r"positions?|(?:type|position|segment|words?|sequence|stop|stop.token)[\W_]ids|"
        r"(?:bos|eos|pad|unk|request|req|seq|run|job|user)[\W_](?:token[\W_])?ids?|"
        r"(?:max|min|n|total)[\W_](?:new[\W_])?tokens"
    ),
    "labels": r"labels?|targets?|(?:label|target)[\W_]ids",
    "ids": r"\w*ids|id|tokens?|toks|sequences",
}
_ROLES = {role: re.compile(rf"(?:^|[\W_])(?:{names})$") for role, names in _NAMES.items()}
_OTHER_COLUMNS = re.compile(
    r"""\#|no?\.?|unnamed:\ 0(?:\.\d)?|__index_level_0__|changed.by|origin|model
    |(?:.*[\W_])?(?:index|idx|pos|row|line|step|rank|count|len|start|end|bytes?|text|string|word
      |pieces?|score|(?:log)?prob|freq|frequency)
    |(?:.*[\W_])?(?:type|position|segment|word|sequence|row|doc|sample|example|batch)[\W_]?id""",
    re.VERBOSE,
)


def role_of(phrase: str) -> Role:
    """By its last words: `prompt token ids` are ids, and `stop token ids` are not."""
    phrase = phrase[-80:].lower()
    return next((role for role, names in _ROLES.items() if names.search(phrase)), "")


def column_role(name: str) -> Role:
    """A table has more kinds of column that hold no ids, such as `index` and `byte_start`."""
    name = re.sub(r"(?<=[a-z])(?=I[dD]s?$)", "_", name).lower()
    role = "other" if _OTHER_COLUMNS.fullmatch(name) else role_of(name)
    return "other" if role == "shape" else role
