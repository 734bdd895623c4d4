"""A model's pieces and their ids. Changed copies of a tokenizer share one of these."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

PieceKind = Literal["normal", "unknown", "control", "user_defined", "unused", "byte"]

APART = "\ud800"
"""Joins pieces without ambiguity: a lone surrogate is in no text."""

BYTE_PIECES = tuple(f"<0x{byte:02X}>" for byte in range(256))
_LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
_SPACE_MARKS = "▁Ġ "


class Vocabulary:
    """`scores` is indexed by id; `kinds` lists only the ids that are not normal.

    Give `pieces` where `ids` cannot tell them all, because one piece has two ids.
    """

    def __init__(
        self,
        ids: dict[str, int],
        *,
        pieces: Sequence[str] | None = None,
        scores: Sequence[float] | None = None,
        kinds: Mapping[int, PieceKind] | None = None,
    ) -> None:
        self.ids = ids
        self.scores = scores
        self.kinds = kinds or {}
        self._listed = pieces

    def __len__(self) -> int:
        return len(self.ids if self._listed is None else self._listed)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("ids", "scores", "kinds", "_listed")}

    @cached_property
    def pieces(self) -> dict[int, str]:
        if self._listed is not None:
            return dict(enumerate(self._listed))
        return dict(zip(self.ids.values(), self.ids, strict=True))

    @cached_property
    def longest(self) -> int:
        return max(map(len, self.ids), default=0)

    def byte_pieces(self, text: str) -> list[str] | None:
        """The `<0x..>` pieces that spell a text, if they are all here."""
        pieces = [BYTE_PIECES[byte] for byte in text.encode()]
        return pieces if all(map(self.ids.__contains__, pieces)) else None

    def holds(self, text: str) -> bool:
        """Whether any piece contains this text."""
        return text in self._joined

    def occurrences(self, text: str) -> int:
        return self._joined.count(text)

    def words(
        self, text: str, is_known: Callable[[str], bool], never_fuses: bool = False
    ) -> list[str]:
        """Cut a text before its space marks, wherever no piece or unknown run reaches across.

        `▁a▁b▁c` becomes `▁a` and `▁b▁c` if some piece holds `b▁`, and none holds `a▁`.

        A long text is also cut around runs of ASCII letters, so that the same words come up more
        often, and, if unknown text `never_fuses`, around characters that are in no longer piece.
        That costs a scan of the vocabulary, which a short text would not repay.
        """
        for mark in _SPACE_MARKS:
            if mark in text and is_known(mark):
                is_long = len(text) > len(self.ids)
                key = mark, is_long and all(map(is_known, _LETTERS)), never_fuses
                if key not in self._word_patterns:
                    self._word_patterns[key] = re.compile(self._word_pattern(*key))
                return self._word_patterns[key].findall(text)[:-1]
        return [text]

    def _word_pattern(self, mark: str, fine: bool, never_fuses: bool) -> str:
        """A regex for one word of `words`. With `fine`, it also cuts around ASCII letters."""

        def found(pattern: str) -> str:
            """A class of what the pattern finds in the pieces. It is never empty."""
            return _any_of({APART, *re.findall(pattern, self._joined)})

        glued = f"(?<={found(f'{mark}(?<=([^{mark}]){mark})')}){mark}+"
        if not fine:
            return f"{mark}*[^{mark}]*(?:{glued}[^{mark}]*)*"
        letters, others = "[A-Za-z]", f"[^A-Za-z{mark}]"
        leads = found(f"{others}(?={letters})")
        trails = found(f"{others}(?<={letters}{others})")
        loner = ""
        if never_fuses:
            joining = {*"".join(piece for piece in self.ids if len(piece) > 1), mark, APART}
            loner = f"{_any_of({*joining, *_LETTERS}, negated=True)}|"
            others = _any_of(joining - {mark, *_LETTERS})
        run = f"(?:{letters}+|{others}*)"
        more = f"(?<={leads}){letters}+|(?<={letters})(?={trails}){others}+|{glued}{run}"
        return f"{loner}{mark}*{run}(?:{more})*"

    @cached_property
    def _word_patterns(self) -> dict[tuple[str, bool, bool], re.Pattern[str]]:
        return {}

    @cached_property
    def _joined(self) -> str:
        return APART.join(self.ids)


def _any_of(chars: set[str], negated: bool = False) -> str:
    return f"[{'^' if negated else ''}{''.join(map(re.escape, sorted(chars)))}]"
