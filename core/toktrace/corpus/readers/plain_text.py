"""Plain text, whose records are its lines."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from toktrace.corpus import rows
from toktrace.corpus.lines import Lines, Unit, stretches, units_of
from toktrace.corpus.readers.raw import Chunk, grouped
from toktrace.corpus.readers.streams import Stream
from toktrace.corpus.rows import Bookmark
from toktrace.text.alignment import utf8_len


@dataclass(frozen=True)
class TextLines:
    stretches: list[Lines | Unit]

    def __len__(self) -> int:
        return self._unit_count

    @cached_property
    def _unit_count(self) -> int:
        return sum(each.unit_count if isinstance(each, Lines) else 1 for each in self.stretches)

    def parse(self) -> Iterator[tuple[int, dict[str, str]]]:
        units = units_of(self.stretches)
        return ((line, {"text": text[start:end]}) for line, text, start, end in units)


def read_text(stream: Stream, start: Bookmark, name: str) -> Iterator[Chunk]:
    """A batch ends with the line that fills it, wherever the blocks that were read end."""

    def marked() -> Iterator[tuple[Bookmark | None, int, Lines | Unit]]:
        stream.skip_to(start.offset)
        offset, room = start.offset or stream.bom_bytes, rows.BATCH_BYTES
        rest: Lines | Unit | None
        for rest in stretches(stream.text_blocks(name), start.line):
            while rest:
                each, rest = rest.cut(room) if isinstance(rest, Lines) else (rest, None)
                low, high = (each.start, each.end) if isinstance(each, Unit) else (0, None)
                text = each.text[low:high]
                yield None if low else Bookmark(offset, each.line_number), len(text), each
                offset += utf8_len(text)
                room = room - len(text) if room > len(text) else rows.BATCH_BYTES

    return grouped(marked(), TextLines, by_size_alone=True)
