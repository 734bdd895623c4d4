"""The public result of `Tokenizer.chat`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

from toktrace.api.display import Displayed
from toktrace.api.tokens import text_tokens
from toktrace.chat import TokenOrigin
from toktrace.report.blocks import CAUTION, Block, Paragraph, dim

if TYPE_CHECKING:
    from toktrace.report.limits import DisplayLimits
    from toktrace.services.chat_tokens import ChatTokens

__all__ = ["ChatResult", "TokenOrigin"]


class ChatResult(Displayed):
    """What a chat template makes of messages. `origins` and `mask` have an item for each token."""

    def __init__(self, found: ChatTokens) -> None:
        self._found, trace = found, found.trace
        self.prompt: str = trace.text
        self.tokens = text_tokens(trace.pipeline, trace.text, trace.flags, trace.tokens)
        self.ids: list[int] = self.tokens.ids
        self.origins: list[TokenOrigin] = found.origins
        self.mask: list[bool] | None = found.is_trained
        """Whether the assistant writes the token. None if the template does not let one tell."""
        self.mask_source: Literal["tags", "derived", "unknown"] = found.mask.source
        self.notes: list[str] = [each.text for each in found.warnings]

    def to_dict(self) -> dict[str, Any]:
        """As JSON."""
        return {
            "prompt": self.prompt,
            "ids": list(self.ids),
            "pieces": [token.piece for token in self.tokens],
            "origins": [origin._asdict() for origin in self.origins],
            "mask": self.mask and list(self.mask),
            "mask_source": self.mask_source,
            "notes": list(self.notes),
        }

    def _report(self, limits: DisplayLimits) -> Iterable[Block]:
        from toktrace.report.chat_tokens import chat_report

        found = self._found
        remarks = [
            Paragraph(text, CAUTION) if is_fault else Paragraph(dim(text))
            for text, is_fault in found.warnings
        ]
        return chat_report(found.trace, found.mask, self.mask, remarks, limits)
