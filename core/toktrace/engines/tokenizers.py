"""Calling `tokenizers`, which is 0.23 for files of version 1.0, and 1.0 for those of 2.0."""

from __future__ import annotations

from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.engines.base import (
    Engine,
    EngineError,
    NoEngineError,
    engine_errors,
    file_of,
    label_of,
    load_errors,
    require,
    require_names,
)
from toktrace.formats import tokenizer_json
from toktrace.formats.json_text import parse_json
from toktrace.formats.json_writer import tokenizer_text
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.options import with_options
from toktrace.pipeline.pipeline import Pipeline

INSTALL_OLD, INSTALL_NEW = "pip install 'tokenizers<1'", "pip install 'tokenizers>=1'"
_NEVER = 1e-30
"""A dropout that drops nothing, yet still switches ignore_merges off as any dropout does."""
_LIMITS = ("truncation", "padding")


def open_tokenizers(pipeline: Pipeline) -> Engine:
    """Whichever version is installed. Only 1.0 has a `CompiledTokenizer`."""
    module = require("tokenizers")
    if hasattr(module, "CompiledTokenizer"):
        return _Engine1(pipeline, module)
    if pipeline.json_version == "2.0":
        raise NoEngineError(
            f"it is version 2.0 of tokenizer.json, which {label_of('tokenizers')} cannot read; "
            f"run: {INSTALL_NEW}"
        )
    return _Engine0(pipeline, module)


class _Tokenizers(Engine):
    package = "tokenizers"
    _engine: Any

    def _load(self, pipeline: Pipeline, module: Any) -> Any:
        origin = pipeline.origin
        if not pipeline.changes and (model := origin.facts.get("transformers_model")):
            from toktrace.engines.transformers import load_tokenizer

            return load_tokenizer(model).backend_tokenizer
        if not pipeline.changes and origin.format == "tokenizer.json" and origin.path:
            return module.Tokenizer.from_file(str(file_of(pipeline)))
        try:
            text = tokenizer_text(pipeline)
        except TokenizerError as error:
            raise NoEngineError(f"tokenizers could only be given a saved copy: {error}") from None
        self.notes += ("the engine was given this pipeline as toktrace saves it, not a file",)
        return module.Tokenizer.from_str(text)

    def _unused_limits(self, pipeline: Pipeline) -> list[str]:
        """The stored limits that toktrace does not apply, and so the engine must not."""
        names = [name for name in _LIMITS if (it := getattr(pipeline, name)) and not it.enabled]
        self.notes += tuple(f"the stored {name} is off on both sides" for name in names)
        return names

    def decode(self, ids: list[int], skip_special: bool) -> str:
        return str(self._engine.decode(ids, skip_special_tokens=skip_special))


class _Engine0(_Tokenizers):
    def __init__(self, pipeline: Pipeline, module: Any) -> None:
        added = pipeline.added_tokens.tokens
        if any(token.normalized and not pipeline.normalize(token.content) for token in added):
            raise NoEngineError(
                "an added token normalizes to nothing, on which tokenizers can use up all memory"
            )
        needed = "from_file", "from_str", "encode", "decode", "encode_special_tokens"
        require_names(self.package, module, *(f"Tokenizer.{name}" for name in needed))
        with load_errors(self.package):
            self._engine = engine = self._load(pipeline, module)
            for name in self._unused_limits(pipeline):
                getattr(engine, f"no_{name}")()
            if 0 < (getattr(engine.model, "dropout", None) or 0) < 1:
                engine.model.dropout = _NEVER
                self.notes += ("dropout, which is random, is off on both sides",)

    def encode(self, text: str, flags: EncodeFlags) -> list[int]:
        self._engine.encode_special_tokens = not flags.parse_special
        return list(self._engine.encode(text, add_special_tokens=flags.add_special).ids)


class _Engine1(_Tokenizers):
    """It converts a file of version 1.0 as it loads it, which may change what the file does."""

    def __init__(self, pipeline: Pipeline, module: Any) -> None:
        needed = [f"Tokenizer.{name}" for name in ("from_file", "from_str", "to_str", "compile")]
        needed += "CompiledTokenizer.encode", "CompiledTokenizer.decode"
        require_names(self.package, module, *needed)
        if pipeline.json_version == "2.0":
            self._compile(pipeline, module)
            return
        try:
            converted = self._compile(pipeline, module).to_str()
        except EngineError as error:
            raise NoEngineError(
                f"{error}. A file of version 1.0 is checked against 0.23; run: {INSTALL_OLD}"
            ) from None
        self.converted = _read_converted(converted, pipeline)

    def _compile(self, pipeline: Pipeline, module: Any) -> Any:
        with load_errors(self.package):
            settings = self._load(pipeline, module)
            for name in self._unused_limits(pipeline):
                setattr(settings, name, None)
            self._engine = settings.compile()
        try:
            with engine_errors():  # A later version may take other arguments.
                self.encode("", EncodeFlags(add_special=False))
        except EngineError as error:
            raise NoEngineError(f"{self.label} cannot be called as 1.0 is: {error}") from None
        return settings

    def encode(self, text: str, flags: EncodeFlags) -> list[int]:
        encoding = self._engine.encode(
            text,
            add_special_tokens=flags.add_special,
            encode_special_tokens=not flags.parse_special,
        )
        return list(encoding.ids)


def _read_converted(text: str, original: Pipeline) -> Pipeline:
    try:
        pipeline = tokenizer_json.read(parse_json(text), lambda _: None)
    except TokenizerError as error:
        raise NoEngineError(
            f"toktrace cannot follow it once tokenizers 1.0 has converted it ({error}); "
            f"run: {INSTALL_OLD}"
        ) from None
    limits = (name for name in _LIMITS if (limit := getattr(original, name)) and limit.enabled)
    return with_options(pipeline, {f"{name}.enabled": True for name in limits})
