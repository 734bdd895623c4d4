"""Searching a model's vocabulary."""

from __future__ import annotations

from typing import TYPE_CHECKING

from toktrace.base.cancellation import checkpoint
from toktrace.services.open_models import LiveModel
from toktrace.text.byte_alphabet import spell

if TYPE_CHECKING:
    from toktrace.explain.why import Explanation

_WORD_MARKERS = "▁Ġ# "
_BATCH = 8192


def search(model: LiveModel, query: str) -> list[int]:
    """The ids whose piece or text holds `query`, or that are `query`. The closest come first.

    In a byte-level model the text `é` is the piece `Ã©`, which comes before the piece `é`: that is
    the lone byte E9.
    """
    entries = list(model.pipeline.entries())
    if not query:
        return [id_ for id_, _ in entries]
    forms = {query, query.replace(" ", "▁")}
    spelled: set[str] = set()
    if model.info.is_byte_level:
        forms.add(spell(query.encode()))
    if model.info.is_byte_level and not query.isascii():
        spelled = {spell(text.encode()) for text in (query, query.lower(), query.upper())}
    folded, ranked = {form.lower() for form in forms | spelled}, []
    for start in range(0, len(entries), _BATCH):
        checkpoint()
        batch = entries[start : start + _BATCH]
        found = {entry for form in folded for entry in batch if form in entry[1].lower()}
        for id_, piece in found:
            bare = piece.lstrip(_WORD_MARKERS).removesuffix("</w>")
            is_text = any(form in piece for form in spelled)
            ranked.append((not is_text, piece not in forms, bare not in forms, len(bare), id_))
    ids = [rank[-1] for rank in sorted(ranked)]
    if query.isascii() and query.isdigit() and len(query) < 10 and model.info.piece(int(query)):
        return [int(query), *(id_ for id_ in ids if id_ != int(query))]
    return ids


def explain(model: LiveModel, id_: int, parse_special: bool) -> Explanation:
    from toktrace.explain.why import explain_token

    return explain_token(model.pipeline, id_, parse_special)
