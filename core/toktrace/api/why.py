"""The public result of `Tokenizer.why`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

from toktrace.api.display import Displayed

if TYPE_CHECKING:
    from toktrace.pipeline.pipeline import Pipeline
    from toktrace.pipeline.tokens import Token
    from toktrace.report.blocks import Block
    from toktrace.report.limits import DisplayLimits
    from toktrace.services import why


class Explanation(Displayed):
    """How one token is reached, or why its own text does not produce it."""

    def __init__(self, pipeline: Pipeline, found: why.Explanation) -> None:
        self._pipeline, self._found = pipeline, found
        self.id: int = found.id
        self.piece: str = found.piece
        self.kind: str = found.kind
        self.reach: Literal["own text", "in context", "not reached"] = found.reach
        self.code: str = found.code
        self.reason: str = found.reason
        self.setting: str | None = found.setting
        self.text: str | None = found.text
        """The text that gives it or, if none does, its own."""
        self.tokens: list[Token] = list(found.tokens)
        """What `text` encodes as."""

    def to_dict(self) -> dict[str, Any]:
        """One token of what `toktrace why --format json` prints."""
        return self._found.to_dict()

    def _report(self, limits: DisplayLimits) -> Iterable[Block]:
        from toktrace.report.why import explanation_report

        return explanation_report(self._pipeline, self._found)
