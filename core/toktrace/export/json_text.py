"""JSON that diffs well and is safe on a terminal."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

from toktrace.pacing import checkpoint

_compact = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
_NOT_PLAIN = re.compile(r"[^\n -~]+")


def json_text(value: Any, open_levels: int = 5) -> str:
    """One row a line. Controls and invisible characters are escaped; letters are not."""
    return _NOT_PLAIN.sub(_escaped, _laid_out(value, "", open_levels)) + "\n"


def _laid_out(value: Any, indent: str, levels: int) -> str:
    if levels < 0 or not _holds_rows(value, is_top=not indent):
        return _compact(value)
    inner = indent + " "
    if isinstance(value, Mapping):
        rows = [f"{_compact(k)}: {_laid_out(v, inner, levels - 1)}" for k, v in value.items()]
        opening, closing = "{}"
    else:
        checkpoint()
        rows = [_laid_out(item, inner, levels - 1) for item in value]
        opening, closing = "[]"
    return f"{opening}\n{inner}" + f",\n{inner}".join(rows) + f"\n{indent}{closing}"


def _holds_rows(value: Any, is_top: bool = False) -> bool:
    """Whether this is a list of lists or objects, or an object with such a list somewhere in it."""
    if isinstance(value, dict):
        return is_top or any(map(_holds_rows, value.values()))
    return isinstance(value, list) and bool(value) and isinstance(value[0], list | dict)


def _escaped(found: re.Match[str]) -> str:
    if found[0].isprintable():
        return found[0]
    return "".join(char if char.isprintable() else _escape(char) for char in found[0])


def _escape(char: str) -> str:
    return r"\u007f" if char == "\x7f" else json.dumps(char)[1:-1]
