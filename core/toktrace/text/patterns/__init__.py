"""Regular expressions that match exactly as they do in their home engines.

A pattern is parsed to a tree (`parser`) and written out again for Python (`emit`) with every
class spelled out from pinned tables, so neither Python's Unicode version nor its syntax matters.
"""

from toktrace.text.patterns.pattern import Pattern

__all__ = ["Pattern"]
