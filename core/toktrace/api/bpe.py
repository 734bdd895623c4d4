"""Building and training BPE tokenizers, after Microsoft.ML.Tokenizers."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

from toktrace.api.pre_tokenizers import CompositePreTokenizer, PreTokenizer, RegexPreTokenizer
from toktrace.api.tokenizer import Tokenizer, warn
from toktrace.base.errors import TokenizerError
from toktrace.base.gc_control import gc_paused
from toktrace.models.bpe import Bpe
from toktrace.pipeline.options import uncarried_markers
from toktrace.stages.base import TextStage
from toktrace.stages.registry import read_stages
from toktrace.stages.steps import spells_bytes
from toktrace.stages.values import format_value_short
from toktrace.training.arguments import (
    checked_flag,
    checked_merges,
    checked_text,
    checked_vocabulary,
    is_whole,
)
from toktrace.training.merges import Markers
from toktrace.training.settings import BpeSettings
from toktrace.training.special_tokens import read_specials
from toktrace.training.trainer import train

_FilePath = str | os.PathLike[str]


@dataclass(repr=False)
class BpeOptions:
    """What a BPE tokenizer is made of. A merge is `"a b"` or a pair, and the first ranks highest.

    `normalizer` and `pre_tokenizer` take a component of tokenizer.json as a dict. Without a
    `pre_tokenizer`, text splits into words and punctuation runs, or as in GPT-2 if `byte_level`.
    """

    vocabulary: Mapping[str, int] | Iterable[tuple[str, int]]
    _: KW_ONLY
    merges: Iterable[str | Sequence[str]] | None = None
    special_tokens: Mapping[str, int] | Iterable[str] | None = None
    normalizer: Mapping[str, Any] | None = None
    pre_tokenizer: RegexPreTokenizer | CompositePreTokenizer | Mapping[str, Any] | None = None
    unknown_token: str | None = None
    fuse_unknown_tokens: bool = False
    continuing_subword_prefix: str | None = None
    end_of_word_suffix: str | None = None
    byte_level: bool = False
    beginning_of_sentence_token: str | None = None
    end_of_sentence_token: str | None = None

    def __post_init__(self) -> None:
        self.vocabulary = checked_vocabulary(self.vocabulary)
        # An iterator would be spent by the first tokenizer made from these options.
        for name in ("merges", "special_tokens"):
            if isinstance(value := getattr(self, name), Iterator):
                setattr(self, name, list(value))

    @classmethod
    def from_files(
        cls, vocab_file: _FilePath, merges_file: _FilePath | None = None, **options: Any
    ) -> BpeOptions:
        """From a vocab.json and its merges.txt."""
        from toktrace.formats.vocab_files import read_merges_txt, read_vocab_json

        remarks: list[str] = []
        vocabulary = read_vocab_json(Path(vocab_file), remarks.append)
        if merges_file is not None:
            if options.get("merges") is not None:
                raise TokenizerError("give merges_file or merges, not both")
            options["merges"] = read_merges_txt(Path(merges_file), remarks.append)
        warn(remarks)
        return cls(vocabulary, **options)


class BpeTokenizer(Tokenizer):
    @classmethod
    def create(cls, options: BpeOptions) -> BpeTokenizer:
        """Later changes to the options do not reach the tokenizer."""
        if not isinstance(options, BpeOptions):
            raise TokenizerError(f"options must be a BpeOptions, not {type(options).__name__}")
        settings = _settings(options)
        with gc_paused():
            ids = checked_vocabulary(options.vocabulary)
            if not ids:
                raise TokenizerError("vocabulary is empty")
            merges = checked_merges(options.merges)
            pipeline = settings.pipeline(ids, merges)
        assert isinstance(pipeline.model, Bpe)
        if repeats := len(merges) - len(pipeline.model.merges.costs):
            warn([f"merges repeats {repeats} of its pairs; the later rank counts"])
        uncarried = uncarried_markers(pipeline)
        warn(text for name, text in uncarried.items() if name.startswith("model."))
        return cls(pipeline)

    @property
    def byte_level(self) -> bool:
        return spells_bytes((*self._pipeline.normalizer, *self._pipeline.pre_tokenizer))

    @property
    def beginning_of_sentence_token(self) -> str | None:
        return self._pipeline.origin.named_tokens.get("bos_token")

    @property
    def end_of_sentence_token(self) -> str | None:
        return self._pipeline.origin.named_tokens.get("eos_token")


def train_bpe(texts: Iterable[str], *, vocab_size: int, **options: Any) -> BpeTokenizer:
    """Learn a vocabulary of up to `vocab_size` tokens, and its merges.

    The options are those of BpeOptions. `special_tokens` may also be a list of texts, which are
    given the first free ids.
    """
    if not is_whole(vocab_size) or vocab_size < 1:
        raise TokenizerError(
            f"vocab_size must be a whole number above 0, not {format_value_short(vocab_size)}"
        )
    if learned := sorted({"vocabulary", "merges"} & options.keys()):
        raise TokenizerError(f"train_bpe learns its {learned[0]}, so it cannot be given one")
    settings = _settings(BpeOptions({}, **options))
    pipeline = train([texts] if isinstance(texts, str) else texts, vocab_size, settings)
    warn(pipeline.origin.warnings)
    return BpeTokenizer(pipeline)


def _settings(options: BpeOptions) -> BpeSettings:
    def text(name: str) -> str | None:
        value = getattr(options, name)
        return None if value is None or value == "" else checked_text(value, name)

    bos, eos = text("beginning_of_sentence_token"), text("end_of_sentence_token")
    splitter = options.pre_tokenizer
    inherited = splitter._specials if isinstance(splitter, PreTokenizer) else None
    return BpeSettings(
        read_specials(options.special_tokens, inherited, filter(None, (bos, eos))),
        _stages("normalizer", options.normalizer) or (),
        _stages("pre_tokenizer", splitter),
        checked_flag(options.byte_level, "byte_level"),
        Markers(text("continuing_subword_prefix") or "", text("end_of_word_suffix") or ""),
        text("unknown_token"),
        checked_flag(options.fuse_unknown_tokens, "fuse_unknown_tokens"),
        bos,
        eos,
    )


def _stages(slot: str, value: Any) -> tuple[TextStage, ...] | None:
    if value is None:
        return None
    if isinstance(value, Mapping):
        # A flag that is left out takes its default. That is a fault only in a file.
        return read_stages(slot, dict(value), lambda _: None)
    if slot == "pre_tokenizer" and isinstance(value, PreTokenizer):
        return (value._stage,)
    others = "a RegexPreTokenizer, a CompositePreTokenizer or " if slot == "pre_tokenizer" else ""
    raise TokenizerError(
        f"{slot} must be {others}a component of tokenizer.json as a dict, not "
        f"{format_value_short(value)}"
    )
