"""Find a BOS or EOS token that was written twice, as in `<s> <s> Hello`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from toktrace.pipeline.pipeline import Pipeline
    from toktrace.pipeline.tokens import Token, Tokens


def doubled_token(
    pipeline: Pipeline, tokens: Tokens, role: Literal["bos", "eos"]
) -> tuple[Token, Token] | None:
    """The outer and the inner token, where the ids start with BOS twice or end with EOS twice.

    Whitespace between them is skipped. Whatever the post-processor adds counts as BOS or EOS.
    """
    edge = tokens[:4] if role == "bos" else tokens[:-5:-1]
    solid = [token for token in edge if token.piece.strip("▁ĠĊ \n")]
    if len(solid) < 2 or solid[0].id != solid[1].id or solid[1].byte_span is None:
        return None
    outer, inner = solid[:2]
    named = pipeline.origin.named_tokens.get(f"{role}_token")
    return (outer, inner) if outer.byte_span is None or outer.piece == named else None
