"""`added_tokens_decoder`, the config's second list of a tokenizer.json's added tokens."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from toktrace.doctor.subject import CONFIG
from toktrace.formats.companions import content_of
from toktrace.pipeline.options import with_options
from toktrace.pipeline.pipeline import Pipeline

_KEY = "added_tokens_decoder"


def added_tokens_decoder(pipeline: Pipeline) -> dict[str, Any]:
    """The `added_tokens_decoder` that transformers would save for a pipeline."""
    tokens = sorted(pipeline.added_tokens.tokens, key=lambda token: token.id)
    return {str(token.id): {"content": token.content, **token.settings()} for token in tokens}


def with_tokens_in_config(
    before: Pipeline, after: Pipeline, why_not: Callable[[Pipeline], str | None]
) -> Pipeline:
    """Carry changes of added tokens into the config, which transformers would put over them."""
    stated = after.origin.configs.get(CONFIG, {}).get(_KEY)
    is_changed = before.added_tokens != after.added_tokens
    if not (is_changed and isinstance(stated, dict) and after.origin.format == "tokenizer.json"):
        return after
    old, new = added_tokens_decoder(before), added_tokens_decoder(after)
    touched = {
        entry["content"]
        for one, other in ((old, new), (new, old))
        for id_, entry in one.items()
        if other.get(id_) != entry
    }
    table = {id_: entry for id_, entry in stated.items() if content_of(entry) not in touched}
    table |= {id_: entry for id_, entry in new.items() if entry["content"] in touched}
    in_order = dict(sorted(table.items(), key=lambda item: (len(item[0]), item[0])))
    changed = with_options(after, {f"tokenizer_config.{_KEY}": in_order})
    return after if why_not(changed) else changed
