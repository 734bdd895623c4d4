"""Opening a trace file, and checking it against its models as they are now."""

from __future__ import annotations

from toktrace.tracefile.replay import Replay, replay, source_to_load, with_recorded_options
from toktrace.tracefile.saved_trace import SavedTrace, TraceFile

__all__ = ["Replay", "SavedTrace", "TraceFile", "replay", "source_to_load", "with_recorded_options"]
