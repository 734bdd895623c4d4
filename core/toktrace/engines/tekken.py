"""Calling mistral-common on a tekken.json, or tiktoken where that is not installed."""

from __future__ import annotations

import base64
import json
from itertools import groupby

from toktrace.engines.base import (
    END_OPTIONS,
    Engine,
    NoEngineError,
    bos_eos_flags,
    check_changes,
    file_of,
    load_errors,
    require,
)
from toktrace.engines.quiet import quietly
from toktrace.engines.tiktoken import PATTERN_OPTION, pattern_of
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline


def open_tekken(pipeline: Pipeline) -> Engine:
    try:
        return MistralEngine(pipeline)
    except NoEngineError as reason:
        engine = ShiftedTiktokenEngine(pipeline)
        engine.notes = (f"tiktoken stands in, with toktrace's special tokens, because {reason}",)
        return engine


class MistralEngine(Engine):
    package = "mistral-common"

    def __init__(self, pipeline: Pipeline) -> None:
        check_changes(pipeline, END_OPTIONS)
        with quietly():
            tekken = require("mistral_common.tokens.tokenizers.tekken", self.package)
            with load_errors(self.package):
                self._engine = tekken.Tekkenizer.from_file(file_of(pipeline))
        self._policy = tekken.SpecialTokenPolicy
        self._bos, self._eos = bos_eos_flags(pipeline)

    def encode(self, text: str, flags: EncodeFlags) -> list[int]:
        bos, eos = flags.add_special and self._bos, flags.add_special and self._eos
        return list(self._engine.encode(text, bos=bos, eos=eos))

    def decode(self, ids: list[int], skip_special: bool) -> str:
        policy = self._policy.IGNORE if skip_special else self._policy.KEEP
        return str(self._engine.decode(ids, policy))


class ShiftedTiktokenEngine(Engine):
    """The ranks are cut to the vocabulary's size, and numbered after the special tokens."""

    package = "tiktoken"

    def __init__(self, pipeline: Pipeline) -> None:
        tiktoken = require("tiktoken")
        check_changes(pipeline, {*END_OPTIONS, PATTERN_OPTION})
        data = file_of(pipeline).read_bytes()
        with load_errors(self.package):
            document = json.loads(data)
            config = document["config"]
            self._shift: int = config["default_num_special_tokens"]
            entries = document["vocab"][: config["default_vocab_size"] - self._shift]
            self._engine = tiktoken.Encoding(
                "verified",
                pat_str=pattern_of(pipeline),
                mergeable_ranks={base64.b64decode(e["token_bytes"]): e["rank"] for e in entries},
                special_tokens={},
            )
        self._names = {token.id: token.content for token in pipeline.added_tokens.tokens}
        self._layout = pipeline.layout(add_special=True)

    def encode(self, text: str, flags: EncodeFlags) -> list[int]:
        ids = [rank + self._shift for rank in self._engine.encode_ordinary(text)]
        layout = self._layout if flags.add_special else [None]
        return [id_ for item in layout for id_ in (ids if item is None else [item])]

    def decode(self, ids: list[int], skip_special: bool) -> str:
        parts = []
        for are_special, group in groupby(ids, key=self._shift.__gt__):
            run = list(group)
            if not are_special:
                parts.append(self._engine.decode([id_ - self._shift for id_ in run]))
            elif not skip_special:
                parts += map(self._names.__getitem__, run)
        return "".join(parts)
