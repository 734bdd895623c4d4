"""All that a page may ask for. Each argument is checked against its annotation.

    @action
    def close_model(page: Page, slot: Slot) -> None: ...

is called by a click on `<button {{ on("close_model", slot=slot) }}>`, which sends

    {"action": "close_model", "arguments": {"slot": 3}}
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from enum import Enum
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin, get_type_hints

from toktrace import TokenizerError
from toktrace_app.session.notices import error_notice
from toktrace_app.session.state import Slot
from toktrace_app.web.page import Page

F = TypeVar("F", bound=Callable[..., None])
MAX_TEXT_BYTES = 16 << 20
LongText = Annotated[str, MAX_TEXT_BYTES]
_MAX_STRING_BYTES = 64 << 10
_MAX_NUMBER = 1 << 53
_ACTIONS: dict[str, tuple[Callable[..., None], inspect.Signature, dict[str, Any]]] = {}


class BadMessageError(Exception):
    """The page's own scripts send no such message."""


class _ModelClosedError(Exception):
    """The click came after the model had gone."""


def action(function: F) -> F:
    """Its arguments are `int`, `bool`, `str`, `LongText`, `Slot`, a Literal or an Enum."""
    assert function.__name__ not in _ACTIONS, function.__name__
    types = get_type_hints(function, include_extras=True)
    _ACTIONS[function.__name__] = function, inspect.signature(function), types
    return function


def perform(page: Page, message: object) -> None:
    """Raises BadMessageError. Any other failure becomes a notice."""
    match message:
        case {"action": str(name), "arguments": dict(given)} if name in _ACTIONS:
            function, signature, types = _ACTIONS[name]
        case _:
            raise BadMessageError("no such action")
    try:
        signature.bind(page, **given)
    except TypeError as error:
        raise BadMessageError(f"{name}: {error}") from None
    try:
        function(page, **{key: _checked(page, each, types[key]) for key, each in given.items()})
    except _ModelClosedError:
        pass
    except BadMessageError:
        raise
    except Exception as error:
        page.tell(*error_notice(error))


def _checked(page: Page, value: object, kind: Any) -> object:
    if kind is Slot:
        if slot := next((each for each in page.state.slots if each.key == value), None):
            return slot
        raise _ModelClosedError
    if kind in (str, LongText) and isinstance(value, str):
        limit = _MAX_STRING_BYTES if kind is str else MAX_TEXT_BYTES
        try:
            if len(value.encode()) <= limit:
                return value
        except UnicodeEncodeError:
            raise TokenizerError("That holds half of a character, so it is not text.") from None
        raise TokenizerError(f"That is too long: at most {limit >> 10:,} KB fit here.")
    if kind is int and type(value) is int and abs(value) < _MAX_NUMBER:
        return value
    if kind is bool and isinstance(value, bool):
        return value
    if get_origin(kind) is Literal and value in get_args(kind):
        return value
    is_enum = isinstance(kind, type) and issubclass(kind, Enum)
    if is_enum and isinstance(value, str) and value in kind.__members__:
        return kind[value]
    raise BadMessageError("an argument of the wrong type")
