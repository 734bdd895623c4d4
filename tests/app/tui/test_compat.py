import asyncio
import itertools
import time
from types import SimpleNamespace

import pytest
from textual.events import Key, Paste

from tests.support.driving import PATIENCE_SECONDS, running
from tests.support.sessions import replacing
from toktrace_app.tui.clipboard import line_ends_were_rewritten
from toktrace_app.tui.compat import WholePasteParser

PASTED = "a\x00b\x1b[31mred\x1b[0m\r\n\x1b\x1b[200~\x1b"


@pytest.mark.parametrize("read_size", [1, 2, 5, 7, 4096])
def test_a_paste_arrives_whole_however_it_is_read(read_size):
    data, parser = f"x\x1b[200~{PASTED}\x1b[201~y\x1b[A", WholePasteParser()
    reads = [data[start : start + read_size] for start in range(0, len(data), read_size)]
    events = [event for read in reads for event in parser.feed(read)]
    assert [type(event) for event in events] == [Key, Paste, Key, Key]
    assert [events[0].key, events[1].text, events[2].key, events[3].key] == ["x", PASTED, "y", "up"]


def test_only_plain_text_with_bare_returns_counts_as_rewritten():
    assert line_ends_were_rewritten("one\r\ttwo")
    assert not any(map(line_ends_were_rewritten, ["one\r\ntwo", "one\rtwo\x00", "one"]))


async def test_results_are_drawn_even_if_the_loop_is_held_up_as_a_timer_starts(monkeypatch):
    """Textual drops a timer that is overdue when it first reads the clock."""
    lag = itertools.count(step=0.002)
    clock = SimpleNamespace(get_time=lambda: time.monotonic() + next(lag))
    monkeypatch.setattr("textual.timer._time", clock)
    async with running("byte-bpe", text="a") as user:
        await asyncio.sleep(0.05)  # Past the burst, so that the next result is due at once.
        user.app.inspector.store.post(replacing("other"))
        async with asyncio.timeout(PATIENCE_SECONDS):
            while "other" not in user.screen:
                await user.pilot.pause(0.005)
        assert user.text == "other"
