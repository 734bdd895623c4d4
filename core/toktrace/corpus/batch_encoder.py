"""The ids of a batch of texts: from `tokenizers` 1.0 while it agrees, and else from toktrace."""

from __future__ import annotations

import random
from itertools import chain

import numpy as np

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import quoted
from toktrace.corpus.stats import SAMPLE_CHARS, EngineUse
from toktrace.corpus.text_batch import TextBatch, offsets
from toktrace.engines.base import EngineError
from toktrace.engines.bulk import BatchIds, BulkEngine, is_installed
from toktrace.engines.version_probes import added_token_texts
from toktrace.models.base import GAP
from toktrace.pipeline import runs
from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.tricky_texts import TRICKY_TEXTS

_SAMPLE_SHARE = 1 / 400
"""After the first `SAMPLE_CHARS`, this much of the text is encoded by both."""


class BatchEncoder:
    def __init__(self, pipeline: Pipeline, parse_special: bool, *, may_use_engine: bool) -> None:
        self._pipeline, self._parse_special = pipeline, parse_special
        self._engine: BulkEngine | None = None
        self._refusal = EngineUse()
        self._random, self._chars_to_check = random.Random(0), 0.0
        try:
            if may_use_engine and is_installed():
                self._engine = BulkEngine(pipeline, parse_special)
                probes = chain(added_token_texts(pipeline, "word"), *TRICKY_TEXTS.values())
                batch = TextBatch(list(filter(None, probes)))
                self._chars_to_check = len(batch.codes)
                self._checked_ids(self._engine, batch)
        except TokenizerError as error:
            self._engine, self._refusal = None, EngineUse(reason=str(error))
        self._refusal.has_disagreed, self._chars_to_check = False, SAMPLE_CHARS

    def encode(self, batch: TextBatch) -> tuple[BatchIds, EngineUse]:
        """The caller fills in how many lines it took from the engine."""
        if self._engine and (found := self._checked_ids(self._engine, batch)):
            return found, EngineUse(self._engine.label)
        return self._own_ids(batch), self._refusal

    def _checked_ids(self, engine: BulkEngine, batch: TextBatch) -> BatchIds | None:
        try:
            found = engine.encode(batch.texts, batch.codes, batch.char_starts)
        except EngineError as error:  # For one text, which toktrace will refuse as well.
            self._refusal = EngineUse(reason=f"{engine.label} refused a text: {error}")
            return None
        self._chars_to_check += len(batch.codes) * _SAMPLE_SHARE
        firsts, unchecked = offsets(found.counts), np.flatnonzero(~found.is_doubtful).tolist()
        while self._chars_to_check > 0 and unchecked:
            index = unchecked.pop(self._random.randrange(len(unchecked)))
            text, run = batch.texts[index], self._run(batch.texts[index])
            self._chars_to_check -= len(text)
            theirs = found.ids[firsts[index] : firsts[index + 1]]
            if run is None or runs.ids_of(run) != theirs.tolist():
                reason = f"{engine.label} gave other ids than toktrace for {quoted(text)}"
                self._engine, self._refusal = None, EngineUse(reason=reason, has_disagreed=True)
                return None
        return found

    def _own_ids(self, batch: TextBatch) -> BatchIds:
        found = list(map(self._run, batch.texts))
        ids = np.frombuffer(b"".join(filter(None, found)), np.int32)[::2]
        firsts = offsets(np.array([len(run or b"") // 8 for run in found], np.intp))
        counts = np.diff(offsets((ids != GAP).astype(np.intp))[firsts])
        is_refused = np.array([run is None for run in found], np.bool_)
        return BatchIds(ids[ids != GAP].astype(np.intp), counts, is_refused)

    def _run(self, text: str) -> runs.Run | None:
        try:
            return self._pipeline.run(text, self._parse_special)
        except TokenizerError:
            return None
