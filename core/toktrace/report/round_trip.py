"""What decoding does not give back, and what flipping a setting would change."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from toktrace.base.wording import clipped, span_label
from toktrace.report.blocks import (
    ARROW,
    FAIL,
    NOTHING,
    PASS,
    Block,
    Column,
    Entry,
    Paragraph,
    Run,
    Table,
    Text,
    dim,
    literal,
    phrase,
)
from toktrace.report.phases import examples
from toktrace.report.tokens import left_out, piece_list
from toktrace.stages.values import format_value_short

if TYPE_CHECKING:
    from toktrace.explain.round_trip import Loss, RoundTrip
    from toktrace.explain.setting_effects import SettingEffect
    from toktrace.pipeline.tokens import Token

_MAX_QUOTED_CHARS = 60
_MAX_TOKENS = 24


def round_trip_verdict(trip: RoundTrip, subject: str = "") -> Paragraph:
    """`✓ exact` or `✗ lowercased`. With a subject: `✓ round trip exact`, `✗ round trip: …`."""
    if trip.is_exact:
        return Paragraph(Run(f"{subject} exact".lstrip(), "good"), PASS)
    return Paragraph(f"{subject}: {trip.summary}" if subject else trip.summary, FAIL)


def _quote(text: str) -> Text:
    return literal(clipped(text, _MAX_QUOTED_CHARS)) if text else NOTHING


def loss_table(losses: Sequence[Loss]) -> Table:
    causes = [
        phrase(
            Run(loss.cause.culprit, "mark"), dim(f"  {note}") if (note := loss.cause.note) else None
        )
        for loss in losses
    ]
    return Table(
        [
            Column(
                "bytes", [span_label(loss.byte_span) for loss in losses], "dim", is_numeric=True
            ),
            Column("text", [_quote(loss.original) for loss in losses]),
            Column("comes back as", [_quote(loss.decoded) for loss in losses]),
            Column("change", [loss.cause.label for loss in losses]),
            Column("cause", causes),
        ]
    )


def loss_blocks(
    trip: RoundTrip, limit: int | None = None, max_chars: int | None = None
) -> list[Block]:
    """The decoded text and its losses, or nothing if it equals the input."""
    if trip.is_exact:
        return []
    losses = trip.losses[:limit]
    decoded = clipped(trip.decoded, max_chars) if max_chars else trip.decoded
    more = left_out(len(trip.losses) - len(losses), "change")
    return [Paragraph(literal(decoded)), loss_table(losses), *more]


def effect_head(effect: SettingEffect) -> Text:
    """`decoder.prefix is "##"; with "":`."""
    value, flipped = map(format_value_short, (effect.value, effect.flipped))
    return phrase(Run(effect.setting, "mark"), f" is {value}; with {flipped}:")


def text_change(before: str, after: str) -> Text:
    return phrase(_quote(before), ARROW, _quote(after))


def effect_entries(effects: Sequence[SettingEffect], tokens: Sequence[Token]) -> Iterator[Block]:
    for effect in effects:
        changes = [
            phrase(
                piece_list(tokens[at.start : at.stop], limit=_MAX_TOKENS),
                ARROW,
                piece_list(instead, limit=_MAX_TOKENS),
            )
            for _, at, instead in effect.tokens
        ]
        changes += [
            phrase(f"decoded at {span_label(span)}: ", text_change(before, after))
            for span, _, before, after in effect.decoded
        ]
        found = Run(effect.error, "error") if effect.error else examples([*dict.fromkeys(changes)])
        yield Entry(effect_head(effect), [Paragraph(found)], effect)
