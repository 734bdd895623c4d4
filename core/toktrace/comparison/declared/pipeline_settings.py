"""What the pipelines store that changes a user's ids or decodes, though no probe text shows it."""

from __future__ import annotations

from collections.abc import Iterator

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import counted, quoted
from toktrace.comparison.candidates import ABSENT, SIDES
from toktrace.comparison.declared.declarations import Declaration, Status
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.layout import slots_of
from toktrace.stages.post_processors import Padding, Truncation
from toktrace.stages.values import format_value


def stored_limits(a: Pipeline, b: Pipeline) -> Iterator[Declaration]:
    """Compare stored truncation and padding, which tokenizers applies to every text."""
    for slot in ("truncation", "padding"):
        first, second = (_limit(getattr(side, slot)) for side in (a, b))
        if first != second:
            effect = f"tokenizers applies it to every text, and toktrace with {slot}.enabled"
            yield Declaration(
                "config", slot, Status.DIFFERENT, first, second, effect, is_in_pipeline=True
            )


def _limit(stage: Truncation | Padding | None) -> str:
    if stage is None:
        return ABSENT
    return format_value({key: value for key, value in stage.settings().items() if key != "enabled"})


def pair_layouts(a: Pipeline, b: Pipeline) -> Iterator[Declaration]:
    """What tokenizer.json's post-processor adds to two texts, where it adds the same to one."""
    if a.origin.engine == b.origin.engine == "tokenizers" and a.layout(True) == b.layout(True):
        first, second = _pair_layout(a), _pair_layout(b)
        if first != second:
            effect = "a pair of texts gets other ids"
            yield Declaration(
                "config", "post_processor.pair", Status.DIFFERENT, first, second, effect
            )


def _pair_layout(pipeline: Pipeline) -> str:
    """As `[CLS] $A [SEP] $B [SEP]`."""
    try:
        slots = slots_of(pipeline.arrange(2, True))
    except TokenizerError:
        return "an error"
    return " ".join(
        ("$B" if text else "$A") if id_ is None else pipeline.piece(id_) or str(id_)
        for id_, _, text in slots
    )


def special_flags(a: Pipeline, b: Pipeline) -> Iterator[Declaration]:
    """Find the added tokens that are special in only one model, which `skip_special` shows."""
    theirs = {token.content: token.special for token in b.added_tokens.tokens}
    for is_special in (True, False):
        contents = [
            token.content
            for token in a.added_tokens.tokens
            if token.special == is_special and theirs.get(token.content) == (not is_special)
        ]
        if contents:
            more = f" and {counted(len(contents) - 1, 'more token')}" if contents[1:] else ""
            yield Declaration(
                "special_tokens",
                f"added_tokens[{contents[0]}].special",
                Status.DIFFERENT,
                format_value(is_special),
                format_value(not is_special),
                f"skip_special leaves {quoted(contents[0])}{more} out of the decodes of "
                f"{SIDES[not is_special]} alone",
                is_in_pipeline=True,
            )
