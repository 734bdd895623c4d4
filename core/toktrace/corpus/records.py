"""JSON Lines: one field of each record, without holding a long record in memory."""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Callable, Iterable, Iterator
from io import SEEK_END
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from toktrace.corpus.lines import Unit, record_parts

LONG_CHARS = 1 << 20
_MAX_OUTLINE_CHARS = 64 << 20
_BLOCK_BYTES = 1 << 16
# Up to a string's closing quote, or to an escape or a surrogate pair that may not be whole yet.
_STRING_BODY = re.compile(
    r'(?s)(?:[^"\\]++|\\[^u]|\\u(?![dD][89abAB])....'
    r"|\\u....(?:\\u[dD][c-fC-F]..|(?=[^\\]|\\[^u]|.{6})))*+"
)
# A lone surrogate, so no text that could be counted starts like this.
_SET_ASIDE = "\udc00set aside:"


def record_units(
    blocks: Iterable[str],
    field: str,
    reject: Callable[[int, str], None],
    empty: Callable[[], None],
) -> Iterator[Unit]:
    """The `field` of each line of JSON, whole. A blank line is no record.

    `reject` is told of each line that has no such text, and `empty` of each where it is "".
    """
    with SpooledTemporaryFile(LONG_CHARS) as spool:
        for number, record in enumerate(_records(blocks, spool), 1):
            if record.is_blank:
                continue
            try:
                text = record.text_of(field)
            except ValueError as error:
                reject(number, str(error))
            else:
                if text == [""]:
                    empty()
                yield from record_parts(number, text)


def _records(blocks: Iterable[str], spool: IO[bytes]) -> Iterator[_Record]:
    record = _Record(spool)
    for block in blocks:
        *ends, rest = block.split("\n")
        for end in ends:
            record.add(end)
            yield record
            record = _Record(spool)
        record.add(rest)
    yield record


class _Record:
    """One line. Once it is long, its long strings go to the spool and leave a name behind."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._unread = ""
        self._outline: list[str] = []
        self._outline_chars = 0
        self._string_start: int | None = None
        self._set_aside: dict[str, tuple[int, int]] = {}
        self._fault: str | None = None

    def add(self, text: str) -> None:
        if self._fault is None:
            self._unread += text
            if len(self._unread) > LONG_CHARS:
                self._scan()

    @property
    def is_blank(self) -> bool:
        parts = (*self._outline, self._unread)
        return not self._fault and self._string_start is None and not any(map(str.strip, parts))

    def text_of(self, field: str) -> Iterable[str]:
        """The field in blocks. Raises ValueError, before any block, if it cannot be had."""
        if self._outline:
            self._scan()
        if self._fault or self._string_start is not None:
            raise ValueError(self._fault or "not valid JSON (a string is not closed)")
        line = "".join(self._outline) + self._unread
        text = _field_of(line, field)
        try:
            if text not in self._set_aside:
                text.encode()
                return [text]
            for _ in self._spooled(text):
                pass
        except UnicodeError:
            raise ValueError(f"the field {field!r} has a lone surrogate") from None
        return self._spooled(text)

    def _spooled(self, name: str) -> Iterator[str]:
        start, end = self._set_aside[name]
        decoder = codecs.getincrementaldecoder("utf-8")()
        for at in range(start, end, _BLOCK_BYTES):
            self._spool.seek(at)
            yield decoder.decode(self._spool.read(min(_BLOCK_BYTES, end - at)))

    def _scan(self) -> None:
        text, at = self._unread, 0
        if not self._outline:
            self._spool.truncate(0)
        try:
            while at < len(text):
                if self._string_start is None:
                    at = self._scan_outline(text, at)
                    if len(text) - at <= LONG_CHARS // 2:  # It may be a key, which has to stay.
                        break
                    self._string_start, at = self._spool.seek(0, SEEK_END), at + 1
                end = _body_end(text, at)
                self._spool.write(json.loads(f'"{text[at:end]}"').encode(errors="surrogatepass"))
                at = end
                if not text.startswith('"', end):
                    break
                name = f"{_SET_ASIDE}{len(self._set_aside)}"
                self._set_aside[name] = self._string_start, self._spool.tell()
                self._keep(json.dumps(name))
                self._string_start, at = None, end + 1
        except ValueError as error:
            self._fault = f"not valid JSON ({getattr(error, 'msg', error)})"
        if self._outline_chars > _MAX_OUTLINE_CHARS:
            self._fault = f"apart from long strings, it is past {_MAX_OUTLINE_CHARS >> 20} MB"
        self._unread = "" if self._fault else text[at:]

    def _scan_outline(self, text: str, start: int) -> int:
        """Keep everything up to a string that does not end in `text`, or up to the end."""
        at = start
        while (quote := text.find('"', at)) >= 0:
            at = _body_end(text, quote + 1) + 1
            if not text.startswith('"', at - 1):
                self._keep(text[start:quote])
                return quote
        self._keep(text[start:])
        return len(text)

    def _keep(self, text: str) -> None:
        self._outline.append(text)
        self._outline_chars += len(text)


def _body_end(text: str, start: int) -> int:
    found = _STRING_BODY.match(text, start)
    assert found is not None
    return found.end()


def _field_of(line: str, field: str) -> str:
    try:
        value: Any = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not valid JSON ({getattr(error, 'msg', 'too large')})") from None
    for key in [field] if isinstance(value, dict) and field in value else field.split("."):
        if isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        elif isinstance(value, dict) and key in value:
            value = value[key]
        else:
            keys = ", ".join(list(value)[:8]) if isinstance(value, dict) else ""
            raise ValueError(f"no field {field!r}" + (f" (there is {keys})" if keys else ""))
    if not isinstance(value, str):
        raise ValueError(f"the field {field!r} is not text")
    return value
