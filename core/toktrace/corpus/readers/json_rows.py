"""JSON Lines, and JSON that is an array or a series of values, however it is indented."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from toktrace.corpus import rows
from toktrace.corpus.readers.raw import RAW, WHITESPACE, Chunk, RawLines, decoded, grouped, not_utf8
from toktrace.corpus.readers.streams import BLOCK_BYTES, Stream
from toktrace.corpus.rows import TOO_LARGE, Bookmark, Problem

_Found = tuple[Bookmark | None, int, tuple[int, str | Problem]]
_LINE_END = re.compile(r"[\r\n]")
# Between values there may be commas, and the byte order marks of files that were joined.
_BETWEEN = re.compile(r"(?>[ \t\r\n,]++|\xef\xbb\xbf)*+")
_INDENT = re.compile(r"[\r\n]([ \t]*+)\Z")
_DECODER = json.JSONDecoder(parse_int=len, parse_float=len)  # Only where values end is wanted.


@dataclass(frozen=True)
class JsonRecords:
    records: list[tuple[int, str | Problem]]

    def __len__(self) -> int:
        return len(self.records)

    def parse(self) -> Iterator[tuple[int, Any]]:
        for line, raw in self.records:
            yield line, raw if isinstance(raw, Problem) else _parse(raw)


def _parse(raw: str) -> Any:
    try:
        return json.loads(decoded(raw).removeprefix("\ufeff"))
    except UnicodeDecodeError as error:
        return not_utf8(error)
    except json.JSONDecodeError as error:
        return Problem(f"not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})")
    except (ValueError, RecursionError):
        return Problem("its JSON nests too deeply, or has a huge number")


def read_json(stream: Stream, start: Bookmark) -> Iterator[Chunk]:
    head = stream.head[stream.bom_bytes :].decode(RAW).lstrip(WHITESPACE)
    if _has_a_value_on_each_line(head):
        return grouped(_lines(stream, start), JsonRecords)
    return grouped(_Values(stream, start, is_array=head.startswith("[")).read(), JsonRecords)


def _has_a_value_on_each_line(head: str) -> bool:
    """Told by the text, since `.json` often names JSON Lines and `.jsonl` sometimes an array."""
    first_line = _LINE_END.split(head, 1)[0].rstrip(WHITESPACE)
    try:
        end = _DECODER.raw_decode(head)[1]
    except (ValueError, RecursionError):
        return not head.startswith("[") and first_line != "{"
    if head.startswith("[") and not head[len(first_line) :].strip(WHITESPACE):
        return False
    return end <= len(first_line)


def _lines(stream: Stream, start: Bookmark) -> Iterator[_Found]:
    lines = RawLines(stream, start)
    place = lines.next_start
    for line in lines:
        if line is None:
            yield place, 0, (place.line, TOO_LARGE)
        elif record := line.rstrip(WHITESPACE):
            yield place, len(record), (place.line, record)
        place = lines.next_start


class _Values:
    """Cuts a stream into values with `raw_decode`, holding little more than one of them.

    After a syntax error it goes on at the next line that opens an object at the same indentation.
    """

    def __init__(self, stream: Stream, start: Bookmark, *, is_array: bool) -> None:
        stream.skip_to(start.offset or stream.bom_bytes)
        self._stream = stream
        self._text, self._at = "", 0
        self._place = Bookmark(stream.offset, start.line)
        self._is_array, self._is_open = is_array, is_array and start.offset > 0
        self._indent = start.indent

    def read(self) -> Iterator[_Found]:
        while char := self._next_char():
            if self._is_array and char == ("]" if self._is_open else "["):
                self._is_open = not self._is_open
                self._take(1)
                continue
            place = self._place._replace(indent=self._indent)
            record = self._value()
            if isinstance(record, Problem) and not self._skip_to_next_object():
                reason = f"{record.reason}; the rest of the file cannot be read"
                yield None, 0, (place.line, Problem(reason, ends_file=True))
                return
            size = len(record) if isinstance(record, str) else 0
            yield place if self._is_open == self._is_array else None, size, (place.line, record)
        if self._is_open:
            cut = Problem("the JSON array is not closed, so the file may be cut short", True)
            yield None, 0, (self._place.line, cut)

    def _next_char(self) -> str:
        """Pass what stands between values, and note how the next is indented."""
        gap = ""
        while True:
            has_more = len(self._text) - self._at > 8 or self._read_more()
            between = _BETWEEN.match(self._text, self._at)
            assert between is not None
            gap = (gap + self._take(len(between[0])))[-256:]
            if len(self._text) - self._at > 8 or not has_more:
                break
        if gap:
            self._indent = found[1] if (found := _INDENT.search(gap)) else None
        return self._text[self._at : self._at + 1]

    def _value(self) -> str | Problem:
        while True:
            try:
                end = _DECODER.raw_decode(self._text, self._at)[1]
            except RecursionError:
                return Problem("its JSON nests too deeply")
            except json.JSONDecodeError as error:
                # No string or number spans lines, so more text could not mend an earlier line.
                if _LINE_END.search(self._text, error.pos) or not self._read_more():
                    if len(self._text) - self._at > rows.MAX_ROW_BYTES:
                        return TOO_LARGE
                    line = self._place.line + self._text.count("\n", self._at, error.pos)
                    cause = error.msg.removesuffix(" at")
                    return Problem(f"not valid JSON ({cause} at line {line})")
            else:
                if end - self._at > rows.MAX_ROW_BYTES:
                    return TOO_LARGE
                if end + 2 < len(self._text) or not self._read_more():  # A number may go on.
                    return self._take(end - self._at)

    def _skip_to_next_object(self) -> bool:
        if self._indent is None:
            return False
        mark = f"\n{self._indent}{{"
        while (found := self._text.find(mark, self._at)) < 0:
            self._take(max(0, len(self._text) - self._at - len(mark)))
            if not self._read_more():
                return False
        self._take(found - self._at)
        return True

    def _take(self, size: int) -> str:
        taken = self._text[self._at : self._at + size]
        self._at += size
        self._place = Bookmark(self._place.offset + size, self._place.line + taken.count("\n"))
        return taken

    def _read_more(self) -> bool:
        """Double what is held, up to a little past the limit for one row."""
        held = len(self._text) - self._at
        if held > rows.MAX_ROW_BYTES:
            return False
        size = min(max(held, BLOCK_BYTES), rows.MAX_ROW_BYTES + 1 - held)
        if more := self._stream.read_up_to(size):
            self._text, self._at = self._text[self._at :] + more.decode(RAW), 0
        return bool(more)
