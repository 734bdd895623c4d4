"""The windows of a loaded model, with a trace of each text."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from toktrace.pipeline.window_options import WindowOptions
from toktrace.pipeline.windows import Windows
from toktrace.stages.post_processors import Truncation
from toktrace.tracefile.live_trace import LiveTrace
from toktrace.tracefile.trace import ModelWindows

if TYPE_CHECKING:
    from toktrace.doctor.finding import Finding


class _TruncatedTrace(LiveTrace):
    """Its tokens are the first window's. Its model and its findings are those of the whole text."""

    def __init__(self, whole: LiveTrace, truncation: Truncation) -> None:
        pipeline = replace(whole.pipeline, truncation=truncation)
        super().__init__(pipeline, whole.text, whole.flags, whole.prompt)
        self.model, self._whole = whole.model, whole

    @property
    def findings(self) -> list[Finding]:
        return self._whole.findings


def live_windows(first: LiveTrace, options: WindowOptions) -> ModelWindows:
    """`first` is the plain trace of the first text."""
    pipeline, flags = first.pipeline, first.flags
    windows = Windows(pipeline, first.text, flags, options)
    if options.pair is not None:
        if any(limit and limit.enabled for limit in (pipeline.truncation, pipeline.padding)):
            pipeline = replace(pipeline, truncation=None, padding=None)  # They are the pair's.
        texts = [LiveTrace(pipeline, text, flags) for text in windows.texts]
        return ModelWindows(first.model, windows, texts)
    if options.max_length is None or (limit := windows.truncation) is None:
        return ModelWindows(first.model, windows, [first])
    slot = {key: getattr(limit, key) for key in ("max_length", "direction", "strategy", "stride")}
    same_cut = {"truncation": slot, "truncation.enabled": True}
    return ModelWindows(first.model, windows, [_TruncatedTrace(first, limit)], same_cut)
