"""The one error and the one warning that toktrace raises, each with a message of bounded length."""

from __future__ import annotations

import re

MAX_MESSAGE_CHARS = 1000
_MAX_INPUT_CHARS = 160
# What a message takes from its input: a string in quotes, or a run with no space in it.
_INPUT = r"""(?s)(?<![\w\\])(?:'(?>[^'\\]++|\\.)*+'|"(?>[^"\\]++|\\.)*+")|\S{161,}"""


class TokenizerError(ValueError):
    """A file, an option or a text cannot be used. The message names it and the cause."""

    def __init__(self, message: object = "", *args: object) -> None:
        super().__init__(bounded(str(message)), *args)


class PatternTimeoutError(TokenizerError):
    """A pattern ran out of time. Unlike a text that a model refuses, this ends a corpus's run."""


class TokenizerWarning(UserWarning):
    """Something was assumed, or works here but sets a trap."""

    def __init__(self, message: object = "", *args: object) -> None:
        super().__init__(bounded(str(message)), *args)


class Refusal(str):
    """The text of a warning about a flaw for which the home engine refuses the file."""


def bounded(message: str) -> str:
    """Shorten a message that is past MAX_MESSAGE_CHARS, keeping the words that give the cause.

    The middle of each long input goes first: `'aaa…aaa' is not in the vocabulary`. If that is not
    enough, so does the middle of the message, whose start names the file and whose end the cause.
    """
    if len(message) <= MAX_MESSAGE_CHARS:
        return message
    message = re.sub(_INPUT, lambda found: _without_middle(found[0], _MAX_INPUT_CHARS), message)
    return _without_middle(message, MAX_MESSAGE_CHARS)


def _without_middle(text: str, limit: int) -> str:
    half = (limit - 1) // 2
    return text if len(text) <= limit else f"{text[:half]}…{text[-half:]}"


def os_cause(error: BaseException) -> str:
    """Why a file could not be used, without Python's `[Errno 13]` and the file's name."""
    return str(getattr(error, "strerror", None) or error)
