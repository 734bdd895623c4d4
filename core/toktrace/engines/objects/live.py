"""What is read from an object: a pipeline, and the object's own calls to check that against."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.engines.base import Engine
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline

PACKAGES = ("transformers", "tokenizers", "tiktoken", "sentencepiece", "mistral_common")


class NotFollowedError(TokenizerError):
    """The object encodes in a way that toktrace cannot reproduce."""

    engine: Engine | None = None
    """The object's own calls, with which it can still be compared."""


class ObjectEngine(Engine):
    """An object's own `encode(text, add_special)` and `decode(ids, skip_special)`."""

    def __init__(
        self,
        encode: Callable[[str, bool], Iterable[int]],
        decode: Callable[[list[int], bool], str],
    ) -> None:
        self._encode, self._decode = encode, decode

    def encode(self, text: str, flags: EncodeFlags) -> list[int]:
        return list(self._encode(text, flags.add_special))

    def decode(self, ids: list[int], skip_special: bool) -> str:
        return self._decode(ids, skip_special)


class Reading(NamedTuple):
    pipelines: Callable[[], Iterable[Pipeline]]
    """One, unless the object's Python code leaves a doubt. The first that agrees with it counts."""
    engine: Engine
    random_setting: str = ""
    """A setting, such as dropout, with which the object's own ids vary from call to call."""
    parts: tuple[object, ...] = ()
    """The objects inside it that it hands its work to."""
    guessed: tuple[str, ...] = ()
    """The methods of an engine's own class for which the pipelines are only guesses."""


def class_names(tokenizer: object) -> list[str]:
    """Those that it has from an engine, nearest first, as `tiktoken.Encoding`."""
    homes = ((each.__module__.partition(".")[0], each) for each in type(tokenizer).__mro__)
    return [f"{package}.{each.__name__}" for package, each in homes if package in PACKAGES]


def own_methods(tokenizer: object) -> list[str]:
    """The engine's methods that a user's subclass, or the instance itself, replaces."""
    classes = type(tokenizer).__mro__[:-1]
    stock = [each for each in classes if each.__module__.partition(".")[0] in PACKAGES]
    scopes = [vars(each) for each in classes if each not in stock]
    return [
        name
        for scope in (getattr(tokenizer, "__dict__", {}), *scopes)
        for name, value in scope.items()
        if callable(value) and any(callable(vars(each).get(name)) for each in stock)
    ]


def shallow_copy(tokenizer: Any) -> Any:
    """`copy.copy` would go through `__getstate__`, with which some classes load a file again."""
    copy = object.__new__(type(tokenizer))
    vars(copy).update(vars(tokenizer))
    return copy
