"""From a stream of text to the units that are encoded: lines, and parts of very long ones."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from toktrace.pipeline.pipeline import MAX_TEXT_BYTES

PART_CHARS = 1 << 16
MARGIN_CHARS = 512
"""How much of its neighbours a part brings, so that each model can find its own safe cuts."""


class Unit(NamedTuple):
    """`text[start:end]` is to be counted. Only a part of a long line has more text than that."""

    line_number: int
    text: str
    start: int
    end: int


def line_units(blocks: Iterable[str]) -> Iterator[Unit]:
    """Each line without its LF or CRLF. Empty lines are left out."""
    number, held, start = 1, "", 0
    for block in blocks:
        *whole, held = (held + block).split("\n")
        for line in whole:
            yield from parts(number, line.removesuffix("\r"), start)
            number, start = number + 1, 0
        while len(held) - start > PART_CHARS + 2 * MARGIN_CHARS:
            end = start + PART_CHARS
            yield Unit(number, held[: end + MARGIN_CHARS], start, end)
            held, start = held[end - MARGIN_CHARS :], MARGIN_CHARS
    yield from parts(number, held, start)


def parts(number: int, text: str, start: int = 0) -> Iterator[Unit]:
    while start < len(text):
        is_last = len(text) - start <= PART_CHARS + 2 * MARGIN_CHARS
        end = len(text) if is_last else start + PART_CHARS
        low = max(0, start - MARGIN_CHARS)
        yield Unit(number, text[low : end + MARGIN_CHARS], start - low, end - low)
        start = end


def record_units(
    blocks: Iterable[str], field: str, reject: Callable[[int, str], None]
) -> Iterator[Unit]:
    """The `field` of each line of JSON, whole. `reject` is told of each line that has none."""
    for number, line in enumerate(_records(blocks), 1):
        try:
            if line is None:
                raise ValueError(f"the record is past the limit of {MAX_TEXT_BYTES >> 20} MB")
            text = _field_of(line, field) if line.strip() else ""
        except ValueError as error:
            reject(number, str(error))
        else:
            yield from parts(number, text)


def _records(blocks: Iterable[str]) -> Iterator[str | None]:
    """Whole lines. One that is too long to hold is passed over, and stands as None."""
    held: list[str] = []
    size = 0
    for block in blocks:
        *ends, rest = block.split("\n")
        for end in ends:
            yield "".join((*held, end)) if size <= MAX_TEXT_BYTES else None
            held, size = [], 0
        size += len(rest)
        held.append(rest)
        if size > MAX_TEXT_BYTES:
            held.clear()
    yield "".join(held) if size <= MAX_TEXT_BYTES else None


def _field_of(line: str, field: str) -> str:
    try:
        value: Any = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not valid JSON ({getattr(error, 'msg', 'too large')})") from None
    for key in [field] if isinstance(value, dict) and field in value else field.split("."):
        if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        elif isinstance(value, dict) and key in value:
            value = value[key]
        else:
            keys = ", ".join(list(value)[:8]) if isinstance(value, dict) else ""
            raise ValueError(f"no field {field!r}" + (f" (there is {keys})" if keys else ""))
    if not isinstance(value, str):
        raise ValueError(f"the field {field!r} is not text")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise ValueError(f"the field {field!r} has a lone surrogate") from None
    return value
