"""An export from pipelines, as the app asks for it."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from toktrace.chat import read_chat, render_chat
from toktrace.export import traces
from toktrace.export.traces import FORMATS as FORMATS
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.pipeline import Pipeline
from toktrace.tracefile.live_trace import LiveTrace
from toktrace.tracefile.saved import SavedPipeline
from toktrace.tracefile.trace import ModelTrace, TextTrace


def export_text(
    pipelines: Sequence[Pipeline],
    text: str,
    format_: str,
    *,
    flags: EncodeFlags = DEFAULT_FLAGS,
    chat: bool = False,
    saved_as: Path | None = None,
) -> str:
    models: list[ModelTrace] = []
    for each in pipelines:
        if isinstance(each, SavedPipeline):
            each.record_for(text, flags)
            models.append(each.trace)
        else:
            prompt = render_chat(each, read_chat(text)) if chat else None
            models.append(LiveTrace(each, prompt.text if prompt else text, flags, prompt))
    return traces.export_text(TextTrace(text, flags, chat, models), format_, saved_as)
