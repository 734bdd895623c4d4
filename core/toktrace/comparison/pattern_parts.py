"""Showing where two patterns differ, as they are written."""

from __future__ import annotations

import re
from itertools import takewhile

from toktrace.base.wording import clipped
from toktrace.stages.values import format_value
from toktrace.text.patterns import Pattern

_ESCAPE = r"\\[pPxu]\{[^}]*\}|\\."
_UNIT = re.compile(rf"{_ESCAPE}|\[\^?(?:{_ESCAPE}|[^\]\\]){{1,40}}\]|\{{[\d,]+\}}|.", re.DOTALL)
_WHOLE_CHARS = 40
_CONTEXT_CHARS = 12
_MAX_PART_CHARS = 200


def written(pattern: Pattern) -> str:
    """A regular expression between backticks, with no more escapes than it has in itself."""
    return format_value(pattern.source) if pattern.dialect == "literal" else f"`{pattern.source}`"


def differing_parts(a: Pattern, b: Pattern) -> tuple[str, str]:
    r"""Of long patterns, the alternatives that differ: `…| ?\p{N}+|…` and `…| ?\p{N}{1,3}|…`.

    Other dialects are named, since their Unicode tables may be all that matters.
    """
    first, second = written(a), written(b)
    if "literal" in (a.dialect, b.dialect):
        return first, second
    if a.source == b.source:
        return f"read as {a.dialect}", f"read as {b.dialect}"
    if max(len(a.source), len(b.source)) > _WHOLE_CHARS:
        first, second = _middles(_UNIT.findall(a.source), _UNIT.findall(b.source))
    if a.dialect == b.dialect:
        return first, second
    return f"{first} ({a.dialect})", f"{second} ({b.dialect})"


def _middles(a: list[str], b: list[str]) -> tuple[str, str]:
    head = _shared(a, b)
    tail = _shared(a[len(head) :][::-1], b[len(head) :][::-1])[::-1]
    before, after = _context(head[::-1]), _context(tail)
    lead = ("…" if len(before) < len(head) else "") + "".join(before[::-1])
    rest = "".join(after) + ("…" if len(after) < len(tail) else "")
    first, second = (
        clipped("".join(it[len(head) : len(it) - len(tail)]), _MAX_PART_CHARS) for it in (a, b)
    )
    return f"`{lead}{first}{rest}`", f"`{lead}{second}{rest}`"


def _shared(a: list[str], b: list[str]) -> list[str]:
    return [x for x, _ in takewhile(lambda both: both[0] == both[1], zip(a, b, strict=False))]


def _context(units: list[str]) -> list[str]:
    """The shared units next to the difference, out to a `|` if one is near."""
    for count, unit in enumerate(units, 1):
        if unit == "|" or len("".join(units[:count])) > _CONTEXT_CHARS:
            return units[:count]
    return units
