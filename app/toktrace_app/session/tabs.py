"""What each tab asks of the current state, and the actions that choose a tab or a search."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from toktrace.report.blocks import Block
from toktrace.services import tab_answers
from toktrace.services.open_models import LiveModel
from toktrace.services.tab_answers import DiffAnswer, WordAnswer
from toktrace_app.session import pairs, selection
from toktrace_app.session.buffer import Revision
from toktrace_app.session.jobs import Lane, job
from toktrace_app.session.launch import Mode
from toktrace_app.session.models import NEEDS_LIVE_MODEL
from toktrace_app.session.notices import Notice, Remedy
from toktrace_app.session.state import Question, Slot, State, Tab

if TYPE_CHECKING:
    from toktrace.report.phases import PhaseRow
    from toktrace.services.options import Option
    from toktrace.services.tab_answers import FlagPair, ModelPair
    from toktrace.services.why import Explanation

NO_TOKENS = Notice("The model has no tokens for this input.")
# In a long text, every stage is shown from the same place: this many bytes before the selection.
_LEAD_BYTES = 14
# A longer text is compared only around the selection.
_MAX_COMPARED_BYTES = 4096


def show(state: State, tab: Tab) -> State:
    return replace(state, tab=tab)


def toggle_hunt(state: State) -> State:
    return replace(state, is_hunting=not (state.is_hunting and state.tab is Tab.DIFF), tab=Tab.DIFF)


def search(state: State, query: str) -> State:
    return replace(state, tab=Tab.VOCABULARY, query=query, chosen_match=0)


def choose_match(state: State, index: int) -> State:
    return replace(state, chosen_match=index)


def questions(state: State) -> Iterator[Question[object]]:
    """Round trip and Findings are not here, since the model panes always need their answers."""
    if state.tab is Tab.DIFF:
        yield from (_pair(state), diff(state))
    elif state.tab is Tab.FIGURES and state.mode != "dataset":
        yield figures(state)
    for slot in sorted(state.slots, key=lambda slot: slot is not state.slot):
        if state.tab is Tab.WHY:
            yield why(state, slot)
        elif state.tab is Tab.PIPELINE:
            yield pipeline(state, slot)
        elif state.tab is Tab.VOCABULARY:
            yield from (matches(state, slot), chosen_entry(state, slot))
        elif state.tab is Tab.PAIR:
            yield from pairs.questions(state, slot)


def why(state: State, slot: Slot) -> Question[WordAnswer]:
    if slot.encoding is None or slot.window is None:
        return NO_TOKENS if slot.problem else None
    if not slot.window.ids:
        return NO_TOKENS if slot.data else Notice("Type a word to see how the model splits it.")
    token = slot.window.key(selection.token_index(state, slot))
    return job(tab_answers.explain_word, slot.encoding, slot.window, token)


def pipeline(state: State, slot: Slot) -> Question[list[PhaseRow]]:
    window, start = slot.window, 0
    if slot.encoding is None or window is None:
        return NO_TOKENS if slot.problem else None
    if window.ids and len(window.data) > tab_answers.SHOWN_BYTES:
        span = window.spans[selection.token_index(state, slot)]
        byte = span[0] if span else min(state.cursor_byte, len(window.data))
        if byte > 2 * _LEAD_BYTES:  # From a token's start, so that the model's row lines up.
            start = window.starts[window.index_at(byte - _LEAD_BYTES)]
    return job(tab_answers.stage_rows, slot.encoding, window, start)


def diff(state: State) -> Question[DiffAnswer]:
    pair, window = state.outcome(_pair(state)), state.slots[0].window if state.slots else None
    if pair is None or isinstance(pair, Notice):
        return pair
    a, b = _compared(state)
    flags = a.flags, b.flags
    if state.is_hunting and a.flags != b.flags:
        unlike = "add_special" if a.flags.add_special != b.flags.add_special else "parse_special"
        return Notice(f"The hunt needs both models to have {unlike} on, or both off.", "warning")
    if state.is_hunting:
        return job(tab_answers.hunt, pair, a.flags, lane=Lane.TAB)
    if state.mode in ("ids", "dataset"):
        return Notice("Models are compared on a text or a chat.", remedy=Remedy.TEXT_MODE)
    if state.mode == "text" and window and len(state.buffer.data) > _MAX_COMPARED_BYTES:
        return job(tab_answers.compare_near, pair, window, flags, lane=Lane.TAB)
    return job(_compare, pair, state.buffer.revision, state.mode, flags, lane=Lane.TAB)


def _compared(state: State) -> tuple[Slot, Slot]:
    """The first model, and the active one or else the second."""
    return state.slots[0], state.slots[max(state.active, 1)]


def _pair(state: State) -> Question[ModelPair]:
    """It holds the two models' caches."""
    if len(state.slots) < 2:
        return Notice("Comparing needs a second model.", remedy=Remedy.OPEN_MODEL)
    a, b = _compared(state)
    if a.saved or b.saved:
        return NEEDS_LIVE_MODEL
    return job(tab_answers.model_pair, a.live, b.live, lane=Lane.TAB) if a.live and b.live else None


def _compare(pair: ModelPair, revision: Revision, mode: Mode, flags: FlagPair) -> DiffAnswer:
    return tab_answers.compare(pair, revision.text, flags, is_chat=mode == "chat")


def options(slot: Slot) -> tuple[list[Option], dict[str, Option]] | Notice:
    """The options, and the file's own by name. It is no job, so keys typed ahead find rows."""
    from toktrace.services.options import all_options

    if slot.live is None or not isinstance(slot.original, LiveModel):
        return NEEDS_LIVE_MODEL
    return all_options(slot.live).in_order, all_options(slot.original).by_name


def matches(state: State, slot: Slot) -> Question[list[int]]:
    if slot.saved:
        return NEEDS_LIVE_MODEL
    from toktrace.services import vocabulary

    if slot.live is None:
        return None
    return job(vocabulary.search, slot.live, state.query, slot.flags.parse_special, lane=Lane.TAB)


def chosen_entry(state: State, slot: Slot) -> Question[Explanation]:
    ids = state.outcome(matches(state, slot))
    if slot.live is None or not isinstance(ids, list) or not ids:
        return None
    id_ = ids[min(state.chosen_match, len(ids) - 1) if slot is state.slot else 0]
    from toktrace.services import vocabulary

    return job(vocabulary.explain, slot.live, id_, slot.flags.parse_special, lane=Lane.TAB)


def figures(state: State) -> Question[list[Block]]:
    if state.mode != "text":
        return Notice("Figures are of a text.", remedy=Remedy.TEXT_MODE)
    if any(slot.saved for slot in state.slots):
        return NEEDS_LIVE_MODEL
    models = tuple(
        (state.letter(slot), slot.live, slot.flags.parse_special)
        for slot in state.slots
        if slot.live
    )
    return job(_count, models, state.buffer.revision, lane=Lane.TAB)


def _count(models: tuple[tuple[str, LiveModel, bool], ...], text: Revision) -> list[Block]:
    return tab_answers.figures(models, text.text)
