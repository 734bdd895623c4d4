"""Whether two models give the same ids to every word that can reach them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from toktrace.base.wording import listed
from toktrace.comparison.proof.bpe import BpeProof, BpeRules, PieceTexts
from toktrace.comparison.proof.obstacles import Obstacle
from toktrace.comparison.proof.understood import differing_fields, state
from toktrace.models.base import Model
from toktrace.models.bpe import Bpe
from toktrace.models.renumbered import Renumbered
from toktrace.models.scored_bpe import ScoredBpe
from toktrace.models.wordlevel import WordLevel
from toktrace.models.wordpiece import WordPiece
from toktrace.text.byte_alphabet import ALPHABET
from toktrace.text.patterns.charsets import LAST_ASCII, includes, merge
from toktrace.text.patterns.equivalence import CutProduct
from toktrace.text.unicode import Ranges

_MAX_SUSPECTS = 300


class ModelProof:
    def __init__(
        self,
        models: tuple[Model, Model],
        is_word: Callable[[str], bool],
        texts: PieceTexts,
        *,
        is_byte_level: bool,
    ) -> None:
        self._models = models
        self._is_word = is_word
        self._texts = texts
        self._is_byte_level = is_byte_level

    def obstacles(self) -> Iterator[Obstacle]:
        for side, model in zip("AB", self._models, strict=True):
            if isinstance(model, Bpe) and model.dropout not in (None, 0, 1):
                yield Obstacle("model", f"{side} has dropout, so its engine's ids are random")
        a, b = self._models
        if self._bpe:
            yield from self._bpe.obstacles()
        elif _family(a) is not _family(b):
            names = [it.kind if a.kind != b.kind else type(it).__name__ for it in (a, b)]
            yield Obstacle("model", "A's model is {} and B's is {}".format(*names))
        elif fields := differing_fields(_deciding_fields(a), _deciding_fields(b)):
            odd = sorted(a.vocabulary.ids.items() ^ b.vocabulary.ids.items())[:_MAX_SUSPECTS]
            texts = self._texts([piece for piece, _ in odd])
            yield Obstacle("model", f"the models differ in {listed(fields)}", texts)

    def ignores(self, cuts: CutProduct) -> bool:
        """Whether no ids can depend on the cuts that only one of the two splits makes."""
        if not self._bpe or not cuts.drops_alike:
            return False
        places = cuts.disputed_neighbours
        if self._is_byte_level:
            places = [(_letters(before, -1), _letters(after, 0)) for before, after in places]
        return self._bpe.ignores_cuts(
            lambda x, y: any(includes(a, ord(x)) and includes(b, ord(y)) for a, b in places)
        )

    @cached_property
    def _bpe(self) -> BpeProof | None:
        rules = [
            BpeRules(model, self._is_byte_level)
            for model in self._models
            if isinstance(model, Bpe | ScoredBpe) and not isinstance(model, Renumbered)
        ]
        return BpeProof(rules[0], rules[1], self._is_word, self._texts) if rules[1:] else None


def _family(model: Model) -> type[Model]:
    return WordPiece if isinstance(model, WordPiece) else type(model)


def _deciding_fields(model: Model) -> dict[str, Any]:
    fields = state(model)
    if isinstance(model, WordPiece | WordLevel):
        fields["vocabulary"] = model.vocabulary.ids
    return fields


def _letters(chars: Ranges, end: int) -> Ranges:
    """The letters of the byte alphabet that these characters may start (0) or end (-1) with."""
    letters: set[str] = set()
    for low, high in chars:
        letters.update(ALPHABET[low : min(high, LAST_ASCII) + 1])
        wide = range(max(low, LAST_ASCII + 1), high + 1)
        if wide and end:  # The last byte goes round in 64 characters.
            letters.update(ALPHABET[0x80 + code % 64] for code in wide[:64])
        elif wide:
            letters.update(ALPHABET[chr(wide[0]).encode()[0] : chr(high).encode()[0] + 1])
    return merge((ord(letter), ord(letter)) for letter in letters)
