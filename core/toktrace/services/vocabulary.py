"""Listing and searching a model's vocabulary."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from toktrace.corpus.vocabulary.selection import KINDS, Selection
from toktrace.corpus.vocabulary.usage import RENYI_ORDER, Usage

if TYPE_CHECKING:
    from toktrace.explain.why import Explanation
    from toktrace.services.open_models import LiveModel

__all__ = ["KINDS", "RENYI_ORDER", "Selection", "Usage", "explain", "search"]

_FILTER = re.compile(r"(is|script):(\w+)(?: |\Z)")


def search(model: LiveModel, query: str, parse_special: bool = True) -> list[int]:
    """The ids for a query, which may open with filters: `is:unreachable script:latin ing`."""
    kinds, script = [], None
    while (found := _FILTER.match(query)) and (found[1] == "script" or found[2] in KINDS):
        if found[1] == "is":
            kinds.append(found[2])
        else:
            script = found[2]
        query = query[found.end() :]
    selection = Selection.whole(model.pipeline, parse_special)
    if "untrained" in kinds:
        from toktrace.services.weights import untrained_tokens

        selection = replace(selection, untrained=untrained_tokens(model.pipeline, is_asked=False))
    return list(selection.narrowed(kinds, script, query).ids)


def explain(model: LiveModel, id_: int, parse_special: bool) -> Explanation:
    from toktrace.explain.why import explain_token

    return explain_token(model.pipeline, id_, parse_special)
