"""A BPE tokenizer's validated options, and the pipeline that they give with a vocabulary."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.formats.json_models import read_merges
from toktrace.models.bpe import Bpe
from toktrace.models.vocabulary import Vocabulary
from toktrace.pipeline.origin import Origin
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.base import TextStage
from toktrace.stages.post_processors import AddSpecial
from toktrace.stages.pre_tokenizers import ByteLevel, Whitespace
from toktrace.stages.steps import spells_bytes
from toktrace.training.decoding import decoders_for
from toktrace.training.merges import Markers
from toktrace.training.special_tokens import Specials, added_tokens


@dataclass(frozen=True)
class BpeSettings:
    """Everything but the vocabulary and the merges. Building and training share it."""

    special_tokens: Specials
    """With the BOS and EOS tokens among them."""
    normalizer: tuple[TextStage, ...]
    splitting: tuple[TextStage, ...] | None
    """The pre-tokenizer that was given, or None for the default."""
    byte_level: bool
    markers: Markers
    unknown_token: str | None
    fuse_unknown_tokens: bool
    bos_token: str | None
    eos_token: str | None

    @cached_property
    def pre_tokenizer(self) -> tuple[TextStage, ...]:
        if not self.byte_level or spells_bytes((*self.normalizer, *(self.splitting or ()))):
            return (Whitespace(),) if self.splitting is None else self.splitting
        spelling = ByteLevel(add_prefix_space=False, use_regex=self.splitting is None)
        return (*(self.splitting or ()), spelling)

    def pipeline(self, ids: dict[str, int], merges: Sequence[Any]) -> Pipeline:
        added = added_tokens(self.special_tokens, Vocabulary(ids))
        special_ids = {token.content: token.id for token in added.tokens}
        unknown = self.unknown_token
        if unknown is not None and unknown not in ids:
            if unknown not in special_ids:
                raise TokenizerError(
                    f"unknown_token {unknown!r} is in neither the vocabulary nor special_tokens"
                )
            ids = ids | {unknown: special_ids[unknown]}
        bos, eos = (
            None if token is None else (token, special_ids[token])
            for token in (self.bos_token, self.eos_token)
        )
        named = {"bos_token": self.bos_token, "eos_token": self.eos_token, "unk_token": unknown}
        return Pipeline(
            self._model(Vocabulary(ids), merges),
            added,
            self.normalizer,
            self.pre_tokenizer,
            (AddSpecial(bos, eos, bool(bos), bool(eos)),) if bos or eos else (),
            decoders_for(self.markers, self.normalizer, self.pre_tokenizer, ids, special_ids),
            origin=Origin(
                name="BpeTokenizer",
                format="built",
                named_tokens={role: token for role, token in named.items() if token is not None},
            ),
        )

    def _model(self, vocabulary: Vocabulary, merges: Sequence[Any]) -> Bpe:
        prefix, suffix = self.markers
        # A prefix that nothing carries earns a warning; it must not also fail every merge.
        is_carried = any(piece.startswith(prefix) and piece != prefix for piece in vocabulary.ids)
        merged_prefix = prefix if is_carried else ""
        return Bpe(
            vocabulary,
            read_merges(list(merges), vocabulary, merged_prefix, "merges[{}]".format),
            unk_token=self.unknown_token,
            continuing_subword_prefix=prefix or None,
            end_of_word_suffix=suffix or None,
            fuse_unk=self.fuse_unknown_tokens,
        )
