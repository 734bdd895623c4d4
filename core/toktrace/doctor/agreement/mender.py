"""B as it is being changed, the edits so far, and how far it is from A."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from enum import Enum, auto
from itertools import chain
from typing import Any, NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.doctor.wording import described
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.pipeline.options import with_options
from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.tricky_texts import TRICKY_TEXTS

_MAX_TOKENS_TRIED = 8


class Edit(NamedTuple):
    setting: str
    before: str
    """The value in B, for people to read."""
    after: str
    note: str = ""


class KeepIf(Enum):
    """The condition on which an edit is kept."""

    SAVABLE = auto()
    """B's format can hold it. This is for a value that A itself states."""
    HARMLESS = auto()
    """B comes nearer to A, and no text that agreed stops agreeing."""
    NEARER = auto()
    """B comes nearer to A on the whole."""


class _Distance(NamedTuple):
    by_text: list[int]
    """For each probe, roughly how many tokens differ."""
    has_other_ends: bool
    other_decodes: int

    @property
    def total(self) -> tuple[int, bool, int]:
        return sum(self.by_text), self.has_other_ends, self.other_decodes


def shown(value: Any) -> str:
    return "absent" if value is None else described(value)


class Mender:
    """Applies edits to B one at a time, and measures each by its ids on probe texts."""

    def __init__(
        self,
        a: Pipeline,
        b: Pipeline,
        texts: Iterable[str],
        why_not: Callable[[Pipeline], str | None],
    ) -> None:
        self.a, self.b, self.why_not = a, b, why_not
        self.edits: list[Edit] = []
        self.notes: list[str] = []
        added = (t.content for side in (a, b) for t in side.added_tokens.tokens[:_MAX_TOKENS_TRIED])
        around = (f"a{gap}{token}{gap}b" for token in added for gap in ("", " "))
        self._texts = list(dict.fromkeys(chain(texts, around, *TRICKY_TEXTS.values())))
        self._ids = [a.try_encode(text, TEXT_ONLY) for text in self._texts]
        self._decodes = [_decoded(a, ids) for ids in self._ids]
        self._measured: tuple[Pipeline, _Distance] | None = None

    def edit(self, edits: Iterable[Edit], make: Callable[[], Pipeline], keep_if: KeepIf) -> bool:
        """Replace B with what `make` gives, if that can be saved and meets the condition."""
        checkpoint()
        try:
            changed = make()
        except TokenizerError:
            return False  # B cannot take this value, and the comparison will show what is left.
        if changed is self.b or not set(changed.origin.refusals) <= set(self.b.origin.refusals):
            return False
        if (
            keep_if is not KeepIf.SAVABLE and not self._is_nearer(changed, keep_if)
        ) or self.why_not(changed):
            return False
        self.b = changed
        self.edits += edits
        return True

    def set(self, options: Mapping[str, Any], edits: Iterable[Edit]) -> bool:
        """Take values that A states."""
        return self.edit(edits, lambda: with_options(self.b, options), KeepIf.SAVABLE)

    def _is_nearer(self, changed: Pipeline, keep_if: KeepIf) -> bool:
        if self._measured is None or self._measured[0] is not self.b:
            self._measured = self.b, self._distance(self.b)
        old, new = self._measured[1], self._distance(changed)
        breaks = any(now and not was for was, now in zip(old.by_text, new.by_text, strict=True))
        return new.total < old.total and not (breaks and keep_if is KeepIf.HARMLESS)

    def _distance(self, b: Pipeline) -> _Distance:
        by_text = []
        for text, wanted in zip(self._texts, self._ids, strict=True):
            found = b.try_encode(text, TEXT_ONLY)
            theirs, ours = Counter(wanted or ()), Counter(found or ())
            by_text.append((found != wanted) + (theirs - ours).total() + (ours - theirs).total())
        decodes = zip(self._ids, self._decodes, strict=True)
        other_decodes = sum(_decoded(b, ids) != wanted for ids, wanted in decodes)
        return _Distance(by_text, self.a.layout(True) != b.layout(True), other_decodes)


def _decoded(pipeline: Pipeline, ids: list[int] | None) -> str | None:
    try:
        return pipeline.decode(ids or ())
    except TokenizerError:
        return None
