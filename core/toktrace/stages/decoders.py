"""The decoders of tokenizer.json."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, islice

from toktrace.base.component import option
from toktrace.base.memo import map_distinct
from toktrace.base.sequences import joined_bytes
from toktrace.stages.base import Decoder
from toktrace.stages.pre_tokenizers import PREPEND_SCHEMES
from toktrace.stages.steps import check_growth
from toktrace.stages.values import Character
from toktrace.text.byte_alphabet import unspell, unspell_each
from toktrace.text.patterns import Pattern

_BYTE_PIECE = re.compile(r"<0x([0-9A-Fa-f+][0-9A-Fa-f])>")
_CLEANUPS = (
    *((" " + mark, mark) for mark in ".?!,"),
    (" ' ", "'"),
    (" n't", "n't"),
    (" 'm", "'m"),
    (" do not", " don't"),
    *((" " + ending, ending) for ending in ("'s", "'ve", "'re")),
)


def decoder_outputs(decoders: Iterable[Decoder], pieces: list[str]) -> Iterator[list[str]]:
    """Run a chain of decoders, and give the pieces after each."""
    for decoder in decoders:
        pieces = decoder.decode(pieces)
        yield pieces


def decoded_text(decoders: Iterable[Decoder], pieces: list[str]) -> str:
    for decoder in decoders:
        pieces = decoder.decode(pieces)
    return "".join(pieces)


def fallback_byte(piece: str) -> int | None:
    """The byte that a piece such as `<0x0A>` stands for."""
    found = _BYTE_PIECE.fullmatch(piece) if len(piece) == 6 else None
    return int(found[1], 16) if found else None


def _clean_up(text: str) -> str:
    for old, new in _CLEANUPS:
        text = text.replace(old, new)
    return text


class NoDecoder(Decoder):
    """Joins the pieces with spaces, as `tokenizers` does when `decoder` is null."""

    kind = "None"

    def decode(self, pieces: list[str]) -> list[str]:
        return pieces[:1] + map_distinct(" ".__add__, islice(pieces, 1, None))


class Fuse(Decoder):
    kind = "Fuse"
    keeps_pieces = False

    def decode(self, pieces: list[str]) -> list[str]:
        return ["".join(pieces)]


class ByteLevelDecoder(Decoder):
    kind = "ByteLevel"
    keeps_pieces = False

    add_prefix_space: bool = True
    trim_offsets: bool = True
    use_regex: bool = True
    verbatim: frozenset[str] = frozenset()
    """Pieces that are plain text, though they could be read in the byte alphabet."""

    def decode(self, pieces: list[str]) -> list[str]:
        data = unspell("".join(pieces)) if self.verbatim.isdisjoint(pieces) else None
        if data is None:
            data = joined_bytes(map_distinct(self.piece_bytes, pieces))
        return [data.decode(errors="replace")]

    def piece_bytes(self, piece: str) -> bytes:
        return (piece not in self.verbatim and unspell(piece)) or piece.encode()


class ModelBytesDecoder(ByteLevelDecoder):
    """With `model.byte_level`, `tokenizers` 1.0 joins the tokens' bytes and runs no decoder."""

    reads_model_pieces = True

    ignored: tuple[Decoder, ...] = ()
    """The decoders that the file lists."""

    def piece_bytes(self, piece: str) -> bytes:
        return unspell(piece) or unspell_each(piece)


class ByteFallback(Decoder):
    kind = "ByteFallback"
    keeps_pieces = False

    def decode(self, pieces: list[str]) -> list[str]:
        decoded: list[str] = []
        byte_pieces = {piece for piece in set(pieces) if fallback_byte(piece) is not None}
        for are_bytes, run in groupby(pieces, key=byte_pieces.__contains__):
            if not are_bytes:
                decoded += run
                continue
            data = bytes(int(piece[3:5], 16) for piece in run)
            try:
                decoded.append(data.decode())
            except UnicodeDecodeError:  # After one bad byte, every byte of the run is U+FFFD.
                decoded += "\ufffd" * len(data)
        return decoded


class BpeDecoder(Decoder):
    kind = "BPEDecoder"

    suffix: str = option("Ends a word, and becomes a space.", "</w>", affix="suffix")

    def decode(self, pieces: list[str]) -> list[str]:
        spaced = map_distinct(lambda piece: piece.replace(self.suffix, " "), pieces[:-1])
        return spaced + [piece.replace(self.suffix, "") for piece in pieces[-1:]]


class WordPieceDecoder(Decoder):
    kind = "WordPiece"

    prefix: str = option("Joins a piece to the one before it.", "##", affix="prefix")
    cleanup: bool = option("Drop the space before punctuation and contractions.", True)

    def decode(self, pieces: list[str]) -> list[str]:
        prefix, clean = self.prefix, _clean_up if self.cleanup else str

        def later(piece: str) -> str:
            return clean(piece[len(prefix) :] if piece.startswith(prefix) else " " + piece)

        decoded = map_distinct(later, pieces)
        decoded[:1] = map(clean, pieces[:1])
        return decoded


class MetaspaceDecoder(Decoder):
    kind = "Metaspace"

    replacement: Character = option("Becomes a space.", "▁")
    prepend_scheme: str = option(
        "Unless never, the first token loses its spaces.",
        "always",
        choices=PREPEND_SCHEMES,
        marker=True,
    )
    split: bool = True

    def decode(self, pieces: list[str]) -> list[str]:
        decoded = map_distinct(lambda piece: piece.replace(self.replacement, " "), pieces)
        if pieces and self.prepend_scheme != "never":
            decoded[0] = pieces[0].replace(self.replacement, "")
        return decoded


class Ctc(Decoder):
    kind = "CTC"
    keeps_pieces = False

    pad_token: str = option("Is dropped, after repeats are.", "<pad>")
    word_delimiter_token: str = option("Becomes a space, under cleanup.", "|")
    cleanup: bool = option("Drop the space before punctuation and contractions.", True)

    def decode(self, pieces: list[str]) -> list[str]:
        decoded = [piece.replace(self.pad_token, "") for piece, _ in groupby(pieces)]
        if self.cleanup:
            decoded = [_clean_up(p).replace(self.word_delimiter_token, " ") for p in decoded]
        return list(filter(None, decoded))


class ReplaceDecoder(Decoder):
    kind = "Replace"

    pattern: Pattern = option("What to replace.")
    content: str = option("What to put in its place.")

    def decode(self, pieces: list[str]) -> list[str]:
        split, join = self.pattern.split, self.content.join
        check_growth(self.pattern, self.content, max(pieces, key=len, default=""))
        replaced = {piece: piece and join(split(piece)[::2]) for piece in set(pieces)}
        return list(map(replaced.__getitem__, pieces))


class StripDecoder(Decoder):
    kind = "Strip"

    content: Character = option("The character to strip.", " ")
    start: int = option("How many to strip from the start of each piece.", 0, marker=True)
    stop: int = option("How many to strip from the end of each piece.", 0, marker=True)

    def decode(self, pieces: list[str]) -> list[str]:
        return map_distinct(self._strip, pieces)

    def _strip(self, piece: str) -> str:
        start = min(self.start, len(piece) - len(piece.lstrip(self.content)))
        return piece[start : max(len(piece) - self.stop, len(piece.rstrip(self.content)))]
