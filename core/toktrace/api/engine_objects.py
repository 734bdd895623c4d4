"""The type of an engine's tokenizer object, written without importing any engine."""

from __future__ import annotations

from typing import Any, Protocol


class _Decodes(Protocol):
    def decode(self, *args: Any, **kwargs: Any) -> str | list[str]: ...


class _Compiles(Protocol):
    """tokenizers 1.0's Tokenizer."""

    def compile(self) -> Any: ...


class _HoldsModel(Protocol):
    """A SentencePieceProcessor, whose `decode` is made at run time."""

    def serialized_model_proto(self) -> Any: ...


EngineObject = _Decodes | _Compiles | _HoldsModel
