"""Calling `tiktoken` on a rank file."""

from __future__ import annotations

import base64
import unicodedata
from itertools import chain

from toktrace.engines.base import END_OPTIONS, Engine, check_changes, file_of, load_errors, require
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline

PATTERN_OPTION = "pre_tokenizer.pattern"


def pattern_of(pipeline: Pipeline) -> str:
    return str(pipeline.pre_tokenizer[0].settings()["pattern"].source)


class TiktokenEngine(Engine):
    package = "tiktoken"
    notes = ("a rank file has no pattern or special tokens, so the engine was given toktrace's",)

    def __init__(self, pipeline: Pipeline) -> None:
        tiktoken = require("tiktoken")
        check_changes(pipeline, {*END_OPTIONS, PATTERN_OPTION})
        lines = file_of(pipeline).read_bytes().splitlines()
        specials = {token.content: token.id for token in pipeline.added_tokens.tokens}
        with load_errors(self.package):
            # As `load_tiktoken_bpe` reads it. That would also keep a copy, stale once it is edited.
            fields = map(bytes.split, filter(None, lines))
            ranks = {base64.b64decode(token): int(rank) for token, rank in fields}
            self._engine = tiktoken.Encoding(
                "verified",
                pat_str=pattern_of(pipeline),
                mergeable_ranks=ranks,
                special_tokens=specials,
            )
        self._special_ids = set(specials.values())
        # An id with two names decodes to either, by hash order, so it is given as ordinary text.
        self._spelled_out = {
            id_: self._engine.encode_ordinary(piece)
            for name, id_ in specials.items()
            if (piece := pipeline.piece(id_) or name) != name
        }
        self._composes = bool(pipeline.normalizer)  # Qwen's code applies NFC before tiktoken.
        self._layout = pipeline.layout(add_special=True)

    def encode(self, text: str, flags: EncodeFlags) -> list[int]:
        ids = self._engine.encode(
            unicodedata.normalize("NFC", text) if self._composes else text,
            allowed_special="all" if flags.parse_special else set(),
            disallowed_special=(),
        )
        layout = self._layout if flags.add_special else [None]
        return [id_ for item in layout for id_ in (ids if item is None else [item])]

    def decode(self, ids: list[int], skip_special: bool) -> str:
        skipped = self._special_ids if skip_special else ()
        kept = (self._spelled_out.get(id_, (id_,)) for id_ in ids if id_ not in skipped)
        return str(self._engine.decode(list(chain.from_iterable(kept))))
