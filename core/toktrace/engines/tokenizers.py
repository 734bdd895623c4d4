"""Calling `tokenizers`."""

from __future__ import annotations

from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.engines.base import Engine, NoEngineError, file_of, refusals, require
from toktrace.formats.json_writer import tokenizer_text
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline

_NEVER = 1e-30
"""A dropout that drops nothing, yet still switches ignore_merges off as any dropout does."""


class TokenizersEngine(Engine):
    package = "tokenizers"

    def __init__(self, pipeline: Pipeline) -> None:
        with refusals(self.package):
            self._engine = engine = self._open(pipeline)
            for name in ("truncation", "padding"):
                if (limit := getattr(pipeline, name)) and not limit.enabled:
                    getattr(engine, f"no_{name}")()
                    self.notes += (f"the stored {name} is off on both sides",)
            if 0 < (getattr(engine.model, "dropout", None) or 0) < 1:
                engine.model.dropout = _NEVER
                self.notes += ("dropout, which is random, is off on both sides",)

    def _open(self, pipeline: Pipeline) -> Any:
        tokenizer = require("tokenizers").Tokenizer
        origin = pipeline.origin
        if not pipeline.changes and (model := origin.facts.get("transformers_model")):
            from toktrace.engines.transformers import load_tokenizer

            return load_tokenizer(model).backend_tokenizer
        if not pipeline.changes and origin.format == "tokenizer.json" and origin.path:
            return tokenizer.from_file(str(file_of(pipeline)))
        try:
            text = tokenizer_text(pipeline)
        except TokenizerError as error:
            raise NoEngineError(f"tokenizers could only be given a saved copy: {error}") from None
        self.notes += ("the engine was given this pipeline as toktrace saves it, not a file",)
        return tokenizer.from_str(text)

    def encode(self, text: str, flags: EncodeFlags) -> list[int]:
        self._engine.encode_special_tokens = not flags.parse_special
        return list(self._engine.encode(text, add_special_tokens=flags.add_special).ids)

    def decode(self, ids: list[int], skip_special: bool) -> str:
        return str(self._engine.decode(ids, skip_special_tokens=skip_special))
