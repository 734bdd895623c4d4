"""JSON that diffs well and is safe on a terminal."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import islice
from json.encoder import encode_basestring
from types import GeneratorType
from typing import Any

from toktrace.base.cancellation import checkpoint

_OPEN_LEVELS = 5
_compact = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False).encode
_NOT_PLAIN = re.compile(r"[^\n -~]+")
_BATCH_PARTS = 2000


def json_text(value: Any) -> str:
    """One row a line. Controls and invisible characters are escaped; letters are not.

    A long list of rows may be given as a generator, so that they are never all held at once.
    """
    parts, batches = _parts(value, ""), []
    while batch := "".join(islice(parts, _BATCH_PARTS)):
        checkpoint()
        is_plain = batch.replace("\n", "").isprintable()
        batches.append(batch if is_plain else _NOT_PLAIN.sub(_escaped, batch))
    return "".join([*batches, "\n"])


def json_string(text: str) -> str:
    """One string, as `json_text` writes it."""
    written = encode_basestring(text)
    return written if written.isprintable() else _NOT_PLAIN.sub(_escaped, written)


def _parts(value: Any, indent: str) -> Iterator[str]:
    inner = indent + " "
    if len(indent) > _OPEN_LEVELS or not _holds_rows(value, is_top=not indent):
        yield _compact(value)
    elif isinstance(value, dict):
        yield "{"
        for index, (key, item) in enumerate(value.items()):
            yield f"{',' if index else ''}\n{inner}{_compact(key)}: "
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
                yield lead + _compact(row)
        yield "[]" if joint == "[" else f"\n{indent}]"


def _holds_rows(value: Any, is_top: bool = False) -> bool:
    """Whether this is a list of lists or objects, or an object with such a list somewhere in it."""
    if isinstance(value, dict):
        return is_top or any(map(_holds_rows, value.values()))
    if isinstance(value, list):
        return bool(value) and isinstance(value[0], (list, dict))
    return isinstance(value, GeneratorType)


def _escaped(found: re.Match[str]) -> str:
    return "".join(char if char.isprintable() else _escape(char) for char in found[0])


def _escape(char: str) -> str:
    return r"\u007f" if char == "\x7f" else json.dumps(char)[1:-1]
