"""Many texts as arrays, so that they are measured with no Python step for each."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from toktrace.corpus.scripts import COMMON, NAMES, script_index
from toktrace.corpus.stats import StatsByScript
from toktrace.engines.bulk import Integers

_NAMES = (*NAMES, COMMON)
# A character's kind is the index of its script, or one of these.
_COMMON, _SPACE, _UNSEEN = range(len(NAMES), len(NAMES) + 3)
_KINDS = np.full(0x110000, _UNSEEN, np.uint8)


def offsets(sizes: Integers) -> Integers:
    """Where each of these sizes starts, and then where the last one ends."""
    found = np.zeros(len(sizes) + 1, np.intp)
    np.cumsum(sizes, out=found[1:])
    return found


def add_by_script(
    into: Sequence[StatsByScript], figure: str, scripts: NDArray[np.uint8], sizes: Integers | None
) -> None:
    """Add each size, or else 1, to that figure of its script."""
    totals = np.bincount(scripts, sizes)
    for index in np.flatnonzero(totals).tolist():
        for by_script in into:
            stats = by_script[_NAMES[index]]
            setattr(stats, figure, getattr(stats, figure) + int(totals[index]))


class TextBatch:
    """Texts, of which none is empty, end to end."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts, self._joined = texts, "".join(texts)
        self.codes = np.frombuffer(self._joined.encode("utf-32-le"), "<u4").astype(np.intp)
        self.char_starts = offsets(np.fromiter(map(len, texts), np.intp, len(texts)))

    @cached_property
    def data(self) -> NDArray[np.uint8]:
        return np.frombuffer(self._joined.encode(), np.uint8)

    @cached_property
    def byte_starts(self) -> Integers:
        return self._in_bytes(self.char_starts)

    @cached_property
    def byte_scripts(self) -> NDArray[np.uint8]:
        """For each byte, the script that it counts for."""
        edges, scripts = self._stretches
        return scripts.repeat(np.diff(self._in_bytes(edges)))

    def add_sizes(self, into: Sequence[StatsByScript]) -> None:
        """Add the figures that are the same under every model."""
        edges, scripts = self._stretches
        starts, is_space = self.char_starts[:-1], self._kinds == _SPACE
        follows_space = np.roll(is_space, 1)
        follows_space[starts] = True
        char_scripts = scripts.repeat(np.diff(edges))
        add_by_script(into, "lines", char_scripts[starts], None)
        add_by_script(into, "words", char_scripts.compress(follows_space & ~is_space), None)
        add_by_script(into, "characters", scripts, np.diff(edges))
        add_by_script(into, "bytes", scripts, np.diff(self._in_bytes(edges)))

    def _in_bytes(self, places: Integers) -> Integers:
        return places if self._joined.isascii() else self._char_bytes.take(places)

    @cached_property
    def _char_bytes(self) -> Integers:
        """The byte at which each character starts, and then the end."""
        return np.flatnonzero(np.append(self.data.view(np.int8) >= -0x40, True))

    @cached_property
    def _kinds(self) -> NDArray[np.uint8]:
        kinds = _KINDS.take(self.codes)
        if kinds.max() < _UNSEEN:
            return kinds
        for code in set(self.codes[kinds == _UNSEEN].tolist()):
            index = script_index(chr(code))
            _KINDS[code] = _SPACE if chr(code).isspace() else _COMMON if index is None else index
        return _KINDS.take(self.codes)

    @cached_property
    def _stretches(self) -> tuple[Integers, NDArray[np.uint8]]:
        """`script_runs` of every text: the characters between which each run lies, and its script.

        In `Hi, «мир»` the kind changes at `H`, `,`, ` `, `«`, `м` and `»`. Of those places, `H` and
        `м` are letters. The second has another script, so a run starts at the space between them.
        """
        kinds, starts = self._kinds, self.char_starts
        is_new = kinds != np.roll(kinds, 1)
        is_new[starts[:-1]] = True
        places = np.flatnonzero(is_new)
        new_kinds = kinds.take(places)
        letters = np.flatnonzero(new_kinds < _COMMON)
        letter_places = np.append(places.take(letters), starts[-1])
        scripts = np.append(new_kinds.take(letters), np.uint8(_COMMON))

        firsts = letter_places.searchsorted(starts[:-1])
        first_scripts = np.where(letter_places[firsts] < starts[1:], scripts[firsts], scripts[-1])
        is_switch = scripts != np.roll(scripts, 1)
        is_switch[firsts] = is_switch[-1] = False
        switches = np.flatnonzero(is_switch)
        last_spaces = np.maximum.accumulate(places * (new_kinds == _SPACE))
        spaces = last_spaces.take(letters.take(switches))
        edges = np.where(spaces > letter_places[switches - 1], spaces, letter_places[switches])

        at = edges.searchsorted(starts)
        return np.insert(edges, at, starts), np.insert(scripts[switches], at[:-1], first_scripts)
