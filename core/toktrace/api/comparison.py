"""The public face of comparing."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from toktrace.api.tokenizer import Tokenizer, pipeline_of
from toktrace.comparison import comparison
from toktrace.comparison.comparison import Comparison
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import check_text


def compare(
    a: Tokenizer,
    b: Tokenizer,
    text: str | None = None,
    *,
    messages: Sequence[Mapping[str, Any]] | Mapping[str, Any] | None = None,
    add_special: bool = True,
    parse_special: bool = True,
) -> Comparison:
    """Where two tokenizers differ on a text, and why.

    With `messages`, each renders its own chat template. With neither, this hunts for a minimal
    text that differs, and compares templates, special tokens, stop ids and configs.

    The result has `.same`, `.checked`, `.text`, `.differences` (each with `.byte_span`, `.phase`
    and `.cause`) and `.to_dict()`.
    """
    pipelines, flags = (pipeline_of(a), pipeline_of(b)), EncodeFlags(add_special, parse_special)
    if messages is None:
        if text is not None:
            check_text(text)
        return comparison.compare(*pipelines, text, flags)
    if text is not None:
        raise TypeError("give compare a text or messages, not both")
    from toktrace.chat import read_chat

    return comparison.compare(*pipelines, read_chat(json.dumps(messages)), flags)
