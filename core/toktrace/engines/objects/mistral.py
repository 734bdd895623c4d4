"""A mistral-common tokenizer. `add_special` stands for `bos=True`."""

from __future__ import annotations

from base64 import b64encode
from dataclasses import replace
from pathlib import Path
from typing import Any

from toktrace.engines.base import require
from toktrace.engines.objects.live import ObjectEngine, Reading
from toktrace.engines.objects.sentencepiece import model_pipeline
from toktrace.formats import tekken
from toktrace.formats.file import ModelFile
from toktrace.pipeline.pipeline import Pipeline


def read(tokenizer: Any) -> Reading:
    inner = _innermost(tokenizer)
    policy = require("mistral_common.tokens.tokenizers.base").SpecialTokenPolicy
    # With KEEP, a SentencePiece model would give its pieces and not their text.
    kept = policy.KEEP if _is_tekken(inner) else policy.IGNORE
    engine = ObjectEngine(
        lambda text, add_special: inner.encode(text, bos=add_special, eos=False),
        lambda ids, skip_special: tokenizer.decode(ids, policy.IGNORE if skip_special else kept),
    )
    return Reading(lambda: [mistral_pipeline(tokenizer)], engine, parts=(inner,))


def mistral_pipeline(tokenizer: Any, *, add_eos: bool = False) -> Pipeline:
    inner = _innermost(tokenizer)
    pipeline = _tekken(inner) if _is_tekken(inner) else model_pipeline(inner._model, True, add_eos)
    ends: Any = pipeline.post_processor[0]
    # With the file's path, mistral-common can be asked to encode chats.
    path = inner._file_path and inner._file_path.absolute()
    origin = replace(
        pipeline.origin,
        name=path.name if path else "",
        path=path and str(path),
        files=(str(path),) if path else (),
    )
    return replace(pipeline, post_processor=(replace(ends, add_eos_token=add_eos),), origin=origin)


def _innermost(tokenizer: Any) -> Any:
    tokenizer = getattr(tokenizer, "instruct_tokenizer", tokenizer)
    return getattr(tokenizer, "tokenizer", tokenizer)


def _is_tekken(inner: Any) -> bool:
    return hasattr(inner._model, "_mergeable_ranks")


def _tekken(inner: Any) -> Pipeline:
    """Read from the tekken.json that would give this object."""
    ranks = sorted(inner._model._mergeable_ranks.items(), key=lambda entry: entry[1])
    file = ModelFile(Path(), b"")
    file.json = {
        "config": {
            "version": inner.version.value,
            "pattern": inner._model._pat_str,
            "default_vocab_size": inner.n_words,
            "default_num_special_tokens": inner.num_special_tokens,
        },
        "special_tokens": [
            {"rank": it["rank"], "token_str": getattr(it["token_str"], "value", it["token_str"])}
            for it in inner._all_special_tokens
        ],
        "vocab": [{"rank": rank, "token_bytes": b64encode(data)} for data, rank in ranks],
    }
    pipeline = tekken.read(file)
    return replace(pipeline, origin=replace(pipeline.origin, warnings=tuple(file.warnings)))
