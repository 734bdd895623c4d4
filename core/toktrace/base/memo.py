"""Caches that belong to the object they describe, and are freed with it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import wraps
from typing import TypeVar

_Owner = TypeVar("_Owner")
_Result = TypeVar("_Result")


def cached_on_owner(compute: Callable[[_Owner], _Result]) -> Callable[[_Owner], _Result]:
    """Like `cached_property`, for a function that lives outside its argument's class.

    The result is kept in the argument's own `__dict__`. A changed copy of a pipeline starts
    without it, and a pickle leaves it out.
    """
    key = f"{compute.__module__}.{compute.__qualname__}"

    @wraps(compute)
    def cached(owner: _Owner) -> _Result:
        kept = vars(owner)
        result: _Result = kept[key] if key in kept else kept.setdefault(key, compute(owner))
        return result

    return cached


class Computed(dict[_Owner, _Result]):
    """A function's results. `map(Computed(f).__getitem__, items)` runs no Python for a repeat."""

    def __init__(self, compute: Callable[[_Owner], _Result]) -> None:
        self._compute = compute

    def __missing__(self, key: _Owner) -> _Result:
        result = self[key] = self._compute(key)
        return result


def map_distinct(compute: Callable[[_Owner], _Result], items: Iterable[_Owner]) -> list[_Result]:
    """`map`, for items that mostly repeat: equal ones are computed once, and share a result."""
    return list(map(Computed(compute).__getitem__, items))
