"""The sample chats that `diff` compares on."""

from toktrace.chat.editing import chat_document
from toktrace.chat.samples import SUITE

__all__ = ["SUITE", "chat_document"]
