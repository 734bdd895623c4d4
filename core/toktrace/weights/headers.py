"""The matrices that a safetensors file or a GGUF lists, checked against the file's size."""

from __future__ import annotations

import json
import math
import re
from pathlib import Path
from typing import Any, BinaryIO

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import quoted
from toktrace.formats.detection import refuse_stand_in
from toktrace.formats.file import HEAD_BYTES, ModelFile
from toktrace.weights.tensors import Tensor

_MAX_HEADER_BYTES = 100_000_000
"""The safetensors format's own limit."""
_TYPE_BITS = re.compile(r"(?:B?F|[IUC])(\d{1,3})(?:_\w+)?")


def matrices_in(stream: BinaryIO, size_bytes: int, file: str) -> list[Tensor]:
    """Errors do not name the file."""
    head = stream.read(HEAD_BYTES)
    if head.startswith(b"GGUF"):
        stream.seek(0)
        return _gguf_matrices(stream, size_bytes, file)
    if head[8:9] != b"{":
        refuse_stand_in(ModelFile(Path(file), head))
        found = "neither safetensors nor GGUF" if head else "empty"
        raise TokenizerError(f"is {found}; download the weights again, or save them as safetensors")
    return _safetensors_matrices(stream, size_bytes, file)


def _safetensors_matrices(stream: BinaryIO, size_bytes: int, file: str) -> list[Tensor]:
    stream.seek(0)
    header_bytes = int.from_bytes(stream.read(8), "little")
    if header_bytes > _MAX_HEADER_BYTES:
        raise _damaged(f"its header claims to be {header_bytes:,} bytes long")
    data_start = 8 + header_bytes
    _check_end(data_start, size_bytes)
    try:
        header = json.loads(stream.read(header_bytes).decode())
    except (ValueError, RecursionError):
        raise _damaged("its header is not valid JSON") from None
    header.pop("__metadata__", None)
    entries = sorted(_entry(name, entry) for name, entry in header.items())
    # The format allows no gap and no overlap, so one wrong number cannot go unnoticed.
    matrices, end = [], 0
    for (start, stop), name, type_, shape in entries:
        if start != end:
            raise _damaged(f"{quoted(name)} starts at byte {start:,} of the data, not at {end:,}")
        end = stop
        if len(shape) == 2 and all(shape):
            rows, width = shape
            matrices.append(Tensor(name, type_, rows, width, file, data_start + start, end - start))
    _check_end(data_start + end, size_bytes)
    if data_start + end < size_bytes:
        raise _damaged(f"{size_bytes - data_start - end:,} bytes at its end belong to no tensor")
    return matrices


def _entry(name: str, entry: Any) -> tuple[list[int], str, str, list[int]]:
    match entry:
        case {"dtype": str(type_), "shape": list(shape), "data_offsets": [start, stop]} if (
            len(shape) <= 32
            and all(type(n) is int and 0 <= n < 2**64 for n in (*shape, start, stop))
            and start <= stop
        ):
            bits = _TYPE_BITS.fullmatch(type_)
            if bits and math.prod(shape) * int(bits[1]) != (stop - start) * 8:
                raise _damaged(
                    f"{quoted(name)} is {type_} of the shape {shape}, which does not fit its "
                    f"{stop - start:,} bytes"
                )
            return [start, stop], name, type_ if bits else quoted(type_, 20), shape
    raise _damaged(f"its header gives {quoted(name)} no valid type, shape and offsets")


def _gguf_matrices(stream: BinaryIO, size_bytes: int, file: str) -> list[Tensor]:
    from toktrace.formats.gguf.metadata import read_metadata
    from toktrace.formats.gguf.tensors import read_tensor_list

    metadata = read_metadata(stream, size_bytes)
    matrices, end = [], 0
    infos = read_tensor_list(stream, size_bytes, metadata).infos
    for info in sorted(infos, key=lambda each: each.byte_offset):
        if info.byte_offset < end:
            raise _damaged(f"{quoted(info.name)} overlaps the tensor before it")
        end = info.byte_offset + info.byte_count
        if len(info.dimensions) == 2 and all(info.dimensions):
            width, rows = info.dimensions
            place = file, info.byte_offset, info.byte_count, metadata.big_endian
            matrices.append(Tensor(info.name, info.type, rows, width, *place))
    return matrices


def _check_end(end: int, size_bytes: int) -> None:
    if end > size_bytes:
        raise TokenizerError(
            f"is truncated: it ends at byte {size_bytes:,}, but its header runs to byte {end:,} "
            "with its tensors; download it again"
        )


def _damaged(cause: str) -> TokenizerError:
    return TokenizerError(f"is damaged: {cause}; download or save it again")
