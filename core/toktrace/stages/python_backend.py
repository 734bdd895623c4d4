"""The stages of those transformers classes that are written in Python: Marian, ByT5, wav2vec2."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import field
from itertools import groupby

from toktrace.base.component import option
from toktrace.stages.added_tokens import AddedToken, AddedTokens
from toktrace.stages.base import Match, Matcher, TextStage
from toktrace.stages.decoders import ByteLevelDecoder, Ctc
from toktrace.stages.post_processors import AddSpecial
from toktrace.stages.sentencepiece import SentencePieceDecoder
from toktrace.stages.steps import EachCharacter
from toktrace.text.alignment import Rewritten, splice
from toktrace.text.literals import Literals

_KEPT_MARK = "\ud800"
"""Stands for a ▁ that must outlast decoding. No piece holds a lone surrogate."""


class PythonAddedTokens(AddedTokens):
    """`PythonBackend.tokenize`. Without parse_special it matches no added token, special or not."""

    language_ids: Mapping[str, int] = field(default_factory=dict, hash=False)
    """Marian's `>>de<<` and the like, which count only where a text starts or a token ends."""
    unknown_language_id: int | None = None
    """None if the class knows no such codes."""

    def matchers(self, normalize: Callable[[str], str]) -> tuple[Matcher, None]:
        return _PythonMatcher(self), None


class _PythonMatcher(Matcher):
    def __init__(self, added: PythonAddedTokens) -> None:
        self._added = added
        self._tokens: Mapping[str, AddedToken] = {token.content: token for token in added.tokens}
        self._literals = Literals(self._tokens)

    def find(self, text: str, parse_special: bool) -> list[Match]:
        matches: list[Match] = []
        position = 0
        for match in self._added_tokens(text) if parse_special else ():
            matches += (*self._language(text, position, match.start), match)
            position = match.end
        return [*matches, *self._language(text, position, len(text))]

    def _added_tokens(self, text: str) -> Iterator[Match]:
        spans = list(self._literals.find(text))
        position = 0
        for (start, end), (limit, _) in zip(spans, [*spans[1:], (len(text), 0)], strict=False):
            token = self._tokens[text[start:end]]
            before, after = text[position:start], text[end:limit]
            if token.single_word and (before[-1:] + after[:1]).strip(" "):
                continue
            if token.lstrip:
                start = position + len(before.rstrip())
            if token.rstrip:
                end = limit - len(after.lstrip())
            yield Match(start, end, token.id)
            position = end

    def _language(self, text: str, start: int, limit: int) -> Iterator[Match]:
        unknown = self._added.unknown_language_id
        if unknown is not None and text.startswith(">>", start, limit):
            end = text.find("<<", start, limit) + 2
            if end > 1:
                yield Match(start, end, self._added.language_ids.get(text[start:end], unknown))


def _uppercase(text: str) -> Rewritten:
    return splice(text, ((at, at + 1, c.upper()) for at, c in enumerate(text) if c.upper() != c))


class Uppercase(TextStage):
    """What wav2vec2 does under `do_lower_case`, since its vocabulary is in capitals."""

    kind = "Uppercase"
    steps = (EachCharacter(_uppercase),)


class AddMissingEos(AddSpecial):
    """`ByT5Tokenizer._add_eos_if_not_present`."""

    doubles_last_token = False


class CtcText(Ctc):
    """`Wav2Vec2CTCTokenizer.convert_tokens_to_string`. It compares whole tokens, and trims."""

    cleanup: bool = False
    space: str = option("What the word delimiter becomes.", " ")
    lowercase: bool = option("Lowercase the text.", False)

    def decode(self, pieces: list[str]) -> list[str]:
        kept = (piece for piece, _ in groupby(pieces) if piece != self.pad_token)
        text = "".join(self.space if it == self.word_delimiter_token else it for it in kept).strip()
        return [text.lower() if self.lowercase else text]


class ValidBytesDecoder(ByteLevelDecoder):
    """`ByT5Tokenizer.convert_tokens_to_string`, which drops the bytes that are not UTF-8."""

    def decode(self, pieces: list[str]) -> list[str]:
        return [b"".join(map(self.piece_bytes, pieces)).decode(errors="ignore")]


class PiecesDecoder(SentencePieceDecoder):
    """Marian and M2M100 give SentencePiece each run of pieces between special tokens, and trim."""

    specials: frozenset[str] = frozenset()
    after_special: str = ""
    foreign: frozenset[str] = frozenset()
    """Pieces that the .model file lacks, which SentencePiece copies as they are."""
    foreign_mark: str = "▁"
    """What a ▁ becomes in those."""

    def decode(self, pieces: list[str]) -> list[str]:
        decoded: list[str] = []
        for are_special, run in groupby(pieces, key=self.specials.__contains__):
            if are_special:
                decoded += (self._as_it_is(piece) + self.after_special for piece in run)
            else:
                kept = [self._as_it_is(it) if it in self.foreign else it for it in run]
                decoded += super().decode(kept)
        return ["".join(decoded).replace(_KEPT_MARK, self.foreign_mark).strip()]

    def _as_it_is(self, piece: str) -> str:
        return piece.replace("▁", _KEPT_MARK)
