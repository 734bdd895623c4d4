"""Texts that are likely to tell any two tokenizers apart."""

from __future__ import annotations

import random
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from toktrace.text.tricky_texts import TRICKY_TEXTS, WHITESPACE

_MIXTURES = 400
_CHARS_A_TEXT = 128


class Probe(NamedTuple):
    family: str
    text: str
    entry_count: int = 0
    """How many vocabulary entries it holds."""


def tricky_probes() -> Iterator[Probe]:
    return (Probe(family, text) for family, texts in TRICKY_TEXTS.items() for text in texts)


def mixture_probes() -> Iterator[Probe]:
    """Words of the tricky texts and whitespace, joined in a seeded random order."""
    rng = random.Random(0)
    words = {word for probe in tricky_probes() for word in probe.text.split(" ")}
    parts = [*sorted(words), *WHITESPACE * 4, *[" "] * 40]
    for _ in range(_MIXTURES):
        yield Probe("mixtures", "".join(rng.choices(parts, k=rng.randint(2, 12))))


def character_probes() -> Iterator[Probe]:
    """Every character that Python knows, but for the large blocks whose members are all alike."""
    chars = map(chr, chain(range(0x80, 0x3400), range(0xA000, 0xAC00), range(0xF900, 0x20000)))
    words = (f"a{char}1" for char in chars if unicodedata.category(char) != "Cn")
    return (Probe("characters", " ".join(batch)) for batch in batches(words, _CHARS_A_TEXT))


def batches(items: Iterable[str], size: int) -> Iterator[list[str]]:
    source = iter(items)
    while batch := list(islice(source, size)):
        yield batch
