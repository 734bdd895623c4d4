"""The interface of a black box."""

from __future__ import annotations

import os
from collections.abc import Mapping
from numbers import Integral
from typing import Any, ClassVar, NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import clipped, quoted
from toktrace.engines.process import NoAnswerError
from toktrace.pipeline.flags import EncodeFlags

KEY_VARIABLE = "TOKTRACE_API_KEY"
MAX_LABEL_CHARS = 100
_MAX_ID = (1 << 32) - 1


class RefusedError(TokenizerError):
    """The black box is running, but will not take this input. The message is its reason."""


class ChatRules(NamedTuple):
    """Where a server's documented handling of a chat departs from `apply_chat_template`."""

    variables: Mapping[str, Any]
    """What the template is given unless the chat says otherwise."""
    always_prompts: bool = False
    """Whether `add_generation_prompt` cannot be turned off."""
    continues_answer: bool = False
    """Whether a last assistant message is left open, as by `continue_final_message`."""
    joins_parts: bool = False
    """Whether the text parts of a message's content are joined with newlines."""
    adds_special: bool = False
    """Whether the prompt gets the model's BOS and EOS if the template did not write them."""


class ChatReply(NamedTuple):
    ids: list[int]
    prompt: str | None = None
    """None for a server that gives only the ids."""


class BlackBox:
    """Something that gives ids. One that cannot answer raises NoAnswerError."""

    label: str
    takes_any_text: ClassVar[bool] = True
    always_on: tuple[str, ...] = ()
    """The flags that it is documented to have no switch for."""

    def encode(self, text: str, flags: EncodeFlags) -> list[int]:
        raise NotImplementedError

    def close(self) -> None:
        """End its process or connection."""


class ChatBox(BlackBox):
    """A black box that also renders chats."""

    chat_rules: ChatRules

    def encode_chat(self, messages: list[Any], variables: Mapping[str, Any]) -> ChatReply:
        raise NotImplementedError

    def chat_template(self) -> str | None:
        """The source of its template, if it tells."""
        return None


def checked_ids(reply: object) -> list[int]:
    if not isinstance(reply, list):
        raise NoAnswerError(f"gave {shown(reply)}, which is not a list of ids")
    for item in reply:
        if isinstance(item, bool) or not isinstance(item, Integral):
            raise NoAnswerError(f"gave a list with {shown(item)}, which is not an id")
        if not 0 <= int(item) <= _MAX_ID:
            raise NoAnswerError(f"gave an id that is not between 0 and {_MAX_ID:,}")
    return list(map(int, reply))


def shown(reply: object, limit: int = 160) -> str:
    """Part of a reply, for a message."""
    if isinstance(reply, str):
        return quoted(without_key(reply), limit)
    return clipped(without_key(repr(reply)), limit)


def api_key() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip()


def without_key(text: str) -> str:
    """A server may repeat the key in an error. Call this before a text is cut short."""
    key = api_key()
    for form in (key, repr(key)[1:-1]) if key else ():
        text = text.replace(form, "***")
    return text
