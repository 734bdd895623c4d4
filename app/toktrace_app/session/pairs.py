"""A second text and a length limit: the actions that set them, and each model's windows.

The editor holds one of the two texts, and every pane follows that one. `swap_texts` puts the other
in its place.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from toktrace import TokenizerError
from toktrace.report.blocks import Block
from toktrace.report.wording import quoted
from toktrace.services.basics import EncodeFlags
from toktrace.services.open_models import Model
from toktrace.services.windows import ABOUT, NO_WINDOWS, SIDES, STRATEGIES, WindowOptions
from toktrace_app.session import modes
from toktrace_app.session.buffer import Buffer, Revision
from toktrace_app.session.jobs import Lane, job
from toktrace_app.session.notices import Notice, Remedy
from toktrace_app.session.state import Pair, Question, Slot, State, Tab

if TYPE_CHECKING:
    from toktrace.services.traces import ModelWindows

OFFERED: dict[str, tuple[str, ...]] = {
    "max_length": ("32", "128", "384", "512"),
    "stride": ("8", "32", "128"),
    "truncation": STRATEGIES,
    "truncation_side": SIDES,
}
_MAX_ROWS = 1000


class ShownWindow(NamedTuple):
    number: int
    """From 1."""
    total: int
    title: str
    report: list[Block]


def _with(state: State, **changes: Any) -> State:
    return replace(state, pair=state.pair._replace(**changes))


def swap_texts(state: State) -> State:
    """Put the other text in the editor. The first time, that is an empty second text."""
    state = modes.switch(state, "text")
    pair = state.pair
    state = _with(state, other=state.buffer, is_second=not pair.is_second)
    tab = state.tab if pair.other else Tab.PAIR
    return replace(state, buffer=pair.other or Buffer(), tab=tab, selected_token=None, seek=None)


def set_other_text(state: State, text: str) -> State:
    return _with(state, other=(state.pair.other or Buffer()).replace_all(text))


def remove_second_text(state: State) -> State:
    """It can be restored, as a text that an example replaced can."""
    if state.pair.other is None:
        return state.with_notice("There is no second text.")
    state = swap_texts(state) if state.pair.is_second else state
    assert state.pair.other is not None
    state = replace(state, previous_text=state.pair.other.text or state.previous_text)
    return _with(state, other=None, window_index=0)


def set_limit(state: State, name: str, typed: str) -> State:
    """One of ABOUT, from text. An empty one is the default."""
    value: Any = typed
    if name not in ABOUT:
        raise TokenizerError(f"There is no option {quoted(name)}.")
    if not typed.strip():
        value = getattr(NO_WINDOWS, name)
    elif name in ("max_length", "stride"):
        if not re.fullmatch("[0-9]{1,9}", digits := re.sub(r"[,_\s]", "", typed)):
            raise TokenizerError(f"{name} must be a whole number, not {quoted(typed)}")
        value = int(digits)
    limits = state.pair.limits._replace(**{name: value})
    limits.check()
    return replace(_with(state, limits=limits, window_index=0), tab=Tab.PAIR)


def window_count(state: State) -> int | None:
    """The most that any model has, if any has answered."""
    answers = (state.outcome(_windows(state, slot)) for slot in state.slots)
    known = (it.windows.count for it in answers if it is not None and not isinstance(it, Notice))
    return max(known, default=None)


def go_to_window(state: State, index: int) -> State:
    count = window_count(state)
    index = index if count is None else min(index, count - 1)
    return replace(_with(state, window_index=max(0, index)), tab=Tab.PAIR)


def step_window(state: State, steps: int) -> State:
    here = go_to_window(state, state.pair.window_index).pair.window_index
    return go_to_window(state, here + steps)


def whole_input(state: State) -> tuple[str, WindowOptions]:
    """The first text, and all that goes with it."""
    return _texts(*_revisions(state), state.pair.limits)


def _revisions(state: State) -> tuple[Revision, Revision | None]:
    own, other = state.buffer.revision, state.pair.other
    if other is None or state.mode != "text":
        return own, None
    return (other.revision, own) if state.pair.is_second else (own, other.revision)


def _texts(
    first: Revision, second: Revision | None, limits: WindowOptions
) -> tuple[str, WindowOptions]:
    options = limits if limits.max_length is not None else NO_WINDOWS
    return first.text, options._replace(pair=second.text if second else None)


def questions(state: State, slot: Slot) -> Iterator[Question[object]]:
    yield from (_windows(state, slot), shown_window(state, slot))


def _windows(state: State, slot: Slot) -> Question[ModelWindows]:
    if state.mode not in ("text", "chat"):
        return Notice("Windows are of a text, a pair or a chat.", remedy=Remedy.TEXT_MODE)
    if slot.model is None:
        return None
    inputs = *_revisions(state), state.pair.limits, slot.flags, state.mode == "chat"
    return job(_cut, slot.model, *inputs, lane=Lane.TAB)


def _cut(
    model: Model,
    first: Revision,
    second: Revision | None,
    limits: WindowOptions,
    flags: EncodeFlags,
    is_chat: bool,
) -> ModelWindows:
    text, options = _texts(first, second, limits)
    return model.windows(text, flags, options, is_chat=is_chat)


def shown_window(state: State, slot: Slot) -> Question[ShownWindow]:
    """A model with fewer windows than another stays at its last."""
    found = state.outcome(_windows(state, slot))
    if isinstance(found, Notice) and slot.saved and not found.remedy:
        return found._replace(severity="information", remedy=Remedy.LOAD_SAVED)
    if found is None or isinstance(found, Notice):
        return found
    return job(_show, found, min(state.pair.window_index, found.windows.count - 1), lane=Lane.TAB)


def _show(found: ModelWindows, index: int) -> ShownWindow:
    from toktrace.report.windows import window_blocks, window_cautions, window_title

    windows = found.windows
    report = [*window_cautions(windows), *window_blocks(found.model, windows, index, _MAX_ROWS)]
    return ShownWindow(index + 1, windows.count, window_title(windows, index), report)


def of_saved_trace(options: WindowOptions) -> Pair:
    other = None if options.pair is None else Buffer.of(options.pair)
    return Pair(other, limits=options._replace(pair=None))
