"""How a token and a model are named on the screen."""

from __future__ import annotations

from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.byte_alphabet import unspell
from toktrace_app.terminal import terminal_text

OMITTED_ID = -(1 << 62)
"""Stands for the `...` of a printout. No vocabulary has it."""


def is_byte_level(pipeline: Pipeline) -> bool:
    recorded: bool | None = getattr(pipeline, "is_byte_level", None)  # A saved trace has no stages.
    return recorded or any(placed.stage.kind == "ByteLevel" for placed in pipeline.text_stages)


def model_kind(pipeline: Pipeline) -> str:
    return ("byte-level " if is_byte_level(pipeline) else "") + pipeline.model.kind


def piece_label(piece: str, byte_level: bool) -> str:
    """A piece made safe, with the byte alphabet undone: `Ġlove` reads `·love`."""
    return terminal_text.visible((byte_level and unspell(piece)) or piece)


class Labels(dict[int, str]):
    """The labels of one model's ids, each made when it is first asked for."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline = pipeline
        self._byte_level = is_byte_level(pipeline)
        self._added_ids = {token.id for token in pipeline.added_tokens.tokens}

    def __missing__(self, id_: int) -> str:
        piece = self.pipeline.piece(id_)
        if piece is None:
            return "‹…›" if id_ == OMITTED_ID else f"‹{id_}›"
        self[id_] = piece_label(piece, self._byte_level and id_ not in self._added_ids) or "‹›"
        return self[id_]
