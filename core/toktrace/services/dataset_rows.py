"""A dataset's row as tokens to look at: the audit's own ids, each with its place and its label."""

from __future__ import annotations

from bisect import bisect_left
from difflib import SequenceMatcher
from enum import Enum
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.base.wording import counted
from toktrace.corpus.labels import IGNORED
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.incremental import IncrementalEncoding
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.tokens import Tokens
from toktrace.report.audit_rows import labels_of
from toktrace.services.encodings import EffectsResult, LiveEncoding
from toktrace.services.token_window import TokenPlace, TokenWindow
from toktrace.text.alignment import Span

if TYPE_CHECKING:
    from toktrace.doctor.finding import Finding
    from toktrace.services.audit import AuditFinding, RowAudit

# Matching takes quadratic time at worst, so it is done a stretch at a time.
_MATCHED_TOKENS = 512


class Mask(Enum):
    TRAINED = "trained"
    MASKED = "not trained"
    CUT = "cut off"
    UNKNOWN = "mask unknown"


class MaskedToken(NamedTuple):
    position: int
    """Its index in the whole row."""
    label: int | None
    """None if the mask cannot be known. A token that is cut off has the one it would have had."""
    mask: Mask
    finding: AuditFinding | None
    """The worst fault that is about this token."""


class RowEncoding(LiveEncoding):
    """The ids are the audit's. The text is encoded again only to explain them."""

    def __init__(self, audit: RowAudit, side: int, flags: EncodeFlags) -> None:
        pipeline, sequence = audit.pipeline, audit.checked.sequences[side]
        ids, strays = sequence.labelled.full_ids, 0
        if encoded := sequence.labelled.encoded:
            text, spans = encoded.text, encoded.tokens(pipeline).byte_spans
        else:
            known = [id_ for id_ in ids if pipeline.piece(id_) is not None]
            text = pipeline.decode(known, False)
            spans, strays = _places_in(pipeline, ids, text, flags)
        super().__init__(IncrementalEncoding(pipeline, text, flags), text.encode())
        if strays:
            self.caveat = f"Encoding the text of these ids would not give {strays:,} of them."
        self.has_own_text = encoded is not None
        self.model, self.side = audit.model, side
        self.side_name = ("chosen", "rejected")[side] if audit.checked.sequences[1:] else None
        self.whole = TokenWindow(self.data, (0, len(self.data)), ids, spans, text)
        self._labels, self._cut = labels_of(sequence.labelled), sequence.cut
        problem = audit.checked.labelled.problem
        self._has_mask = problem is None or problem.kind != "mask-unknown"
        self._places = [
            (each, shown.tokens)
            for each in audit.findings
            if (shown := each.example) and shown.side == side and shown.tokens
        ]
        trained = (index for index, label in enumerate(self._labels) if label != IGNORED)
        self._first_trained = next(trained, 0)
        kept = self._labels[: self._cut.start] + self._labels[self._cut.stop :]
        self._trained_count = len(kept) - kept.count(IGNORED)
        self._is_dropped = audit.checked.labelled.dropped

    def window(self, span: Span) -> TokenWindow:
        return self.whole.around(span)

    def quick_window(self, span: Span, max_bytes: int) -> TokenWindow:
        return self.window(span)

    def tokens(self) -> Tokens:
        return Tokens(self.whole.ids, self.whole.spans, self.model.piece)

    def count(self) -> int:
        return len(self.whole.ids)

    def effects(self, window: TokenWindow) -> EffectsResult:
        """The mask is drawn where the marks of settings would be."""
        return EffectsResult(window, ())

    def findings(self, window: TokenWindow | None) -> list[Finding]:
        """A row's findings are the audit's, and not the doctor's."""
        return []

    @property
    def summary(self) -> str:
        """`155 tokens, 47 trained, 27 cut off`."""
        trained = f"{self._trained_count:,} trained" if self._has_mask else Mask.UNKNOWN.value
        cut = f", {len(self._cut):,} cut off" if self._cut else ""
        dropped = ", dropped" if self._is_dropped else ""
        return f"{counted(self.count(), 'token')}, {trained}{cut}{dropped}"

    def first_position(self, window: TokenWindow) -> int:
        """The index in the whole row of a window's first token."""
        return bisect_left(self.whole.starts, window.starts[0])

    def masked(self, position: int) -> MaskedToken:
        label = self._labels[position]
        mask = Mask.MASKED if label == IGNORED else Mask.TRAINED
        mask = Mask.CUT if position in self._cut else mask if self._has_mask else Mask.UNKNOWN
        faults = (each for each, tokens in self._places if each.is_fault and position in tokens)
        return MaskedToken(position, label if self._has_mask else None, mask, next(faults, None))

    def focus(self, finding: AuditFinding | None) -> TokenPlace:
        """The token that a finding is about, else the first that is trained, else the first."""
        places = (tokens.start for each, tokens in self._places if each is finding)
        position = min(next(places, self._first_trained), self.count() - 1)
        return self.whole.place(position) if self.count() else TokenPlace(0, 0)


class OpenRow(NamedTuple):
    audit: RowAudit
    sides: tuple[RowEncoding, ...]
    """One; or chosen, then rejected; or none, and the findings say why."""

    @property
    def findings(self) -> list[AuditFinding]:
        """Those of this row, and not of the trainer or the model as a whole. Worst first."""
        return [each for each in self.audit.findings if each.rows]

    @property
    def problem(self) -> str:
        """Why there are no tokens."""
        problem = self.audit.checked.labelled.problem
        return (
            f"This row has no tokens: {problem.message}" if problem else "This row has no tokens."
        )

    def side(self, wanted: int | None, finding: AuditFinding | None) -> RowEncoding:
        """With none wanted, the one that the finding is about."""
        if wanted is None:
            wanted = finding.example.side if finding and finding.example else 0
        return self.sides[min(wanted, len(self.sides) - 1)]

    def main_finding(self, code: str | None) -> AuditFinding | None:
        """The one with this code, or else the worst fault."""
        wanted = (each for each in self.findings if each.code == code)
        return next(wanted, None) or next((each for each in self.findings if each.is_fault), None)


def open_row(audit: RowAudit, flags: EncodeFlags) -> OpenRow:
    sides = range(len(audit.checked.sequences))
    return OpenRow(audit, tuple(RowEncoding(audit, side, flags) for side in sides))


def _places_in(
    pipeline: Pipeline, ids: list[int], text: str, flags: EncodeFlags
) -> tuple[list[Span | None], int]:
    """Where ready ids lie in their decoded text, and how many of them encoding it does not give.

    With the ids of `a`, `t`, `he` and `!`, the text encodes as `a`, `the` and `!`. So `a` and `!`
    have their own spans, and `t` and `he` share the one between those.
    """
    own = pipeline.tokenize(text, flags)
    found: dict[int, Span] = {}
    given = encoded = 0
    while given < len(ids) and encoded < len(own.ids):
        checkpoint()
        a, b = ids[given : given + _MATCHED_TOKENS], own.ids[encoded : encoded + _MATCHED_TOKENS]
        matcher = None if a == b else SequenceMatcher(None, a, b, autojunk=False)
        matches = matcher.get_matching_blocks()[:-1] if matcher else [(0, 0, len(a))]
        for start, other, length in matches:
            for step in range(length):
                if span := own.byte_spans[encoded + other + step]:
                    found[given + start + step] = span
        start, other, length = matches[-1] if matches else (len(a), 0, 0)
        given, encoded = given + start + length, encoded + other + length
    size = len(text.encode())
    spans: list[Span | None] = []
    anchors = [(-1, (0, 0)), *found.items(), (len(ids), (size, size))]
    for (before, left), (after, right) in pairwise(anchors):
        spans += [(min(left[1], right[0]), right[0])] * (after - before - 1) + [right]
    # SentencePiece decodes a special token as nothing, and an id out of range has its own finding.
    unfound = (id_ for index, id_ in enumerate(ids) if index not in found)
    strays = (id_ for id_ in unfound if id_ not in pipeline.special_ids and pipeline.piece(id_))
    return spans[:-1], sum(1 for _ in strays)
