import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from toktrace import TokenizerError
from toktrace.services.windows import WindowOptions
from toktrace_app.session.launch import ModelSpec
from toktrace_app.session.storage import SessionFile, StoredSession

VERSION_1 = (Path(__file__).parent / "fixtures" / "session-v1.json").read_text()
SESSION = StoredSession(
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
    assert SessionFile(path).load() == SESSION


def test_reads_version_1_with_a_pair():
    stored = SessionFile(Path(__file__).parent / "fixtures" / "session-v1-pair.json").load()
    assert (stored.paired_text, stored.is_paired_first) == ("what", True)
    assert stored.limits == WindowOptions(None, 8, 1, "only_second", "left")


def test_comes_back_as_saved(path):
    assert SessionFile(path).load() == StoredSession()
    SessionFile(path).save(SESSION)
    assert SessionFile(path).load() == SESSION
    assert {file.name for file in path.parent.iterdir()} <= {"session.json", "session.lock"}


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
    store = SessionFile(path)
    assert store.load() == StoredSession()
    assert store.problem
    store.save(SESSION)
    assert content in [file.read_text() for file in path.parent.iterdir()]
    assert SessionFile(path).load() == SESSION


def test_a_failed_save_leaves_the_old_file(path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    SessionFile(path).save(SESSION)
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(TokenizerError, match="No space"):
        SessionFile(path).save(StoredSession())
    assert SessionFile(path).load() == SESSION
    assert {file.name for file in path.parent.iterdir()} <= {"session.json", "session.lock"}


def test_only_its_owner_can_read_it(path):
    path.write_text(VERSION_1)
    path.chmod(0o644)
    SessionFile(path).save(SESSION)
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_file_that_a_newer_version_wrote_meanwhile_is_left_alone(path):
    file, newer = SessionFile(path), VERSION_1.replace('"version": 1', '"version": 2')
    file.load()
    path.write_text(newer)
    file.save(SESSION)
    assert path.read_text() == newer and SessionFile(path).load() == SESSION


@pytest.mark.parametrize("seed", range(10))
def test_the_last_text_of_every_app_is_kept(path, seed):
    rng, files = random.Random(seed), [SessionFile(path) for _ in range(4)]
    sessions, typed = [file.load() for file in files], {}
    for step in range(30):
        app, mode = rng.randrange(4), rng.choice(("text", "chat"))
        if rng.random() < 0.6:
            typed[app, mode] = f"text {step}"
            sessions[app] = replace(
                sessions[app], texts=sessions[app].texts | {mode: f"text {step}"}
            )
        else:
            sessions[app] = replace(sessions[app], theme=f"theme {step}")
        files[app].save(sessions[app])
        stored = SessionFile(path).load()
        assert sorted([*stored.texts.values(), *stored.other_texts]) == sorted(typed.values())


def test_apps_that_save_at_the_same_moment_take_turns(path):
    def type_words(app):
        file = SessionFile(path)
        for count in range(15):
            file.save(StoredSession(texts={"text": f"app {app}, word {count}"}))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(type_words, range(3)))
    stored = SessionFile(path).load()
    assert {stored.texts["text"], *stored.other_texts} == {f"app {n}, word 14" for n in range(3)}
