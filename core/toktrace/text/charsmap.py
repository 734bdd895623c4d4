"""Apply SentencePiece's precompiled character map, as SentencePiece does or as `tokenizers` does.

The map is a trie from short strings (keys) to their replacements. T5's has the keys `ª` → `a` and
`ª` + U+0301 → `á`, and on that two-character text the engines disagree:

    longest_matches (SentencePiece)   takes the longest key, and gives `á`
    by_graphemes (`tokenizers`)       replaces the whole grapheme cluster by the shortest key that
                                      starts it, and gives `a`

Walking the trie at every character would be slow. So the text is first translated to a mask, one
set of flags for each character, and a regular expression finds the few places worth a walk.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from toktrace.text.alignment import Rewritten, splice, utf8_len
from toktrace.text.graphemes import is_boundary, is_mark, is_prefix
from toktrace.text.masks import Kinds

Match = tuple[int, int, str]
"""Where a key starts and ends, in characters, and its replacement."""

# precompiled.rs, normalize: longer clusters are looked up a character at a time.
_MAX_CLUSTER_BYTES = 5
# Real keys have a few characters. Without a limit, a trie with a loop would take quadratic time.
_MAX_KEY_CHARS = 1024
_BLOCK_CHARS = 4096

# What a mask records of a character, one bit each. Two _NARROW ones fit in a short cluster.
_IS_KEY, _STARTS_KEY, _JOINS_PREVIOUS, _JOINS_NEXT, _NARROW = 1, 2, 4, 8, 16


class Charsmap:
    """A table of replacements for short strings, such as `nmt_nfkc`."""

    def __init__(self, data: bytes) -> None:
        from toktrace.text.double_array import DoubleArray  # Most tokenizers have no table.

        self.data = data
        trie = self._trie = DoubleArray(data)
        self._step = lru_cache(maxsize=1 << 15)(trie.step)
        self._grapheme_kinds = Kinds(self._grapheme_kind)
        self._key_kinds = Kinds(self._key_kind)

    def __reduce__(self) -> tuple[type[Charsmap], tuple[bytes]]:
        return Charsmap, (self.data,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Charsmap) and self.data == other.data

    def __hash__(self) -> int:
        return hash(self.data)

    def __repr__(self) -> str:
        return f"Charsmap({len(self.data)} bytes)"

    def by_graphemes(self, text: str) -> Rewritten:
        """The Precompiled normalizer of `tokenizers`.

        A short cluster is replaced whole by the shortest key that starts it, losing the rest.
        """
        return splice(text, self._scan(text, 0, len(text), self._grapheme_kinds, self._cluster_at))

    def longest_matches(self, text: str, start: int = 0, end: int | None = None) -> Iterator[Match]:
        """The keys that SentencePiece replaces (normalizer.cc, NormalizePrefix).

        Each starts before `end` but may run past it.
        """
        end = len(text) if end is None else min(end, len(text))
        return self._scan(text, start, end, self._key_kinds, self._longest_at)

    def continues(self, char: str) -> bool:
        """Whether some key holds this character after its first."""
        return self._trie.holds_later(char)

    def _scan(
        self,
        text: str,
        position: int,
        end: int,
        kinds: Kinds,
        match_at: Callable[[str, int], Match | None],
    ) -> Iterator[Match]:
        """Try `match_at` from left to right, wherever the mask leaves a match possible."""
        while position < end:
            offset, block_end = position, min(position + _BLOCK_CHARS, end)
            mask = text[offset : block_end + 1].translate(kinds)
            for candidate in _candidate_pattern().finditer(mask):
                at = offset + candidate.start()
                for index in (at - 1, at) if candidate.lastgroup == "pair" else (at,):
                    if position <= index < block_end:
                        position = index + 1
                        if match := match_at(text, index):
                            position = match[1]
                            yield match
            position = max(position, block_end)

    def _longest_at(self, text: str, start: int) -> Match | None:
        """The longest key that starts at `start`."""
        match, base, end = None, self._trie.root, start
        while end < len(text) and (step := self._step(base, text[end])):
            base, replacement = step
            end += 1
            if replacement is not None:
                match = start, end, replacement
            if end - start > _MAX_KEY_CHARS:
                from toktrace.text.double_array import malformed

                raise malformed(f"a key is longer than {_MAX_KEY_CHARS} characters")
        return match

    def _cluster_at(self, text: str, start: int) -> Match | None:
        """The shortest key that starts the cluster at `start`, as a match of the whole cluster."""
        base, end = self._trie.root, self._short_cluster_end(text, start)
        for char in text[start:end]:
            if not (step := self._step(base, char)):
                break
            base, replacement = step
            if replacement is not None:
                return start, end, replacement
        return None

    def _short_cluster_end(self, text: str, start: int) -> int:
        """The end of the short cluster that starts here, or else of this one character."""
        if text.startswith("\r\n", start):  # By far the commonest.
            return start + 2
        if utf8_len(text[start : start + 2]) > _MAX_CLUSTER_BYTES or is_boundary(text, start + 1):
            return start + 1
        if is_boundary(text, start):
            end = start + 2
            while utf8_len(text[start:end]) <= _MAX_CLUSTER_BYTES:
                if is_boundary(text, end):
                    return end
                end += 1
        return start + 1

    def _grapheme_kind(self, char: str) -> str:
        # Jamo and flag halves join too, but two of them already make a long cluster.
        return chr(
            self._key_flags(char)
            | (_JOINS_PREVIOUS if is_mark(char) else 0)
            | (_JOINS_NEXT if char == "\r" or is_prefix(char) else 0)
            | (_NARROW if 2 * utf8_len(char) <= _MAX_CLUSTER_BYTES else 0)
        )

    def _key_kind(self, char: str) -> str:
        joins = _JOINS_PREVIOUS if self.continues(char) else 0
        return chr(self._key_flags(char) | joins | _NARROW)

    def _key_flags(self, char: str) -> int:
        step = self._trie.step(self._trie.root, char)
        if step is None:
            return 0
        return _STARTS_KEY if step[1] is None else _STARTS_KEY | _IS_KEY


@cache
def _candidate_pattern() -> re.Pattern[str]:
    """A pattern over a mask: it finds a possible key, or the second character of one (`pair`).

    It opens with one set of rare characters, which lets `re` skip the rest quickly.
    """

    def having(*choices: int) -> str:
        kinds = (kind for kind in range(32) if any(kind & flags == flags for flags in choices))
        return "[" + "".join(f"\\x{kind:02x}" for kind in kinds) + "]"

    alone = (_IS_KEY, _STARTS_KEY | _JOINS_NEXT)
    narrow_first = having(_STARTS_KEY | _NARROW) + having(_JOINS_PREVIOUS)
    narrow_second = having(_STARTS_KEY) + having(_JOINS_PREVIOUS | _NARROW)
    return re.compile(
        having(*alone, _JOINS_PREVIOUS)
        + f"(?:(?P<pair>(?<={narrow_first}|{narrow_second}))|(?<={having(*alone)}))"
    )
