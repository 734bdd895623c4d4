"""NFC, NFD, NFKC and NFKD, with the edits that map the result back to the input.

Each character is classed as staying, changing, or joining the one before it. Only the clusters
that change or join are normalized, one at a time, which keeps each edit small. In NFKC:

    text       a    e U+0301    ﬁ
    mask       s    s j         c
    result     a    é           fi       two edits, each of 3 bytes to 2

`tokenizers` 0.23 normalizes with the tables of Unicode 9, and 1.0 with those of Unicode 17. Unicode
promises never to change how a known character normalizes, so `unicodedata` serves for the
characters in those tables. Any other character is a barrier (`w` in the mask): nothing combines
with it or moves across it.
"""

from __future__ import annotations

import re
import unicodedata
from functools import cache, lru_cache, partial
from itertools import groupby
from typing import Literal

from toktrace.text.alignment import NO_EDITS, Edits, Rewritten, splice, utf8_len
from toktrace.text.masks import Kinds
from toktrace.text.recent_forms import has_recent, normalize_recent
from toktrace.text.unicode import Tables, contains

Form = Literal["NFC", "NFD", "NFKC", "NFKD"]
_Change = tuple[int, int, str]

_DECOMPOSED: dict[Form, Form] = {"NFC": "NFD", "NFD": "NFD", "NFKC": "NFKD", "NFKD": "NFKD"}
_WALL, _STAYS, _CHANGES, _JOINS = "w", "s", "c", "j"
_CLUSTER = re.compile(f"[{_CHANGES}{_JOINS}]{_JOINS}*")
_SHORT_CLUSTER_CHARS = 32


def normalize(
    text: str, form: Form, *, current: bool = False, tables: Tables = "tokenizers"
) -> Rewritten:
    """Normalize as `tokenizers` does, or with `current` as this Python does."""
    if text.isascii():
        return text, NO_EDITS
    is_recent = tables == "tokenizers_1" and has_recent(text)
    # What newer tables leave alone, older tables leave alone too.
    if not is_recent and unicodedata.is_normalized(form, text):
        return text, NO_EDITS
    mask = text.translate(_kinds(form, current, tables))
    parts: list[str] = []
    edits = Edits()
    position = kept_bytes = 0
    for match in _CLUSTER.finditer(mask):
        start, end = match.span()
        if mask[start] == _JOINS and start and mask[start - 1] == _STAYS:
            start -= 1
        rewrite = _cached_rewrite if end - start <= _SHORT_CLUSTER_CHARS else _rewrite
        new, rows, tail_bytes = rewrite(text[start:end], form, is_recent)
        before, position = text[position:start], end
        parts += (before, new)
        kept_bytes += len(before.encode())
        for kept, removed, added in rows:
            edits.kept.append(kept_bytes + kept)
            edits.removed.append(removed)
            edits.added.append(added)
            kept_bytes = 0
        kept_bytes += tail_bytes
    return "".join([*parts, text[position:]]), edits


def is_inert(char: str) -> bool:
    """Whether, in every form, a text can be cut before this character."""
    return char.isascii() or not (has_recent(char) or _joins(char, "NFC") or _joins(char, "NFKC"))


def _rewrite(
    cluster: str, form: Form, is_recent: bool
) -> tuple[str, list[tuple[int, int, int]], int]:
    """A cluster's new text, its edits as rows, and the bytes kept after the last of them."""
    new, edits = splice(cluster, _cluster_changes(cluster, form, is_recent and has_recent(cluster)))
    rows = list(zip(edits.kept, edits.removed, edits.added, strict=True))
    return new, rows, utf8_len(cluster) - sum(edits.kept) - sum(edits.removed)


_cached_rewrite = lru_cache(maxsize=1 << 14)(_rewrite)


def _cluster_changes(cluster: str, form: Form, is_recent: bool) -> list[_Change]:
    """One change for the characters that interact, and one for each around them that changes."""
    new = normalize_recent(form, cluster) if is_recent else _normalize_cluster(cluster, form)
    if new == cluster:
        return []
    alone = list(
        map(partial(normalize_recent if is_recent else unicodedata.normalize, form), cluster)
    )
    start, end, new_start, new_end = 0, len(cluster), 0, len(new)
    while start < end and new.startswith(alone[start], new_start):
        new_start += len(alone[start])
        start += 1
    while start < end and new.endswith(alone[end - 1], new_start, new_end):
        end -= 1
        new_end -= len(alone[end])
    around = [*range(start), *range(end, len(cluster))]
    changes = [(at, at + 1, alone[at]) for at in around if alone[at] != cluster[at]]
    if start < end:
        changes.append((start, end, new[new_start:new_end]))
    return sorted(changes)


def _normalize_cluster(cluster: str, form: Form) -> str:
    if len(cluster) > _SHORT_CLUSTER_CHARS:
        # `unicodedata` orders marks by insertion, which is quadratic unless they come sorted.
        parts = "".join(map(partial(unicodedata.normalize, _DECOMPOSED[form]), cluster))
        runs = groupby(parts, lambda char: unicodedata.combining(char) > 0)
        cluster = "".join("".join(sorted(run, key=unicodedata.combining)) for _, run in runs)
    return unicodedata.normalize(form, cluster)


@cache
def _kinds(form: Form, current: bool, tables: Tables) -> Kinds:
    def kind(char: str) -> str:
        if not (current or contains(f"{tables}.normalizing", char)):
            return _WALL
        if _joins(char, form) or (tables == "tokenizers_1" and has_recent(char)):
            return _JOINS
        return _STAYS if unicodedata.is_normalized(form, char) else _CHANGES

    return Kinds(kind)


def _joins(char: str, form: Form) -> bool:
    """Whether the character can compose or swap with what precedes it."""
    first = unicodedata.normalize(_DECOMPOSED[form], char)[0]
    if unicodedata.combining(first):
        return True
    if not form.endswith("C"):
        return False
    if first <= "\uffff" and not unicodedata.category(first).startswith("M"):
        # In the basic plane only marks and Hangul's vowels and finals compose backwards.
        return "\u1161" <= first <= "\u1175" or "\u11a8" <= first <= "\u11c2"
    return first in _second_halves()


@cache
def _second_halves() -> frozenset[str]:
    """The characters that follow another in a canonical decomposition."""
    # Later planes hold only ideographs, tags and private use, none of which composes.
    mappings = filter(None, map(unicodedata.decomposition, map(chr, range(0x20000))))
    # Newer releases of Python also list Hangul syllables here, some of them in three parts.
    canonical = (mapping.split() for mapping in mappings if "<" not in mapping)
    return frozenset(chr(int(later, 16)) for parts in canonical for later in parts[1:])
