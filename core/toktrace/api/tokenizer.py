"""The public Tokenizer: a thin face on a pipeline."""

from __future__ import annotations

import operator
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from toktrace.api.arguments import errors_with_arguments, whole_number
from toktrace.api.display import Displayed
from toktrace.api.tokens import Tokens, text_tokens, window_tokens
from toktrace.base.errors import TokenizerError, TokenizerWarning
from toktrace.pipeline.encoded import LONG_BYTES, EncodedText
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline, check_text
from toktrace.pipeline.window_options import Side, Strategy, WindowOptions

if TYPE_CHECKING:
    from toktrace.api.chat import ChatResult
    from toktrace.api.engine_objects import EngineObject
    from toktrace.api.trace import Trace
    from toktrace.api.vocabulary import Vocabulary
    from toktrace.api.why import Explanation
    from toktrace.report.blocks import Block
    from toktrace.report.limits import DisplayLimits


class Tokenizer(Displayed):
    """Made by `load` or a builder. It never changes, can be pickled, and threads can share it."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline

    def __repr__(self) -> str:
        pipeline = self._pipeline
        return f"<Tokenizer {pipeline.label}: {pipeline.model.kind}, {pipeline.size:,} tokens>"

    def _report(self, limits: DisplayLimits) -> Iterable[Block]:
        from toktrace.report.model import model_report

        return model_report(self._pipeline)

    def encode(
        self, text: str, *, add_special: bool = True, parse_special: bool = True
    ) -> list[int]:
        """The ids. `add_special` runs the post-processor; `parse_special` matches typed tokens."""
        flags = EncodeFlags(add_special, parse_special)
        if isinstance(text, str) and len(text) > LONG_BYTES:  # In blocks, to bound the memory.
            return EncodedText(self._pipeline, text, flags).ids
        return self._pipeline.encode(text, flags)

    def tokenize(
        self,
        text: str,
        pair: str | None = None,
        max_length: int | None = None,
        stride: int = 0,
        truncation: Strategy | Literal["do_not_truncate"] | bool | None = "longest_first",
        *,
        truncation_side: Side | None = None,
        add_special: bool = True,
        parse_special: bool = True,
    ) -> Tokens:
        """The ids with their pieces, and the place in the input that each came from.

        `pair` is a second text. Past `max_length` tokens, the text that `truncation` names is cut,
        and the rest is in the result's `overflowing` windows, which overlap by `stride` tokens.
        As in transformers, `truncation=True` needs no `max_length`, and `False` cuts nothing.
        """
        flags = EncodeFlags(add_special, parse_special)
        if truncation is False or truncation == "do_not_truncate":
            max_length, truncation = None, "longest_first"
        elif truncation is True or truncation is None:
            if truncation and max_length is None:
                max_length = _model_max_length(self._pipeline)
            truncation = "longest_first"
        length = None if max_length is None else whole_number("max_length", max_length, 0)
        stride = whole_number("stride", stride, 0)
        options = WindowOptions(pair, length, stride, truncation, truncation_side)
        options.check()
        if options.is_plain:
            return text_tokens(self._pipeline, text, flags)
        return window_tokens(self._pipeline, text, flags, options)

    def trace(self, text: str, *, add_special: bool = True, parse_special: bool = True) -> Trace:
        """The tokens, and how each phase led to them."""
        from toktrace.api.trace import Trace

        return Trace(self._pipeline, text, EncodeFlags(add_special, parse_special))

    def chat(
        self,
        messages: Sequence[Mapping[str, Any]] | Mapping[str, Any],
        *,
        add_special: bool = False,
        parse_special: bool = True,
        **arguments: Any,
    ) -> ChatResult:
        """The prompt, its tokens, their origins and the assistant's mask.

        `arguments` are those of `apply_chat_template`: `add_generation_prompt`, `tools`,
        `chat_template`, a template's own variables and so on.
        """
        from toktrace.api.chat import ChatResult
        from toktrace.services.chat_tokens import chat_tokens, chat_with

        flags = EncodeFlags(add_special, parse_special)
        found = chat_tokens(self._pipeline, chat_with(messages, arguments), flags)
        warn(found.unapplied)
        return ChatResult(found)

    def why(self, piece_or_id: str | int, *, parse_special: bool = True) -> Explanation:
        """How a token is reached, or why it is not. Name it by its id, its piece or its text."""
        from toktrace.api.why import Explanation
        from toktrace.services.why import explain_token, ids_named

        pipeline, flags = self._pipeline, EncodeFlags(False, parse_special)
        if isinstance(piece_or_id, str):
            check_text(piece_or_id)
            piece_or_id = ids_named(pipeline, piece_or_id, flags, id_lead="the number ")[0]
        found = explain_token(pipeline, operator.index(piece_or_id), parse_special)
        return Explanation(pipeline, found)

    @property
    def vocabulary(self) -> Vocabulary:
        """Every entry in the order of the ids, with its kind, its script and how it is reached."""
        from toktrace.api.vocabulary import Vocabulary
        from toktrace.services.vocabulary import Selection

        return Vocabulary(Selection.whole(self._pipeline))

    def decode(self, ids: Iterable[int], *, skip_special: bool = False) -> str:
        """An id without a token is an error, or a warning where the home engine skips it."""
        numbers = list(map(operator.index, ids))
        pipeline = self._pipeline
        try:
            return pipeline.decode(numbers, skip_special)
        except TokenizerError as error:
            if pipeline.origin.engine != "tokenizers" or min(numbers, default=0) < 0:
                raise
            warn([f"{error}; like tokenizers, decoding skips such ids"])
        return pipeline.decode([n for n in numbers if pipeline.piece(n) is not None], skip_special)

    def with_options(self, options: Mapping[str, Any]) -> Tokenizer:
        """A changed copy, by dotted names such as `model.end_of_word_suffix`."""
        from toktrace.pipeline.options import with_options
        from toktrace.services.models import new_warnings

        changed = with_options(self._pipeline, dict(options))
        warn(new_warnings(self._pipeline, changed))
        return type(self)(changed)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a tokenizer.json, or raise TokenizerError if that format cannot express this."""
        from toktrace.base.writing import would_overwrite, write_atomically
        from toktrace.formats.json_writer import tokenizer_text

        origin = self._pipeline.origin
        own = (
            origin.path if origin.format == "tokenizer.json" else None
        )  # It may be saved in place.
        if would_overwrite(path, (file for file in origin.files if file != own)):
            raise TokenizerError(
                f"{os.fspath(path)}: is a file that the model was read from; choose another name"
            )
        write_atomically(path, tokenizer_text(self._pipeline))


def load(
    source: str | os.PathLike[str] | Tokenizer | EngineObject,
    *,
    preset: str | None = None,
    pattern: str | None = None,
) -> Tokenizer:
    """Open a file, a folder, `sample:NAME`, `transformers:MODEL`, a preset's name or a hub id.

    Or read a transformers, tokenizers, tiktoken, sentencepiece or mistral-common object as it
    stands now. `preset` and `pattern` give a rank file what it does not hold itself.
    """
    from toktrace.sources.resolve import open_source

    if preset is not None:
        from toktrace.formats.presets import preset_named

        preset_named(preset)
    if isinstance(source, str | bytes | os.PathLike):
        name = os.fsdecode(source) if isinstance(source, bytes) else source
        with errors_with_arguments():
            pipeline = open_source(name, preset=preset, pattern=pattern)
        warn(pipeline.origin.warnings)
    else:
        pipeline = pipeline_of(source)
    origin = pipeline.origin
    warn(
        f"{name} is for tiktoken rank files, so it was ignored for {origin.name} ({origin.format})"
        for name, value in (("preset", preset), ("pattern", pattern))
        if value not in (None, getattr(origin, name))
    )
    return Tokenizer(pipeline)


def _model_max_length(pipeline: Pipeline) -> int | None:
    from toktrace.doctor.length_limits import declared_limits, transformers_limit

    if limit := transformers_limit(declared_limits(pipeline.origin)):
        return limit.tokens
    warn(
        [f"{pipeline.label} has no model_max_length, so give truncation=True a max_length"], depth=1
    )
    return None


def pipeline_of(tokenizer: object, *, depth: int = 0) -> Pipeline:
    """`depth` counts the private functions between this and the public one."""
    if isinstance(tokenizer, Tokenizer):
        return tokenizer._pipeline
    from toktrace.engines.objects.reader import is_engine_object, read_object

    if not is_engine_object(tokenizer):
        is_name = isinstance(tokenizer, str | os.PathLike)
        raise TypeError(
            "expected a Tokenizer, or a tokenizer of transformers, tokenizers, tiktoken, "
            f"sentencepiece or mistral-common, not {type(tokenizer).__name__}"
            + ("; use toktrace.load first" if is_name else "")
        )
    pipeline = read_object(tokenizer)
    warn(pipeline.origin.warnings, depth=depth + 1)
    return pipeline


def warn(messages: Iterable[str], *, depth: int = 0) -> None:
    """Raise warnings at the line of the program that called the public function."""
    for message in messages:
        warnings.warn(message, TokenizerWarning, stacklevel=3 + depth)
