"""Convert between a vocabulary's pieces and the plain text that they stand for.

`Ġcat`, `▁cat`, `##cat` and `cat</w>` stand for " cat", " cat", "cat" and "cat".
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from toktrace.models.merging import Merges
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.record import record
from toktrace.stages.base import Rewriter
from toktrace.stages.decoders import ByteFallback, fallback_byte
from toktrace.stages.steps import SpellBytes, spells_bytes
from toktrace.text.byte_alphabet import spell, unspell


class Spelling:
    """How one tokenizer writes its pieces, going by how it encodes: its decoder may be wrong."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self._spellers = [s for s in pipeline.steps if isinstance(s, Rewriter) and s.is_spelling]
        self.writes_spaces = bool(self._spellers)
        self.is_byte_level = spells_bytes((*pipeline.normalizer, *pipeline.pre_tokenizer))
        self.prefix: str = getattr(pipeline.model, "continuing_subword_prefix", None) or ""
        self.suffix: str = getattr(pipeline.model, "end_of_word_suffix", None) or ""
        self.merges: Merges | None = getattr(pipeline.model, "merges", None)
        self.added = {token.id: token for token in pipeline.added_tokens.tokens}
        self._known: dict[int, bytes] = {}

    @cached_property
    def space_mark(self) -> str:
        """What the pieces write for a space, outside the byte alphabet."""
        for placed in self.pipeline.text_stages:
            if mark := getattr(placed.stage, "replacement", None):
                return str(mark)
        for step in self._spellers:
            if not isinstance(step, SpellBytes):
                return step.rewrite(" ")[0]
        stages = record(self.pipeline, "a b", parse_special=False)
        return "▁" if stages and any("▁" in piece.text for piece in stages[-1].pieces) else " "

    @property
    def marks_words(self) -> bool:
        """Whether the pieces alone show where the spaces were."""
        return bool(self.is_byte_level or self.prefix or self.suffix or self.space_mark != " ")

    def is_like(self, other: Spelling) -> bool:
        """Whether both write the same text as the same pieces."""
        names = ("is_byte_level", "writes_spaces", "space_mark", "prefix", "suffix")
        return all(getattr(self, name) == getattr(other, name) for name in names)

    def piece(self, id_: int) -> str:
        piece = self.pipeline.piece(id_)
        return f"<no token {id_}>" if piece is None else piece

    def continues_word(self, piece: str) -> bool:
        return bool(self.prefix) and piece.startswith(self.prefix) and piece != self.prefix

    def ends_word(self, piece: str) -> bool:
        return bool(self.suffix) and piece.endswith(self.suffix) and piece != self.suffix

    def unmarked(self, piece: str) -> str:
        """A piece without its subword prefix and end-of-word suffix."""
        piece = piece.removeprefix(self.prefix) if self.continues_word(piece) else piece
        return piece.removesuffix(self.suffix) if self.ends_word(piece) else piece

    def spelled(self, text: str) -> str:
        """Plain text as pieces write it: " é" is `ĠÃ©` at byte level."""
        text = text.replace(" ", self.space_mark)
        return spell(text.encode()) if self.is_byte_level else text

    def plain(self, text: str) -> bytes:
        """The inverse of `spelled`."""
        data = (self.is_byte_level and unspell(text)) or text.encode()
        return data.replace(self.space_mark.encode(), b" ")

    def texts(self, pieces: Iterable[str]) -> list[str | bytes]:
        """What ordinary pieces stand for: bytes where that starts or ends inside a character."""
        bare, mark = (
            map(self.unmarked, pieces) if self.prefix or self.suffix else pieces,
            self.space_mark,
        )
        if not self.is_byte_level:
            return [piece.replace(mark, " ") for piece in bare]
        found: list[str | bytes] = []
        for piece in bare:
            spaced = piece.replace("Ġ", " ")
            data = None if spaced.isascii() and mark == " " else self.plain(piece)
            try:
                found.append(spaced if data is None else data.decode())
            except UnicodeDecodeError:
                found.append(data or b"")
        return found

    def byte_of(self, id_: int) -> int | None:
        """The byte of a fallback piece such as `<0x0A>`."""
        model = self.pipeline.model
        has_bytes = (
            getattr(model, "byte_fallback", False)
            or model.vocabulary.kinds.get(id_) == "byte"
            or any(isinstance(stage, ByteFallback) for stage in self.pipeline.decoder)
        )
        return fallback_byte(self.pipeline.piece(id_) or "") if has_bytes else None

    def bytes_of(self, id_: int) -> bytes:
        """The bytes that a token stands for. They may start or end inside a character."""
        if id_ not in self._known:
            self._known[id_] = self._bytes_of(id_, self.pipeline.piece(id_) or "")
        return self._known[id_]

    def _bytes_of(self, id_: int, piece: str) -> bytes:
        if (byte := self.byte_of(id_)) is not None:
            return bytes([byte])
        if id_ in self.pipeline.special_ids:
            return piece.encode()
        if id_ in self.added:
            return (piece if piece.strip(self.space_mark) else " " * len(piece)).encode()
        return self.plain(self.unmarked(piece))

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

    def joined(self, ids: Iterable[int]) -> bytes:
        """The text of several tokens, with a space wherever a marker says that a word ends."""
        parts: list[bytes] = []
        is_apart = False
        for id_ in ids:
            piece = self.pipeline.piece(id_) or ""
            if self.prefix and not self.suffix and not self.is_byte_level:
                is_apart = bool(parts) and not self.continues_word(piece)
            parts.append((b" " if is_apart else b"") + self.bytes_of(id_))
            is_apart = self.ends_word(piece)
        return b"".join(parts)
