"""A string that records which chat message each of its characters came from.

Beside its text it keeps one "owner" a character. With `.` for the template and `1` for the first
message, whose content is " user ", `{{ "<user>" + message.content | trim }}` goes:

    " user "   trim →   "user"   + →   "<user>user"
     111111              1111           ......1111

Slicing, stripping, splitting and joining move the owners with the text. Any other function, such
as `replace` or `tojson`, is called a second time with sentinels around each message's text, and
the owners are read from where the sentinels end up.

Searching the prompt for "user" would find the template's word instead, so `by_search` is only a
fallback, and its result is flagged as approximate.
"""

from __future__ import annotations

import re
from collections.abc import Callable, ItemsView, Iterable, Iterator, KeysView, ValuesView
from functools import wraps
from typing import Any, SupportsIndex

_TEMPLATE = "\0"
_GUESSED = 1 << 17
"""Added to an owner that could only be guessed. It is above every message's number."""
_RUN = re.compile(r"([^\0])\1*+")
# Two noncharacters stand round an owner's number. JSON and `repr` may write them as escapes.
_SENTINEL = re.compile(r"(?:\ufdd0|\\ufdd0)([0-9]+)(?:\ufdd1|\\ufdd1)", re.IGNORECASE)
_SLICING_METHODS = {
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
        return _tracked(super().__getitem__(key), self._owners[key])

    def __iter__(self) -> Iterator[str]:
        return map(_tracked, super().__iter__(), self._owners)


class _Number:
    """A number in a message, which has an owner once it is written as text."""

    _owner: str

    def __str__(self) -> str:
        return _tracked(repr(self), self._owner * len(repr(self)))


class _Int(_Number, int):
    pass


class _Float(_Number, float):
    pass


def _tracked(text: str, owners: str) -> TrackedStr:
    made = TrackedStr("".join((text, "")))
    made._owners = owners
    return made


def _owners(text: str) -> str:
    return text._owners if isinstance(text, TrackedStr) else _TEMPLATE * len(text)


def track_message(fields: dict[str, Any], index: int) -> dict[str, Any]:
    """Copy a message with its values tracked. An ordinary role counts as the template's text."""
    owner = chr(index + 1)

    def track(leaf: Any) -> Any:
        if isinstance(leaf, str):
            return _tracked(leaf, owner * len(leaf))
        if type(leaf) in (int, float):
            leaf = _Int(leaf) if isinstance(leaf, int) else _Float(leaf)
            leaf._owner = owner
        return leaf

    return {
        key: value if key == "role" and str(value).isidentifier() else _map_leaves(track, value)
        for key, value in fields.items()
    }


def with_owner(value: Any, index: int) -> str:
    """A value as text, in which `index` owns whatever had no owner."""
    text = str(to_text(value))
    return _tracked(text, _owners(text).replace(_TEMPLATE, chr(index + 1)))


def runs(text: str) -> list[tuple[int, int, int]]:
    """(start, end, message index) for each stretch that is not the template's."""
    return [(*run.span(), ord(run[1]) % _GUESSED - 1) for run in _RUN.finditer(_owners(text))]


def is_exact(text: str) -> bool:
    """Whether no character's owner was guessed."""
    return ord(max(_owners(text), default=_TEMPLATE)) < _GUESSED


def concat(chunks: Iterable[str]) -> str:
    chunks = list(chunks)
    return _tracked("".join(chunks), "".join(map(_owners, chunks)))


def to_text(value: Any) -> Any:
    return value if isinstance(value, str) else tracked_call("string", str, [value], {})


def track_filter(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a Jinja filter so that it keeps owners. It may take a context before the value."""
    skipped = int(hasattr(function, "jinja_pass_arg"))

    @wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        values = list(args[skipped:])
        return tracked_call(
            name, lambda *a, **k: function(*args[:skipped], *a, **k), values, kwargs
        )

    return wrapper


def tracked_call(
    name: str, function: Callable[..., Any], args: list[Any], kwargs: dict[str, Any]
) -> Any:
    """Call a filter, a string's method or an operator, and give its text the right owners."""
    if name == "join":  # What it joins may have to be read twice.
        args = [list(arg) if isinstance(arg, Iterator) else arg for arg in args]
    result = function(*args, **kwargs)
    if name in _SLICING_METHODS and isinstance(whole := to_text(args[0]), TrackedStr):
        return _as_slices(name, whole, result, next(iter((*args[1:], *kwargs.values())), None))
    if not isinstance(result, str) or isinstance(result, TrackedStr):
        return result
    owners = _owners_in([args, kwargs])
    if not owners - {_TEMPLATE}:
        return result
    if name in ("tojson", "string") and len(inner := _owners_in(args[0])) == 1:
        return _tracked(result, inner.pop() * len(result))
    return _tracked(
        result, _owners_by_sentinels(function, args, kwargs, result) or _guess(owners) * len(result)
    )


def _guess(owners: set[str]) -> str:
    """One owner for a whole result. It is a message, so that none passes as the template."""
    return max(owners) if len(owners) == 1 else chr(ord(max(owners)) | _GUESSED)


def _as_slices(name: str, whole: TrackedStr, result: Any, argument: Any) -> Any:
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


def _owners_by_sentinels(
    function: Callable[..., Any], args: list[Any], kwargs: dict[str, Any], result: str
) -> str | None:
    """Find the result's owners with sentinels. None if adding them changes the result."""
    try:
        marked = function(
            *_map_leaves(_with_sentinels, args), **_map_leaves(_with_sentinels, kwargs)
        )
        pieces = _SENTINEL.split(marked)
        owners = map(chr, map(int, ["0", *pieces[1::2]]))
        found = "".join(o * len(text) for o, text in zip(owners, pieces[::2], strict=True))
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return None
    is_balanced = len(pieces) % 4 == 1 and set(pieces[3::4]) == {"0"}
    return found if is_balanced and "".join(pieces[::2]) == result else None


def _with_sentinels(leaf: Any) -> Any:
    if not isinstance(leaf, TrackedStr):
        return leaf
    pieces: list[str] = []
    position = 0
    for run in _RUN.finditer(leaf._owners):
        (start, end), owner = run.span(), ord(run[1])
        pieces += leaf[position:start], f"\ufdd0{owner}\ufdd1", leaf[start:end], "\ufdd00\ufdd1"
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

    _map_leaves(gather, value)
    return found


def _map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    """Copy nested lists, tuples and dicts with `change` applied to every leaf."""
    if isinstance(value, dict):
        return {change(key): _map_leaves(change, item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_map_leaves(change, item) for item in value)
    if isinstance(value, ItemsView | KeysView | ValuesView):
        return [_map_leaves(change, item) for item in value]
    return change(value)


def by_search(text: str, messages: list[dict[str, Any]]) -> list[tuple[int, int, int]]:
    """Approximate `runs`, by searching the text for each message's strings in turn."""
    found, position = [], 0
    for index, fields in enumerate(messages):
        leaves: list[Any] = []
        _map_leaves(leaves.append, [value for key, value in fields.items() if key != "role"])
        for leaf in leaves:
            wanted = leaf.strip() if isinstance(leaf, str) else ""
            if wanted and (start := text.find(wanted, position)) >= 0:
                position = start + len(wanted)
                found.append((start, position, index))
    return found
