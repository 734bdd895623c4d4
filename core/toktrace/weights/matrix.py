"""Read a matrix's rows as float32, a block at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.base.reading import read_problem
from toktrace.weights.tensors import Tensor

Floats = NDArray[np.float32]
MAX_WIDTH = 1 << 16
MAX_ROWS = 1 << 22
_BLOCK_VALUES = 1 << 21
_FLOAT_TYPES = {"F64": "f8", "F32": "f4", "F16": "f2", "BF16": "u2"}


class Matrix:
    """Errors do not name the file. `report` is told how many bytes each block had."""

    def __init__(self, tensor: Tensor, report: Callable[[int], None] = lambda _: None) -> None:
        if tensor.width > MAX_WIDTH or tensor.row_count > MAX_ROWS:
            raise TokenizerError(
                f"{tensor.name} is {tensor.row_count:,} × {tensor.width:,}, past the limit of "
                f"{MAX_ROWS:,} × {MAX_WIDTH:,} for embeddings"
            )
        self.tensor, self._report = tensor, report
        self._row_bytes = tensor.byte_count // tensor.row_count

    def blocks(self) -> Iterator[Floats]:
        count, step = self.tensor.row_count, _BLOCK_VALUES // self.tensor.width
        for start in range(0, count, step):
            data = self._read([range(start, min(start + step, count))])
            self._report(len(data))
            yield self._values(data)

    def rows(self, ids: Iterable[int]) -> Floats:
        return self._values(self._read([range(id_, id_ + 1) for id_ in map(int, ids)]))

    def _read(self, runs: list[range]) -> bytes:
        checkpoint()
        parts = []
        try:
            with Path(self.tensor.file).open("rb") as file:
                for run in runs:
                    file.seek(self.tensor.byte_offset + run.start * self._row_bytes)
                    parts.append(file.read(len(run) * self._row_bytes))
        except OSError as error:
            raise TokenizerError(read_problem(error)) from None
        if len(data := b"".join(parts)) < sum(map(len, runs)) * self._row_bytes:
            raise TokenizerError("has changed while it was being read; try again")
        return data

    def _values(self, data: bytes) -> Floats:
        tensor = self.tensor
        if tensor.type not in _FLOAT_TYPES:
            return self._dequantized(data)
        order = ">" if tensor.big_endian else "<"
        values = np.frombuffer(data, order + _FLOAT_TYPES[tensor.type]).reshape(-1, tensor.width)
        if tensor.type == "BF16":  # The upper half of a float32.
            return (values.astype(np.uint32) << 16).view(np.float32)
        return values.astype(np.float32, copy=False)

    def _dequantized(self, data: bytes) -> Floats:
        import gguf

        tensor = self.tensor
        type_ = gguf.GGMLQuantizationType.__members__.get(tensor.type)
        try:
            if type_ is not None and not tensor.big_endian:
                blocks = np.frombuffer(data, np.uint8).reshape(-1, self._row_bytes)
                return np.asarray(gguf.dequantize(blocks, type_), np.float32)
        except NotImplementedError:
            pass
        raise TokenizerError(
            f"{tensor.name} has the type {tensor.type}{', big-endian' if tensor.big_endian else ''}"
            ", which toktrace cannot read; give the model before quantization as --weights"
        )
