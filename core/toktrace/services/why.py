"""Explaining a token of the vocabulary, named by its id, its piece or its text."""

from __future__ import annotations

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import clipped
from toktrace.explain.why import Explanation, explain_token, find_tokens, near_pieces
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline
from toktrace.report import shell
from toktrace.report.blocks import plain
from toktrace.report.tokens import piece_list

__all__ = ["Explanation", "explain_token", "ids_named"]


def ids_named(
    pipeline: Pipeline, typed: str, flags: EncodeFlags, id_lead: str = "--id "
) -> list[int]:
    """The tokens that a user may mean. If there is none, the error says what comes near."""
    if ids := find_tokens(pipeline, typed):
        return ids
    parts = [f'{pipeline.label} has no token "{clipped(typed, 80)}"']
    if typed.isascii() and typed.isdigit():
        parts.append(f"for an id, write {id_lead}{typed[:20]}")
    elif tokens := pipeline.tokenize(typed, flags.text_only):
        pieces = plain(piece_list(tokens, limit=12))
        parts.append(f"that text encodes as {pieces}, and `toktrace trace` shows why")
    if near := near_pieces(pipeline, typed):
        parts.append(f"near pieces: {' '.join(map(shell.quoted, near))}")
    raise TokenizerError("; ".join(parts))
