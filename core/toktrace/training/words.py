"""Count a corpus's words, split by the same stages that will later feed the model."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import field

from toktrace.models.base import Measure, Model, Segments
from toktrace.models.vocabulary import Vocabulary
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.added_tokens import AddedToken, AddedTokens
from toktrace.stages.base import TextStage
from toktrace.text.alignment import utf8_len

_SPECIAL = 0


class _WordNumbers(Model):
    """Gives each new word the next id, so that the encoder and its caches do the splitting."""

    kind = "WordNumbers"

    ids: dict[str, int] = field(default_factory=dict)

    def encode(self, word: str, measure: Measure = utf8_len) -> Segments:
        return [self.ids.setdefault(word, _SPECIAL + 1 + len(self.ids))], [measure(word)]


def count_words(
    texts: Iterable[str],
    normalizer: tuple[TextStage, ...],
    pre_tokenizer: tuple[TextStage, ...],
    special_tokens: Iterable[str] = (),
) -> dict[str, int]:
    """Special tokens typed in the texts are not words."""
    numbers = _WordNumbers(Vocabulary({}))
    added = AddedTokens(tuple(AddedToken(_SPECIAL, content) for content in special_tokens))
    pipeline = Pipeline(numbers, added, normalizer, pre_tokenizer)
    counts: Counter[int] = Counter()
    for text in texts:
        counts.update(pipeline.encode(text))
    return {word: counts[id_] for word, id_ in numbers.ids.items()}
