"""Vocabulary: search the entries, and learn how the chosen one is reached, or why it never is."""

from __future__ import annotations

from functools import lru_cache, partial
from typing import TYPE_CHECKING, NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.byte_alphabet import spell
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.lines import Line, paragraph
from toktrace_app.terminal.tokens import Labels, is_byte_level
from toktrace_app.tui import modes
from toktrace_app.tui.details.tabs import LazyRows, Listing, Row, Work
from toktrace_app.tui.state import Slot, State

if TYPE_CHECKING:
    from toktrace.explain.why import Explanation

_REACHES = {
    "own text": ("✓", "good"),
    "in context": ("~", "warning"),
    "not reached": ("✗", "error"),
}
_FOOT_HEIGHT = 5
_MARKERS = "▁Ġ# "
_BATCH = 8192


class Answer(NamedTuple):
    labels: Labels
    ids: list[int]
    chosen: Explanation | None


@lru_cache(maxsize=4)
def search(pipeline: Pipeline, query: str) -> list[int]:
    """Ids whose piece or text holds `query`, or that are `query`. The closest come first."""
    entries = list(pipeline.entries())
    if not query:
        return [id_ for id_, _ in entries]
    forms = {query, query.replace(" ", "▁")}
    forms |= {spell(query.encode())} if is_byte_level(pipeline) else set()
    folded, ranked = {form.lower() for form in forms}, []
    for start in range(0, len(entries), _BATCH):
        checkpoint()
        batch = entries[start : start + _BATCH]
        found = {entry for form in folded for entry in batch if form in entry[1].lower()}
        for id_, piece in found:
            bare = piece.lstrip(_MARKERS).removesuffix("</w>")
            ranked.append((piece not in forms, bare not in forms, len(bare), id_))
    ids = [rank[-1] for rank in sorted(ranked)]
    if query.isascii() and query.isdigit() and len(query) < 10 and pipeline.piece(int(query)):
        return [int(query), *(id_ for id_ in ids if id_ != int(query))]
    return ids


def work(state: State, slot: Slot) -> Work:
    pipeline, query = slot.pipeline, state.query
    assert pipeline is not None
    cursor = (state.cursor or 0) if slot is state.slot else 0

    def run() -> Answer:
        from toktrace.explain.why import explain_token

        ids, chosen = search(pipeline, query), None
        if ids and not slot.saved_from:
            chosen = explain_token(
                pipeline, ids[min(cursor, len(ids) - 1)], state.flags.parse_special
            )
        return Answer(Labels(pipeline), ids, chosen)

    return Work((pipeline, query, cursor, state.flags.parse_special), run, "tab")


def listing(state: State, slot: Slot, answer: Answer | None, width: int) -> Listing:
    field = Line().add("/ ", "key", "search").add_text(state.query)
    if state.is_searching and slot is state.slot:
        field.add(" ", "caret")
    if not state.query:
        field.add(" Search by text, piece or id", "dim", "search")
    if answer is None:
        return Listing((), [field])
    pipeline = answer.labels.pipeline
    total = f"{len(answer.ids):,} of {pipeline.size:,}"
    field.pad(width - len(total) - 1).add(f" {total}", "dim")
    vocabulary, piece_width = pipeline.model.vocabulary, min(26, width // 3)

    def make(index: int) -> Row:
        id_ = answer.ids[index]
        piece, label = terminal_text.visible(pipeline.piece(id_) or ""), answer.labels[id_]
        line = Line(f"{id_:>6}  ", "accent").add(terminal_text.clip(label, piece_width), "token")
        line.pad(piece_width + 10).add(
            terminal_text.fit(piece * (piece != label), piece_width - 6), "dim"
        )
        kind = "special" if id_ in pipeline.special_ids else vocabulary.kinds.get(id_)
        if kind:
            line.add(f" {kind}", "mark")
        elif vocabulary.scores is not None and id_ < len(vocabulary.scores):
            line.add(f" score {vocabulary.scores[id_]:.6g}", "dim")
        text = answer.chosen.text if answer.chosen and answer.chosen.id == id_ else None
        return Row(line, partial(modes.try_text, text=text) if text else None)

    foot = _explained(answer.chosen, width) if answer.chosen else []
    return Listing(LazyRows(len(answer.ids), make), [field], foot)


def _explained(found: Explanation, width: int) -> list[Line]:
    symbol, role = _REACHES[found.reach]
    title = Line(f"{symbol} {found.reach} ", role).add_text(found.piece, "bold")
    if found.text is not None:
        title.add("   ").add_text(found.text[:width]).add(" → ", "dim")
        for index, token in enumerate(found.tokens[:width]):
            title.add("│" * (index > 0), "rule")
            title.add(
                terminal_text.visible(token.piece), "linked" if token.id == found.id else "token"
            )
    lines = [Line().pad(width, "rule", "─"), title, *paragraph(found.reason, width)]
    # A steady height, so that the list does not jump as the choice moves.
    return lines + [Line()] * (_FOOT_HEIGHT - len(lines))
