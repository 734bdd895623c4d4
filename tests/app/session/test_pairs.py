import json
from functools import partial

import toktrace
from tests.support.cli import run
from tests.support.sessions import replacing, settle, started
from toktrace_app.session import exports, models, modes, pairs
from toktrace_app.session.autosave import stored_session
from toktrace_app.session.storage import SessionFile

QUESTION, PASSAGE = "what", "the way is not the time"


def with_pair(*names):
    store = started(*names, text=QUESTION)
    limits = {"max_length": "8", "stride": "1", "truncation": "only_second"}
    setting = (partial(pairs.set_limit, name=name, typed=typed) for name, typed in limits.items())
    settle(store, pairs.swap_texts, replacing(PASSAGE), *setting)
    return store


def shown(state, index=0):
    return state.outcome(pairs.shown_window(state, state.slots[index]))


def test_steps_stop_at_the_ends_and_follow_an_edit():
    store, step = with_pair("wordpiece"), partial(pairs.step_window, steps=1)
    assert shown(settle(store, step, step, step)).title == "Window 2 of 2 · 7 tokens"
    assert shown(settle(store, partial(pairs.step_window, steps=-1))).number == 1
    assert shown(settle(store, step, replacing("the way"))).title == "Window 1 of 1 · 6 tokens"


def test_the_export_is_the_same_whichever_text_is_in_the_editor_and_opens_again(tmp_path):
    store = with_pair("wordpiece")
    text = exports.available(store.state)["json"].make(None)
    assert exports.available(settle(store, pairs.swap_texts))["json"].make(None) == text
    expected = toktrace.load("sample:wordpiece").tokenize(QUESTION, PASSAGE, 8, 1, "only_second")
    assert [token["id"] for token in json.loads(text)["models"][0]["tokens"]] == expected.ids

    (path := tmp_path / "t.json").write_text(text)
    opened = started(saved_trace=path)
    assert shown(opened.state).report == shown(store.state).report
    state = settle(opened, pairs.swap_texts)
    assert state.slot.window.ids == toktrace.load("sample:wordpiece").encode(PASSAGE)
    assert exports.available(state)["json"].make(None) == text
    state = settle(opened, partial(pairs.set_limit, name="stride", typed="0"))
    assert "holds only its own input" in shown(state).text
    assert shown(settle(opened, models.load_saved)).total == 2  # With the new stride.


def test_a_saved_truncated_text_loads_its_model_unchanged(tmp_path):
    run("trace", "sample:wordpiece", "-t", PASSAGE, "--max-length", 5, "-o", tmp_path / "t.json")
    store = started(saved_trace=tmp_path / "t.json")
    before = shown(store.state)
    state = settle(store, models.load_saved)
    assert (state.slot.is_modified, shown(state), before.total) == (False, before, 2)


def test_both_texts_and_the_limits_are_kept(tmp_path):
    state = with_pair("wordpiece").state
    SessionFile(tmp_path / "session.json").save(stored_session(state))
    stored = SessionFile(tmp_path / "session.json").load()
    assert pairs.whole_input(started(stored=stored).state) == pairs.whole_input(state)
    given = started(stored=stored, text="who").state
    assert (pairs.whole_input(given)[1].pair, given.previous_text) == (PASSAGE, QUESTION)


def test_a_removed_second_text_can_be_restored():
    state = settle(with_pair("wordpiece"), pairs.remove_second_text)
    assert (state.buffer.text, modes.earlier_texts(state)) == (QUESTION, [PASSAGE])
    assert pairs.whole_input(state)[1].pair is None
