"""The public Trace."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from toktrace.models.word_steps import MergeSteps, UnigramSteps, WordPieceSteps, WordSteps
from toktrace.pipeline import runs
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import PHASES, Pipeline
from toktrace.pipeline.trace import PipelineTrace

if TYPE_CHECKING:
    from toktrace.pipeline.tokens import Token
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


class Trace:
    """What a tokenizer did to one text. All but `tokens` is worked out when first asked for."""

    def __init__(self, pipeline: Pipeline, text: str, flags: EncodeFlags) -> None:
        self._tracing = PipelineTrace(pipeline, text, flags)
        self.text = text
        self.tokens = self._tracing.tokens

    def __repr__(self) -> str:
        return f"<Trace of {self._tracing.pipeline.label}: {len(self.tokens):,} tokens>"

    @cached_property
    def phases(self) -> dict[str, list[Part]]:
        """The output of all six phases, in order. One without a stage passes its input on."""
        tracing, pipeline = self._tracing, self._tracing.pipeline
        parts = [Part(self.text, (0, len(self.text.encode())))] if self.text else []
        found: dict[str, list[Part]] = {}
        for phase in PHASES[:3]:
            for stage in tracing.stages:
                # Added tokens that are matched in normalized text count with the normalizer.
                is_late = stage.phase == "added_tokens" and stage is not tracing.stages[0]
                if phase == ("normalizer" if is_late else stage.phase):
                    parts = [Part(piece.text, piece.byte_span) for piece in stage.pieces]
            found[phase] = parts
        ids, spans = runs.ids_and_spans(pipeline.run(self.text, tracing.flags.parse_special))
        found["model"] = [Part(pipeline.piece(n) or "", s) for n, s in zip(ids, spans, strict=True)]
        found["post_processor"] = [Part(token.piece, token.byte_span) for token in self.tokens]
        found["decoder"] = [Part(pipeline.decode(self.tokens.ids), None)]
        return found

    @cached_property
    def words(self) -> list[Word]:
        """Each word with its tokens and the steps that made them."""
        return [
            Word(word.text, word.byte_span, word.tokens, list(_steps(word.account)))
            for word in self._tracing.words
        ]

    def to_dict(self) -> dict[str, Any]:
        """The trace file's content, as docs/trace-format.md describes it."""
        from toktrace.tracefile.document import plain

        return plain(self._document())

    def _repr_html_(self) -> str:
        from toktrace.export.page import trace_fragment

        return trace_fragment(self._document())

    def _document(self) -> dict[str, Any]:
        from toktrace.tracefile.document import trace_document

        tracing = self._tracing
        return trace_document([tracing.pipeline], self.text, flags=tracing.flags)


def _steps(account: WordSteps | None) -> list[Any]:
    if isinstance(account, MergeSteps):
        return account.steps
    if isinstance(account, WordPieceSteps):
        return account.tries
    return account.chosen if isinstance(account, UnigramSteps) else []
