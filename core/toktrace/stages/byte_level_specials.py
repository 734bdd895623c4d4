"""Keeping special tokens intact through tokenizer.json's ByteLevel decoder."""

from __future__ import annotations

from collections.abc import Iterable

from toktrace.stages.decoders import ReplaceDecoder
from toktrace.text.byte_alphabet import spell, unspell
from toktrace.text.patterns import Pattern
from toktrace.text.patterns.oniguruma import escape


def respellings(contents: Iterable[str]) -> list[ReplaceDecoder]:
    """Decoders that spell out the tokens, such as `<é>`, that would be misread as spelled bytes."""
    return [
        ReplaceDecoder(Pattern(rf"\A{escape(content)}\z"), spell(content.encode()))
        for content in sorted(contents)
        if unspell(content) not in (None, content.encode())
    ]
