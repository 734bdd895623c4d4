"""How findings quote, count and list things."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any

from toktrace.stages.values import shown

MOST_QUOTED = 70


def quoted(text: str) -> str:
    """As Python writes it, so that it can be pasted and no character is invisible."""
    return repr(text if len(text) <= MOST_QUOTED else text[: MOST_QUOTED - 1] + "…")


def character(text: str) -> str:
    """Quoted, with the code point where it would be hard to tell."""
    if len(text) != 1 or (text.isascii() and text.isprintable()):
        return quoted(text)
    is_seen = text.isprintable() and not unicodedata.combining(text)
    return f"{quoted(text)} (U+{ord(text):04X})" if is_seen else f"U+{ord(text):04X}"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[object], most: int = 4) -> str:
    """`a, b and c`, without repeats, and with a count for those beyond `most`."""
    names = list(dict.fromkeys(map(str, items)))
    if len(names) > most + 1:
        names[most:] = [f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def quoted_list(texts: Iterable[str], most: int = 4) -> str:
    return listed(map(quoted, texts), most)


def setting(options: Mapping[str, Any]) -> str:
    """The sentence that asks for these options."""
    return f"Set {listed(f'{name} to {described(value)}' for name, value in options.items())}."


def described(value: Any) -> str:
    """A value as JSON, but a whole component by its type."""
    if not isinstance(value, dict) or "type" not in value:
        return shown(value)
    members = next((each for each in value.values() if isinstance(each, list)), [])
    if value["type"] == "Sequence":
        return f"Sequence[{', '.join(map(described, members))}]"
    marks = [
        f"{name}={shown(value[name])}"
        for name in ("prefix", "suffix", "replacement", "prepend_scheme")
        if name in value
    ]
    return str(value["type"]) + (f"({', '.join(marks)})" if marks else "")
