"""Chats: messages, the prompt that a template makes of them, each token's origin, and masks."""

from toktrace.chat.arguments import template_for
from toktrace.chat.control_tokens import doubled_bos, stop_tokens, typed_controls
from toktrace.chat.failure import ChatError, ChatFailure
from toktrace.chat.messages import Chat, read_chat, sample_chat, with_parsed_arguments
from toktrace.chat.prompt import AssistantSpan, Mask, MessagePart, Prompt, TokenOrigin
from toktrace.chat.render import (
    has_generation_tags,
    render_chat,
    render_chats,
    template_line,
    try_render,
)

__all__ = [
    "AssistantSpan",
    "Chat",
    "ChatError",
    "ChatFailure",
    "Mask",
    "MessagePart",
    "Prompt",
    "TokenOrigin",
    "doubled_bos",
    "has_generation_tags",
    "read_chat",
    "render_chat",
    "render_chats",
    "sample_chat",
    "stop_tokens",
    "template_for",
    "template_line",
    "try_render",
    "typed_controls",
    "with_parsed_arguments",
]
