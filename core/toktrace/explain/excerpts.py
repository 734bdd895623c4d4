"""The round trip and the settings' effects for the visible part of a long text."""

from toktrace.explain.round_trip import excerpt_round_trip
from toktrace.explain.setting_effects import excerpt_marks

__all__ = ["excerpt_marks", "excerpt_round_trip"]
