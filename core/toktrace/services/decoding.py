"""Reading pasted ids back into text."""

from toktrace.explain.pasted_ids import parse_ids, read_ids
from toktrace.explain.pasted_ids.long_lists import parse_id_lists

__all__ = ["parse_id_lists", "parse_ids", "read_ids"]
