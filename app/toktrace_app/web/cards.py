"""Each model's card: its tokens, their count, the selected token's details, and one verdict."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from markupsafe import Markup

from toktrace.report.blocks import Block, Fields, Run, Text, dim, literal, phrase
from toktrace.report.tokens import model_kind
from toktrace.report.wording import span_label
from toktrace_app.session import audits, selection, token_annotations
from toktrace_app.session.state import Slot, State, Tab
from toktrace_app.session.token_annotations import Verdict
from toktrace_app.tokens.facts import Chips, TokenFacts
from toktrace_app.web import token_markup
from toktrace_app.web.actions import action
from toktrace_app.web.drawing import render
from toktrace_app.web.page import Page
from toktrace_app.web.token_markup import Labels, TokenStrip

_MAX_SOURCE_BYTES = 96
_TABLE_REACH = 40
_ANNOTATIONS = (
    token_annotations.differing,
    token_annotations.dependencies,
    token_annotations.labels,
)
_ROLE_NOTES = {
    "special": "a control token, not ordinary text",
    "lost": "the vocabulary has no token for this, so it is lost",
}


@dataclass
class _Card:
    """What is kept from key to key, so that marks do not flicker while they are worked out."""

    labels: Labels
    annotations: list[Any] = field(default_factory=lambda: [None] * len(_ANNOTATIONS))
    verdict: Verdict | None = None
    tokens: Markup = field(default_factory=Markup)
    strip: TokenStrip | None = None
    """While the browser has its lines."""


class Cards:
    def __init__(self) -> None:
        self._cards: dict[int, _Card] = {}

    def draw(self, page: Page) -> str:
        state, view = page.state, page.choices.get("tokens", "tokens")
        cards = {slot.key: card for slot in state.slots if (card := self._card(slot))}
        self._cards = {}  # If drawing fails, the browser is left with no lines to keep.
        drawn = [self._draw(state, slot, cards.get(slot.key), view) for slot in state.slots]
        self._cards = cards
        return "".join(drawn) or render("no_models.html")

    def _card(self, slot: Slot) -> _Card | None:
        if slot.model is None:
            return None
        info, card = slot.row.model if slot.row else slot.model.info, self._cards.get(slot.key)
        return card if card and card.labels.model is info else _Card(Labels(info))

    def _draw(self, state: State, slot: Slot, card: _Card | None, view: str) -> Markup:
        facts, verdict = None, _verdict(state, slot)
        if card:
            card.verdict = verdict or card.verdict
        if card and slot.window and slot.window.ids:
            latest = (find(state, slot) for find in _ANNOTATIONS)
            card.annotations = [n or o for n, o in zip(latest, card.annotations, strict=True)]
            facts = TokenFacts(state, slot, card.labels.chips, *card.annotations)
            card.tokens = _tokens(facts, card, view, shows_marks=state.shows_marks)
        elif card and (slot.window or slot.problem):
            card.tokens, card.strip = Markup(), None
        is_in_editor = slot is state.slot and not state.is_rendered
        return render(
            "card.html",
            state=state,
            slot=slot,
            card=card,
            selected_span=is_in_editor and selection.selected_span(state),
            details=facts and _details(facts, facts.cursor),
            is_settled=verdict is not None,
            kind=model_kind(slot.model.info) if slot.model else "",
            options_tab=Tab.OPTIONS,
        )


def _verdict(state: State, slot: Slot) -> Verdict | None:
    if (row := audits.shown_row(state, slot)) is None:
        return token_annotations.verdict(state, slot)
    from toktrace.report.audit_progress import row_verdict

    text = row_verdict(row.findings)
    return Verdict(text, text, Tab.FINDINGS)


def _tokens(facts: TokenFacts, card: _Card, view: str, *, shows_marks: bool) -> Markup:
    if view not in ("ids", "table"):
        card.strip = card.strip or TokenStrip(card.labels)
        return card.strip.draw(facts, shows_marks=shows_marks)
    card.strip = None
    if view == "ids":
        return token_markup.id_strip(facts, shows_marks=shows_marks)
    first = max(0, facts.cursor // _TABLE_REACH * _TABLE_REACH - _TABLE_REACH)
    indexes = range(first, min(first + 3 * _TABLE_REACH, len(facts.window.ids)))
    rows = [
        (token_markup.classes(facts, index, shows_marks=shows_marks), _details(facts, index))
        for index in indexes
    ]
    return render("token_table.html", rows=rows, first=first, count=len(facts.window.ids))


def _details(facts: TokenFacts, index: int) -> dict[str, Text]:
    """All that is known of a token, with each of its marks in words."""
    window, id_ = facts.window, facts.window.ids[index]
    span, piece = window.spans[index], facts.chips.model.piece(id_)
    source = window.data[span[0] : min(span[1], span[0] + _MAX_SOURCE_BYTES)] if span else b""
    details: dict[str, Text] = {
        "id": Run(str(id_), "accent") if piece is not None or not source else literal(source),
        "piece": literal(piece) if piece else dim("none"),
        "bytes": span_label(span) if span else dim("added by the post-processor"),
        "text": literal(source) if source else "",
    }
    if note := _ROLE_NOTES.get(role := facts.chips[id_].role):
        details["special" if role == "special" else "unknown"] = note
    if facts.masks:
        masked = facts.masks[index]
        label = "" if masked.label is None else f"{masked.label}, "
        details["label"] = label + masked.mask.value
        details["finding"] = Run(masked.finding.code, "error") if masked.finding else ""
    if annotation := facts.label(index):
        details["from" if facts.mode != "ids" else "is"] = annotation.label
    if facts.differs(index):
        details["differs"] = Run("another model cuts this stretch elsewhere", "warning")
    changes = [
        phrase("; " if place else None, Run(name, "mark"), *((" gives ", new) if new else ()))
        for place, (name, new) in enumerate((facts.settings(index) or {}).items())
    ]
    if changes:
        details["flipping"] = phrase(*changes)
    return {name: value for name, value in details.items() if value}


@action
def describe_token(page: Page, slot: Slot, index: int) -> None:
    """For the token that is pointed at. Sending this with every token would slow each key."""
    if slot.model is None or slot.window is None or not 0 <= index < len(slot.window.ids):
        return
    chips = Chips(slot.row.model if slot.row else slot.model.info)
    annotations: list[Any] = [find(page.state, slot) for find in _ANNOTATIONS]
    details = _details(TokenFacts(page.state, slot, chips, *annotations), index)
    blocks: list[Block] = [Fields([(dim(name), value) for name, value in details.items()])]
    page.send("token", slot=slot.key, index=index, html=render("tip.html", blocks=blocks))
