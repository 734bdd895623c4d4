"""The word markers and sample words of a vocabulary, read from its entries, not its settings."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple

from toktrace.models.vocabulary import Vocabulary
from toktrace.text.byte_alphabet import ALPHABET, unspell

_MIN_MARKER_SHARE = 0.08
"""Of the entries. Punctuation that merely starts many words of code stays under 4%."""
_MAX_SAMPLED = 30_000
_ENOUGH_WORDS = 60
_FAMILIAR = frozenset(
    (
        *("the", "and", "was", "for", "with", "that", "have", "from", "they", "this"),
        *("not", "but", "you", "all", "one", "had", "were", "sea", "day", "way"),
    )
)
"""They make better examples than the fragments of words that most early entries are."""


Side = Literal["prefix", "suffix"]
MODEL_MARKER_FIELDS: dict[Side, str] = {
    "prefix": "continuing_subword_prefix",
    "suffix": "end_of_word_suffix",
}
MARKER_SIDES: dict[str, Side] = {
    **{field: side for side, field in MODEL_MARKER_FIELDS.items()},
    "prefix": "prefix",
    "suffix": "suffix",
    "replacement": "prefix",
}
"""The fields of models, pre-tokenizers and decoders that hold a marker, with its side."""


class Marker(NamedTuple):
    """Text that a vocabulary puts on its entries to show where words start or end: `##`, `</w>`."""

    side: Side
    text: str

    @property
    def is_space(self) -> bool:
        """Whether a pre-tokenizer writes it for a space, rather than the model adding it."""
        return self.side == "prefix" and self.text in ("Ġ", "▁")

    def is_on(self, piece: str) -> bool:
        return (piece.startswith if self.side == "prefix" else piece.endswith)(self.text)

    def without(self, piece: str) -> str:
        return (piece.removeprefix if self.side == "prefix" else piece.removesuffix)(self.text)


@dataclass(frozen=True)
class Lexicon:
    vocabulary: Vocabulary
    reserved: frozenset[str]
    """Added and control tokens, which say nothing about ordinary text."""
    named: tuple[Marker, ...] = ()
    """The markers that encoding is set to write. A few entries are enough to confirm those."""

    @cached_property
    def sample(self) -> list[str]:
        """The ordinary entries; of a large vocabulary, an even spread."""
        step = len(self.vocabulary.ids) // _MAX_SAMPLED + 1
        spread = islice(self.vocabulary.ids, 0, None, step)
        return [p for p in spread if p and p not in self.reserved and not p.startswith("<0x")]

    @cached_property
    def is_byte_level(self) -> bool:
        """Whether the entries are written in the byte alphabet."""
        if not any("Ġ" in piece for piece in self.sample):
            return False
        letters = set(ALPHABET)
        return sum(map(letters.issuperset, self.sample)) > 0.95 * len(self.sample)

    @cached_property
    def markers(self) -> list[Marker]:
        """The prefixes and suffixes that a good share of the entries carry."""
        found: Counter[Marker] = Counter()
        for piece in self.vocabulary.ids:
            if 1 < len(piece) <= 12 and not piece.isalnum() and piece not in self.reserved:
                # On a single letter, whatever else is there must be the marker.
                if piece[0].isalpha() and not piece[1].isalnum():
                    found[Marker("suffix", piece[1:])] += 1
                if piece[-1].isalpha() and not piece[-2].isalnum():
                    found[Marker("prefix", piece[:-1])] += 1
        likely = [marker for marker, letters in found.most_common(8) if letters >= 3]
        if self.is_byte_level:
            likely = [Marker("prefix", "Ġ"), *(each for each in likely if each.text.isascii())]
        elif Marker("prefix", "▁") not in likely:
            likely.append(Marker("prefix", "▁"))
        least = max(3, _MIN_MARKER_SHARE * len(self.sample))
        common = [marker for marker in likely if sum(map(marker.is_on, self.sample)) >= least]
        confirmed = [marker for marker in self.named if any(map(marker.is_on, self.sample))]
        return list(dict.fromkeys(common + confirmed))

    def marker_on(self, side: str) -> str | None:
        """The marker on that side that is no stand-in for a space."""
        found = (m.text for m in self.markers if m.side == side and not m.is_space)
        return next(found, None)

    def carries(self, marker: Marker) -> bool:
        return any(marker.is_on(p) and p != marker.text for p in self.vocabulary.ids)

    def has_letters(self, text: str) -> bool:
        """Whether the vocabulary was made for this alphabet, and need not fall back to bytes."""
        return set("".join(self.sample)).issuperset(text.replace(" ", ""))

    def text_of(self, piece: str) -> str:
        """What an entry spells, without its markers."""
        for marker in self.markers:
            piece = marker.without(piece)
        if self.is_byte_level and (data := unspell(piece)) is not None:
            return data.decode(errors="replace").strip(" ")
        return piece.strip("▁ ")

    @cached_property
    def words(self) -> list[str]:
        """Entries that are plain words, the plainest first."""
        entries = (piece for piece in self.vocabulary.ids if piece not in self.reserved)
        texts = dict.fromkeys(filter(str.isalnum, map(self.text_of, islice(entries, 4000))))

        def plainness(word: str) -> tuple[bool, ...]:
            is_odd = not word.isalpha(), not word.isascii(), not word.islower()
            return *is_odd, word not in _FAMILIAR, len(word) < 3, len(word) > 12

        plain = (w for w in texts if not any(token in w for token in self._reserved_words))
        return sorted(plain, key=plainness)[:_ENOUGH_WORDS]

    @cached_property
    def _reserved_words(self) -> list[str]:
        return [token for token in self.reserved if token.isalpha()][:200]
