"""Chats: messages, the prompt that a model's template makes of them, and each token's origin."""

from toktrace.chat.control_tokens import doubled_bos, typed_controls
from toktrace.chat.messages import Chat, read_chat, sample_chat
from toktrace.chat.prompt import MessagePart, Prompt, TokenOrigin, render_chat

__all__ = [
    "Chat",
    "MessagePart",
    "Prompt",
    "TokenOrigin",
    "doubled_bos",
    "read_chat",
    "render_chat",
    "sample_chat",
    "typed_controls",
]
