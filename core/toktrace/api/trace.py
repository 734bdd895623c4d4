"""The public Trace."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from toktrace.api.display import Displayed
from toktrace.api.tokens import text_tokens
from toktrace.models.word_steps import MergeSteps, UnigramSteps, WordPieceSteps, WordSteps
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import PHASES, Pipeline
from toktrace.services.traces import LiveTrace, TextTrace

if TYPE_CHECKING:
    from toktrace.pipeline.tokens import Token
    from toktrace.report.blocks import Block
    from toktrace.report.limits import DisplayLimits
    from toktrace.text.alignment import Span


class Part(NamedTuple):
    """One piece of a phase's output."""

    text: str
    byte_span: Span | None


class Word(NamedTuple):
    """What the model was given in one go."""

    text: str
    byte_span: Span
    tokens: list[Token]
    steps: list[Any]
    """Named tuples: BPE's merges, WordPiece's lookups, or the pieces of Unigram's best path."""


class Trace(Displayed):
    """What a tokenizer did to one text. All but `tokens` is worked out when first asked for."""

    def __init__(self, pipeline: Pipeline, text: str, flags: EncodeFlags) -> None:
        self._trace = LiveTrace(pipeline, text, flags)
        self._whole = TextTrace(text, flags, False, [self._trace])
        self.text = text
        self.tokens = text_tokens(pipeline, text, flags, self._trace.tokens)

    def __repr__(self) -> str:
        return f"<Trace of {self._trace.model.label}: {len(self.tokens):,} tokens>"

    @cached_property
    def phases(self) -> dict[str, list[Part]]:
        """The output of all six phases, in order. One without a stage passes its input on."""
        stages = self._trace.text_stages
        parts = [Part(self.text, (0, len(self.text.encode())))] if self.text else []
        found: dict[str, list[Part]] = {}
        for phase in PHASES[:3]:
            for stage in stages:
                # Added tokens that are matched in normalized text count with the normalizer.
                is_late = stage.phase == "added_tokens" and stage is not stages[0]
                if phase == ("normalizer" if is_late else stage.phase):
                    parts = [Part(piece.text, piece.byte_span) for piece in stage.pieces]
            found[phase] = parts
        found["model"] = [Part(token.piece, token.byte_span) for token in self._trace.model_tokens]
        found["post_processor"] = [Part(token.piece, token.byte_span) for token in self.tokens]
        found["decoder"] = [Part(self._trace.decoded, None)]
        return found

    @cached_property
    def words(self) -> list[Word]:
        """Each word with its tokens and the steps that made them."""
        return [
            Word(word.text, word.byte_span, word.tokens, list(_steps(word.account)))
            for word in self._trace.words
        ]

    def to_dict(self) -> dict[str, Any]:
        """The trace file's content, as docs/trace-format.md describes it."""
        from toktrace.tracefile.writing import trace_document

        return trace_document(self._whole)

    def _report(self, limits: DisplayLimits) -> Iterable[Block]:
        from toktrace.report.trace import Limits, brief_report, page_report

        if limits.is_page:
            return page_report(self._whole, Limits(limits.tokens, limits.rows, words=50, chars=600))
        return brief_report(self._trace, Limits(limits.tokens, limits.rows, words=0, chars=200))


def _steps(account: WordSteps | None) -> list[Any]:
    if isinstance(account, MergeSteps):
        return account.steps
    if isinstance(account, WordPieceSteps):
        return account.tries
    return account.chosen if isinstance(account, UnigramSteps) else []
