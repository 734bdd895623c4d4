"""A debugger for language-model tokenizers. The names exported here are the public ones."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from toktrace.base.errors import TokenizerError, TokenizerWarning
from toktrace.version import __version__

if TYPE_CHECKING:
    from toktrace.api.bpe import BpeOptions, BpeTokenizer, train_bpe
    from toktrace.api.comparison import compare
    from toktrace.api.diagnosis import diagnose
    from toktrace.api.pre_tokenizers import CompositePreTokenizer, RegexPreTokenizer
    from toktrace.api.sentencepiece import SentencePieceTokenizer
    from toktrace.api.tokenizer import Tokenizer, load
    from toktrace.api.trace import Trace
    from toktrace.doctor.finding import Finding
    from toktrace.pipeline.tokens import Token

# Each is imported when it is first used, so that loading a model pays for nothing else.
_HOMES = {
    "BpeOptions": "api.bpe",
    "BpeTokenizer": "api.bpe",
    "CompositePreTokenizer": "api.pre_tokenizers",
    "Finding": "doctor.finding",
    "RegexPreTokenizer": "api.pre_tokenizers",
    "SentencePieceTokenizer": "api.sentencepiece",
    "Token": "pipeline.tokens",
    "Tokenizer": "api.tokenizer",
    "Trace": "api.trace",
    "compare": "api.comparison",
    "diagnose": "api.diagnosis",
    "load": "api.tokenizer",
    "train_bpe": "api.bpe",
}

__all__ = [
    "BpeOptions",
    "BpeTokenizer",
    "CompositePreTokenizer",
    "Finding",
    "RegexPreTokenizer",
    "SentencePieceTokenizer",
    "Token",
    "Tokenizer",
    "TokenizerError",
    "TokenizerWarning",
    "Trace",
    "__version__",
    "compare",
    "diagnose",
    "load",
    "train_bpe",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'toktrace' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"toktrace.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
