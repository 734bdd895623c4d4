"""A debugger for language-model tokenizers. The names exported here are the public ones."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from toktrace.base.errors import TokenizerError, TokenizerWarning
from toktrace.base.gc_control import gc_paused as _gc_paused
from toktrace.version import __version__

if TYPE_CHECKING:
    from toktrace.api.audit import AuditFinding, AuditResult, audit
    from toktrace.api.bpe import BpeOptions, BpeTokenizer, train_bpe
    from toktrace.api.chat import ChatResult, TokenOrigin
    from toktrace.api.comparison import Comparison, Difference, NewToken, NewTokens, compare
    from toktrace.api.diagnosis import Finding, Findings, diagnose
    from toktrace.api.pre_tokenizers import CompositePreTokenizer, RegexPreTokenizer
    from toktrace.api.sentencepiece import SentencePieceTokenizer
    from toktrace.api.tokenizer import Tokenizer, load
    from toktrace.api.tokens import Tokens
    from toktrace.api.trace import Trace
    from toktrace.api.vocabulary import Vocabulary, VocabularyEntry, VocabularyUsage
    from toktrace.api.why import Explanation
    from toktrace.pipeline.tokens import Token

__all__ = [
    "AuditFinding",
    "AuditResult",
    "BpeOptions",
    "BpeTokenizer",
    "ChatResult",
    "Comparison",
    "CompositePreTokenizer",
    "Difference",
    "Explanation",
    "Finding",
    "Findings",
    "NewToken",
    "NewTokens",
    "RegexPreTokenizer",
    "SentencePieceTokenizer",
    "Token",
    "TokenOrigin",
    "Tokenizer",
    "TokenizerError",
    "TokenizerWarning",
    "Tokens",
    "Trace",
    "Vocabulary",
    "VocabularyEntry",
    "VocabularyUsage",
    "__version__",
    "audit",
    "compare",
    "diagnose",
    "load",
    "train_bpe",
]


def _public_name(name: str) -> Any:
    """Import each name when it is first used, so that loading a model pays for nothing else."""
    home: object
    match name:
        case "load" | "Tokenizer":
            from toktrace.api import tokenizer as home
        case "Token":
            from toktrace.pipeline import tokens as home
        case "Tokens":
            from toktrace.api import tokens as home
        case "Trace":
            from toktrace.api import trace as home
        case "audit" | "AuditFinding" | "AuditResult":
            from toktrace.api import audit as home
        case "ChatResult" | "TokenOrigin":
            from toktrace.api import chat as home
        case "Vocabulary" | "VocabularyEntry" | "VocabularyUsage":
            from toktrace.api import vocabulary as home
        case "Explanation":
            from toktrace.api import why as home
        case "compare" | "Comparison" | "Difference" | "NewToken" | "NewTokens":
            from toktrace.api import comparison as home
        case "diagnose" | "Finding" | "Findings":
            from toktrace.api import diagnosis as home
        case "BpeOptions" | "BpeTokenizer" | "train_bpe":
            from toktrace.api import bpe as home
        case "CompositePreTokenizer" | "RegexPreTokenizer":
            from toktrace.api import pre_tokenizers as home
        case "SentencePieceTokenizer":
            from toktrace.api import sentencepiece as home
        case _:
            raise AttributeError(f"module 'toktrace' has no attribute {name!r}")
    value = globals()[name] = getattr(home, name)
    return value


if not TYPE_CHECKING:  # A type checker that saw this would pass any misspelled name.
    __getattr__ = _gc_paused()(_public_name)  # Importing makes no garbage.


def __dir__() -> list[str]:
    return __all__
