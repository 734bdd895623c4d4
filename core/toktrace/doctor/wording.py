"""How findings word options, components and rows of tokens."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from toktrace.base.wording import clipped, listed, quoted
from toktrace.stages.values import format_value

_MAX_VALUE_CHARS = 200


def setting(options: Mapping[str, Any]) -> str:
    """The sentence that asks for these options."""
    return f"Set {listed(f'{name} to {described(value)}' for name, value in options.items())}."


def described(value: Any) -> str:
    """A value as JSON, but a whole component by its type."""
    if not isinstance(value, dict) or "type" not in value:
        return clipped(format_value(value), _MAX_VALUE_CHARS)
    members = next((each for each in value.values() if isinstance(each, list)), [])
    if value["type"] == "Sequence":
        return f"Sequence[{', '.join(map(described, members))}]"
    marks = [
        f"{name}={format_value(value[name])}"
        for name in ("prefix", "suffix", "replacement", "prepend_scheme")
        if name in value
    ]
    return str(value["type"]) + (f"({', '.join(marks)})" if marks else "")


def split_as(pieces: Iterable[str]) -> str:
    """Tokens in a row: `'the│Ġ│patient'`."""
    return quoted("│".join(pieces))
