"""Parsing JSON that may be cut, malformed or made to exhaust memory."""

from __future__ import annotations

import json
import re
from typing import Any, NoReturn

from toktrace.base.errors import TokenizerError
from toktrace.formats.floats import parse_float

MAX_PARSED_BYTES = 1500 << 20
_BYTES_A_VALUE = 150
"""A Python object, its place in a container, and its share of the tables made from it."""
MAX_CONTAINERS = 4_000_000
_ALWAYS_FITS_BYTES = 40 << 20
"""With few containers, JSON grows 25 times at most. So real files need no closer look."""
_NOT_LAYOUT = bytes(set(range(256)) - set(b"\0\1\n"))
JOINED_KEY = "merges were pairs"
"""The key that `with_merges_joined` adds after the merges."""
_MAX_NUMBER_CHARS = 2000
_ASTRAL_SIGNS = (b"\xf0", b"\xf1", b"\xf2", b"\xf3", b"\xf4", b"\\ud", b"\\uD", b"\0")


def check_json_size(data: bytes) -> None:
    """Refuse, before parsing, what would not fit in memory once parsed."""
    containers = data.count(b"[") + data.count(b"{") if len(data) > 4 * MAX_CONTAINERS else 0
    if containers > MAX_CONTAINERS:
        raise TokenizerError(
            f"is JSON with more than the limit of {MAX_CONTAINERS:,} lists and objects; "
            "check that it is the tokenizer's file"
        )
    if len(data) <= _ALWAYS_FITS_BYTES:
        return
    # One wide character makes Python store the whole text, and then its strings, that wide.
    char_bytes = 4 if any(sign in data for sign in _ASTRAL_SIGNS) else 2
    needed = len(data) * 2 * char_bytes + containers * _BYTES_A_VALUE
    for mark in b",:":
        if needed <= MAX_PARSED_BYTES:
            needed += data.count(mark) * _BYTES_A_VALUE
    if needed > MAX_PARSED_BYTES:
        raise TokenizerError(
            f"is JSON that would take more than the limit of {MAX_PARSED_BYTES >> 20:,} MB of "
            "memory once read; check that it is the tokenizer's file"
        )


def with_merges_joined(data: bytes) -> bytes | None:
    """Rewrite pretty-printed merge pairs as strings before parsing: `["a", "b"]` as `"a b"`.

    Half a million small lists take longer to parse than all the rest. A JSON string cannot hold a
    raw line end, so only layout is replaced. None if the merges are not laid out as `tokenizers`
    saves them, or if a piece has a space in it.
    """
    start = data.find(b'\n    "merges": [\n      [\n        "') + len(b'\n    "merges": [')
    end = data.rfind(b'"\n      ]\n    ]') if data.startswith(b"\n      [", start) else -1
    if end < start:
        return None
    pairs = data[start:end].translate(None, b" ")
    merges = pairs[len(b'\n[\n"') :].replace(b'",\n"', b"\0").replace(b'"\n],\n[\n"', b"\1")
    layout = merges.translate(None, _NOT_LAYOUT)
    more_count = len(layout) // 2
    indentation = 28 * more_count + 22  # 6 + 8 + 8 + 6 spaces a pair. Any more were in a piece.
    if layout != b"\0\1" * more_count + b"\0" or end - start - len(pairs) != indentation:
        return None
    if b"\\u0020" in merges or b"#version" in merges:  # Neither can stand in a line.
        return None
    merges = merges.replace(b"\0", b" ").replace(b"\1", b'","')
    rest = data[end + len(b'"\n      ]\n    ]') :]
    return b"".join((data[:start], b'"', merges, b'"], "%b": true' % JOINED_KEY.encode(), rest))


def parse_json(text: str, *, as_python: bool = False) -> Any:
    """As serde_json reads it or, for the files that only Python reads, as Python does."""
    try:
        if as_python:
            return json.loads(text)
        return json.loads(text, parse_float=_float, parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        raise TokenizerError(_problem(text, error)) from None
    except RecursionError:
        raise TokenizerError(
            "is JSON nested past the limit of several hundred levels; a tokenizer needs about ten"
        ) from None
    except ValueError:
        raise TokenizerError(_number_problem(text)) from None


def _float(literal: str) -> float:
    if len(literal) > _MAX_NUMBER_CHARS:
        raise ValueError(literal)
    return parse_float(literal)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)


def _number_problem(text: str) -> str:
    """The parser's hooks are not told where they are, so the number is looked for again."""
    found = re.search(rf"[:,\[]\s*+(-?(?:NaN|Infinity)|[-+.\deE]{{{_MAX_NUMBER_CHARS}}})", text)
    number, start = (found[1], found.start(1)) if found else ("", 0)
    line, column = text.count("\n", 0, start) + 1, start - text.rfind("\n", 0, start)
    what = "a number with thousands of digits, past the limit,"
    if number.endswith(("NaN", "Infinity")):
        what = f"{number}, which JSON does not allow,"
    return f"has {what} at line {line}, column {column}; put an ordinary number there"


def _problem(text: str, error: json.JSONDecodeError) -> str:
    place = f"line {error.lineno}, column {error.colno}"
    rest = text[error.pos : error.pos + 8]
    ends_in_a_value = len(rest) < 8 and error.msg != "Extra data" and not set(rest) & set("]}")
    if ends_in_a_value or error.msg.startswith("Unterminated") or rest.startswith("\0\0"):
        return f"is JSON that is cut short at {place}; fetch or save it again"
    cause = error.msg.removesuffix(" at")
    return (
        f"is not valid JSON at {place} ({cause[0].lower()}{cause[1:]}); "
        "correct it there, or fetch it again"
    )
