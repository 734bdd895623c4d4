"""Where each value lies in a JSON text, so that one can be changed and every other byte kept.

    members('{"role": "user", "n": 1.50}', 0)  →  role at 9..15, n at 22..26

Parsing and writing it again would respell numbers and escapes, and drop a repeated key.
The text must be valid JSON.
"""

from __future__ import annotations

import json
import re
from typing import Any, NamedTuple

_GAP = re.compile(r"[\ufeff \t\r\n,:]*")
_DECODER = json.JSONDecoder()


class Place(NamedTuple):
    value: Any
    start: int
    end: int


def value_at(text: str, offset: int) -> Place:
    gap = _GAP.match(text, offset)
    assert gap is not None
    value, end = _DECODER.raw_decode(text, gap.end())
    return Place(value, gap.end(), end)


def items(text: str, container: Place) -> list[Place]:
    """Of a list; of an object, its keys and values in turn."""
    found, offset = [], container.start + 1
    while not _GAP.fullmatch(text, offset, container.end - 1):
        found.append(value_at(text, offset))
        offset = found[-1].end
    return found


def members(text: str, container: Place) -> dict[str, Place]:
    found = items(text, container)
    return {key.value: value for key, value in zip(found[::2], found[1::2], strict=True)}


def replaced(text: str, place: Place, source: str) -> str:
    return text[: place.start] + source + text[place.end :]


def with_member(text: str, container: Place, key: str, value: object) -> str:
    """The object must have a member already."""
    source, found = dumped(value), members(text, container)
    if key in found:
        return replaced(text, found[key], source)
    end = max(each.end for each in found.values())
    return f"{text[:end]}, {dumped(key)}: {source}{text[end:]}"


def dumped(value: object) -> str:
    """Half of a surrogate pair can only be written as an escape."""
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
