"""Reading a chat's JSON, for a front that edits it as messages."""

from toktrace.chat.messages import REASONING_KEYS, read_chat

__all__ = ["REASONING_KEYS", "read_chat"]
