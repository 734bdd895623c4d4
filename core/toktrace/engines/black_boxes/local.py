"""The black boxes that are on this machine: a command, a Python function, and pasted ids."""

from __future__ import annotations

import os
import shlex
import shutil
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from toktrace.base.wording import clipped, counted
from toktrace.engines.black_boxes.base import (
    KEY_VARIABLE,
    MAX_LABEL_CHARS,
    BlackBox,
    RefusedError,
    checked_ids,
    shown,
    without_key,
)
from toktrace.engines.process import LineProcess, NoAnswerError
from toktrace.pipeline.flags import EncodeFlags


class Command(BlackBox):
    """One process, which reads `{"text": …, "add_special": …}` and writes a list of ids."""

    def __init__(self, command: str) -> None:
        self.label = clipped(without_key(f"exec:{command}"), MAX_LABEL_CHARS)
        self._command = command
        self._process: LineProcess | None = None

    def encode(self, text: str, flags: EncodeFlags) -> list[int]:
        self._process = self._process or self._start()
        reply = self._process.ask({"text": text, "add_special": flags.add_special})
        if isinstance(reply, dict) and "error" in reply:
            raise RefusedError(shown(reply["error"]))
        return checked_ids(reply)

    def _start(self) -> LineProcess:
        try:
            arguments = _words(self._command)
        except ValueError as error:
            raise NoAnswerError(f"cannot be split into words: {str(error).lower()}") from None
        if not arguments:
            raise NoAnswerError("names no command; write it as in 'exec:node port.mjs'")
        environment = {name: value for name, value in os.environ.items() if name != KEY_VARIABLE}
        program = os.path.expanduser(arguments[0])  # noqa: PTH111
        # On Windows, only `which` finds `npx` as npx.cmd.
        return LineProcess([shutil.which(program) or program, *arguments[1:]], environment)

    def close(self) -> None:
        if self._process:
            self._process.close()


def _words(command: str) -> list[str]:
    """As `shlex.split`, but a backslash escapes nothing where it separates folders."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    lexer.escape = lexer.escape.replace(os.sep, "")
    return list(lexer)


class Function(BlackBox):
    """`function(text)` gives a sequence or an array of ids. It is told neither flag."""

    def __init__(self, function: Callable[[str], Any]) -> None:
        self.label = f"function {getattr(function, '__name__', type(function).__name__)}"
        self._function = function

    def encode(self, text: str, flags: EncodeFlags) -> list[int]:
        try:
            reply = self._function(text)
            if hasattr(reply, "tolist"):
                reply = reply.tolist()
            elif isinstance(reply, Iterable) and not isinstance(reply, str | bytes | Mapping | set):
                reply = list(reply)
        except Exception as error:
            raise RefusedError(f"{type(error).__name__}: {shown(str(error))}") from error
        return checked_ids(reply)


class GivenIds(BlackBox):
    """The ids that something else gave for the one text that is compared."""

    takes_any_text = False

    def __init__(self, ids: list[int]) -> None:
        self.label = counted(len(ids), "pasted id")
        self._ids = ids

    def encode(self, text: str, flags: EncodeFlags) -> list[int]:
        return checked_ids(self._ids)
