"""The two ways in which llama.cpp's BPE puts `▁` before text that does not start with a space."""

from __future__ import annotations

from toktrace.base.component import option
from toktrace.stages.base import Step, TextStage
from toktrace.stages.pre_tokenizers import Metaspace
from toktrace.stages.steps import Prefix
from toktrace.text.alignment import NO_EDITS, Rewritten


class PrependMark(TextStage):
    """`a<s>b` becomes `▁a<s>b`. A text that starts with `▁` or a special token gains nothing."""

    kind = "PrependMark"

    prepend_scheme: str = option(
        "Whether the text starts with ▁.", "first", choices=("first", "never"), marker=True
    )

    @property
    def steps(self) -> tuple[Step, ...]:
        mark = "▁" if self.prepend_scheme == "first" else ""
        return (Prefix(mark, doubles=False, only_at_start=True),)


class LineMetaspace(TextStage):
    """mmBERT's words: the line `a▁b` becomes `▁a` and `▁b`, and a run of newlines stays."""

    kind = "LineMetaspace"

    @property
    def steps(self) -> tuple[Step, ...]:
        split_before_marks = Metaspace(prepend_scheme="never").steps[-1]
        return _PrefixUnlessNewlines("▁", doubles=False), split_before_marks


class _PrefixUnlessNewlines(Prefix):
    def rewrite(self, text: str) -> Rewritten:
        return super().rewrite(text) if text.strip("\n") else (text, NO_EDITS)
