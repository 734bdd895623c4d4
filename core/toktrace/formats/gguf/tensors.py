"""The list of tensors that follows a GGUF's keys."""

from __future__ import annotations

import math
from typing import Any, BinaryIO, NamedTuple

import gguf

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import quoted
from toktrace.formats.gguf.metadata import Cursor, Metadata

_MAX_DIMENSIONS = 16
_BLOCKS: dict[Any, tuple[int, int]] = gguf.GGML_QUANT_SIZES
"""For each type, the values and the bytes in one block."""


class TensorInfo(NamedTuple):
    name: str
    type: str
    dimensions: tuple[int, ...]
    """A row's length comes first."""
    byte_offset: int
    byte_count: int
    """0 for a type that the gguf package does not know."""


class TensorList(NamedTuple):
    infos: list[TensorInfo]
    alignment: int
    list_end: int
    data_start: int


def read_tensor_list(file: BinaryIO, size_bytes: int, metadata: Metadata) -> TensorList:
    """Raises TokenizerError unless the file holds all of their data."""
    cursor = Cursor(file, size_bytes, metadata.byte_count)
    cursor.order, cursor.place = ">" if metadata.big_endian else "<", "the list of tensors"
    infos = [_read_info(cursor) for _ in range(metadata.tensor_count)]
    alignment = metadata.number("general.alignment", "uint32")
    alignment = gguf.GGUF_DEFAULT_ALIGNMENT if alignment is None else alignment
    if alignment.bit_count() != 1 or (infos and alignment > size_bytes):
        raise TokenizerError(f"general.alignment is {alignment:,}; the file is damaged")
    data_start = cursor.offset + -cursor.offset % alignment
    infos = [info._replace(byte_offset=data_start + info.byte_offset) for info in infos]
    if (end := max((it.byte_offset + it.byte_count for it in infos), default=0)) > size_bytes:
        raise TokenizerError(
            f"is cut short: it ends at byte {size_bytes:,}, but its tensors run to byte "
            f"{end:,}. Download it again."
        )
    return TensorList(infos, alignment, cursor.offset, data_start)


def _read_info(cursor: Cursor) -> TensorInfo:
    name = cursor.string().decode(errors="replace")
    if (rank := cursor.scalar("uint32")) > _MAX_DIMENSIONS:
        raise TokenizerError(f"has a tensor of {rank:,} dimensions. Download it again.")
    dimensions = tuple(cursor.scalar("uint64") for _ in range(rank))
    number, byte_offset = cursor.scalar("uint32"), cursor.scalar("uint64")
    if number not in _BLOCKS:
        return TensorInfo(name, f"number {number}", dimensions, byte_offset, 0)
    type_, (block_values, block_bytes) = gguf.GGMLQuantizationType(number).name, _BLOCKS[number]
    if dimensions and dimensions[0] % block_values:
        raise TokenizerError(
            f"the rows of {quoted(name)} are not whole blocks of {type_}. Download it again."
        )
    byte_count = math.prod(dimensions) // block_values * block_bytes
    return TensorInfo(name, type_, dimensions, byte_offset, byte_count)
