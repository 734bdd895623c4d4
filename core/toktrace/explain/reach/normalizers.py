"""What a tokenizer's normalizers make of a text, and which characters they turn into others."""

from __future__ import annotations

from functools import cached_property

from toktrace.base.errors import TokenizerError
from toktrace.explain.spelling import Spelling

_REWRITTEN_RANGES = (range(0x1, 0x3400), range(0xF900, 0x10000))


class Normalizers:
    def __init__(self, spelling: Spelling) -> None:
        self._spelling = spelling

    @cached_property
    def sources(self) -> dict[str, str]:
        """What the normalizers write but would not leave alone, with a character that gives it."""
        chars = [chr(code) for codes in _REWRITTEN_RANGES for code in codes if code != ord("0")]
        found: dict[str, str] = {}
        for start in range(0, len(chars), 64):
            joined = "0".join(chars[start : start + 64])
            for char in chars[start : start + 64] if self.normal(joined) != joined else ():
                image = self.normal(char)
                for part in (image, *image) if image != char else ():
                    if not part or self.normal(part) != part:
                        found.setdefault(part, char)
        return found

    def normal(self, text: str) -> str:
        """As the normalizers leave it in the middle of a text."""
        try:
            whole = self._spelling.pipeline.normalize(f"0{text}0")
        except TokenizerError:
            return text
        if self._spelling.is_byte_level and not self._spells_late:
            whole = self._spelling.plain(whole).decode(errors="replace")
        return whole[whole.find("0") + 1 : whole.rfind("0")].replace(self._spelling.space_mark, " ")

    @cached_property
    def _spells_late(self) -> bool:
        return "Ã" not in self._spelling.pipeline.normalize("é")
