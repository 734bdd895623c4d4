"""`Model`: the interface of BPE, Unigram, WordPiece and the lookup models."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from toktrace.base.component import Component
from toktrace.base.errors import TokenizerError
from toktrace.models.vocabulary import Vocabulary
from toktrace.text.alignment import Span, utf8_len

if TYPE_CHECKING:
    from toktrace.models.word_steps import WordSteps

GAP = -1
"""Stands in place of an id, for text that belongs to no token."""

Measure = Callable[[str], int]
"""How many source bytes a text stands for, such as `utf8_len`, or `len` in the byte alphabet.

Any character that a model may split into fallback bytes is measured as `utf8_len` does.
"""

Segments = tuple[list[int], list[int]]
"""Ids and their widths, which add up to the width of the word."""


class Model(Component):
    vocabulary: Vocabulary

    # Comparing or showing a whole vocabulary is never what is wanted.
    __eq__, __hash__, __repr__ = object.__eq__, object.__hash__, object.__repr__

    def encode(self, word: str, measure: Measure = utf8_len) -> Segments:
        """The tokens of one word, which is never empty."""
        raise NotImplementedError

    @property
    def whole_words(self) -> Mapping[str, int]:
        """The words that are one token without merging (`ignore_merges`), with their ids."""
        return {}

    def parts(self, word: str) -> Sequence[str] | None:
        """The parts of a word, mostly pieces, so that a caller can cache `look_up` for each.

        Looking up every part that is not empty gives what `encode` gives. None if a part's tokens
        depend on its neighbours.
        """
        return None

    def look_up(self, part: str, measure: Measure) -> Segments:
        return [self.vocabulary.ids[part]], [measure(part)]

    def explain(self, word: str, focus: Span | None = None) -> list[WordSteps]:
        """Encode a word again with the log on.

        A long word gives several records, one for each stretch that is decided on its own.
        With a `focus` (bytes of the word), stretches far from it may be left out.
        """
        raise NotImplementedError

    def words(self, text: str) -> list[str]:
        """Cut a text into parts that encode alone as they do together, so they can be cached."""
        return [text]

    def keeps_whole(self, char: str) -> bool:
        """Whether this character is sure never to be split into fallback bytes."""
        return False

    def separates(self, before: str, after: str) -> bool:
        """Whether the tokens on each side of these two characters never depend on the other."""
        return False

    @property
    def unknown_id(self) -> int | None:
        return None

    def required_id(self, unk_token: str) -> int:
        try:
            return self.vocabulary.ids[unk_token]
        except KeyError:
            raise TokenizerError(
                f"this text needs the unknown token, but model.unk_token {unk_token!r} "
                "is not in the vocabulary"
            ) from None


def spell_unknown(
    model: Model, text: str, byte_fallback: bool, measure: Measure, into: Segments
) -> None:
    """Add text that no piece covers: as bytes if possible, else as one unknown token a run."""
    ids, widths = into
    pieces = model.vocabulary.byte_pieces(text) if byte_fallback else None
    if pieces:
        ids += map(model.vocabulary.ids.__getitem__, pieces)
        widths += [1] * len(pieces)
    elif model.unknown_id is None:
        raise TokenizerError(f"no piece covers {text[:20]!r}, and the model has no unknown token")
    elif ids and ids[-1] == model.unknown_id:
        widths[-1] += measure(text)
    else:
        ids.append(model.unknown_id)
        widths.append(measure(text))
