"""Asking `tokenizers` 1.0 for the ids of many texts in one call.

The texts are joined by a noncharacter, which the engine is given as one more added token. Nothing
reaches across an added token, so each text gets the ids that it would get alone, and no Python
object is made for a text or a token.
"""

from __future__ import annotations

import importlib.util
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from toktrace.base.errors import TokenizerError
from toktrace.engines.base import (
    EngineError,
    NoEngineError,
    engine_errors,
    file_of,
    label_of,
    load_errors,
    require,
)
from toktrace.engines.version_gaps import marks_only_first, version_gaps
from toktrace.formats.classes.facts import FOLLOWED
from toktrace.formats.json_writer import tokenizer_text
from toktrace.pipeline.pipeline import Pipeline

Integers = NDArray[np.intp]
Mask = NDArray[np.bool_]
_SEPARATOR = "\ufdd0"


class BatchIds(NamedTuple):
    """The ids of several texts, end to end, before the post-processor."""

    ids: Integers
    counts: Integers
    """How many belong to each text."""
    is_doubtful: Mask
    """For each text, whether its ids are not to be used."""


def is_installed() -> bool:
    """Only 1.0 has a `CompiledTokenizer`."""
    is_there = importlib.util.find_spec("tokenizers") is not None
    return is_there and hasattr(require("tokenizers"), "CompiledTokenizer")


def _settings(pipeline: Pipeline, module: Any) -> Any:
    """From its own file if that holds it as it is, which is quicker than a copy made for this."""
    origin = pipeline.origin
    is_changed = pipeline.changes or origin.facts.keys() & {"transformers_model", FOLLOWED}
    if origin.format == "tokenizer.json" and not is_changed:
        with suppress(NoEngineError, EngineError), engine_errors():  # It may have old spellings.
            return module.Tokenizer.from_file(file_of(pipeline))
    bare = replace(pipeline, post_processor=(), decoder=(), truncation=None, padding=None)
    try:
        text = tokenizer_text(bare)
    except TokenizerError as error:
        raise NoEngineError(str(error).removeprefix(f"cannot save {bare.label}: ")) from None
    with load_errors("tokenizers"):
        return module.Tokenizer.from_str(text)


class BulkEngine:
    """Raises TokenizerError if the engine cannot be given this pipeline, or trusted with it."""

    def __init__(self, pipeline: Pipeline, parse_special: bool) -> None:
        self.label, self._parse_special = label_of("tokenizers"), parse_special
        module = require("tokenizers")
        settings = _settings(pipeline, module)
        characters, doubtful_ids = version_gaps(pipeline)
        added = pipeline.added_tokens.tokens
        if pipeline.id_of(_SEPARATOR) is not None or any(_SEPARATOR in t.content for t in added):
            raise NoEngineError("it has a token for U+FDD0")
        with load_errors("tokenizers"):
            module.set_max_threads(1)  # There is a process for each core.
            settings.post_processor = settings.truncation = settings.padding = None
            settings.add_tokens([module.AddedToken(_SEPARATOR, normalized=False)])
            if marks_only_first(pipeline):  # It is the same for a text without an added token.
                settings.piece_normalizer.prepend = "always"
                doubtful_ids = frozenset(token.id for token in added)
            self._engine = settings.compile()
            self._separator_id = self._engine.token_to_id(_SEPARATOR)
        if pipeline.model.kind == "WordLevel" and pipeline.model.unknown_id is not None:
            # Beside an added token, it is also given for a text that a stage has emptied.
            doubtful_ids |= {pipeline.model.unknown_id}
        self._doubtful_ids = np.array(sorted(doubtful_ids), np.intp)
        self._is_doubtful_code = np.zeros(0x110000, np.bool_)
        for low, high in (*characters, (ord(_SEPARATOR),) * 2):
            self._is_doubtful_code[low : high + 1] = True

    def encode(self, texts: Sequence[str], codes: Integers, starts: Integers) -> BatchIds:
        """`codes` are the code points of all the texts, and `starts` is where each text begins."""
        is_doubtful = np.zeros(len(texts), np.bool_)
        if len(places := np.flatnonzero(self._is_doubtful_code.take(codes))):
            is_doubtful[starts.searchsorted(places, "right") - 1] = True
            texts = ["" if skip else text for text, skip in zip(texts, is_doubtful, strict=True)]
        with engine_errors():
            encoding = self._engine.encode(
                _SEPARATOR.join((*texts, "")),
                add_special_tokens=False,
                encode_special_tokens=not self._parse_special,
            )
            ids = np.from_dlpack(encoding.ids_dlpack)
        is_separator = ids == self._separator_id
        ends = np.flatnonzero(is_separator)
        if len(ends) != len(texts):
            raise NoEngineError(f"{self.label} did not keep the texts apart")
        if len(self._doubtful_ids):
            is_doubtful[ends.searchsorted(np.flatnonzero(np.isin(ids, self._doubtful_ids)))] = True
        return BatchIds(ids[~is_separator], np.diff(ends, prepend=-1) - 1, is_doubtful)
