"""The core's small shared types and functions, for the fronts. Importing them loads no reader."""

from typing import NamedTuple

from toktrace.base.cancellation import checkpoint, with_checkpoint
from toktrace.base.errors import bounded, os_cause
from toktrace.base.gc_control import gc_paused
from toktrace.base.reading import (
    DecodedText,
    check_encoding,
    decode_text,
    marked_encoding,
    read_stream,
    read_text,
)
from toktrace.base.writing import Content, would_overwrite, write_atomically
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.text.alignment import Span, utf8_len

__all__ = [
    "DEFAULT_FLAGS",
    "Content",
    "DecodedText",
    "EncodeFlags",
    "Setting",
    "Span",
    "bounded",
    "check_encoding",
    "checkpoint",
    "decode_text",
    "gc_paused",
    "marked_encoding",
    "os_cause",
    "read_stream",
    "read_text",
    "utf8_len",
    "with_checkpoint",
    "would_overwrite",
    "write_atomically",
]


class Setting(NamedTuple):
    """One `--set`, as it was typed."""

    target: int | None
    """The index of the one model that it is for, or None for every model that has the option."""
    name: str
    value: str
