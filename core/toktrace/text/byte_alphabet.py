"""GPT-2's alphabet, which gives each of the 256 bytes a printable character (`Ġ` for a space)."""

from __future__ import annotations

from codecs import charmap_decode, charmap_encode

from toktrace.text.alignment import Edits, Rewritten


def _alphabet() -> str:
    printable = {*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)}
    spare = iter(range(0x100, 0x200))
    return "".join(chr(byte if byte in printable else next(spare)) for byte in range(256))


ALPHABET = _alphabet()
_BYTES = {ord(char): byte for byte, char in enumerate(ALPHABET)}


def spell(data: bytes) -> str:
    """Bytes as the characters of a byte-level vocabulary: `b" hi"` gives `Ġhi`."""
    return charmap_decode(data, "strict", ALPHABET)[0]


def unspell(piece: str) -> bytes | None:
    """The bytes that a piece stands for, or None if it has a character outside the alphabet."""
    try:
        return charmap_encode(piece, "strict", _BYTES)[0]
    except UnicodeEncodeError:
        return None


def unspell_each(piece: str) -> bytes:
    """As `unspell`, but a character outside the alphabet stands for its own UTF-8."""
    return unspell(piece) or b"".join(unspell(char) or char.encode() for char in piece)


def spell_aligned(text: str) -> Rewritten:
    """`spell` a text's UTF-8, with edits that map each new character to its one source byte."""
    spelled = spell(text.encode())
    kept, last = [], 0
    for index, char in enumerate(spelled):
        if char > "\x7f":
            kept.append(index - last)
            last = index + 1
    return spelled, Edits(kept, [1] * len(kept), [2] * len(kept))
