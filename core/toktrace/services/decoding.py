"""Reading pasted ids back into text."""

from toktrace.explain.pasted_ids import parse_ids, read_ids

__all__ = ["parse_ids", "read_ids"]
