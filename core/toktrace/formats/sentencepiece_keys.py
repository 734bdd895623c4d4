"""Changing a SentencePiece model: a piece's type as an option, and the bytes of a changed model.

Protobuf keeps the fields that our schema leaves out, such as the trainer's own settings.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import field, replace
from typing import Any

from toktrace.base.component import Component, option
from toktrace.base.errors import TokenizerError
from toktrace.base.wording import listed, quoted
from toktrace.formats import sentencepiece
from toktrace.formats.classes.choice import named_tokens
from toktrace.formats.sentencepiece_schema import model_message
from toktrace.models.vocabulary import Vocabulary
from toktrace.pipeline.config_keys import is_beside_model
from toktrace.pipeline.file_keys import FileKey, KeyedOrigin
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages import values

_TYPE_NUMBERS = {"NORMAL": 1} | {kind.upper(): n for n, kind in sentencepiece.PIECE_KINDS.items()}
_PIECE_TYPE = re.compile(r"pieces\[(.+)\]\.type", re.DOTALL)
_NORMALIZER_FIELDS = (
    *("precompiled_charsmap", "add_dummy_prefix"),
    *("remove_extra_whitespaces", "escape_whitespaces"),
)
_TRAINER_FIELDS = ("treat_whitespace_as_suffix", "unk_surface")


class _PieceType(Component):
    kind = "SentencePiece"

    type: str = option("The piece's type in the file.", choices=tuple(_TYPE_NUMBERS))


def type_key(piece_id: int) -> str:
    """The name under which one piece's type is set."""
    return f"pieces[{piece_id}].type"


class SentencePieceOrigin(KeyedOrigin):
    data: bytes = field(kw_only=True)
    """The file, with the pieces as they have been set."""
    vocabulary: Vocabulary = field(kw_only=True)

    def keys(self) -> list[FileKey]:
        return []

    def find_key(self, name: str) -> FileKey | None:
        """`pieces[...].type` takes an id or a piece."""
        if not (found := _PIECE_TYPE.fullmatch(name)):
            return None
        is_id = re.fullmatch("[0-9]{1,9}", found[1])
        piece_id = int(found[1]) if is_id else self.vocabulary.ids.get(found[1])
        if piece_id is None or piece_id >= len(self.vocabulary):
            raise TokenizerError(f"{self.name} has no piece {quoted(found[1])}")
        holder = _PieceType(self.vocabulary.kinds.get(piece_id, "normal").upper())
        return FileKey(type_key(piece_id), holder, holder.option_fields()[0])

    def checked(self, key: FileKey, value: Any) -> Any:
        return values.from_json(key.field, str(value).upper(), key.name)

    def build(self, settings: dict[str, Any]) -> Pipeline:
        by_id = {int(_PIECE_TYPE.findall(name)[0]): value for name, value in settings.items()}
        return self.with_pieces(types=by_id)

    def with_pieces(
        self, *, types: Mapping[int, str] = {}, scores: Mapping[int, float] = {}
    ) -> Pipeline:
        """The pipeline of a file that is like this one but for these types and scores, by id."""
        model = model_message().FromString(self.data)
        for piece_id, name in types.items():
            model.pieces[piece_id].type = _TYPE_NUMBERS[name]
        for piece_id, score in scores.items():
            model.pieces[piece_id].score = score
        data = model.SerializeToString()
        try:
            pipeline = sentencepiece.read(data)
        except TokenizerError as error:
            raise TokenizerError(f"{self.name}: with that change it {error}") from None
        tokens = {**named_tokens(self.configs), **pipeline.origin.named_tokens}
        vocabulary = pipeline.model.vocabulary
        origin = replace(self, data=data, vocabulary=vocabulary, named_tokens=tokens)
        return replace(pipeline, origin=origin)


def with_keys(pipeline: Pipeline, data: bytes) -> Pipeline:
    """For a pipeline that is the bare reading of `data`."""
    vocabulary = pipeline.model.vocabulary
    origin = SentencePieceOrigin(**vars(pipeline.origin), data=data, vocabulary=vocabulary)
    return replace(pipeline, origin=origin)


def edited(data: bytes, settings: Mapping[str, Any]) -> bytes:
    """The file with these options of its normalizer or decoder."""
    model = model_message().FromString(data)
    for name, value in settings.items():
        if name == "precompiled_charsmap":
            value = b"" if value is None else bytes(value.data)
        message = model.trainer if name in _TRAINER_FIELDS else model.normalizer
        setattr(message, name, value.encode() if isinstance(value, str) else value)
    return bytes(model.SerializeToString())


def stored_settings(pipeline: Pipeline) -> dict[str, Any]:
    """The changed options by their fields in the file. Raises for one that has no field.

    The normalizer and the decoder share `add_dummy_prefix`, so setting either sets both.
    """
    from toktrace.pipeline.options import find_option

    settings: dict[str, Any] = {}
    for name, _ in pipeline.changes:
        if is_beside_model(name) or _PIECE_TYPE.fullmatch(name):
            continue
        found = find_option(pipeline, name) if "." in name else None
        fields = (*_NORMALIZER_FIELDS, *_TRAINER_FIELDS)
        if found is None or found.index or found.field.name not in fields:
            raise TokenizerError(
                f"a SentencePiece model has no place for {name}; it stores "
                f"{listed((*fields, 'pieces[ID].type'), len(fields))}"
            )
        if settings.setdefault(found.field.name, found.value) != found.value:
            raise TokenizerError(
                f"a SentencePiece model has one {found.field.name} for encoding and decoding"
            )
    return settings


def model_bytes(pipeline: Pipeline) -> bytes:
    origin = pipeline.origin
    assert isinstance(origin, SentencePieceOrigin)
    settings = stored_settings(pipeline)
    return edited(origin.data, settings) if settings else origin.data
