"""Whether two tokenizers' tokens are one piece, however each spells and numbers it."""

from __future__ import annotations

from toktrace.explain.spelling import Spelling


class TokenEquivalence(dict[tuple[int, int], bool]):
    """By a pair of ids, whether a token of A and a token of B are the same piece."""

    def __init__(self, a: Spelling, b: Spelling) -> None:
        self._a, self._b = a, b

    def __missing__(self, ids: tuple[int, int]) -> bool:
        answer = self[ids] = self._are_same(*ids)
        return answer

    def _are_same(self, id_a: int, id_b: int) -> bool:
        a, b = self._a, self._b
        piece_a, piece_b = a.piece(id_a), b.piece(id_b)
        if a.is_byte_level == b.is_byte_level:
            if piece_a == piece_b:
                return True
            if a.pipeline.id_of(piece_b) is not None and b.pipeline.id_of(piece_a) is not None:
                # Each could have chosen the other's piece, unless the two only spell differently.
                return id_a == id_b and a.bytes_of(id_a).strip() == b.bytes_of(id_b).strip()
        unknown = id_a == a.pipeline.model.unknown_id, id_b == b.pipeline.model.unknown_id
        if all(unknown):
            return True
        text_a, text_b = a.bytes_of(id_a), b.bytes_of(id_b)
        if a.writes_spaces and b.writes_spaces:
            return text_a == text_b
        return text_a.strip(b" ") == text_b.strip(b" ")
