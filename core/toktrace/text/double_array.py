"""The trie inside a precompiled character map, read in place.

The blob is the trie's size in bytes, the trie (darts-clone's 32-bit units, keyed by UTF-8), and
the replacements, each ended by NUL. A node is named here by its base: the child for a byte is
the unit at `base ^ byte`, and the node's own value is the unit at `base`.
"""

from __future__ import annotations

import re
import sys
from array import array
from collections import defaultdict
from functools import cached_property, lru_cache

from toktrace.base.errors import TokenizerError

_VALUE_FLAG = 1 << 31
_LABEL_BITS = _VALUE_FLAG | 0xFF
_ENDS_KEY_FLAG = 1 << 8


def malformed(cause: str) -> TokenizerError:
    return TokenizerError(f"The precompiled character map is malformed: {cause}.")


class DoubleArray:
    """A double-array trie from strings to replacements, checked as it is walked."""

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
        self._nodes_after = lru_cache(maxsize=1 << 12)(self._find_nodes_after)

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

    def holds_later(self, char: str) -> bool:
        """Whether any key has this character in a position other than its first."""
        return bool(self._nodes_after(char.encode()))

    def _find_nodes_after(self, path: bytes) -> list[int]:
        """Where these bytes lead from all the nodes below the root."""
        byte, size = path[-1], len(self._units)
        if len(path) > 1:
            indexes = [base ^ byte for base in self._nodes_after(path[:-1]) if base ^ byte < size]
        else:
            labels = re.finditer(re.escape(path), self._trie[::4])
            indexes = [at for label in labels if (at := label.start()) ^ byte in self._inner_nodes]
        return [self._base(at) for at in indexes if byte and self._units[at] & _LABEL_BITS == byte]

    @cached_property
    def _inner_nodes(self) -> set[int]:
        """Every node below the root, found without walking the keys, which are far more."""
        nodes, bare = set(), defaultdict(list)
        for index, unit in enumerate(self._units[1:], 1):
            if unit <= 0xFF:
                bare[index ^ unit].append(index)
            elif unit < _VALUE_FLAG:
                nodes.add(self._base(index))
        # A unit with nothing but a label is padding, unless a real node leads to it.
        pending = [self.root, *(bare.keys() & nodes)]
        while pending:
            children = bare.pop(pending.pop(), [])
            nodes.update(children)
            pending += children
        return nodes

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
