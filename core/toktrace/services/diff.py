"""Comparing two models: on a text, on a chat, or as a whole."""

from __future__ import annotations

from toktrace.comparison.comparison import Comparison, compare_pair
from toktrace.comparison.pair import ModelPair
from toktrace.pipeline.flags import EncodeFlags

__all__ = ["Comparison", "ModelPair", "compare"]


def compare(
    pair: ModelPair, text: str | None, flags: EncodeFlags, *, is_chat: bool = False
) -> Comparison:
    """With no text, this hunts for one that differs, which takes seconds."""
    if text is not None and is_chat:
        from toktrace.chat import read_chat

        return compare_pair(pair, read_chat(text), flags)
    return compare_pair(pair, text, flags)
