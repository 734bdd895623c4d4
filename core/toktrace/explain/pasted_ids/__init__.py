"""Ids as they are pasted from logs, and what a model reads in them."""

from toktrace.explain.pasted_ids.choosing import PastedIds, parse_ids
from toktrace.explain.pasted_ids.reading import Detour, Reading, ReadToken, read_ids
from toktrace.explain.pasted_ids.scanning import PastedId, Row

__all__ = [
    "Detour",
    "PastedId",
    "PastedIds",
    "ReadToken",
    "Reading",
    "Row",
    "parse_ids",
    "read_ids",
]
