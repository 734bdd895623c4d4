"""The lengths in tokens that a model's files allow, and a text that is past them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from toktrace.base.wording import counted, listed
from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding
from toktrace.doctor.subject import CONFIG, Subject
from toktrace.pipeline.declared import text_config
from toktrace.pipeline.origin import Origin
from toktrace.pipeline.tokens import Tokens
from toktrace.text.spans import text_spans

PLACEHOLDER_LIMIT = 10**9
"""From here up a value means "no limit": transformers writes 1e30, others 2**31 - 1."""
_POSITION_KEYS = (
    *("max_position_embeddings", "n_positions", "max_seq_len", "max_sequence_length"),
    *("seq_length", "max_target_positions", "n_ctx"),
)
"""config.json's names for the number of positions. The first that is there counts."""
_OFFSET_POSITIONS = (
    *("roberta", "xlm-roberta", "xlm-roberta-xl", "roberta-prelayernorm", "camembert"),
    *("data2vec-text", "ibert", "longformer", "luke", "mpnet", "xmod"),
)
"""Model types that number positions from `pad_token_id + 1`: RoBERTa's 514 hold 512 tokens."""


class Limit(NamedTuple):
    tokens: int
    key: str
    source: str
    """Such as `model_max_length 512 in tokenizer_config.json`."""
    is_models_own: bool
    """Whether it is the model's number of positions, rather than where callers truncate."""


def declared_limits(origin: Origin) -> list[Limit]:
    """Every limit in the configs or the GGUF, the lowest first."""
    limits = list(_position_limits(origin.configs.get("config.json", {})))
    length_key = "model_max_length" if "model_max_length" in origin.configs.get(CONFIG, {}) else ""
    for file, key in (
        (CONFIG, length_key or "max_len"),
        ("sentence_bert_config.json", "max_seq_length"),
    ):
        if count := _length(origin.configs.get(file, {}).get(key)):
            limits.append(Limit(count, key, f"{key} {count:,} in {file}", is_models_own=False))
    key = f"{origin.facts.get('general.architecture')}.context_length"
    if count := _length(origin.facts.get(key)):
        limits.append(Limit(count, key, f"{key} {count:,} in the GGUF", is_models_own=True))
    return sorted(limits)


def transformers_limit(limits: list[Limit]) -> Limit | None:
    """The one at which `truncation=True` cuts."""
    return next((each for each in limits if each.key in ("model_max_length", "max_len")), None)


def _length(value: Any) -> int | None:
    is_length = type(value) in (int, float) and 1 <= value < PLACEHOLDER_LIMIT
    return int(value) if is_length else None


def _position_limits(config: Mapping[str, Any]) -> Iterator[Limit]:
    config = text_config(config)
    key = next((key for key in _POSITION_KEYS if _length(config.get(key))), None)
    if key is None:
        return
    count = int(config[key])
    source = f"{key} {count:,} in config.json"
    if config.get("model_type") in _OFFSET_POSITIONS:
        unused = (_length(config.get("pad_token_id")) or 1) + 1
        count, source = count - unused, f"{source} ({unused} of them unused)"
    elif (scaled := _scaled_by_rope(config, count)) > count:
        count, source = scaled, f"{source} ({scaled:,} with RoPE scaling)"
    yield Limit(count, key, source, is_models_own=True)


def _scaled_by_rope(config: Mapping[str, Any], positions: int) -> int:
    rope = config.get("rope_scaling") or config.get("rope_parameters")
    if not isinstance(rope, dict) or not _length(rope.get("factor")):
        return positions
    if rope.get("rope_type", rope.get("type")) not in ("linear", "dynamic", "yarn"):
        return positions  # For the other types, the number of positions is already the long one.
    original = _length(rope.get("original_max_position_embeddings")) or positions
    return int(original * rope["factor"])


def truncation_past_positions(subject: Subject) -> Iterator[Finding]:
    """Note a `model_max_length` that lets through more tokens than the model has positions."""
    limits = declared_limits(subject.origin)
    own = next((limit for limit in limits if limit.is_models_own), None)
    if own is None or subject.origin.engine != "tokenizers" or not subject.config:
        return
    stated = transformers_limit(limits)
    if stated is None or stated.tokens > own.tokens:
        cause = f"{CONFIG} has no real model_max_length, so truncation=True cuts nothing"
        yield report(
            "length-limits-differ",
            f"{f'truncation=True cuts at {stated.source}' if stated else cause}, but the model "
            f"takes {counted(own.tokens, 'token')}, by {own.source}.",
            f"Set model_max_length to {own.tokens} in {CONFIG}, or pass max_length.",
            settings=("model_max_length", own.key),
        )


def too_long_finding(origin: Origin, tokens: Tokens) -> Iterator[Finding]:
    """Warn of a text past a declared limit. The span is what truncation would cut off."""
    passed = [limit for limit in declared_limits(origin) if len(tokens) > limit.tokens]
    if not passed:
        return
    excess = len(tokens) - passed[0].tokens
    lost = text_spans(tokens.byte_spans)[-excess:]
    outcome = f"Truncating drops {counted(excess, 'token')}"
    if any(limit.is_models_own for limit in passed):
        outcome += ", and without that the model fails or reads positions that it never learned"
    yield report(
        "text-too-long",
        f"This text has {counted(len(tokens), 'token')}, past "
        f"{listed(limit.source for limit in passed)}. {outcome}.",
        f"Split the text into parts of at most {counted(passed[0].tokens, 'token')}, special "
        "tokens included.",
        settings=[limit.key for limit in passed],
        byte_spans=[(lost[0][0], lost[-1][1])] if lost else (),
    )
