"""The trie inside a precompiled character map, read in place.

The blob is the trie's size in bytes, the trie (darts-clone's 32-bit units, keyed by UTF-8), and
the replacements, each ended by NUL. A node is named here by its base: the child for a byte is
the unit at `base ^ byte`, and the node's own value is the unit at `base`.
"""

from __future__ import annotations

import sys
from array import array
from collections.abc import Iterator
from functools import cached_property

from toktrace.errors import TokenizerError

_VALUE_FLAG = 1 << 31
_LABEL_BITS = _VALUE_FLAG | 0xFF
_ENDS_KEY_FLAG = 1 << 8
_MAX_EDGES_PER_UNIT = 16


def malformed(cause: str) -> TokenizerError:
    return TokenizerError(f"The precompiled character map is malformed: {cause}.")


class DoubleArray:
    def __init__(self, data: bytes) -> None:
        trie_size = int.from_bytes(data[:4], "little")
        if trie_size > len(data) - 4:
            raise malformed("it is cut short")
        if trie_size == 0 or trie_size % 4:
            raise malformed(f"a trie cannot be {trie_size} bytes long")
        self._trie, self._replacements = data[4 : 4 + trie_size], data[4 + trie_size :]
        self._units = array("I", self._trie)
        if sys.byteorder == "big":
            self._units.byteswap()
        self.root = self._base(0)

    def step(self, base: int, char: str) -> tuple[int, str | None] | None:
        """The node after a character and the replacement for a key that ends there.

        None if no key goes that way. NUL never does, since it ends keys when a trie is built.
        """
        unit = 0
        for byte in char.encode():
            if unit & _ENDS_KEY_FLAG:
                raise malformed("a key ends inside a character")
            unit = self._unit(base ^ byte)
            if not byte or unit & _LABEL_BITS != byte:
                return None
            base = self._base(base ^ byte)
        return base, self._replacement(base) if unit & _ENDS_KEY_FLAG else None

    def later_chars(self) -> frozenset[bytes] | None:
        """The characters, as UTF-8, that keys hold after their first. None if there are too many.

        Keys share their endings, so a small trie can spell more of them than can be listed.
        """
        found, seen = set(), set()
        edges_left = _MAX_EDGES_PER_UNIT * len(self._units)
        pending = [(self.root, b"", False)]
        while pending and edges_left > 0:
            parent, unfinished, is_later = pending.pop()
            for byte, base in self._children(parent):
                edges_left -= 1
                char = unfinished + bytes([byte])
                if len(char) < 1 + (char[0] >= 0xC0) + (char[0] >= 0xE0) + (char[0] >= 0xF0):
                    pending.append((base, char, is_later))
                    continue
                if is_later:
                    found.add(char)
                if base not in seen:
                    seen.add(base)
                    pending.append((base, b"", True))
        return None if pending else frozenset(found)

    def _children(self, base: int) -> Iterator[tuple[int, int]]:
        parents, index, block_end = self._parents, (base & ~0xFF) - 1, (base | 0xFF) + 1
        while (index := parents.find(base & 0xFF, index + 1, block_end)) >= 0:
            if index != base and not self._units[index] & _VALUE_FLAG:
                yield index ^ base, self._base(index)

    @cached_property
    def _parents(self) -> bytes:
        """The low byte of each unit's parent, so that `find` lists children at C speed."""
        labels = self._trie[::4]
        positions = (bytes(range(256)) * (len(labels) // 256 + 1))[: len(labels)]
        return (int.from_bytes(labels) ^ int.from_bytes(positions)).to_bytes(len(labels))

    def _unit(self, index: int) -> int:
        if index >= len(self._units):
            raise malformed("its trie points outside itself")
        return self._units[index]

    def _base(self, index: int) -> int:
        unit = self._units[index]
        return index ^ (unit >> 10 << ((unit & 0x200) >> 6))

    def _replacement(self, base: int) -> str:
        start = self._unit(base) & ~_VALUE_FLAG
        end = self._replacements.find(0, start)
        if end < 0:
            raise malformed("a key has no replacement")
        try:
            return self._replacements[start:end].decode()
        except UnicodeDecodeError:
            raise malformed("a replacement is not UTF-8") from None
