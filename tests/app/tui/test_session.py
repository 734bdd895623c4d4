from pathlib import Path

import pytest

from toktrace import TokenizerError
from toktrace_app.tui.launch import ModelSpec
from toktrace_app.tui.session import Session, SessionStore

VERSION_1 = (Path(__file__).parent / "fixtures" / "session-v1.json").read_text()
SESSION = Session(
    texts={"text": "a\x00b\r\n🤗", "ids": "1 2"},
    models=(ModelSpec("sample:suffix-bpe", settings=(("decoder.suffix", "</x>"),)),),
    recent_models=("sample:suffix-bpe",),
    theme="toktrace-light",
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "session.json"


def test_reads_version_1(path):
    path.write_text(VERSION_1)
    assert SessionStore(path).load() == SESSION


def test_comes_back_as_saved(path):
    assert SessionStore(path).load() == Session()
    SessionStore(path).save(SESSION)
    assert SessionStore(path).load() == SESSION
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    "content",
    [
        "",
        "[]",
        VERSION_1[:60],
        VERSION_1.replace('"sample:suffix-bpe"', "7"),
        VERSION_1.replace("\\udd17", ""),
        VERSION_1.replace('"version": 1', '"version": 2'),
    ],
)
def test_a_file_that_cannot_be_read_is_kept(path, content):
    path.write_text(content)
    store = SessionStore(path)
    assert store.load() == Session()
    assert store.problem
    store.save(SESSION)
    assert content in [file.read_text() for file in path.parent.iterdir()]
    assert SessionStore(path).load() == SESSION


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    SessionStore(path).save(SESSION)
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(TokenizerError, match="No space"):
        SessionStore(path).save(Session())
    assert SessionStore(path).load() == SESSION
    assert list(path.parent.iterdir()) == [path]
