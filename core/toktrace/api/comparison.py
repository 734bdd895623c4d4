"""The public face of comparing."""

from __future__ import annotations

from toktrace.api.tokenizer import Tokenizer, pipeline_of
from toktrace.comparison import comparison
from toktrace.comparison.comparison import Comparison
from toktrace.pipeline.flags import EncodeFlags


def compare(
    a: Tokenizer,
    b: Tokenizer,
    text: str | None = None,
    *,
    add_special: bool = True,
    parse_special: bool = True,
) -> Comparison:
    """Where two tokenizers differ on a text, and why. With no text, hunt for a minimal one.

    The result has `.same`, `.text`, `.differences` (each with `.byte_span`, `.phase` and `.cause`)
    and `.to_dict()`.
    """
    return comparison.compare(
        pipeline_of(a), pipeline_of(b), text, EncodeFlags(add_special, parse_special)
    )
