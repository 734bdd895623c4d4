"""Pin what `tokenizers` 1.0 believes about each character, where that differs from 0.23.

That engine has no offsets and cannot run one component alone, so each is put before a model with
a token for every byte, and a second one for every byte that ends a word. Run it with 1.0 installed:

    python scripts/unicode/tokenizers_1_tables.py
"""

from __future__ import annotations

import json
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tokenizers
from tables import CODE_POINTS, DATA, write

from toktrace.text.byte_alphabet import ALPHABET

COMMENT = (
    f"Measured on tokenizers {tokenizers.__version__} by scripts/unicode/{Path(__file__).name}."
)
HIGHEST_MARK, LOWEST_MARK = "\u0345", "\u0334"


def engine(**components: Any) -> Callable[[str], list[int]]:
    pieces = [*ALPHABET, *(char + "</w>" for char in ALPHABET)]
    model = {"type": "BPE", "byte_level": True, "end_of_word_suffix": "</w>", "merges": []}
    model["vocab"] = {piece: id_ for id_, piece in enumerate(pieces)}
    text = json.dumps({"version": "2.0", "model": model, **components})
    compiled = tokenizers.Tokenizer.from_str(text).compile()
    return lambda text: compiled.encode(text).ids


def normalizer(kind: str) -> Callable[[str], str]:
    encode = engine(normalizer={"type": kind})
    return lambda text: bytes(id_ % 256 for id_ in encode(text)).decode()


def split_off(kind: str) -> set[int]:
    """The characters that do not stay in one word with a letter before them."""
    encode = engine(pre_tokenizer={"type": kind})
    return {code for code in CODE_POINTS if encode("a" + chr(code))[0] >= 256}


def word_characters() -> set[int]:
    """The characters beside which a `single_word` token does not match."""
    flags = dict.fromkeys(("lstrip", "rstrip", "normalized", "special", "control"), False)
    encode = engine(added_tokens=[{"id": 512, "content": "\1\2", "single_word": True, **flags}])
    return {code for code in CODE_POINTS if 512 not in encode("\1\2" + chr(code))}


def normalizing() -> set[int]:
    """The characters that decompose, are part of a decomposition, or swap with a mark."""
    nfkd, found = normalizer("NFKD"), set()
    for code in CODE_POINTS:
        probe = HIGHEST_MARK + chr(code) + LOWEST_MARK
        if (new := nfkd(probe)) != probe:
            found.update([code], map(ord, new))
    return found


def lowercase_sets() -> dict[str, set[int]]:
    """Capitals by the distance to their small letter, then any characters that follow it."""
    lowercase, sets = normalizer("Lowercase"), defaultdict(set)
    for code in CODE_POINTS:
        if (new := lowercase(chr(code))) != chr(code):
            rest = "".join(f",{ord(char):x}" for char in new[1:])
            sets[f"{ord(new[0]) - code:+x}{rest}"].add(code)
    return sets


def recent_rows(codes: set[int]) -> list[str]:
    """Characters that Python 3.11 does not know: combining class, NFD, NFKD and composing pair."""
    if unicodedata.unidata_version != "14.0.0":
        raise SystemExit("run this with the oldest Python that toktrace supports, 3.11")
    nfc, nfd, nfkd = map(normalizer, ("NFC", "NFD", "NFKD"))
    marks = {unicodedata.combining(chr(code)): chr(code) for code in range(0x10000)}
    marks = {rank: mark for rank, mark in marks.items() if rank and nfd(mark) == mark}
    recent = [chr(code) for code in sorted(codes) if unicodedata.category(chr(code)) == "Cn"]
    rows = []
    for char in recent:
        # Marks are sorted by class, so a mark's class is the lowest that stays behind it.
        stays = (rank for rank, mark in marks.items() if nfd(char + mark) == nfd(char) + mark)
        is_mark = nfd(HIGHEST_MARK + char)[0] != HIGHEST_MARK
        parts = nfd(char)
        pair = nfc(parts[:-1]) + parts[-1] if len(parts) > 1 and nfc(parts) == char else ""
        texts = (
            ",".join(f"{ord(c):x}" for c in text) for text in (parts, nfkd(char), pair) if text
        )
        rows.append(f"{ord(char):x}\t{min(stays) if is_mark else 0} {' '.join(texts)}")
    return rows


if __name__ == "__main__":
    known = normalizing()
    general = {
        "punctuation": split_off("Punctuation"),
        "numeric": split_off("Digits"),
        "word": word_characters(),
        "normalizing": known,
    }
    write("tokenizers_1", general, COMMENT)
    write("tokenizers_1_lowercase", lowercase_sets(), f"{COMMENT}\n{lowercase_sets.__doc__}")
    lines = [f"# {COMMENT}", f"# {recent_rows.__doc__}", *recent_rows(known)]
    (DATA / "tokenizers_1_recent.txt").write_text("\n".join(lines) + "\n", "ascii", newline="\n")
