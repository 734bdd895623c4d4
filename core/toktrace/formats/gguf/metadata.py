"""The key-value block at the start of a GGUF file. Loading never reads the tensors after it."""

from __future__ import annotations

import struct
import sys
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

from toktrace.base.errors import TokenizerError

MAGIC = b"GGUF"
MAX_METADATA_BYTES = 128 * 2**20
MAX_KEYS = 65_536
MAX_ARRAY_ITEMS = 2_000_000
MAX_STRINGS = 4_000_000
"""In all arrays together. Gemma 4's tokens and merges come to 777,000."""

_READ_BYTES = 2**18
_TYPES = (
    *("uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "bool"),
    *("string", "array", "uint64", "int64", "float64"),
)
_STRUCT_CODES = dict(zip(_TYPES, "BbHhIif?__Qqd", strict=True))
_KEPT_ARRAYS = "tokenizer.ggml."


@dataclass(frozen=True)
class Metadata:
    """Each key's type, such as `uint32` or `string[]`, and its value.

    Strings stay bytes, since a GGUF need not hold valid UTF-8. Only the tokenizer's arrays are
    kept. As in llama.cpp, a key of another type than expected is an error.
    """

    version: int
    big_endian: bool
    byte_count: int
    entries: dict[str, tuple[str, Any]]
    byte_spans: dict[str, tuple[int, int]]
    """Where each key lies in the file, with its type and value."""
    tensor_count: int

    def text(self, key: str) -> str | None:
        value: bytes | None = self._get(key, "string")
        return None if value is None else value.decode(errors="replace")

    def flag(self, key: str) -> bool | None:
        value: bool | None = self._get(key, "bool")
        return value

    def type_of(self, key: str) -> str | None:
        return self.entries[key][0] if key in self.entries else None

    def number(self, key: str, *types: str) -> int | None:
        value: int | None = self._get(key, *types)
        return value

    def items(self, key: str, *types: str) -> Sequence[Any] | None:
        value: Sequence[Any] | None = self._get(key, *(f"{name}[]" for name in types))
        return value

    def _get(self, key: str, *types: str) -> Any:
        found, value = self.entries.get(key, (types[0], None))
        if found not in types:
            raise TokenizerError(
                f"{key} has the type {found}, where llama.cpp needs {' or '.join(types)}. "
                "Convert the model again, or write that key with the right type."
            )
        return value


def read_metadata(file: BinaryIO, size_bytes: int) -> Metadata:
    """Read from the start of a seekable file, which is `size_bytes` long."""
    cursor = Cursor(file, size_bytes)
    if cursor.take(4) != MAGIC:
        raise TokenizerError("does not start with GGUF, so it is not a GGUF file.")
    version = cursor.scalar("uint32")
    big_endian = version != 0 and version & 0xFFFF == 0
    if big_endian:
        cursor.order, version = ">", int.from_bytes(version.to_bytes(4, "little"), "big")
    if version not in (2, 3):
        raise TokenizerError(
            f"is GGUF version {version}, and llama.cpp reads versions 2 and 3. "
            "Convert the model again."
        )
    tensor_count = cursor.scalar("uint64")
    key_count = cursor.count("keys", MAX_KEYS, item_bytes=13)
    entries: dict[str, tuple[str, Any]] = {}
    byte_spans = {}
    for index in range(key_count):
        cursor.place, start = f"key {index + 1} of {key_count}", cursor.offset
        key = cursor.string().decode(errors="replace")
        cursor.place = key if key.isprintable() and 0 < len(key) < 100 else f"{key!a:.100}"
        if key in entries:
            raise TokenizerError(f"holds {cursor.place} twice. Convert the model again.")
        entries[key] = cursor.value(keep_array=key.startswith(_KEPT_ARRAYS))
        byte_spans[key] = start, cursor.offset
    return Metadata(version, big_endian, cursor.offset, entries, byte_spans, tensor_count)


class Cursor:
    """Reads values through a window, checking every claimed length before it reads that far."""

    def __init__(self, file: BinaryIO, size_bytes: int, start: int = 0) -> None:
        self.order = "<"
        self.place = "the header"
        self._file = file
        self._size_bytes = size_bytes
        self._window = b""
        self._window_start = start
        self._index = 0
        self._string_count = 0

    @property
    def offset(self) -> int:
        return self._window_start + self._index

    def take(self, byte_count: int) -> bytes:
        if self._index + byte_count > len(self._window):
            self._require(byte_count)
            self._window_start, self._index = self.offset, 0
            self._file.seek(self._window_start)
            self._window = self._file.read(max(byte_count, _READ_BYTES))
            if len(self._window) < byte_count:
                self._size_bytes = self._window_start + len(self._window)
                self._require(byte_count)
        self._index += byte_count
        return self._window[self._index - byte_count : self._index]

    def scalar(self, type_name: str) -> Any:
        layout = self.order + _STRUCT_CODES[type_name]
        return struct.unpack(layout, self.take(struct.calcsize(layout)))[0]

    def string(self) -> bytes:
        return self.take(self.scalar("uint64"))

    def count(self, what: str, limit: int, item_bytes: int) -> int:
        count: int = self.scalar("uint64")
        if count > limit:
            raise TokenizerError(
                f"{self.place} claims {count:,} {what} at byte {self.offset - 8:,}, past the "
                f"limit of {limit:,}. The file is probably damaged: download it again."
            )
        self._require(count * item_bytes)
        return count

    def value(self, keep_array: bool) -> tuple[str, Any]:
        type_name = self._type(allow_array=True)
        if type_name == "string":
            return type_name, self.string()
        if type_name != "array":
            return type_name, self.scalar(type_name)
        type_name = self._type(allow_array=False)
        items = self._strings() if type_name == "string" else self._numbers(type_name, keep_array)
        return f"{type_name}[]", items if keep_array else None

    def _type(self, allow_array: bool) -> str:
        number: int = self.scalar("uint32")
        if number >= len(_TYPES) or (_TYPES[number] == "array" and not allow_array):
            found = "an array of arrays" if number < len(_TYPES) else f"of unknown type {number}"
            raise TokenizerError(
                f"{self.place} is {found} at byte {self.offset - 4:,}, which llama.cpp refuses "
                "too. Download or convert the model again."
            )
        return _TYPES[number]

    def _numbers(self, type_name: str, keep: bool) -> Sequence[float]:
        numbers = array(_STRUCT_CODES[type_name].replace("?", "B"))
        limit = MAX_ARRAY_ITEMS if keep else MAX_METADATA_BYTES
        byte_count = self.count("items", limit, numbers.itemsize) * numbers.itemsize
        if not keep:
            self._index += byte_count
            return numbers
        numbers.frombytes(self.take(byte_count))
        if (self.order == ">") != (sys.byteorder == "big"):
            numbers.byteswap()
        return numbers

    def _strings(self) -> list[bytes]:
        count = self.count("items", MAX_ARRAY_ITEMS, item_bytes=8)
        self._string_count += count
        if self._string_count > MAX_STRINGS:
            raise TokenizerError(f"holds more than the limit of {MAX_STRINGS:,} strings.")
        strings: list[bytes] = []
        append, length_at = strings.append, struct.Struct(f"{self.order}Q").unpack_from
        while len(strings) < count:
            append(self.string())
            # That moved the window if need be. What lies whole inside it needs no more checks.
            window, end, last = self._window, self._index, len(self._window) - 8
            if end > last:
                continue
            for _ in range(count - len(strings)):
                start = end + 8
                end = start + length_at(window, end)[0]
                if end > last:
                    end = start - 8
                    break
                append(window[start:end])
            self._index = end
        return strings

    def _require(self, byte_count: int) -> None:
        end = self.offset + byte_count
        if end > self._size_bytes:
            raise TokenizerError(
                f"is cut short or damaged: it ends at byte {self._size_bytes:,}, but "
                f"{self.place} runs to byte {end:,} at least. Download it again."
            )
        if end > MAX_METADATA_BYTES:
            raise TokenizerError(
                f"{self.place} runs to byte {end:,}, past the limit of "
                f"{MAX_METADATA_BYTES // 2**20} MB of metadata. The file is probably damaged."
            )
