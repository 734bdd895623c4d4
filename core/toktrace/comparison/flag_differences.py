"""Comparing two models that are not given the same `add_special` or `parse_special`.

The models are compared with such a flag off for both. What the flag then does to the model that
has it on is a difference of its own:

    A, add_special on     [CLS] the [SEP]
    B, add_special off    the                 one difference: add_special
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from toktrace.base.wording import listed
from toktrace.comparison.comparison import Comparison
from toktrace.comparison.differences import Difference
from toktrace.comparison.pair import ModelPair
from toktrace.explain.regions import unmatched_tokens
from toktrace.pipeline.flags import EncodeFlags

FlagPair = tuple[EncodeFlags, EncodeFlags]


def with_flag_differences(found: Comparison, pair: ModelPair, flags: FlagPair) -> Comparison:
    """Add what each unshared flag does to `found`, which was made with that flag off."""
    names = [name for name, a, b in zip(EncodeFlags._fields, *flags, strict=True) if a != b]
    if not names:
        return found
    note = f"The models themselves are compared with {listed(names)} off for both."
    found = replace(found, notes=(*found.notes, note))
    if found.text is None or found.token_counts is None or len(set(found.prompts or ())) > 1:
        return replace(found, token_counts=None, same_ids=False)
    added = [each for name in names for each in _differences(pair, found.text, flags, name)]
    a, b = (pair.pipelines[side].encode(found.text, flags[side]) for side in (0, 1))
    return replace(
        found,
        same=found.same and not added,
        differences=[*added, *found.differences],
        token_counts=(len(a), len(b)),
        same_ids=a == b,
    )


def _differences(pair: ModelPair, text: str, flags: FlagPair, name: str) -> Iterator[Difference]:
    side = 0 if getattr(flags[0], name) else 1
    on, off = (
        pair.pipelines[side].tokenize(text, each)
        for each in (flags[side], flags[side].flipped(name))
    )
    if on.ids == off.ids:
        return
    a, b = ("off", "on") if side else ("on", "off")
    cause = f"{name} is {a} for A and {b} for B"
    both = [list(pair.pipelines[at].tokenize(text, flags[at])) for at in (0, 1)]
    if name == "add_special":
        added = [tuple(token for token in tokens if token.byte_span is None) for tokens in both]
        yield Difference(
            "post_processor", (0, 0), "post_processor", cause, name, a, b, True, added[0], added[1]
        )
        return
    own = [[token for token in tokens if token.byte_span] for tokens in both]
    spans = [[token.byte_span or (0, 0) for token in tokens] for tokens in own]
    matched = {token.byte_span for token in set(on) - set(off)}
    for region in unmatched_tokens(
        spans[0], spans[1], lambda i, j: pair.same[own[0][i].id, own[1][j].id]
    ):
        a_tokens, b_tokens = tuple(own[0][i] for i in region.a), tuple(own[1][j] for j in region.b)
        if any(token.byte_span in matched for token in (a_tokens, b_tokens)[side]):
            yield Difference(
                "tokens", region.byte_span, "added_tokens", cause, name, a, b, True,
                a_tokens, b_tokens,
            )  # fmt: skip
