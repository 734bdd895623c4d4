"""A SentencePiece tokenizer from a stream, after Microsoft.ML.Tokenizers."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, replace
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO

from toktrace.api.tokenizer import Tokenizer, warn
from toktrace.base.errors import TokenizerError
from toktrace.base.gc_control import gc_paused
from toktrace.formats import sentencepiece
from toktrace.formats.file import MAX_FILE_BYTES
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.post_processors import AddSpecial
from toktrace.stages.sentencepiece_specials import SentencePieceSpecialsDecoder
from toktrace.training.arguments import checked_flag
from toktrace.training.special_tokens import Specials, added_tokens, read_specials

_CHUNK_BYTES = 1 << 20


class SentencePieceTokenizer(Tokenizer):
    @classmethod
    def create(
        cls,
        model_stream: BinaryIO,
        add_beginning_of_sentence: bool = True,
        add_end_of_sentence: bool = False,
        special_tokens: Mapping[str, int] | None = None,
    ) -> SentencePieceTokenizer:
        """Read a `.model` from a binary stream, which is left open.

        BOS and EOS are added where the model has them. `special_tokens` are matched in the text
        first, and each stretch between them is encoded as SentencePiece would encode it alone.
        """
        adds_bos = checked_flag(add_beginning_of_sentence, "add_beginning_of_sentence")
        adds_eos = checked_flag(add_end_of_sentence, "add_end_of_sentence")
        specials = read_specials(special_tokens)
        pipeline = _read(model_stream)
        (ends,) = pipeline.post_processor
        assert isinstance(ends, AddSpecial)
        if adds_eos and ends.eos is None:
            warn([f"add_end_of_sentence does nothing: {pipeline.origin.name} has no EOS piece"])
        ends = replace(
            ends,
            add_bos_token=adds_bos and ends.bos is not None,
            add_eos_token=adds_eos and ends.eos is not None,
        )
        pipeline = replace(pipeline, post_processor=(ends,))
        return cls(_with_specials(pipeline, specials) if specials else pipeline)


def _read(stream: BinaryIO) -> Pipeline:
    path = getattr(stream, "name", None)
    place = path if isinstance(path, str) else "model_stream"
    try:
        with gc_paused():
            data = _contents(stream)
            pipeline = sentencepiece.read(data)
    except (TokenizerError, OSError) as error:
        raise TokenizerError(f"{place}: {error}") from None
    name = Path(path).name if isinstance(path, str) else SentencePieceTokenizer.__name__
    return replace(
        pipeline, origin=replace(pipeline.origin, name=name, sha256=sha256(data).hexdigest())
    )


def _contents(stream: BinaryIO) -> bytes:
    """A pipe or a socket may give fewer bytes than were asked for, so read until it ends."""
    is_binary = hasattr(stream, "read") and not getattr(stream, "closed", False)
    if not is_binary or not isinstance(stream.read(0), bytes):
        raise TokenizerError("must be an open binary stream, such as open(path, 'rb')")
    data = bytearray()
    while chunk := stream.read(_CHUNK_BYTES):
        data += chunk
        if len(data) > MAX_FILE_BYTES:
            raise TokenizerError(
                f"is past the limit of {MAX_FILE_BYTES >> 20} MB of tokenizer data"
            )
    if not data:
        raise TokenizerError("is empty, or has already been read to its end")
    return bytes(data)


def _with_specials(pipeline: Pipeline, specials: Specials) -> Pipeline:
    first, *rest = pipeline.decoder
    settings = {field.name: getattr(first, field.name) for field in fields(first)}
    decoder = SentencePieceSpecialsDecoder(**settings, verbatim=frozenset(specials))
    added = added_tokens(specials, pipeline.model.vocabulary)
    return replace(pipeline, added_tokens=added, decoder=(decoder, *rest))
