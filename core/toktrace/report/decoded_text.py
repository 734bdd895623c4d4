"""A round trip near one place: the input over the decoded text, and what settings would change."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from toktrace.base.wording import span_label
from toktrace.report.blocks import Entry, Role, Run, Text, dim, literal, phrase
from toktrace.report.round_trip import text_change
from toktrace.stages.values import format_value_short
from toktrace.text.alignment import Span, whole_characters

if TYPE_CHECKING:
    from toktrace.explain.round_trip import RoundTrip
    from toktrace.explain.setting_effects import SettingEffect

_MAX_CHANGES_PER_SETTING = 6


def aligned_texts(
    data: bytes,
    decoded_from: Span,
    trip: RoundTrip,
    effects: Sequence[SettingEffect],
    shown: Span,
) -> tuple[Text, Text]:
    """The bytes `shown` of the input, and as many of the decoded text from the same place."""
    start = whole_characters(data, shown[0], shown[0])[0]
    decoded_start, size = start - decoded_from[0], shown[1] - shown[0]
    for loss in trip.losses:
        if loss.byte_span[0] >= start:
            break
        if loss.byte_span[1] > start:
            start, decoded_start = loss.byte_span[0], loss.decoded_span[0]
        else:
            decoded_start = loss.decoded_span[1] + start - loss.byte_span[1]
    lost: list[tuple[Span, Role]] = [(loss.byte_span, "lost") for loss in trip.losses]
    changed: list[tuple[Span, Role]] = [(loss.decoded_span, "differs") for loss in trip.losses]
    changed += [(change.decoded_span, "mark") for effect in effects for change in effect.decoded]
    return (
        _highlighted(data, (start, min(decoded_from[1], start + size)), lost),
        _highlighted(trip.decoded.encode(), (decoded_start, decoded_start + size), changed),
    )


def _highlighted(data: bytes, shown: Span, roles: list[tuple[Span, Role]]) -> Text:
    """Of two roles for one byte, the earlier wins."""
    start, end = whole_characters(data, *(min(edge, len(data)) for edge in shown))
    roles = [(span, role) for span, role in roles if start < span[1] and span[0] < end]
    edges = {start, end, *(edge for span, _ in roles for edge in span if start < edge < end)}
    return phrase(
        *(
            literal(data[low:high], next((role for (a, b), role in roles if a <= low < b), ""))
            for low, high in pairwise(sorted(edges))
        )
    )


def unmarked_changes(effect: SettingEffect, near_byte: int) -> Iterator[Entry]:
    """What no token's mark can show: changed decoded text, and tokens that would only appear.

    An entry's subject is its byte span, if it has one.
    """
    flipped = dim(f" were {format_value_short(effect.flipped)}")
    cause = phrase(dim("if "), Run(effect.setting, "mark"), flipped)
    changes: list[tuple[Span | None, str, str]] = []
    changes += [(change.byte_span, change.before, change.after) for change in effect.decoded]
    changes += [
        (change.byte_span, "", "".join(token.piece for token in change.instead))
        for change in effect.tokens
        if not change.indexes
    ]
    changes.sort(key=lambda change: change[0] or (0, 0))
    more = len(changes) - _MAX_CHANGES_PER_SETTING
    first = max(0, min(sum(bool(span and span[1] < near_byte) for span, _, _ in changes), more))
    lead = Run("~ ", "mark")
    for span, before, after in changes[first : first + _MAX_CHANGES_PER_SETTING]:
        place = dim(f"{span_label(span)}  ") if span else None
        yield Entry(phrase(lead, place, text_change(before, after), "  ", cause), subject=span)
    if more > 0:
        yield Entry(dim(f"  and {more:,} more, away from the selection"))
    if effect.error:
        yield Entry(phrase(lead, cause, f": {effect.error}"))
