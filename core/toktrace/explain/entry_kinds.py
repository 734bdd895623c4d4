"""The class of each entry of a vocabulary, and the text that it stands for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from toktrace.explain.spelling import Spelling
from toktrace.models.vocabulary import BYTE_PIECES

EntryKind = Literal["normal", "special", "added", "byte", "partial"]


def kinds_and_texts(
    spelling: Spelling, ids: Sequence[int], pieces: Sequence[str]
) -> tuple[list[EntryKind], list[str | bytes]]:
    """`Ġcat` is normal and stands for " cat". A text is bytes if it holds part of a character."""
    texts = spelling.texts(pieces)
    kinds: list[EntryKind] = ["normal" if type(text) is str else "partial" for text in texts]
    pipeline = spelling.pipeline
    model = pipeline.model
    special = {*pipeline.special_ids, model.unknown_id}
    unusual = {
        *special,
        *spelling.added,
        *model.vocabulary.kinds,
        *map(pipeline.id_of, BYTE_PIECES),
    }
    if spelling.is_byte_level:
        unusual.update(
            i for i, p in zip(ids, pieces, strict=True) if len(spelling.unmarked(p)) == 1
        )
    for row in [row for row, id_ in enumerate(ids) if id_ in unusual]:
        id_, piece = ids[row], pieces[row]
        if (byte := spelling.byte_of(id_)) is not None:
            kinds[row], texts[row] = "byte", chr(byte) if byte < 0x80 else bytes([byte])
        elif id_ in special or model.vocabulary.kinds.get(id_) == "unknown":
            kinds[row], texts[row] = "special", piece
        elif id_ in spelling.added:
            kinds[row], texts[row] = "added", spelling.bytes_of(id_).decode()
        elif model.vocabulary.kinds.get(id_) == "user_defined":
            kinds[row] = "added"
        elif spelling.is_byte_level and len(spelling.plain(spelling.unmarked(piece))) == 1:
            kinds[row] = "byte"
    return kinds, texts
