import json
import re
import shutil
from functools import partial

import pytest

from tests.support.cli import run
from tests.support.sessions import settle, started
from toktrace import TokenizerError
from toktrace.sources.samples import sample_folder
from toktrace_app.session import exports, models
from toktrace_app.session.launch import BrowserPolicy, ModelSpec


def test_no_file_that_was_read_may_be_written_by_any_name(tmp_path):
    folder = shutil.copytree(sample_folder("byte-bpe"), tmp_path / "model")
    (tmp_path / "input.txt").write_text("mine")
    (tmp_path / "link.json").symlink_to(folder / "tokenizer_config.json")
    (tmp_path / "hard.json").hardlink_to(folder / "tokenizer.json")
    state = started("wordpiece", str(folder), input_files=(str(tmp_path / "input.txt"),)).state
    for name in ("model/tokenizer_config.json", "link.json", "hard.json", "input.txt"):
        with pytest.raises(TokenizerError, match="never written over"):
            exports.writable_path(state, str(tmp_path / name))
    assert exports.writable_path(state, str(folder / "new.json")) == folder / "new.json"


def test_an_open_trace_is_not_written_over_and_exports_as_it_was_recorded(tmp_path):
    path = tmp_path / "trace.json"
    live = exports.available(started("wordpiece", text="the Café").state)
    path.write_text(live["json"].make(path), encoding="utf-8")
    state = started(saved_trace=path).state
    with pytest.raises(TokenizerError, match="never written over"):
        exports.writable_path(state, str(path))
    assert '3,1181,"##fe",6,9,"fé"' in exports.available(state)["csv"].make(None)
    assert exports.copy_ids(state).text == "[2, 318, 846, 1181, 3]"


def test_a_model_that_cannot_render_is_left_out_and_named():
    chat = json.dumps([{"role": "user", "content": "Hi"}])
    store = started("wordpiece", "byte-bpe", text=chat, mode="chat")
    found = exports.available(store.state, store.post)
    document = json.loads(found["json"].make(None))
    assert [model["name"] for model in document["models"]] == ["byte-bpe"]
    assert document["left_out"][0].startswith("A wordpiece: ")
    assert "Left out: A wordpiece" in found["markdown"].make(None)
    store.take_posted()
    assert store.take_notices()[-1].text.startswith("The export leaves out A wordpiece: ")
    with pytest.raises(TokenizerError, match="No model has tokens to export"):
        exports.available(started("wordpiece", text=chat, mode="chat").state)["csv"].make(None)


def test_models_with_different_flags_are_replayed_and_reopened_each_with_its_own(tmp_path):
    store, path = started("wordpiece", text="the [MASK]"), tmp_path / "trace.json"
    flips = [partial(models.toggle_flag, name=name) for name in ("add_special", "parse_special")]
    live = settle(store, *flips, models.put_beside_original)
    path.write_text(exports.available(live)["json"].make(path), encoding="utf-8")
    assert run("check", str(path)).status == 0
    saved = started(saved_trace=path).state
    for then, now in zip(live.slots, saved.slots, strict=True):
        assert (now.flags, list(now.window.ids)) == (then.flags, list(then.window.ids))
    commands = re.findall("toktrace trace .*", exports.available(saved)["markdown"].make(None))
    assert ["--no-add-special --no-parse-special" in each for each in commands] == [False, True]


def test_check_finds_the_shared_model_of_a_downloaded_trace(tmp_path, monkeypatch):
    shutil.copytree(sample_folder("wordpiece"), tmp_path / "work/models/mine")
    monkeypatch.chdir(tmp_path / "work")
    store = started("sp-bpe", text="the", browser=BrowserPolicy(tmp_path / "work/models", "models"))
    found = exports.available(settle(store, partial(models.add, spec=ModelSpec("mine"))))
    text = found["json"].make(None)
    assert str(tmp_path) not in text
    (tmp_path / "downloaded.json").write_text(text, encoding="utf-8")
    assert run("check", str(tmp_path / "downloaded.json")).status == 0
    assert found["csv"].make(None).startswith("\ufeffmodel,")
