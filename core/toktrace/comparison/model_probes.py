"""Probe texts made from two pipelines' own tokens, settings and vocabularies."""

from __future__ import annotations

import random
from collections.abc import Iterator
from itertools import chain, islice, product

from toktrace.comparison.inventory import Inventory
from toktrace.comparison.pair import ModelPair
from toktrace.comparison.search.probes import (
    Probe,
    batches,
    character_probes,
    mixture_probes,
    tricky_probes,
)
from toktrace.engines.version_probes import rare_texts
from toktrace.explain.spelling import Spelling
from toktrace.pipeline.options import stage_options

_AROUND_TOKENS = ("{}", "a{}b", "a {} b", "a  {}\n b", "{0}{0}")
_TOKENS_IN_CONTEXT = 40
_MAX_DIFFERING_ENTRIES = 300
_ENTRIES_A_TEXT = 64
_LENGTH_OPTIONS = ("max_length", "length")


def quick_probes(pair: ModelPair) -> Iterator[Probe]:
    """The probe texts whose number does not grow with the vocabulary."""
    return chain(_first_probes(pair), mixture_probes())


def _first_probes(pair: ModelPair) -> Iterator[Probe]:
    yield from tricky_probes()
    yield from (Probe("special tokens", text) for text in _special_tokens(pair))
    yield from (Probe("the settings' own values", text) for text in _from_settings(pair))


def probes_for(pair: ModelPair, inventory: Inventory) -> Iterator[Probe]:
    """Every probe text for a pair, with the likeliest to differ first."""
    yield from _first_probes(pair)
    yield from (Probe("entries that differ", text) for text in _from_listings(pair, inventory))
    if len({side.json_version for side in pair.pipelines}) > 1:
        texts = chain(*(rare_texts(side) for side in pair.pipelines))
        yield from (Probe("Unicode forms", text) for text in dict.fromkeys(texts))
    yield from mixture_probes()
    entries: Iterator[Probe] = (
        Probe("vocabulary entries", "\n".join(batch), len(batch))
        for batch in batches(_entries(pair), _ENTRIES_A_TEXT)
    )
    # In turn, since the budget may run out before either does.
    sources = [entries, character_probes()]
    while sources:
        for source in sources[:]:
            batch = list(islice(source, 8 if source is entries else 1))
            yield from batch
            if not batch:
                sources.remove(source)


def _special_tokens(pair: ModelPair) -> Iterator[str]:
    a, b = ({t.content: t.settings() for t in side.added.values()} for side in pair.spellings)
    controls = [
        side.piece(id_) for side in pair.spellings for id_ in sorted(side.pipeline.special_ids)
    ]
    contents = sorted(dict.fromkeys([*a, *b, *controls]), key=lambda c: a.get(c) == b.get(c))
    # One of each way to differ comes first, so that a thousand alike cannot crowd it out.
    kinds = {repr((a.get(content), b.get(content))): content for content in reversed(contents)}
    contents = list(dict.fromkeys([*reversed(kinds.values()), *contents]))
    for content in contents[:_TOKENS_IN_CONTEXT]:
        yield from (form.format(content) for form in _AROUND_TOKENS)
        yield content.swapcase()
    yield from map(" a".join, batches(contents[_TOKENS_IN_CONTEXT:], _ENTRIES_A_TEXT))


def _from_settings(pair: ModelPair) -> Iterator[str]:
    for option in chain(*map(stage_options, pair.pipelines)):
        value = getattr(option.value, "source", option.value)
        if isinstance(value, str) and value and not option.choices:
            yield from (value, f"a{value}b {value} {value}{value}")
        elif option.field.name in _LENGTH_OPTIONS and value < 10_000:
            yield "a b " * value
        elif option.field.name == "max_input_chars_per_word" and value and value < 10_000:
            yield "a" * (value + 1)


def _from_listings(pair: ModelPair, inventory: Inventory) -> Iterator[str]:
    a, b = pair.spellings
    merged = []
    for listing in (inventory.vocabulary, inventory.merges, inventory.scores):
        if listing is None:
            continue
        changed = () if listing is inventory.vocabulary else listing.changed
        for spelling, items in ((a, listing.only[0]), (b, listing.only[1]), (a, changed)):
            for item in items[:_MAX_DIFFERING_ENTRIES]:
                parts = item.split(" ") if listing is inventory.merges else [item]
                text = pieces_text(spelling, parts)
                yield from (text, f"a {text} b", f"a{text}")
                if items is changed:
                    merged.append(text)
    # Two merges in another order show only where they compete for a character.
    for first, second in product(merged[:12], repeat=2):
        yield from (first + second[at:] for at in range(len(second)) if first.endswith(second[:at]))
    for spelling in (a, b):
        yield from islice(_without_a_merge(spelling), _MAX_DIFFERING_ENTRIES)


def pieces_text(spelling: Spelling, pieces: list[str]) -> str:
    """A text that these pieces could come from."""
    return _completed(b"".join(spelling.plain(spelling.unmarked(piece)) for piece in pieces))


def _completed(data: bytes) -> str:
    """Decode a piece's bytes, adding bytes at its ends if it holds part of a character."""
    for lead, tail in product(
        (b"", b"\xc3", b"\xe4", b"\xe4\xb8"), (b"", b"\xa0", b"\xa0\xa0", b"\x9f\xa4\x97")
    ):
        try:
            return (lead + data + tail).decode()
        except UnicodeDecodeError:
            continue
    return data.decode(errors="ignore")


def _without_a_merge(spelling: Spelling) -> Iterator[str]:
    """Entries that only `ignore_merges` or a rank file can produce."""
    table = spelling.merges
    if table and table.joint:
        results = {left + right[table.prefix_length :] for left, right in table.pairs()}
        for piece, id_ in spelling.pipeline.model.vocabulary.ids.items():
            if (
                piece not in results
                and id_ not in spelling.added
                and len(spelling.bytes_of(id_)) > 1
            ):
                yield pieces_text(spelling, [piece])


def _entries(pair: ModelPair) -> Iterator[str]:
    """A's entries and those that only B has, shuffled so that a part is a fair sample."""
    a, b = pair.spellings
    known = a.pipeline.model.vocabulary.ids
    entries = [(a, piece) for piece in known]
    entries += [(b, piece) for piece in b.pipeline.model.vocabulary.ids if piece not in known]
    random.Random(0).shuffle(entries)
    return (pieces_text(spelling, [piece]) for spelling, piece in entries)
