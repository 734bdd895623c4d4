"""Which new tokens save tokens, which damage the text, and which are never used."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from toktrace.base.wording import counted
from toktrace.report.blocks import (
    ARROW,
    ELLIPSIS,
    Block,
    Column,
    Fields,
    Joined,
    Paragraph,
    Run,
    Table,
    Text,
    dim,
    literal,
    percent,
    phrase,
    pieces,
)
from toktrace.report.limits import left_out
from toktrace.report.vocabulary_list import OBSTACLES, open_section

if TYPE_CHECKING:
    from toktrace.comparison.new_token_uses import NewToken, TokenChange
    from toktrace.comparison.new_tokens import NewTokens

_MAX_TOKENS = 300
_DAMAGE = {
    "cuts-word": "cuts a word",
    "stray-space": "leaves a stray space",
    "inserts-space": "inserts a space",
    "more-tokens": "costs more tokens",
}


def new_tokens_report(found: NewTokens) -> Iterator[Block]:
    saving, damaging, unused = found.saving, found.damaging, found.unused
    neutral = [token for token in found.used if token.saved <= 0 and not token.damage]
    rows: list[tuple[Text, Text]] = [
        (dim("net change"), _net_change(found)),
        (dim("save tokens"), f"{len(saving):,}"),
        (dim("damage text"), Run(f"{len(damaging):,}", "warning" if damaging else "")),
        (dim("never used"), f"{len(unused):,}"),
    ]
    yield open_section(f"{counted(found.count, 'new token')} in B", [Fields(rows)])
    if damaging:
        yield open_section("Damage ordinary text", [_damage_table(damaging), *_more(damaging)])
    if saving:
        yield open_section("Save tokens", [_saving_table(saving), *_more(saving)])
    if neutral:
        yield open_section("Used, but save nothing", [Paragraph(_names(neutral))])
    if unused:
        yield open_section("Never used", list(_unused(unused)))


def _net_change(found: NewTokens) -> Text:
    (before, after), change = found.token_counts, found.net_change
    size = counted(abs(change), "token") + (" more" if change > 0 else " fewer")
    share = f" ({percent(abs(change) / before)})" if before and abs(change) <= before else ""
    head = Run(size + share, "warning" if change > 0 else "good") if change else "none"
    other = f"; {found.other_change:+,} of that has other causes" if found.other_change else ""
    return phrase(head, dim(f": {before:,} in A, {after:,} in B{other}"))


def _damage_table(tokens: Sequence[NewToken]) -> Table:
    rows = [(token, damage) for token in tokens[:_MAX_TOKENS] for damage in token.damage]
    firsts = [token if damage is token.damage[0] else None for token, damage in rows]
    return Table(
        [
            *_figures(firsts),
            Column("damage", [_DAMAGE[damage.kind] for _, damage in rows], "warning"),
            Column("times", [f"{damage.count:,}" for _, damage in rows], is_numeric=True),
            Column("example", [_change(damage.example, token) for token, damage in rows]),
        ]
    )


def _saving_table(tokens: Sequence[NewToken]) -> Table:
    shown = tokens[:_MAX_TOKENS]
    examples = [_change(token.example, token) if token.example else "" for token in shown]
    return Table([*_figures(shown), Column("example", examples)])


def _figures(tokens: Sequence[NewToken | None]) -> list[Column]:
    return [
        Column("token", [literal(it.piece, "bold") if it else "" for it in tokens]),
        Column("uses", [f"{it.uses:,}" if it else "" for it in tokens], is_numeric=True),
        Column("saves", [f"{it.saved:,}" if it else "" for it in tokens], is_numeric=True),
    ]


def _change(change: TokenChange, token: NewToken) -> Text:
    after = (literal(piece, "linked" if piece == token.piece else "") for piece in change.b)
    return phrase(pieces(map(literal, change.a)), ARROW, pieces(after))


def _unused(tokens: Sequence[NewToken]) -> Iterator[Block]:
    groups: dict[str | None, list[NewToken]] = {}
    for token in tokens:
        groups.setdefault(token.obstacle, []).append(token)
    for obstacle, group in groups.items():
        title = (
            f"Unreachable ({OBSTACLES[obstacle]}): "
            if obstacle
            else "This text gives none of these: "
        )
        yield Paragraph(phrase(Run(title, "warning" if obstacle else "dim"), _names(group)))


def _names(tokens: Sequence[NewToken]) -> Text:
    names: list[Text] = [literal(token.piece) for token in tokens[:_MAX_TOKENS]]
    if len(tokens) > _MAX_TOKENS:
        names.append(phrase(ELLIPSIS, dim(f" and {len(tokens) - _MAX_TOKENS:,} more")))
    return Joined(tuple(names), "  ")


def _more(tokens: Sequence[NewToken]) -> list[Block]:
    return left_out(len(tokens) - _MAX_TOKENS, "token")
