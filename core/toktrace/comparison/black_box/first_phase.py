"""The first phase that could account for a place where no change reproduces a black box's ids."""

from __future__ import annotations

import re
from collections.abc import Mapping
from itertools import accumulate, islice

from toktrace.base.wording import quoted
from toktrace.comparison.black_box.alignment import Place
from toktrace.comparison.blame.causes import quoted_bytes
from toktrace.explain.spelling import Spelling
from toktrace.pipeline.pipeline import Phase

_MAX_TEXTS, _MAX_IDS = 8, 100
_MIN_SPELLED_SHARE = 0.1


def first_phase(
    spelling: Spelling, place: Place, size_bytes: int, names: tuple[str, str]
) -> tuple[Phase, str]:
    """The phase, and a clause on what was seen. `names` are the known side's and the box's."""
    known, box = names
    pipeline = spelling.pipeline
    ours, theirs = ([token.id for token in side] for side in (place.ours, place.theirs))
    if place.is_around:
        return "post_processor", f"{box} adds other tokens around the text"
    if lacking := [id_ for id_ in theirs if pipeline.piece(id_) is None]:
        seen = f"{box} gives the id {lacking[0]}, which {known} does not have"
        return "added_tokens" if len(lacking) == 1 else "model", seen
    unknown = pipeline.model.unknown_id
    if added := [i for i in {*ours} ^ {*theirs} if i in spelling.added and i != unknown]:
        who = known if min(added) in ours else box
        return (
            "added_tokens",
            f"only {who} has the added token {quoted(spelling.piece(min(added)))}",
        )
    if (unknown in ours) != (unknown in theirs):
        return "normalizer", f"only {known if unknown in ours else box} gives the unknown token"
    mine, other = (b"".join(map(spelling.bytes_of, ids)) for ids in (ours, theirs))
    if not theirs and place.byte_span[1] == size_bytes and len(ours) > 1:
        return "normalizer", f"{box} drops the end of the text, or truncates its ids"
    if mine != other:
        seen = f"{box}'s pieces spell {quoted_bytes(other)} where {known}'s spell"
        return (
            "normalizer",
            f"{seen} {quoted_bytes(mine)}, so it rewrites the text or has other ids",
        )
    cuts = [set(accumulate(len(spelling.bytes_of(i)) for i in ids)) for ids in (ours, theirs)]
    moved = cuts[0] ^ cuts[1]
    is_one_word = spelling.joined(ours) == spelling.joined(theirs)
    if is_one_word and all(_is_inside_word(mine, at) for at in moved):
        return "model", "the same word is cut into other pieces, where split patterns seldom cut"
    return "pre_tokenizer", "the same text is cut in other places"


def has_other_vocabulary(spelling: Spelling, answers: Mapping[str, list[int]]) -> bool:
    """Whether hardly a word of the texts is found in what the black box's ids spell."""
    found: list[bool] = []
    for text, ids in islice(answers.items(), _MAX_TEXTS):
        spelled = b"".join(map(spelling.bytes_of, ids[:_MAX_IDS])).lower()
        words = re.findall(rb"[a-z]{3,}", text[:_MAX_IDS].encode().lower())
        found += (word in spelled for word in words)
    return len(found) > 1 and sum(found) < len(found) * _MIN_SPELLED_SHARE


def _is_inside_word(data: bytes, at: int) -> bool:
    """Whether a cut is inside a character, or before a small letter that goes on a word."""
    if at < len(data) and data[at] & 0xC0 == 0x80:
        return True
    before, after = data[:at].decode(errors="ignore")[-1:], data[at:].decode(errors="ignore")[:1]
    is_new_word = after.isupper() and before.islower()
    return (before.isalpha() or before == " ") and after.isalpha() and not is_new_word
