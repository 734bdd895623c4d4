"""Commands for a POSIX shell. Each is one line of characters that can be seen."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from toktrace.export.shown import letter
from toktrace.text.visible import message

_PRINTF_ESCAPES = {"\n": r"\n", "\t": r"\t", "\r": r"\r", "\\": r"\\", "%": "%%"}


def quoted(argument: str) -> str:
    if message(argument) == argument:
        return shlex.quote(argument)
    return f'"$({_printf(argument)})"'


def with_text(command: str, text: str) -> str:
    """An argument cannot hold a NUL, and `$(...)` drops final newlines, so such text is piped."""
    if message(text) == text:
        return f"{command} -t {shlex.quote(text)}"
    return f"{_printf(text)} | {command}"


def _printf(text: str) -> str:
    template = "".join(map(_printf_character, text))
    # A leading dash would be taken for an option.
    return "printf " + shlex.quote(r"\055" + template[1:] if text.startswith("-") else template)


def _printf_character(char: str) -> str:
    if char in _PRINTF_ESCAPES or message(char) == char:
        return _PRINTF_ESCAPES.get(char, char)
    errors = "surrogateescape" if "\udc80" <= char <= "\udcff" else "surrogatepass"
    return "".join(f"\\{byte:03o}" for byte in char.encode(errors=errors))


def model_arguments(models: Sequence[Mapping[str, Any]], options: Mapping[str, bool]) -> str:
    """What opens these models again, from their `source`, `preset`, `pattern` and options."""
    sources = [model["source"] or "MODEL" for model in models]
    words = ["./" + source if source.startswith("-") else source for source in sources]
    for index, model in enumerate(models):
        target = f"{letter(index)}:" if len(models) > 1 else ""
        if model["preset"] not in (None, model["source"]):
            words += ["--preset", target + model["preset"]]
        for name, value in model["changed_options"].items():
            words += ["--set", f"{target}{name}={_typed(name, value)}"]
    for pattern in dict.fromkeys(m["pattern"] for m in models if m["pattern"] is not None):
        words += ["--pattern", pattern]
    words += ["--no-add-special"] * (not options["add_special"])
    words += ["--no-parse-special"] * (not options["parse_special"])
    words += ["--chat"] * options.get("chat", False)
    return " ".join(map(quoted, words))


def _typed(name: str, value: Any) -> str:
    """The inverse of `stages.values.from_text`."""
    if isinstance(value, str):
        is_plain = value.isprintable() and value.lower() not in ("null", "none")
        if name.endswith(".pattern") or (is_plain and not value.startswith('"')):
            return value
    return json.dumps(value)
