"""The core's small shared types and functions, for the fronts. Importing them loads no reader."""

from typing import NamedTuple

from toktrace.base.cancellation import batches, checkpoint, with_checkpoint, with_progress
from toktrace.base.errors import bounded, os_cause
from toktrace.base.gc_control import gc_paused
from toktrace.base.memo import Computed
from toktrace.base.reading import (
    IDS_LIMIT,
    TEXT_LIMIT,
    DecodedText,
    SizeLimit,
    check_encoding,
    decode_text,
    marked_encoding,
    read_stream,
    read_text,
)
from toktrace.base.sequences import common_prefix_length
from toktrace.base.writing import Content, would_overwrite, write_atomically
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.text.alignment import Span, utf8_len
from toktrace.text.patterns.timeouts import remembering_timeouts

__all__ = [
    "DEFAULT_FLAGS",
    "IDS_LIMIT",
    "TEXT_LIMIT",
    "Computed",
    "Content",
    "DecodedText",
    "EncodeFlags",
    "Setting",
    "SizeLimit",
    "Span",
    "batches",
    "bounded",
    "check_encoding",
    "checkpoint",
    "common_prefix_length",
    "decode_text",
    "gc_paused",
    "marked_encoding",
    "os_cause",
    "read_stream",
    "read_text",
    "remembering_timeouts",
    "utf8_len",
    "with_checkpoint",
    "with_progress",
    "would_overwrite",
    "write_atomically",
]


class Setting(NamedTuple):
    """One `--set`, as it was typed."""

    target: int | None
    """The index of the one model that it is for, or None for every model that has the option."""
    name: str
    value: str
