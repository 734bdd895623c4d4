"""A tensor's place in a file, and which of a model's tensors are its embeddings."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from toktrace.base.errors import TokenizerError

_INPUT = re.compile(
    r"(?:^|\.)(?:embed_tokens|wte|word_embeddings?|embed_in|tok_embeddings|token_embd|shared"
    r"|token_embeddings?|tokens_embed|embeddings?|embed|emb|w)$"
)
_OUTPUT = re.compile(
    r"(?:^|\.)(?:(?:lm_head|predictions)(?:\.decoder|\.linear|\.out_proj)?|embed_out|output"
    r"|output_layer|output_projection|proj_out|ff_out|vocab_projector|unembed)$"
)
_SUFFIX = re.compile(r"(?:\.(?:weight|modules_to_save|base_layer|default))+$")
"""PEFT saves an embedding under the name of the wrapper around it."""
_NOT_OF_TOKENS = re.compile(r"\.\d+\.|pos|vis(?:ion|ual)|image|audio|patch|codebook|quantiz")


class NoWeightsError(TokenizerError):
    """There are no embeddings to read, which is no sign of damage."""


class Tensor(NamedTuple):
    """A matrix with a row for each id."""

    name: str
    type: str
    """`F32`, `BF16` or `Q4_K`: the names that safetensors and GGUF have in common are equal."""
    row_count: int
    width: int
    file: str
    byte_offset: int
    byte_count: int
    big_endian: bool = False


class Embeddings(NamedTuple):
    """At least one of the two is there."""

    source: str
    """What to call the weights in a message."""
    input: Tensor | None
    output: Tensor | None
    """None where it is tied to the input, or the model has none."""

    @property
    def tensors(self) -> list[Tensor]:
        return [tensor for tensor in (self.input, self.output) if tensor]


def may_be_embedding(name: str) -> bool:
    return _is_named(name, _INPUT) or _is_named(name, _OUTPUT)


def choose(source: str, matrices: Iterable[Tensor], id_count: int) -> Embeddings:
    """Go by name and, among several, take the one whose rows come nearest to `id_count`.

    Failing that, a matrix counts if it alone has a row for each id, plus some padding.
    """
    ordered = sorted(matrices, key=lambda each: (abs(each.row_count - id_count), len(each.name)))
    first = next((each for each in ordered if _is_named(each.name, _INPUT)), None)
    last = next((each for each in ordered if _is_named(each.name, _OUTPUT)), None)
    fitting = [each for each in ordered if id_count <= each.row_count <= id_count * 1.1 + 128]
    is_doubtful = first is None or first.row_count < id_count / 2
    if is_doubtful and len(others := [each for each in fitting if each is not last]) == 1:
        first = others[0]
    # A classifier's head has the same names, and a row for each label.
    row_count = first.row_count if first else id_count
    if last and not row_count / 2 < last.row_count < row_count * 2:
        last = None
    if first is None and last is None:
        raise NoWeightsError(
            f"{source}: has no tensor that is named or shaped like the embeddings of "
            f"{id_count:,} tokens; if it is an adapter, give its base model as --weights"
        )
    return Embeddings(source, first, last)


def _is_named(name: str, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.search(_SUFFIX.sub("", name))) and not _NOT_OF_TOKENS.search(name)
