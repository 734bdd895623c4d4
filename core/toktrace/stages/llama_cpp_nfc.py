"""NFC by llama.cpp's own tables, which are Unicode 16's whatever this Python's are.

The text is taken a cluster at a time: a character with the marks that follow it. For `â` and a
dot below, decomposing gives `a`, circumflex, dot; sorting the marks by class puts the dot first;
and composing from the left gives `ạ`, then `ậ`.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import groupby

from toktrace.stages.base import Boundary, Rewriter, SplitVerdict, TextStage
from toktrace.stages.steps import rewritten_sides
from toktrace.text.alignment import NO_EDITS, Rewritten, splice
from toktrace.text.unicode import table

_HANGUL_VOWELS_AND_FINALS = "".join(map(chr, (*range(0x1161, 0x1176), *range(0x11A8, 0x11C3))))


class PinnedNfc(TextStage, Rewriter):
    kind = "NFC"

    def rewrite(self, text: str) -> Rewritten:
        return (text, NO_EDITS) if text.isascii() else splice(text, _tables().changes(text))

    def can_split_between(self, left: str, right: str) -> SplitVerdict:
        joiners = _tables().joiners
        if right[0] in joiners:
            return Boundary.UNKNOWN
        start = next((at for at, char in enumerate(left) if char not in joiners), len(left))
        end = next((at for at in range(len(right) - 1, 0, -1) if right[at] not in joiners), 0)
        return rewritten_sides(self, left[start:], right[:end])


class _Tables:
    def __init__(self) -> None:
        def rows(name: str) -> Iterator[list[int]]:
            for row in table("llama_cpp_nfc")[name].split(","):
                yield [int(number, 16) for number in row.split()]

        def parts(name: str) -> dict[str, str]:
            return {chr(code): "".join(map(chr, rest)) for code, *rest in rows(name)}

        self._classes = {chr(code): number for number, *codes in rows("classes") for code in codes}
        composed, excluded = parts("composed"), parts("excluded")
        self._parts = composed | excluded
        self._composed = {pair: char for char, pair in composed.items()}
        joiners = {*self._classes, *(pair[1] for pair in self._composed)}
        joiners |= {char for char in self._parts if self._decomposed(char)[0] in joiners}
        self.joiners = joiners | set(_HANGUL_VOWELS_AND_FINALS)
        """The characters that may combine with, or move before, the one that they follow."""
        # `re` tries astral characters one by one, so one range stands for them all.
        basic = "".join(sorted(char for char in (*self.joiners, *excluded) if char <= "\uffff"))
        self._stretches = re.compile(f"[{basic}\U00010000-\U0010ffff]+")

    def changes(self, text: str) -> Iterator[tuple[int, int, str]]:
        for stretch in self._stretches.finditer(text):
            start, end = stretch.span()
            start = max(0, start - 1) if text[start] in self.joiners else start
            for at in range(start + 1, end + 1):
                if at == end or text[at] not in self.joiners:
                    if (new := self._normalized(text[start:at])) != text[start:at]:
                        yield start, at, new
                    start = at

    def _decomposed(self, char: str) -> str:
        if "가" <= char <= "힣":
            return unicodedata.normalize("NFD", char)
        return "".join(map(self._decomposed, self._parts[char])) if char in self._parts else char

    def _normalized(self, cluster: str) -> str:
        def class_of(char: str) -> int:
            return self._classes.get(char, 0)

        runs = groupby("".join(map(self._decomposed, cluster)), self._classes.__contains__)
        result: list[str] = []
        starter = last_class = 0
        for char in (char for _, run in runs for char in sorted(run, key=class_of)):
            is_blocked = not result or 0 < last_class >= class_of(char)
            if not is_blocked and (composed := self._compose(result[starter] + char)):
                result[starter] = composed
                continue
            last_class = class_of(char)
            starter = starter if last_class else len(result)
            result.append(char)
        return "".join(result)

    def _compose(self, pair: str) -> str | None:
        if pair[1] not in _HANGUL_VOWELS_AND_FINALS:
            return self._composed.get(pair)
        syllable = unicodedata.normalize("NFC", pair)  # Hangul composes alike in every version.
        return syllable if len(syllable) == 1 else None


@cache
def _tables() -> _Tables:
    return _Tables()
