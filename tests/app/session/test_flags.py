"""Each model has its own add_special and parse_special."""

import json
from dataclasses import asdict
from functools import partial

import pytest
from tokenizers import Tokenizer

from tests.support.sessions import settle, started
from toktrace.pipeline.flags import DEFAULT_FLAGS, TEXT_ONLY
from toktrace.sources.samples import sample_folder
from toktrace_app.session import models, storage, tabs
from toktrace_app.session.autosave import stored_session
from toktrace_app.session.launch import ModelSpec
from toktrace_app.session.state import Tab

TEXT = "the [MASK] cat"


def engine_ids(add_special=True, parse_special=True):
    engine = Tokenizer.from_file(str(sample_folder("wordpiece") / "tokenizer.json"))
    engine.encode_special_tokens = not parse_special
    return engine.encode(TEXT, add_special_tokens=add_special).ids


def beside(name, text=TEXT):
    store = started("wordpiece", text=text)
    flip = partial(models.toggle_flag, name=name)
    settle(store, flip, models.put_beside_original, partial(tabs.show, tab=Tab.DIFF))
    return store


@pytest.mark.parametrize("name", ["add_special", "parse_special"])
def test_a_flag_goes_beside_the_original_is_blamed_by_diff_and_is_reset(name):
    store = beside(name)
    state, changed = store.state, engine_ids(**{name: False})
    assert [list(slot.window.ids) for slot in state.slots] == [engine_ids(), changed]
    found = state.outcome(tabs.diff(state)).comparison
    assert [(each.setting, each.a, each.b) for each in found.differences] == [(name, "on", "off")]
    assert not found.same
    assert found.token_counts == (len(engine_ids()), len(changed))
    state = settle(store, tabs.toggle_hunt)
    assert name in state.outcome(tabs.diff(state)).text
    state = settle(store, tabs.toggle_hunt, models.reset_options)
    assert list(state.slot.window.ids) == engine_ids()
    assert state.outcome(tabs.diff(state)).comparison.same


def test_a_flag_that_changes_nothing_in_this_text_is_no_difference():
    state = beside("parse_special", "the cat").state
    assert state.outcome(tabs.diff(state)).comparison.same


def test_a_models_flags_are_stored_and_the_command_lines_hold_for_all():
    document = {"format": storage.FORMAT, "version": 1}
    document |= asdict(stored_session(beside("parse_special").state))
    stored = storage.parse_session(json.loads(json.dumps(document)))
    flags = [slot.flags for slot in started(stored=stored).state.slots]
    assert flags == [DEFAULT_FLAGS, DEFAULT_FLAGS.flipped("parse_special")]
    store = started(stored=stored, flags=TEXT_ONLY)
    state = settle(store, partial(models.add, spec=ModelSpec("sample:sp-bpe")))
    assert [slot.flags.add_special for slot in state.slots] == [False] * 3


def test_closing_cancels_an_added_models_loading_before_it_closes_a_model():
    store = started("wordpiece")
    add = partial(models.add, spec=ModelSpec("sample:sp-bpe"))
    state = settle(store, lambda state: models.close_active(add(state)))
    assert [slot.spec.source for slot in state.slots] == ["sample:wordpiece"]
    assert not settle(store, models.close_active).slots
