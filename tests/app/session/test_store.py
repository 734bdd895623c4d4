"""A result is shown only for the inputs that it was computed from."""

import gc
import json
import os
import random
import subprocess
import sys
import threading
import weakref
from dataclasses import replace
from functools import partial

import pytest

from tests.support.sessions import replacing, settle, started
from toktrace_app.session import findings, models, modes, selection, tabs, token_annotations
from toktrace_app.session.launch import ModelSpec
from toktrace_app.session.notices import Notice
from toktrace_app.session.state import Slot, Tab
from toktrace_app.session.store import Store

CHAT = json.dumps([{"role": "user", "content": "Hello"}])
TEXTS = ["", "the Café", "tokens <|im_end|> [CLS]", "[86, 74, 71]", CHAT, CHAT[:-1], "日本 a  b"]
SAMPLES = ["byte-bpe", "wordpiece", "split-sequence", "suffix-bpe"]
# Set TOKTRACE_SEEDS=50 for a long run.
SEEDS = range(int(os.environ.get("TOKTRACE_SEEDS", "3")))


def test_findings_do_not_clear_a_chat_that_cannot_be_parsed():
    store = started("byte-bpe", text=CHAT, mode="chat")
    assert findings.examination(store.state, store.state.slot).is_complete
    store.change(replacing(CHAT[:-1]))
    assert not findings.examination(store.state, store.state.slot).is_complete
    examined = findings.examination(settle(store), store.state.slot)
    assert not examined.is_complete and "was not examined" in examined.gaps[0].text


def test_a_hunt_is_shown_only_for_its_own_pair():
    store = started("byte-bpe", "split-sequence", "wordpiece", text="x")
    state = settle(store, tabs.toggle_hunt)
    assert state.outcome(tabs.diff(state)).comparison.labels == ("byte-bpe", "split-sequence")
    store.change(partial(selection.activate, index=2))
    assert store.state.outcome(tabs.diff(store.state)) is None
    state = settle(store)
    assert state.outcome(tabs.diff(state)).comparison.labels == ("byte-bpe", "wordpiece")


def test_coming_back_to_a_tab_does_not_repeat_its_work():
    store = started("byte-bpe", "wordpiece", text="the Café")
    state = settle(store, partial(tabs.show, tab=Tab.DIFF))
    answer = state.outcome(tabs.diff(state))
    settle(store, partial(tabs.show, tab=Tab.WHY))
    store.change(partial(tabs.show, tab=Tab.DIFF))
    assert answer.comparison.differences
    assert store.state.outcome(tabs.diff(store.state)) is answer


def test_a_closed_model_is_freed():
    store = started("byte-bpe", "wordpiece", text="the Café")
    closed = weakref.ref(store.state.slots[1].model.pipeline)
    for tab in Tab:
        settle(store, partial(tabs.show, tab=tab))
    settle(store, partial(selection.activate, index=1), models.close_active)
    for thread in threading.enumerate():
        if thread.name == "toktrace job":
            thread.join(30)
    gc.collect()
    assert closed() is None


def test_a_failed_task_becomes_a_notice_and_its_follower_is_not_called():
    store, calls = started("byte-bpe"), []
    store.run_task(partial(store.state.access.read_text, "/no/such/file"), calls.append)
    store.run_task(lambda: 7, calls.append)
    assert "/no/such/file" in settle(store).notices[0].text and calls == [7]


def test_the_session_needs_no_front():
    program = """if True:
        import importlib, pkgutil, sys, toktrace_app.session as session
        for module in pkgutil.iter_modules(session.__path__, "toktrace_app.session."):
            importlib.import_module(module.name)
        print(sorted({"textual", "rich", "aiohttp", "click"} & sys.modules.keys()))"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


def shown(state):
    """All that a front could show, by name. What is still awaited is left out."""

    def read(question, part=lambda answer: answer):
        answer = state.outcome(question)
        return answer if answer is None or isinstance(answer, Notice) else part(answer)

    found = {
        "diff": read(tabs.diff(state), lambda answer: answer.comparison.to_dict()),
        "figures": read(tabs.figures(state)),
    }
    for index, slot in enumerate(state.slots):
        examined = findings.examination(state, slot)
        own = {
            "tokens": slot.window and (slot.window.ids, slot.window.spans),
            "problem": slot.problem,
            "verdict": token_annotations.verdict(state, slot) if examined.is_complete else None,
            "findings": examined.findings if examined.is_complete else None,
            "round trip": read(token_annotations.round_trip(slot), lambda it: it.result.round_trip),
            "why": read(tabs.why(state, slot)),
            "pipeline": read(tabs.pipeline(state, slot)),
            "matches": read(tabs.matches(state, slot)),
            "entry": read(tabs.chosen_entry(state, slot), lambda it: it.to_dict()),
        }
        if slot.window:
            for name in ("differing", "dependencies", "labels"):
                own[name] = getattr(token_annotations, name)(state, slot)
        found |= {(name, index): value for name, value in own.items()}
    return {name: value for name, value in found.items() if value is not None}


def afresh(state):
    """What a new session with the same inputs comes to show, on any tab."""
    slots = tuple(
        Slot(slot.key, slot.spec, slot.original, slot.model, flags=slot.flags)
        for slot in state.slots
    )
    store = Store(replace(state, slots=slots, results={}))
    for tab in Tab:
        settle(store, partial(tabs.show, tab=tab))
    return shown(store.state)


def random_change(rng, state):
    slot = rng.choice(state.slots)
    lowercase = {"normalizer.lowercase": rng.random() < 0.5}
    return rng.choice(
        [
            replacing(rng.choice(TEXTS)),
            selection.editing(lambda buffer: buffer.insert(rng.choice("a é]"))),
            partial(selection.step_token, steps=rng.choice((-1, 1))),
            partial(selection.activate, index=rng.randrange(3)),
            partial(modes.switch, mode=rng.choice(("text", "text", "ids", "chat"))),
            partial(tabs.show, tab=rng.choice(list(Tab))),
            partial(tabs.search, query=rng.choice(("tok", "e"))),
            partial(models.toggle_flag, name=rng.choice(("add_special", "parse_special"))),
            partial(models.set_options, slot_key=slot.key, values=lowercase),
            partial(
                models.swap, slot_key=slot.key, spec=ModelSpec(f"sample:{rng.choice(SAMPLES)}")
            ),
        ]
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_whatever_is_shown_at_any_moment_is_what_a_new_session_would_show(seed):
    rng, store = random.Random(seed), started("byte-bpe", "wordpiece", text="the Café")
    compared = 0
    for _ in range(25):
        store.change(random_change(rng, store.state))
        for _ in range(rng.choice((0, 0, 3, 30))):
            if not store.runner.is_idle:
                store.wait_for_posted()
        now, expected = shown(store.state), afresh(store.state)
        assert now == {name: expected.get(name) for name in now}
        compared += len(now)
    store.close()
    assert compared > 75


def test_pieces_that_share_one_cell_of_a_table_are_each_a_token():
    state = started("byte-bpe", text="""id,tokens\n0,"['t', 't', 'he']"\n""", mode="ids").state
    assert state.slot.window.ids == [86, 86, 260]
