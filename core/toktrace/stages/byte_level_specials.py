"""Keeping special tokens intact through tokenizer.json's ByteLevel decoder."""

from __future__ import annotations

from collections.abc import Iterable

from toktrace.stages.decoders import ReplaceDecoder
from toktrace.text.byte_alphabet import spell, unspell
from toktrace.text.patterns import Pattern
from toktrace.text.patterns.oniguruma import escape


def respellings(contents: Iterable[str]) -> list[ReplaceDecoder]:
    """Replace decoders that rewrite a token such as `<é>` as `<Ã©>`, which ByteLevel restores.

    Without one, ByteLevel would read the `é` as the single byte E9.
    """
    return [
        ReplaceDecoder(Pattern(rf"\A{escape(content)}\z"), spell(content.encode()))
        for content in sorted(contents)
        if unspell(content) not in (None, content.encode())
    ]
