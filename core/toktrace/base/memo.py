"""Caches that belong to the object they describe, and are freed with it."""

from __future__ import annotations

from collections.abc import Callable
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
