"""Lists and objects that were saved as text in a table's cell."""

from __future__ import annotations

import ast
import json
import re
import warnings
from typing import Any

# Python's parser needs several hundred bytes of memory for each character.
_MAX_PYTHON_CHARS = 4 << 20
_NUMPY_SPELLING = re.compile(
    r"""(?sx) (?P<string> '(?>[^'\\]++|\\.)*+' | "(?>[^"\\]++|\\.)*+" )
    | (?P<gap> (?<=[}\]\de]) \s++ (?=[{\[\dTF-]) )
    | \barray(?=\() | ,\s*+dtype=\w++(?=\))"""
)


def parse_cell(text: str) -> Any:
    """The list or object that `text` spells in JSON or as Python prints it; else `text` itself.

    pandas writes a list as `[{'role': 'user'}, {...}]`, and a NumPy array without the commas.
    """
    body = text.strip()
    if not body.startswith(("[", "{")):
        return text
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        if len(body) > _MAX_PYTHON_CHARS:
            return text
    source = _NUMPY_SPELLING.sub(lambda m: m["string"] or ("," if m["gap"] else ""), body)
    try:
        with warnings.catch_warnings(action="ignore"):
            # JSON refuses the `...` with which NumPy shortens a long array.
            return json.loads(json.dumps(ast.literal_eval(source)))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return text
