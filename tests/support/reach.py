"""The list of unreachable entries, against what a real engine gives."""

from unittest import mock

from toktrace.explain.reach import census
from toktrace.explain.reach.search import search_for


def wrongly_listed(pipeline, encode, texts):
    """Pieces called reachable that the engine never gave, and unreachable ones that it gave.

    The engine encodes the long texts of the census, an example for every other reachable entry, and
    `texts`. The pipeline must be new, so that its census is not yet cached.
    """
    with mock.patch.object(census, "model_words", wraps=census.model_words) as spy:
        never = census.unreachable(pipeline)
    given = set()
    for text in (*(call.args[1] for call in spy.call_args_list), *texts):
        given.update(encode(text))
    search, pieces = search_for(pipeline, True), dict(pipeline.entries())
    for id_ in sorted(pieces.keys() - given - never.keys()):
        if id_ not in given and (example := search.outcome(id_).example):
            given.update(encode(example))
    unproved = pieces.keys() - never.keys() - given
    return [pieces[i] for i in sorted(unproved)], [pieces[i] for i in sorted(never.keys() & given)]
