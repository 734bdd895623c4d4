"""Ids as they are pasted from logs, and what a model reads in them."""

from toktrace.explain.pasted_ids.choosing import PastedIds, parse_ids
from toktrace.explain.pasted_ids.reading import DecodedIds, Detour, ReadToken, read_ids
from toktrace.explain.pasted_ids.scanning import PastedId, Row

__all__ = [
    "DecodedIds",
    "Detour",
    "PastedId",
    "PastedIds",
    "ReadToken",
    "Row",
    "parse_ids",
    "read_ids",
]
