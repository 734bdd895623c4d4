"""A program's arguments: reading its numbers, and naming them where the core names flags."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from toktrace.base.errors import TokenizerError

_NAMES = (
    "chat-template|cluster|encoding|field|instruction-marker|jobs|max-length|pattern|preset"
    "|response-marker|train-on|trainer|weights"
)
_CHOICES = "all|assistant|completion|last|trl|unsloth"
_WHOLE = {
    "--chat": "chat=True",
    "--format json": "to_dict()",
    "--no-add-special": "add_special=False",
    "--no-parse-special": "parse_special=False",
    "--no-weights": "weights=False",
    "vocab --only untrained": 'vocabulary.only("untrained")',
}
# What is in quotes is the user's own text, and what is in backticks is a whole command.
_FLAG = (
    r"""(?<![\w\\])(?:'(?>[^'\\]++|\\.)*+'|"(?>[^"\\]++|\\.)*+"|`[^`]*+`)"""
    rf"|(?<![^\s(])(?:(?P<whole>{'|'.join(_WHOLE)})"
    rf"|--(?P<name>{_NAMES})(?: (?P<value>{_CHOICES}))?)(?![\w-])"
)


def with_arguments(message: str) -> str:
    """`use --train-on last, or --max-length` becomes `use train_on="last", or max_length=`."""

    def argument(found: re.Match[str]) -> str:
        if not found["name"]:
            return _WHOLE.get(found["whole"], found[0])
        value = f'"{found["value"]}"' if found["value"] else ""
        return f"{found['name'].replace('-', '_')}={value}"

    return re.sub(_FLAG, argument, message) if "--" in message else message


def whole_number(name: str, value: Any, least: int) -> int:
    """As a plain int, since NumPy's wrap around and are not JSON."""
    try:
        if not isinstance(value, bool) and (number := operator.index(value)) >= least:
            return number
    except TypeError:
        pass
    raise TokenizerError(f"{name} must be a whole number from {least} up, not {value!r}")


@contextmanager
def errors_with_arguments() -> Iterator[None]:
    try:
        yield
    except TokenizerError as error:
        error.args = (with_arguments(str(error)), *error.args[1:])
        raise
