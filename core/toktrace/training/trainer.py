"""Train a BPE tokenizer: count the words, build the alphabet, then learn merges.

On `low low lot`, with the unknown token `<unk>` and a `vocab_size` of 7, the ids from 0 go to
`<unk>`, the alphabet `l o t w`, and the merged `lo` and `low`. The result never varies.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count

from toktrace.base.errors import TokenizerError
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.steps import spells_bytes
from toktrace.text.byte_alphabet import ALPHABET
from toktrace.training.merges import Markers, Pair, learn_merges
from toktrace.training.settings import BpeSettings
from toktrace.training.special_tokens import Specials
from toktrace.training.words import count_words


def train(texts: Iterable[str], vocab_size: int, settings: BpeSettings) -> Pipeline:
    """Ids go to the unknown and special tokens, then to the alphabet, then to merged pieces."""
    words = count_words(texts, settings.normalizer, settings.pre_tokenizer, settings.special_tokens)
    if not words:
        raise TokenizerError("there is nothing to train on: the texts hold no words")
    reserved: Specials = dict.fromkeys(filter(None, [settings.unknown_token]))
    reserved |= settings.special_tokens
    ids = {text: id_ for text, id_ in reserved.items() if id_ is not None}
    taken = set(ids.values())
    free_ids = (id_ for id_ in count() if id_ not in taken)

    def enter(piece: str) -> None:
        if piece not in ids:
            ids[piece] = next(free_ids)

    seen = set("".join(words))
    is_spelled = spells_bytes((*settings.normalizer, *settings.pre_tokenizer))
    alphabet = sorted(seen.union(ALPHABET) if is_spelled else seen)
    for piece in (*reserved, *(form for char in alphabet for form in settings.markers.forms(char))):
        enter(piece)
    warnings = list(_ambiguities(settings.markers, seen))
    if len(ids) > vocab_size:
        warnings.append(
            f"vocab_size is {vocab_size:,}, but the special tokens and every character in each "
            f"of its places in a word take {len(ids):,}; all were kept, and nothing was merged"
        )
    merges: list[Pair] = []
    learned = learn_merges(words, settings.markers, reserved)
    while len(ids) < vocab_size and (pair := next(learned, None)):
        merges.append(pair)
        enter(settings.markers.joined(pair))
    pipeline = settings.pipeline(ids, merges)
    return replace(pipeline, origin=replace(pipeline.origin, warnings=tuple(warnings)))


def _ambiguities(markers: Markers, seen: set[str]) -> Iterator[str]:
    """Warnings for markers that decoding could confuse with a character of the texts."""
    for name, marker in zip(
        ("continuing_subword_prefix", "end_of_word_suffix"), markers, strict=True
    ):
        if marker in seen:
            yield (
                f"{name} {marker!r} is also a character of the texts, and decoding may take one "
                "for the other; choose a marker of two characters or more"
            )
    forms = [form for char in seen for form in markers.forms(char)]
    if len(set(forms)) < len(forms):
        yield "the prefix and the suffix are so alike that some pieces could carry either"
