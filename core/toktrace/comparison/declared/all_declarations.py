"""Everything that two models declare, compared."""

from __future__ import annotations

from toktrace.comparison.declared.config_settings import config_settings
from toktrace.comparison.declared.declarations import Declaration
from toktrace.comparison.declared.pipeline_settings import (
    pair_layouts,
    special_flags,
    stored_limits,
)
from toktrace.comparison.declared.special_tokens import special_tokens
from toktrace.comparison.declared.stop_ids import compare_stop_ids
from toktrace.comparison.declared.templates import templates
from toktrace.pipeline.pipeline import Pipeline


def compare_declarations(a: Pipeline, b: Pipeline, *, try_chats: bool) -> tuple[Declaration, ...]:
    """Compare each thing that at least one of the two models declares."""
    checks = (
        special_tokens,
        compare_stop_ids,
        config_settings,
        stored_limits,
        pair_layouts,
        special_flags,
    )
    found = [declaration for check in checks for declaration in check(a, b)]
    return (*templates(a, b, try_chats=try_chats), *found)
