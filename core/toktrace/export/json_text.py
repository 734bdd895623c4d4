"""JSON that diffs well and is safe on a terminal."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from json.encoder import encode_basestring
from types import GeneratorType
from typing import Any, NamedTuple

from toktrace.base.cancellation import batches, checkpoint

_OPEN_LEVELS = 5
json_row = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False).encode
_NOT_PLAIN = re.compile(r"[^\n -~]+")
_PART_CHARS = 100_000
_LONG_LIST = 10_000


class JsonRows(NamedTuple):
    """A long list, whose rows are written in bulk: `make` gives the JSON of a slice of them."""

    length: int
    make: Callable[[slice], Iterable[str]]


def json_text(value: Any) -> str:
    """One row a line. Controls and invisible characters are escaped; letters are not.

    A long list of rows may be given as a generator, so that they are never all held at once.
    """
    return "".join(json_parts(value))


def json_parts(value: Any) -> Iterator[str]:
    """`json_text`, a part at a time."""
    batch, size = [], 0
    for part in _parts(value, ""):
        batch.append(part)
        if (size := size + len(part)) > _PART_CHARS:
            checkpoint()
            yield _safe("".join(batch))
            batch, size = [], 0
    yield _safe("".join(batch)) + "\n"


def json_string(text: str) -> str:
    """One string, as `json_text` writes it."""
    return _safe(encode_basestring(text))


def _safe(text: str) -> str:
    return text if text.replace("\n", "").isprintable() else _NOT_PLAIN.sub(_escaped, text)


def _parts(value: Any, indent: str) -> Iterator[str]:
    inner = indent + " "
    if isinstance(value, JsonRows):
        joint = f",\n{inner}"
        for rows in batches(value.length, "writing the rows"):
            yield (joint if rows.start else f"[\n{inner}") + joint.join(value.make(rows))
        yield f"\n{indent}]" if value.length else "[]"
    elif isinstance(value, str) and len(value) > _PART_CHARS:
        slices = batches(len(value), size=_PART_CHARS)
        yield from chain('"', (json_row(value[some])[1:-1] for some in slices), '"')
    elif type(value) is list and len(value) > _LONG_LIST and not _holds_rows(value):
        for rows in batches(len(value)):
            yield (", " if rows.start else "[") + json_row(value[rows])[1:-1]
        yield "]"
    elif len(indent) > _OPEN_LEVELS or not _holds_rows(value, is_top=not indent):
        yield json_row(value)
    elif isinstance(value, dict):
        yield "{"
        for index, (key, item) in enumerate(value.items()):
            yield f"{',' if index else ''}\n{inner}{json_row(key)}: "
            yield from _parts(item, inner)
        yield f"\n{indent}}}"
    else:
        joint = "["
        for row in value:
            lead, joint = f"{joint}\n{inner}", ","
            if _holds_rows(row):
                yield lead
                yield from _parts(row, inner)
            else:
                yield lead + json_row(row)
        yield "[]" if joint == "[" else f"\n{indent}]"


def _holds_rows(value: Any, is_top: bool = False) -> bool:
    """Whether this is a list of lists or objects, or an object with such a list somewhere in it."""
    if isinstance(value, dict):
        return is_top or any(map(_holds_rows, value.values()))
    if isinstance(value, list):
        return bool(value) and isinstance(value[0], (list, dict))
    return isinstance(value, GeneratorType | JsonRows)


def _escaped(found: re.Match[str]) -> str:
    return "".join(char if char.isprintable() else _escape(char) for char in found[0])


def _escape(char: str) -> str:
    return r"\u007f" if char == "\x7f" else json.dumps(char)[1:-1]
