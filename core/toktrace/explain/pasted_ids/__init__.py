"""Ids as they are pasted from logs, tables and our own output, and the text that they decode to."""

from toktrace.explain.pasted_ids.decoding import DecodedIds, NonCanonicalRun, ReadToken, read_ids
from toktrace.explain.pasted_ids.parsing import parse_ids
from toktrace.explain.pasted_ids.rows import IdRow, PastedId, PastedIds

__all__ = [
    "DecodedIds",
    "IdRow",
    "NonCanonicalRun",
    "PastedId",
    "PastedIds",
    "ReadToken",
    "parse_ids",
    "read_ids",
]
