"""Plain text, whose records are its lines."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from toktrace.corpus.lines import Unit, line_units
from toktrace.corpus.readers.raw import Chunk, grouped
from toktrace.corpus.readers.streams import Stream
from toktrace.corpus.rows import Bookmark
from toktrace.text.alignment import utf8_len


@dataclass(frozen=True)
class TextLines:
    units: list[Unit]

    def __len__(self) -> int:
        return len(self.units)

    def parse(self) -> Iterator[tuple[int, dict[str, str]]]:
        return ((line, {"text": text[start:end]}) for line, text, start, end in self.units)


def read_text(stream: Stream, start: Bookmark, name: str) -> Iterator[Chunk]:
    def units() -> Iterator[tuple[Bookmark | None, int, Unit]]:
        stream.skip_to(start.offset)
        offset = start.offset or stream.bom_bytes
        for unit in line_units(stream.text_blocks(name), start.line):
            size = utf8_len(unit.text[unit.start : unit.end])
            yield None if unit.start else Bookmark(offset, unit.line_number), size, unit
            offset += size

    return grouped(units(), TextLines)
