import shutil

import pytest

from tests.support.sessions import started
from toktrace import TokenizerError
from toktrace.sources.samples import sample_folder
from toktrace_app.session import exports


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
