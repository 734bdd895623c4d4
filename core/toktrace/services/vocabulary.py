"""Listing and searching a model's vocabulary."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from toktrace.base.wording import counted
from toktrace.corpus.vocabulary.selection import KINDS, Selection
from toktrace.corpus.vocabulary.usage import RENYI_ORDER, VocabularyUsage

if TYPE_CHECKING:
    from toktrace.corpus.batch_stats import CountingJob, Counts
    from toktrace.explain.why import Explanation
    from toktrace.services.open_models import LiveModel

__all__ = [
    "KINDS",
    "RENYI_ORDER",
    "Selection",
    "VocabularyUsage",
    "count_rows",
    "explain",
    "search",
    "usage_of",
]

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


def usage_of(selection: Selection, counts: Counts, warn: Callable[[str], None]) -> VocabularyUsage:
    """From what `stats` counts of the one model."""
    model, listing = counts.models[0], selection.listing
    if failed := model.total.failed_lines:
        warn(f"{listing.pipeline.label} refuses {counted(failed, 'line')}, left out of the counts")
    piece = listing.pipeline.piece  # A post-processor may add an id that is no entry.
    used = {id_: n for id_, n in sorted(model.id_counts.items()) if n and piece(id_) is not None}
    return VocabularyUsage(used, len(listing.ids))


def count_rows(job: CountingJob, rows: Iterable[Mapping[str, Any]], jobs: int | None) -> Counts:
    """As `stats` counts the records of a file."""
    from toktrace.corpus.batch_counter import BatchCounter
    from toktrace.corpus.batch_stats import Counts
    from toktrace.corpus.dataset import IterableDataset
    from toktrace.corpus.parallel import map_batches

    total = Counts.empty(job)
    with map_batches(partial(BatchCounter, job), IterableDataset(rows), jobs=jobs) as batches:
        for counts in batches:
            total.add(counts, 0)
    return total


def explain(model: LiveModel, id_: int, parse_special: bool) -> Explanation:
    from toktrace.explain.why import explain_token

    return explain_token(model.pipeline, id_, parse_special)
