import asyncio
from dataclasses import replace

from toktrace_app.session.state import Slot, State
from toktrace_app.tui.widgets import holdover
from toktrace_app.tui.widgets.holdover import Holdover


async def test_a_value_is_held_only_for_a_moment_and_only_for_the_same_models(monkeypatch):
    monkeypatch.setattr(holdover, "HOLD_SECONDS", 0)
    state, expired = State(), asyncio.Event()
    held = Holdover(expired.set)
    assert [held.latest(value, state) for value in ("old", None)] == ["old", "old"]
    await asyncio.wait_for(expired.wait(), 30)
    assert held.latest(None, state) is None
    for other in (replace(state, mode="chat"), replace(state, slots=(Slot(0),))):
        assert [held.latest("old", state), held.latest(None, other)] == ["old", None]
