"""The ids that give a training row its structure: BOS, stop tokens, padding and whitespace."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cached_property

from toktrace.chat import stop_tokens
from toktrace.doctor.subject import MARKER
from toktrace.pipeline.declared import vocab_size
from toktrace.pipeline.pipeline import Pipeline

_BLANK = re.compile(r"(?:[\s▁ĠĊĉč]|<0x(?:09|0A|0D|20)>)+")


class ControlIds:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        named = {role: pipeline.id_of(text) for role, text in pipeline.origin.named_tokens.items()}
        self.added = frozenset(token.id for token in pipeline.added_tokens.tokens)
        self.pad, self.eos = named.get("pad_token"), named.get("eos_token")
        layout = pipeline.layout(True)
        self.starts = frozenset({named.get("bos_token"), *layout[:1]} - {None})
        """BOS, and whatever the post-processor puts first."""
        found = map(pipeline.id_of, stop_tokens(pipeline))
        self.declared_stops = tuple(id_ for id_ in found if id_ is not None)
        self.stops = frozenset(self.declared_stops or pipeline.special_ids - self.starts)
        """If no file names one, any special token may be meant."""
        unknown = pipeline.model.unknown_id
        self.unknown = None if unknown in (*self.declared_stops, *self.starts) else unknown
        markers = (t.id for t in pipeline.added_tokens.tokens if MARKER.fullmatch(t.content))
        self.controls = frozenset({*pipeline.special_ids, *markers} - {self.unknown})
        self.vocab_size = vocab_size(pipeline)
        self.past_embeddings = frozenset(
            id_ for id_ in self.added if self.vocab_size and id_ >= self.vocab_size
        )
        """The added tokens for which the model has no embedding."""
        self._blank: dict[int, bool] = {}

    def piece(self, id_: int) -> str:
        return self._pipeline.piece(id_) or f"‹{id_}›"

    def is_blank(self, id_: int) -> bool:
        if id_ not in self._blank:
            self._blank[id_] = _BLANK.fullmatch(self.piece(id_)) is not None
        return self._blank[id_]

    def first_non_blank(self, ids: list[int], indexes: Iterable[int]) -> int | None:
        """The first of these indexes whose token is not whitespace."""
        return next((index for index in indexes if not self.is_blank(ids[index])), None)

    def stripped(self, ids: list[int]) -> list[int]:
        solid = [index for index, id_ in enumerate(ids) if not self.is_blank(id_)]
        return ids[solid[0] : solid[-1] + 1] if solid else []

    @cached_property
    def known(self) -> frozenset[int]:
        """Every id that has a token."""
        return self.added.union(self._pipeline.model.vocabulary.pieces)
