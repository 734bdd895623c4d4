"""Every entry that no text encodes to, without a search for each of the others.

The entries' texts are joined into a few long ones, and put through the stages before the model.
`\\n` between ` cat`, `'s` and `a.` gives the words ` cat`, `'s`, `a` and `.`. An entry that comes
out as a word, and that the model gives for that word, is reached: the long text is its example.
The rest are joined again with another separator, and the few that are then left are searched for.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.base.gc_control import gc_paused
from toktrace.base.memo import cached_on_owner
from toktrace.explain.reach.search import Obstacle, Search, search_for
from toktrace.explain.reach.whole_pieces import doubtful_pieces
from toktrace.explain.reach.words import model_words
from toktrace.models.wordpiece import WordPiece
from toktrace.pipeline.pipeline import Pipeline

_BATCH = 4096
_SEPARATORS = ("\n", "0", " ", "q")


def unreachable(pipeline: Pipeline, parse_special: bool = True) -> dict[int, Obstacle]:
    """By id, in order. Special tokens that only a program can put in are among them."""
    known = _known(pipeline)
    if parse_special not in known:
        with gc_paused():
            known[parse_special] = _Census(search_for(pipeline, parse_special)).unreachable()
    return known[parse_special]


@cached_on_owner
def _known(pipeline: Pipeline) -> dict[bool, dict[int, Obstacle]]:
    return {}


class _Census:
    def __init__(self, search: Search) -> None:
        self._search, self._spelling, self._pipeline = search, search.spelling, search.pipeline
        self._model = search.pipeline.model

    def unreachable(self) -> dict[int, Obstacle]:
        ids, spelling = self._model.vocabulary.ids, self._spelling
        unusual = {*spelling.added, *self._model.vocabulary.kinds, self._model.unknown_id}
        taken = {token.content for token in spelling.added.values()}
        left = [piece for piece, id_ in ids.items() if id_ not in unusual and piece not in taken]
        usual = set(map(ids.__getitem__, left))
        for separator in self._separators():
            reached = set(self._reached(left, separator))
            left = [piece for piece in left if piece not in reached]
        others = (self._model.vocabulary.pieces.keys() | spelling.added.keys()) - usual
        found = {}
        for id_ in sorted({*others, *map(ids.__getitem__, left)}):
            checkpoint()
            if obstacle := self._search.outcome(id_).obstacle:
                found[id_] = obstacle
        return found

    def _separators(self) -> list[str]:
        if self._model.whole_words:  # Whole words need no merging, so they are the quicker proof.
            return list(_SEPARATORS)
        loner = [self._search.loner] if self._search.loner else []
        if isinstance(self._model, WordPiece):
            return [" ", *(f" {char}" for char in loner)]
        return [*_SEPARATORS[:2], *loner] if self._spelling.is_byte_level else [*loner, "\n", " "]

    @cached_property
    def _doubtful(self) -> set[str]:
        return doubtful_pieces(self._model)

    def _reached(self, pieces: Sequence[str], separator: str) -> Iterator[str]:
        for start in range(0, len(pieces), _BATCH):
            texts = self._spelling.texts(pieces[start : start + _BATCH])
            whole = (text for text in texts if isinstance(text, str))
            joined = separator.join(["q q", *whole, "q"])
            try:
                words = model_words(self._pipeline, joined, self._search.parse_special)
            except TokenizerError:
                continue  # Each is then searched for.
            yield from self._given(words, separator)

    def _given(self, words: list[str], separator: str) -> list[str]:
        """Pieces that the model is sure to give for these words, if it has them."""
        model, spelling = self._model, self._spelling
        loner = spelling.spelled(self._search.loner) if not model.whole_words else ""
        if loner and separator == self._search.loner:
            parts = [part for word in words for part in word.split(loner)][1:]
            return [part for part in parts if part not in self._doubtful]
        words = words[1:]
        if isinstance(model, WordPiece):
            words = [word for word in words if len(word) <= model.max_chars]
            rests = (
                word.removeprefix(spelling.space_mark).partition(loner or " ") for word in words
            )
            later = [spelling.prefix + rest for head, _, rest in rests if rest and not head]
            return [*words, *later]
        if model.whole_words:
            return words
        marked = (word + spelling.suffix for word in words) if spelling.suffix else words
        is_odd = spelling.continues_word if spelling.prefix else None
        return [w for w in marked if w not in self._doubtful and not (is_odd and is_odd(w))]
