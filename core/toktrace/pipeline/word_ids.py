"""The word that each token belongs to.

A word is what the pre-tokenizer hands to the model, or an added token. BERT cuts `It's [MASK]ful`
into `it`, `'`, `s`, `[MASK]` and `ful`, which are words 0 to 4.
"""

from __future__ import annotations

from itertools import accumulate, pairwise

from toktrace.base.memo import cached_on_owner
from toktrace.models.base import GAP, Measure, Model, Segments
from toktrace.pipeline import runs
from toktrace.pipeline.encoder import Encoder
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.base import Splitter
from toktrace.text.alignment import utf8_len

_NO_TOKENS = GAP - 1


class _TokenCounter(Model):
    """Gives one entry for each word: `_NO_TOKENS` less its count of tokens, which no id can be."""

    model: Model

    def encode(self, word: str, measure: Measure = utf8_len) -> Segments:
        ids = (id_ for part in self.model.words(word) for id_ in self.model.encode(part)[0])
        return [_NO_TOKENS - sum(id_ != GAP for id_ in ids)], [measure(word)]


@cached_on_owner
def _counting_encoder(pipeline: Pipeline) -> Encoder:
    return Encoder(pipeline.steps, _TokenCounter(pipeline.model.vocabulary, pipeline.model))


def word_ids(pipeline: Pipeline, text: str, parse_special: bool) -> list[int]:
    """For the tokens of a text before the post-processor."""
    entries = runs.ids_of(_counting_encoder(pipeline).run(text, bool(parse_special)))
    counts = (1 if entry >= 0 else _NO_TOKENS - entry for entry in entries)
    words = [word for word, count in enumerate(counts) for _ in range(count)]
    has_words = any(isinstance(step, Splitter) for step in pipeline.steps)
    if has_words or pipeline.origin.engine == "tokenizers" or not words:
        return words
    # SentencePiece has no pre-tokenizer and no word ids. Its pieces say where a word starts.
    ids = runs.ids_of(pipeline.run(text, parse_special))
    starts = (
        before != word or (pipeline.piece(id_) or "").startswith("▁")
        for (before, word), id_ in zip(pairwise(words), ids[1:], strict=True)
    )
    return list(accumulate(starts, initial=0))
