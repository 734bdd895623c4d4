"""A chat's control tokens: those that stop a generation, a doubled BOS, and any typed as text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from toktrace.explain.doubled_tokens import doubled_token
from toktrace.pipeline.declared import stop_ids_by_file

if TYPE_CHECKING:
    from toktrace.chat.prompt import Prompt, TokenOrigin
    from toktrace.pipeline.pipeline import Pipeline
    from toktrace.pipeline.tokens import Token, Tokens


def stop_tokens(pipeline: Pipeline) -> tuple[str, ...]:
    """The pieces at which any of the model's files would stop a generation."""
    named = (pipeline.origin.named_tokens.get(f"{role}_token") for role in ("eos", "eot", "eom"))
    ids = (id_ for each in stop_ids_by_file(pipeline).values() for id_ in sorted(each))
    return tuple(dict.fromkeys(filter(None, (*named, *map(pipeline.piece, ids)))))


def doubled_bos(pipeline: Pipeline, prompt: Prompt, tokens: Tokens) -> int | None:
    """The id of a start token that the post-processor or the template puts before a second one."""
    pair = doubled_token(pipeline, tokens, "bos")
    return pair[0].id if pair and prompt.origin(pair[1].byte_span).kind != "message" else None


def typed_controls(
    pipeline: Pipeline, prompt: Prompt, tokens: Tokens
) -> list[tuple[Token, TokenOrigin]]:
    """The control tokens that were parsed out of a message's own text.

    An added token that is not special counts if the template uses it, as many do `<tool_call>`,
    except in the assistant's messages, where it belongs.
    """
    markers = {
        token.id
        for token in pipeline.added_tokens.tokens
        if token.content.strip()
        and not token.content.isalnum()
        and token.content in prompt.template
    }
    found, watched = [], markers | pipeline.special_ids
    for index, id_ in enumerate(tokens.ids):
        if id_ not in watched or (span := tokens.byte_spans[index]) is None:
            continue
        token, origin = tokens[index], prompt.origin(span)
        if (
            id_ == pipeline.model.unknown_id
            and token.piece.encode() not in prompt.data[slice(*span)]
        ):
            continue
        if origin.kind == "message" and (id_ in pipeline.special_ids or origin.role != "assistant"):
            found.append((token, origin))
    return found
