"""Counting a batch of whole texts under one model, with the figures that `counting` gives."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from toktrace.base.cancellation import checkpoint
from toktrace.corpus.batch_encoder import BatchEncoder
from toktrace.corpus.counting import TokenCounter
from toktrace.corpus.lines import Unit
from toktrace.corpus.scripts import script_runs
from toktrace.corpus.stats import StatsByScript
from toktrace.corpus.text_batch import TextBatch, add_by_script
from toktrace.corpus.token_texts import TokenTexts
from toktrace.engines.bulk import BatchIds, Integers, Mask
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline


class BatchTokenCounter(TokenCounter):
    """A text that loses something, or whose ids are doubtful, is counted alone, with its spans."""

    def __init__(
        self, pipeline: Pipeline, flags: EncodeFlags, *, ids_only: bool, may_use_engine: bool
    ) -> None:
        super().__init__(pipeline, flags, ids_only=ids_only)
        self._texts = None if ids_only else TokenTexts(pipeline)
        self._encoder = None
        if self._texts is None or self._texts.is_usable:
            self._encoder = BatchEncoder(
                pipeline, flags.parse_special, may_use_engine=may_use_engine
            )

    def count_batch(self, batch: TextBatch, into: StatsByScript) -> Integers:
        """Add the tokens and the losses, and give each text's number of tokens."""
        counts, is_done = np.zeros(len(batch.texts), np.intp), np.zeros(len(batch.texts), np.bool_)
        if self._encoder:
            found, use = self._encoder.encode(batch)
            if self._texts:
                is_done = self._add_exact(batch, found, self._texts, into)
            else:
                is_done = self._add_ids(found, into)
            counts = found.counts + len(self._added_ids)
            into.engine.add(replace(use, lines=int(is_done.sum()) if use.label else 0))
        for index in np.flatnonzero(~is_done).tolist():
            checkpoint()
            text = batch.texts[index]
            counts[index] = self.count(Unit(0, text, 0, len(text)), script_runs(text), into)
        return counts

    def _add_exact(
        self, batch: TextBatch, found: BatchIds, texts: TokenTexts, into: StatsByScript
    ) -> Mask:
        is_exact, token_bytes = texts.locate(batch, found)
        ids = found.ids
        if not is_exact.all():
            is_kept = is_exact.repeat(found.counts)
            ids, token_bytes = ids[is_kept], token_bytes[is_kept]
        scripts = batch.byte_scripts.take(token_bytes)
        add_by_script([into], "tokens", scripts, None)
        if (unknown_id := self._pipeline.model.unknown_id) is not None:
            add_by_script([into], "unknown_tokens", scripts[ids == unknown_id], None)
        if self._byte_ids:
            is_byte = np.isin(ids, list(self._byte_ids))
            add_by_script([into], "byte_fallback_tokens", scripts[is_byte], None)
        if self._added_ids:
            firsts = batch.byte_scripts.take(batch.byte_starts[:-1][is_exact])
            add_by_script([into], "tokens", firsts.repeat(len(self._added_ids)), None)
        return is_exact

    def _add_ids(self, found: BatchIds, into: StatsByScript) -> Mask:
        is_sure = ~found.is_doubtful
        ids, uses = np.unique(found.ids[is_sure.repeat(found.counts)], return_counts=True)
        into.id_counts.update(dict(zip(ids.tolist(), uses.tolist(), strict=True)))
        into.id_counts.update(self._added_ids * int(is_sure.sum()))
        return is_sure
