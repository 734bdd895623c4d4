"""Write a GGUF again with other tokenizer keys.

A file is a header, the keys, a list of tensors, padding and the tensors' data. The gguf package
encodes the keys that change. Everything else is copied as it lies, so it needs no understanding:
a key that the package could not write, such as an empty array, or a tensor of a type that it does
not know. Tensors are placed from the start of the data, so only the padding has to be made anew.
"""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gguf

from toktrace.base.errors import TokenizerError
from toktrace.formats.file import ModelFile, named_errors
from toktrace.formats.gguf.contents import Contents, read_contents
from toktrace.formats.gguf.keys import FIELDS, PREFIX, TEMPLATE_KEY, TYPE_KEY
from toktrace.formats.gguf.metadata import MAGIC, Metadata, read_metadata
from toktrace.formats.gguf.reader import GgufOrigin
from toktrace.formats.gguf.stored import stored_contents
from toktrace.formats.gguf.tensors import read_tensor_list
from toktrace.formats.new_file import NewFile
from toktrace.pipeline.pipeline import Pipeline

_HEADER_BYTES = 24
_TYPES = {
    bool: gguf.GGUFValueType.BOOL,
    int: gguf.GGUFValueType.UINT32,
    str: gguf.GGUFValueType.STRING,
}


class Layout(NamedTuple):
    """Where the parts of a whole file lie."""

    path: Path
    metadata: Metadata
    alignment: int
    list_end: int
    data_start: int
    size_bytes: int


def layout_of(origin: GgufOrigin) -> Layout:
    """Raises TokenizerError unless the file is all there, and as it was when it was loaded."""
    file = ModelFile(Path(origin.path or ""))
    with named_errors(origin.source):
        if not file.path.is_file():
            raise TokenizerError("is not an ordinary file, so it cannot be read again to be copied")
        with file.open() as stream:
            metadata = read_metadata(stream, file.size)
            if file.sha256_of_start(metadata.byte_count) != origin.sha256:
                raise TokenizerError("has changed since it was loaded")
            if metadata.tensor_count and file.size == metadata.byte_count:
                raise TokenizerError(
                    "only its metadata is here, and a repaired model needs the tensors too; "
                    "download the whole file, and name that"
                )
            _, alignment, list_end, data_start = read_tensor_list(stream, file.size, metadata)
    return Layout(file.path, metadata, alignment, list_end, data_start, file.size)


def rewritten(pipeline: Pipeline) -> NewFile:
    """A changed key keeps its place, and a new one comes last."""
    origin = pipeline.origin
    assert isinstance(origin, GgufOrigin)
    contents = stored_contents(pipeline)
    path, metadata, alignment, list_end, data_start, size_bytes = layout_of(origin)
    entries = {key: NewFile.copied(path, *span) for key, span in metadata.byte_spans.items()}
    for key, value in _changed_keys(metadata, contents):
        if value is None:
            entries.pop(key, None)
        else:
            entries[key] = NewFile.of(_encoded(key, value, big_endian=metadata.big_endian))
    counts = metadata.version, metadata.tensor_count, len(entries)
    header = NewFile.of(MAGIC + struct.pack(">IQQ" if metadata.big_endian else "<IQQ", *counts))
    front = NewFile.joined(
        [header, *entries.values(), NewFile.copied(path, metadata.byte_count, list_end)]
    )
    if data_start > size_bytes:  # A vocabulary alone may end without padding.
        return front
    padding = NewFile.of(bytes(-front.size_bytes % alignment))
    return NewFile.joined([front, padding, NewFile.copied(path, data_start, size_bytes)])


def _changed_keys(metadata: Metadata, new: Contents) -> Iterator[tuple[str, Any]]:
    """Each key whose value is not the file's. None takes it out."""
    old = read_contents(metadata)
    for key, field in FIELDS.items():
        if (value := getattr(new.keys, field.name)) != getattr(old.keys, field.name):
            yield key, value
    if new.pieces != old.pieces:
        # The others stay as bytes, since a token need not be UTF-8.
        stored = zip(metadata.entries[PREFIX + "tokens"][1], old.pieces, new.pieces, strict=True)
        yield PREFIX + "tokens", [raw if was == now else now.encode() for raw, was, now in stored]
    if list(new.types) != list(old.types) or new.has_unsigned_types != old.has_unsigned_types:
        yield TYPE_KEY, list(new.types)
    if new.scores is not None and list(new.scores) != list(old.scores or ()):
        yield PREFIX + "scores", list(map(float, new.scores))
    if new.merges is not None and (old.merges is None or new.merges.costs != old.merges.costs):
        yield PREFIX + "merges", sorted(new.merges.costs, key=new.merges.costs.__getitem__) or None
    if new.charsmap != old.charsmap:
        yield PREFIX + "precompiled_charsmap", new.charsmap or None
    for name in {**old.named_templates, **new.named_templates}:
        if new.named_templates.get(name) != old.named_templates.get(name):
            yield f"{TEMPLATE_KEY}.{name}", new.named_templates.get(name)
    if new.named_templates.keys() != old.named_templates.keys():
        yield TEMPLATE_KEY + "s", list(new.named_templates) or None


class _MemoryWriter(gguf.GGUFWriter):
    def __init__(self, *, big_endian: bool) -> None:
        order = gguf.GGUFEndian.BIG if big_endian else gguf.GGUFEndian.LITTLE
        super().__init__(None, "", endianess=order)
        self.kv_data[0].clear()
        self.written = io.BytesIO()

    def open_output_file(self, path: Path | None = None) -> None:
        self.fout, self.state = [self.written], gguf.WriterState.EMPTY  # type: ignore[list-item]


def _encoded(key: str, value: Any, *, big_endian: bool) -> bytes:
    """One key with its type and value. An array of whole numbers is int32, as llama.cpp needs."""
    writer = _MemoryWriter(big_endian=big_endian)
    writer.add_key_value(key, value, _TYPES.get(type(value), gguf.GGUFValueType.ARRAY))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    return writer.written.getvalue()[_HEADER_BYTES:]
