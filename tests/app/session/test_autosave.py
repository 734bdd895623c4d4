from dataclasses import replace
from functools import partial

from tests.support.sessions import replacing, settle, started
from toktrace_app.session import modes
from toktrace_app.session.autosave import Autosave
from toktrace_app.session.storage import SessionFile


def opened(path):
    """A running app, as a function that applies a change and waits until it is stored."""
    file = SessionFile(path)
    store = started("byte-bpe", stored=file.load())
    autosave = Autosave(store, file)

    def apply(change):
        store.change(change)
        autosave.check()
        return settle(store)

    return apply


def test_a_theme_change_in_one_app_keeps_the_text_typed_in_another(tmp_path):
    path = tmp_path / "session.json"
    one, other = opened(path), opened(path)
    one(replacing("typed in one"))
    other(partial(replace, theme="toktrace-light"))
    stored = SessionFile(path).load()
    assert (stored.texts, stored.theme) == ({"text": "typed in one"}, "toktrace-light")
    assert modes.earlier_texts(other(replacing("typed in the other"))) == ["typed in one"]
    state = opened(path)(lambda state: state)
    assert [state.buffer.text, *state.other_texts] == ["typed in the other", "typed in one"]


def test_a_session_that_cannot_be_written_says_so_once(tmp_path):
    app = opened(tmp_path / "folder" / "session.json")
    (tmp_path / "folder").write_text("a file is in the way")
    app(replacing("one"))
    (told,) = app(replacing("two")).notices
    assert "not being kept" in told.text
