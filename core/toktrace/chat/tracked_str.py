"""Text that knows which message each of its characters came from, whatever a template does to it.

Searching the prompt for a message would go wrong once the template trims or splits it, and
whenever the message repeats the template's own words, which is just the case that matters.
"""

from __future__ import annotations

import re
from collections.abc import Callable, ItemsView, Iterable, Iterator, KeysView, ValuesView
from functools import wraps
from typing import Any, SupportsIndex

_TEMPLATE = "\0"
_RUN = re.compile(r"([^\0])\1*+")
# Two noncharacters stand round an owner's number. JSON and `repr` may write them as escapes.
_MARK = re.compile(r"(?:\ufdd0|\\ufdd0)([0-9]+)(?:\ufdd1|\\ufdd1)", re.IGNORECASE)
_CUTTERS = {
    "strip", "lstrip", "rstrip", "trim", "removeprefix", "removesuffix",
    "split", "rsplit", "splitlines", "partition", "rpartition",
}  # fmt: skip


class TrackedStr(str):
    """`_owners` has a character for each of the text's: NUL, or a message's index plus one."""

    _owners: str

    def __str__(self) -> str:
        return self

    def __add__(self, other: str) -> str:
        return concat((self, other)) if type(other) in (str, TrackedStr) else NotImplemented

    def __radd__(self, other: str) -> str:
        return concat((other, self)) if type(other) is str else NotImplemented

    def __getitem__(self, key: SupportsIndex | slice) -> str:
        return _own(super().__getitem__(key), self._owners[key])

    def __iter__(self) -> Iterator[str]:
        return map(_own, super().__iter__(), self._owners)


class _Number:
    _owner: str

    def __str__(self) -> str:
        return _own(repr(self), self._owner * len(repr(self)))


class _Int(_Number, int):
    pass


class _Float(_Number, float):
    pass


def _own(text: str, owners: str) -> TrackedStr:
    made = TrackedStr("".join((text, "")))
    made._owners = owners
    return made


def _owners(text: str) -> str:
    return text._owners if isinstance(text, TrackedStr) else _TEMPLATE * len(text)


def message(fields: dict[str, Any], index: int) -> dict[str, Any]:
    """A message whose values are its own. An ordinary role is a word of the template's."""
    owner = chr(index + 1)

    def claim(leaf: Any) -> Any:
        if isinstance(leaf, str):
            return _own(leaf, owner * len(leaf))
        if type(leaf) in (int, float):
            leaf = _Int(leaf) if isinstance(leaf, int) else _Float(leaf)
            leaf._owner = owner
        return leaf

    return {
        key: value if key == "role" and str(value).isidentifier() else _mapped(claim, value)
        for key, value in fields.items()
    }


def runs(text: str) -> list[tuple[int, int, int]]:
    """(start, end, message index) for each stretch that is not the template's."""
    return [(*found.span(), ord(found[1]) - 1) for found in _RUN.finditer(_owners(text))]


def concat(chunks: Iterable[str]) -> str:
    chunks = list(chunks)
    return _own("".join(chunks), "".join(map(_owners, chunks)))


def to_text(value: Any) -> Any:
    return value if isinstance(value, str) else follow("string", str, [value], {})


def following(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """A filter that keeps owners. Jinja may pass it a context before the value."""
    skipped = int(hasattr(function, "jinja_pass_arg"))

    @wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        values = list(args[skipped:])
        return follow(name, lambda *a, **k: function(*args[:skipped], *a, **k), values, kwargs)

    return wrapper


def follow(name: str, function: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]) -> Any:
    """Call a filter, a string's method or an operator, and give its text the right owners."""
    if name == "join":  # What it joins may have to be read twice.
        args = [list(arg) if isinstance(arg, Iterator) else arg for arg in args]
    result = function(*args, **kwargs)
    if name in _CUTTERS and isinstance(whole := to_text(args[0]), TrackedStr):
        return _located(name, whole, result, next(iter((*args[1:], *kwargs.values())), None))
    if not isinstance(result, str) or isinstance(result, TrackedStr):
        return result
    owners = _owners_in([args, kwargs])
    if not owners - {_TEMPLATE}:
        return result
    if name in ("tojson", "string") and len(inner := _owners_in(args[0])) == 1:
        return _own(result, inner.pop() * len(result))
    # If nothing shows which characters are whose, no message's text may pass as the template's.
    return _own(result, _by_marks(function, args, kwargs, result) or max(owners) * len(result))


def _located(name: str, whole: TrackedStr, result: Any, argument: Any) -> Any:
    """The results of stripping or splitting, as slices of the text that they were cut from."""
    if isinstance(result, str):
        if name in ("strip", "trim"):
            start = len(whole) - len(whole.lstrip(argument))
        else:
            start = len(whole) - len(result) if name in ("lstrip", "removeprefix") else 0
        return whole[start : start + len(result)]
    gap = len(argument) if name in ("split", "rsplit") and isinstance(argument, str) else 0
    parts, position = [], 0
    for part in result:
        start = whole.find(part, position)
        parts.append(whole[start : start + len(part)])
        position = start + len(part) + gap
    return type(result)(parts)


def _by_marks(
    function: Callable[..., Any], args: list[Any], kwargs: dict[str, Any], result: str
) -> str | None:
    """Call again with marks round each message's text. They are believed if nothing else moves."""
    try:
        marked = function(*_mapped(_marked, args), **_mapped(_marked, kwargs))
        pieces = _MARK.split(marked)
        owners = map(chr, map(int, ["0", *pieces[1::2]]))
        found = "".join(o * len(text) for o, text in zip(owners, pieces[::2], strict=True))
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return None
    is_balanced = len(pieces) % 4 == 1 and set(pieces[3::4]) == {"0"}
    return found if is_balanced and "".join(pieces[::2]) == result else None


def _marked(leaf: Any) -> Any:
    if not isinstance(leaf, TrackedStr):
        return leaf
    pieces: list[str] = []
    position = 0
    for start, end, index in runs(leaf):
        pieces += leaf[position:start], f"\ufdd0{index + 1}\ufdd1", leaf[start:end], "\ufdd00\ufdd1"
        position = end
    return "".join((*pieces, leaf[position:]))


def _owners_in(value: Any) -> set[str]:
    found: set[str] = set()

    def gather(leaf: Any) -> Any:
        if isinstance(leaf, str):
            found.update(leaf._owners if isinstance(leaf, TrackedStr) else _TEMPLATE)
        elif isinstance(leaf, _Number):
            found.add(leaf._owner)
        return leaf

    _mapped(gather, value)
    return found


def _mapped(change: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {change(key): _mapped(change, item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_mapped(change, item) for item in value)
    if isinstance(value, ItemsView | KeysView | ValuesView):
        return [_mapped(change, item) for item in value]
    return change(value)


def by_search(text: str, messages: list[dict[str, Any]]) -> list[tuple[int, int, int]]:
    """Like `runs`, by finding each message's strings in turn: the way of last resort."""
    found, position = [], 0
    for index, fields in enumerate(messages):
        leaves: list[Any] = []
        _mapped(leaves.append, [value for key, value in fields.items() if key != "role"])
        for leaf in leaves:
            wanted = leaf.strip() if isinstance(leaf, str) else ""
            if wanted and (start := text.find(wanted, position)) >= 0:
                position = start + len(wanted)
                found.append((start, position, index))
    return found
