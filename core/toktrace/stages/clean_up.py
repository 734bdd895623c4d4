"""transformers' `clean_up_tokenization_spaces`, as the last decoder."""

from __future__ import annotations

from toktrace.base.component import Component
from toktrace.stages.base import Decoder
from toktrace.stages.decoders import Fuse, ReplaceDecoder
from toktrace.text.patterns import Pattern

_TAILS = (".", "?", "!", ",", "' ", "n't", "'m", "'s", "'ve", "'re")


def cleaned_up(text: str) -> str:
    """`PreTrainedTokenizerBase.clean_up_tokenization`: `it 's here .` becomes `it's here.`"""
    for tail in _TAILS:
        text = text.replace(" " + tail, tail.strip())
    return text


class CleanUpSpaces(Decoder):
    kind = "clean_up_tokenization_spaces"
    keeps_pieces = False

    def decode(self, pieces: list[str]) -> list[str]:
        return [cleaned_up("".join(pieces))]

    def equivalent(self) -> list[Component]:
        """The same in tokenizer.json's components."""
        return [Fuse(), *(ReplaceDecoder(Pattern.literal(" " + it), it.strip()) for it in _TAILS)]
