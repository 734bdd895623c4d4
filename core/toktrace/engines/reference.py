"""Opening the real engine that a pipeline's ids must equal."""

from __future__ import annotations

from collections.abc import Callable

from toktrace.engines.base import Engine, NoEngineError
from toktrace.engines.sentencepiece import SentencePieceEngine
from toktrace.engines.tekken import open_tekken
from toktrace.engines.tiktoken import TiktokenEngine
from toktrace.engines.tokenizers import open_tokenizers
from toktrace.engines.transformers import open_auto_tokenizer
from toktrace.pipeline.pipeline import Pipeline


def _open_llama_cpp(pipeline: Pipeline) -> Engine:
    from toktrace.engines.llama_cpp import open_llama_cpp

    return open_llama_cpp(pipeline)


_OPENERS: dict[str, Callable[[Pipeline], Engine]] = {
    "tokenizers": open_tokenizers,
    "sentencepiece": SentencePieceEngine,
    "tiktoken": TiktokenEngine,
    "mistral-common": open_tekken,
    "llama.cpp": _open_llama_cpp,
}


def open_engine(pipeline: Pipeline) -> Engine:
    """Open the home engine. Raises NoEngineError if it is absent, EngineError if it refuses."""
    name = pipeline.origin.engine
    try:
        if engine := open_auto_tokenizer(pipeline):
            return engine
        if name not in _OPENERS:
            raise NoEngineError(f"its home engine is {name}, which toktrace cannot call")
        return _OPENERS[name](pipeline)
    except NoEngineError as error:
        raise NoEngineError(f"cannot verify {pipeline.label}: {error}") from None
