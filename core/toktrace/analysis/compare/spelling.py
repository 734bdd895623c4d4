"""Pieces with `▁`, the byte alphabet and word markers undone, so that formats can be compared."""

from __future__ import annotations

import json

from toktrace.models.merging import Merges
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.base import Rewriter
from toktrace.stages.decoders import fallback_byte
from toktrace.stages.steps import SpellBytes
from toktrace.text.byte_alphabet import spell, unspell

_QUOTED_CHARS = 40


def quoted(text: str | bytes) -> str:
    """A text within a sentence: short, and with its control characters escaped."""
    if isinstance(text, bytes):
        text = text.decode(errors="backslashreplace")
    cut = text if len(text) <= _QUOTED_CHARS else text[: _QUOTED_CHARS - 1] + "…"
    shown = json.dumps(cut, ensure_ascii=False)
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in shown)


class Spelling:
    """How one pipeline writes text in its pieces."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        steps = [s for s in pipeline.steps if isinstance(s, Rewriter) and s.is_spelling]
        marks = [step.rewrite(" ")[0] for step in steps if not isinstance(step, SpellBytes)]
        settings = pipeline.model.settings()
        self.is_byte_level = len(marks) < len(steps)
        self.writes_spaces = bool(steps)
        self.space_mark = marks[0] if marks else "▁"
        self.prefix: str = settings.get("continuing_subword_prefix") or ""
        self.suffix: str = settings.get("end_of_word_suffix") or ""
        self.merges: Merges | None = getattr(pipeline.model, "merges", None)
        self.added = {token.id: token for token in pipeline.added_tokens.tokens}

    def is_like(self, other: Spelling) -> bool:
        names = ("is_byte_level", "writes_spaces", "space_mark", "prefix", "suffix")
        return all(getattr(self, name) == getattr(other, name) for name in names)

    def piece(self, id_: int) -> str:
        piece = self.pipeline.piece(id_)
        return f"<no token {id_}>" if piece is None else piece

    def plain(self, text: str) -> bytes:
        """The bytes that a stretch of the model's input stands for."""
        data = (self.is_byte_level and unspell(text)) or text.encode()
        is_marked = not self.is_byte_level or self.space_mark != "▁"
        return data.replace(self.space_mark.encode(), b" ") if is_marked else data

    def text_of(self, id_: int) -> bytes:
        """The bytes that a token stands for."""
        piece = self.piece(id_)
        if id_ in self.added:
            return piece.encode()
        if (byte := fallback_byte(piece)) is not None:
            return bytes([byte])
        return self.plain(piece.removeprefix(self.prefix).removesuffix(self.suffix) or piece)

    def ids_for(self, data: bytes) -> list[int]:
        """The tokens that stand for these bytes, with or without a word marker."""
        literal = data.decode(errors="surrogateescape")
        forms = [spell(data)] if self.is_byte_level else [literal.replace(" ", self.space_mark)]
        if not self.writes_spaces:
            forms += literal.strip(" "), self.space_mark + literal
        forms = [
            p + form + s for form in forms for p in {"", self.prefix} for s in {"", self.suffix}
        ]
        forms += [literal, f"<0x{data[0]:02X}>"] if len(data) == 1 else [literal]
        return [id_ for id_ in map(self.pipeline.id_of, forms) if id_ is not None]


class Sameness(dict[tuple[int, int], bool]):
    """By a pair of ids, whether a token of A and a token of B are the same piece."""

    def __init__(self, a: Spelling, b: Spelling) -> None:
        self._a, self._b = a, b

    def __missing__(self, ids: tuple[int, int]) -> bool:
        answer = self[ids] = self._judge(*ids)
        return answer

    def _judge(self, id_a: int, id_b: int) -> bool:
        a, b = self._a, self._b
        piece_a, piece_b = a.piece(id_a), b.piece(id_b)
        if a.is_byte_level == b.is_byte_level:
            if piece_a == piece_b:
                return True
            if a.pipeline.id_of(piece_b) is not None and b.pipeline.id_of(piece_a) is not None:
                # Each could have chosen the other's piece, unless the two only spell differently.
                return id_a == id_b and a.text_of(id_a).strip() == b.text_of(id_b).strip()
        unknown = id_a == a.pipeline.model.unknown_id, id_b == b.pipeline.model.unknown_id
        if all(unknown):
            return True
        text_a, text_b = a.text_of(id_a), b.text_of(id_b)
        if a.writes_spaces and b.writes_spaces:
            return text_a == text_b
        return text_a.strip(b" ") == text_b.strip(b" ")
