"""The class of each entry of a vocabulary, and the text that it stands for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from toktrace.base.memo import cached_on_owner
from toktrace.explain.spelling import Spelling
from toktrace.models.vocabulary import BYTE_PIECES
from toktrace.pipeline.pipeline import Pipeline

EntryKind = Literal["normal", "special", "added", "byte", "partial"]


_spelling_of = cached_on_owner(Spelling)


def kind_of(pipeline: Pipeline, id_: int) -> EntryKind:
    return kinds_and_texts(pipeline, [id_], [pipeline.piece(id_) or ""])[0][0]


def kinds_and_texts(
    pipeline: Pipeline, ids: Sequence[int], pieces: Sequence[str]
) -> tuple[list[EntryKind], list[str | bytes]]:
    """`Ġcat` is normal and stands for " cat". A text is bytes if it holds part of a character."""
    spelling, model = _spelling_of(pipeline), pipeline.model
    texts = spelling.texts(pieces)
    kinds: list[EntryKind] = ["normal" if type(text) is str else "partial" for text in texts]
    unusual = _unusual_ids(pipeline).intersection(ids)
    if spelling.is_byte_level:
        unusual.update(
            i for i, p in zip(ids, pieces, strict=True) if len(spelling.unmarked(p)) == 1
        )
    for row in [row for row, id_ in enumerate(ids) if id_ in unusual]:
        id_, piece = ids[row], pieces[row]
        if (byte := spelling.byte_of(id_)) is not None:
            kinds[row], texts[row] = "byte", chr(byte) if byte < 0x80 else bytes([byte])
        elif id_ in pipeline.special_ids or id_ == model.unknown_id:
            kinds[row], texts[row] = "special", piece
        elif id_ in spelling.added:
            kinds[row], texts[row] = "added", spelling.bytes_of(id_).decode()
        elif model.vocabulary.kinds.get(id_) == "user_defined":
            kinds[row] = "added"
        elif spelling.is_byte_level and len(spelling.plain(spelling.unmarked(piece))) == 1:
            kinds[row] = "byte"
    return kinds, texts


@cached_on_owner
def _unusual_ids(pipeline: Pipeline) -> set[int | None]:
    model, added = pipeline.model, (token.id for token in pipeline.added_tokens.tokens)
    return {model.unknown_id, *added, *model.vocabulary.kinds, *map(pipeline.id_of, BYTE_PIECES)}
