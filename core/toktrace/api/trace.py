"""The public Trace."""

from __future__ import annotations

from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.trace import Tracing


class Trace:
    """What a tokenizer did to one text."""

    def __init__(
        self, pipeline: Pipeline, text: str, add_special: bool, parse_special: bool
    ) -> None:
        self._tracing = Tracing(pipeline, text, add_special, parse_special)
        self.text = text
        self.tokens = self._tracing.tokens
