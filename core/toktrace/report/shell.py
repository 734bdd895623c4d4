"""Commands for a POSIX shell. Each is one line of characters that can be seen."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from toktrace.base.wording import model_letter, shell_word
from toktrace.pipeline.config_keys import setting_text
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.info import ModelInfo
from toktrace.pipeline.window_options import NO_WINDOWS, WindowOptions
from toktrace.text.visible import visible_prose

_PRINTF_ESCAPES = {"\n": r"\n", "\t": r"\t", "\r": r"\r", "\\": r"\\", "%": "%%"}


def quoted(argument: str) -> str:
    if visible_prose(argument) == argument:
        return shlex.quote(argument)
    if argument.endswith("\n"):  # `$(...)` would drop that.
        return shell_word(argument)
    return f'"$({_printf(argument)})"'


def with_text(command: str, text: str) -> str:
    """An argument cannot hold a NUL, and `$(...)` drops final newlines, so such text is piped."""
    if visible_prose(text) == text:
        return f"{command} -t {shlex.quote(text)}"
    return f"{_printf(text)} | {command}"


def _printf(text: str) -> str:
    template = "".join(map(_printf_character, text))
    # A leading dash would be taken for an option.
    return "printf " + shlex.quote(r"\055" + template[1:] if text.startswith("-") else template)


def _printf_character(char: str) -> str:
    if char in _PRINTF_ESCAPES or visible_prose(char) == char:
        return _PRINTF_ESCAPES.get(char, char)
    errors = "surrogateescape" if "\udc80" <= char <= "\udcff" else "surrogatepass"
    return "".join(f"\\{byte:03o}" for byte in char.encode(errors=errors))


def model_arguments(
    models: Sequence[ModelInfo], flags: EncodeFlags, *, is_chat: bool = False
) -> str:
    """What opens these models again, with their presets, pattern and changed options."""
    sources = [model.origin.source or "MODEL" for model in models]
    words = ["./" + source if source.startswith("-") else source for source in sources]
    for index, model in enumerate(models):
        target = f"{model_letter(index)}:" if len(models) > 1 else ""
        if model.origin.preset not in (None, model.origin.source):
            words += ["--preset", f"{target}{model.origin.preset}"]
        for name, value in model.changes:
            words += ["--set", f"{target}{name}={setting_text(name, value)}"]
    for pattern in dict.fromkeys(model.origin.pattern for model in models):
        words += [] if pattern is None else ["--pattern", pattern]
    words += (f"--no-{name.replace('_', '-')}" for name, on in flags._asdict().items() if not on)
    return " ".join(map(quoted, [*words, "--chat"] if is_chat else words))


def window_arguments(options: WindowOptions, *, has_pair_file: bool) -> str:
    """The flags that differ from the defaults, each after a space."""
    words = []
    for name, value in options._asdict().items():
        if name == "pair" and has_pair_file:
            words += ["--pair-file", "pair.txt"]
        elif value != getattr(NO_WINDOWS, name):
            words += [f"--{name.replace('_', '-')}", str(value)]
    return "".join(f" {quoted(word)}" for word in words)


def is_argument(text: str) -> bool:
    """Whether `quoted` gives all of it to a command."""
    return "\0" not in text and not text.endswith("\n")
