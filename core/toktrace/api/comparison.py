"""The public face of comparing."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from toktrace.api.tokenizer import Tokenizer, pipeline_of
from toktrace.comparison.comparison import Comparison
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline, check_text
from toktrace.services import diff
from toktrace.services.black_boxes import Side, compare_sides, is_black_box


def compare(
    a: Tokenizer | Callable[[str], Iterable[int]] | str,
    b: Tokenizer | Callable[[str], Iterable[int]] | str,
    text: str | None = None,
    *,
    messages: Sequence[Mapping[str, Any]] | Mapping[str, Any] | None = None,
    add_special: bool = True,
    parse_special: bool = True,
) -> Comparison:
    """Where two tokenizers differ on a text, and why.

    With `messages`, each renders its own chat template. With neither, this hunts for a minimal
    text that differs, and compares templates, special tokens, stop ids and configs.

    Either side may be a black box, of which only the ids are compared: `function(text)`,
    `"http://HOST:PORT"`, `"exec:COMMAND"` or `"ids:IDS"`.

    The result has `.same`, `.checked`, `.text`, `.differences` (each with `.byte_span`, `.phase`
    and `.cause`) and `.to_dict()`.
    """
    first, second, flags = _side(a), _side(b), EncodeFlags(add_special, parse_special)
    if text is not None:
        if messages is not None:
            raise TypeError("give compare a text or messages, not both")
        check_text(text)
    given, is_chat = text if messages is None else json.dumps(messages), messages is not None
    if isinstance(first, Pipeline) and isinstance(second, Pipeline):
        return diff.compare(diff.ModelPair(first, second), given, flags, is_chat=is_chat)
    return compare_sides(first, second, given, flags, is_chat=is_chat)


def _side(given: Any) -> Side:
    is_box = is_black_box(given) if isinstance(given, str) else callable(given)
    side: Side = given if is_box and not isinstance(given, Tokenizer) else pipeline_of(given)
    return side
