"""Texts that tokenizers 0.23 and 1.0 may encode differently with one tokenizer."""

from __future__ import annotations

from collections.abc import Iterator

from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.added_tokens import AddedToken

RECENT_TEXTS = (
    *("\u32ff", "\U000105c9", "\ua7f1"),  # They decompose since Unicode 12.1, 16 and 17.
    *("a\u07fd\u0301", "a\u0301\u07fd"),  # A combining mark since 11.
    *("the\u061dend", "the\u166dend"),  # Punctuation since 14, and until 12.
    "the\U0001246fend 1\U0001246f2",  # A number, and a capital letter, that only 1.0 knows.
    "\ua7dd",
)
"""Characters from each Unicode table that 1.0 renewed."""
_MAX_TOKENS_OF_A_KIND = 6


def added_token_texts(pipeline: Pipeline, word: str) -> Iterator[str]:
    """Each kind of added token beside a word, whitespace, itself and the other kinds."""
    kinds: dict[tuple[object, ...], list[AddedToken]] = {}
    for token in pipeline.added_tokens.tokens:
        kinds.setdefault((*token.settings().values(), token.content.isspace()), []).append(token)
    for tokens in kinds.values():
        for content in (token.content for token in tokens[:_MAX_TOKENS_OF_A_KIND]):
            yield from (f"{word} {content} {word}", f"{content}{word}", f"{word}{content}")
            yield from (f"{word}{content * 2} {word}", f" {content}  {word}\n\n{content}\n\n")
        yield from (f"{tokens[0].content}{others[0].content}" for others in kinds.values())


def rare_texts(pipeline: Pipeline) -> Iterator[str]:
    """Characters that are newer than 0.23's tables, alone and beside a `single_word` token."""
    yield from RECENT_TEXTS
    if token := next((each for each in pipeline.added_tokens.tokens if each.single_word), None):
        yield from (f"{token.content}\u07fd", f"{token.content}\u0558")
