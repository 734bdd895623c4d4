import json
import shutil

from tests.support.driving import running
from toktrace.sources.samples import sample_folder
from toktrace_app.session.autosave import stored_session
from toktrace_app.session.launch import BrowserPolicy, ModelSpec
from toktrace_app.session.storage import StoredSession


def names(user):
    return [slot.model.pipeline.label for slot in user.state.slots]


async def open_model(user, source, where):
    await user.press("f2")
    await user.paste(source)
    await user.choose()
    await user.choose(where)


async def export(user, format_, path):
    await user.press("ctrl+s")
    await user.choose(format_)
    await user.paste(str(path))
    await user.choose()


async def test_the_picker_adds_and_replaces_and_x_closes():
    async with running("byte-bpe") as user:
        await user.press("f2", *"sp-bpe", "enter", "enter")
        await open_model(user, "wordpiece", "replace a")
        assert names(user) == ["wordpiece", "sp-bpe"]
        await user.press("escape", "x", "x")
        assert "No model is open" in user.screen


async def test_a_model_that_cannot_be_read_changes_nothing_else(tmp_path):
    (tmp_path / "empty.json").touch()
    async with running("byte-bpe", text="mine") as user:
        await open_model(user, str(tmp_path / "empty.json"), "replace a")
        assert "empty.json" in user.toasts
        assert names(user) == ["byte-bpe"] and user.text == "mine" and user.state.slot.window.ids


async def test_shared_settings_go_to_the_models_that_they_fit():
    settings = (("normalizer.lowercase", "false"), ("model.nothing", "1"))
    async with running("byte-bpe", "wordpiece", settings=settings) as user:
        assert names(user) == ["byte-bpe", "wordpiece (modified)"]
        assert "model.nothing" in user.toasts and "lowercase" not in user.toasts


async def test_a_session_brings_back_the_text_the_options_and_the_theme():
    model = ModelSpec("sample:suffix-bpe", settings=(("decoder.suffix", '"\\n"'),))
    async with running(model, text="a\x00b") as user:
        await user.press("escape", "t")
        session = stored_session(user.state)
    async with running(session=session) as user:
        assert user.text == "a\x00b" and user.app.theme == "toktrace-light"
        assert user.state.slot.model.pipeline.changes == (("decoder.suffix", "\n"),)


async def test_a_given_text_does_not_destroy_the_stored_one():
    async with running(text="given", session=StoredSession(texts={"text": "typed"})) as user:
        await user.press("ctrl+p")
        await user.choose("restore")
        assert user.text == "typed"


async def test_export_asks_before_overwriting(tmp_path):
    path = tmp_path / "trace.json"
    path.write_text("precious")
    async with running("byte-bpe", text="a\x00b") as user:
        await export(user, "json", path)
        assert "Overwrite" in user.screen
        await user.press("escape")
        assert path.read_text() == "precious"
        await export(user, "json", path)
        await user.choose("yes")
        assert json.loads(path.read_text())["text"] == "a\x00b"


async def test_export_never_writes_over_an_open_model(tmp_path):
    path = shutil.copy(sample_folder("byte-bpe") / "tokenizer.json", tmp_path)
    async with running(path) as user:
        await export(user, "tokenizer.json", path)
        assert "never written over" in user.toasts


async def test_a_saved_trace_opens_without_its_model(tmp_path):
    model = shutil.copytree(sample_folder("wordpiece"), tmp_path / "model")
    async with running(str(model), text="Tokenizing 🤗") as user:
        await export(user, "json", tmp_path / "trace.json")
        ids = user.state.slot.window.ids
    moved = model.rename(tmp_path / "away")
    async with running(saved_trace=tmp_path / "trace.json") as user:
        assert user.state.slot.window.ids == ids and "(saved)" in user.screen
        assert "longest match first" in user.screen and "lowercased" in user.screen
        for tab in "2345678":
            await user.press("escape", tab)
            assert not user.failures
        await user.press("i", "x")
        assert "comes from a saved trace" in user.screen
        moved.rename(model)
        await user.press("escape", "L")
        assert "(saved)" not in user.screen and user.state.slot.window.ids != ids


async def test_a_bug_in_one_pane_is_shown_there_and_the_app_goes_on(monkeypatch):
    monkeypatch.delenv("TOKTRACE_DEBUG")
    monkeypatch.setattr("toktrace_app.tui.tabs.why.listing", lambda *_: 1 / 0)
    async with running("byte-bpe", text="") as user:
        await user.press(*"mine")
        assert "ZeroDivisionError" in user.screen and "✓ round trip exact" in user.screen


async def test_a_browser_user_stays_inside_the_shared_folder(tmp_path):
    root = tmp_path / "shared"
    shutil.copytree(sample_folder("wordpiece"), root / "inside")
    outside = shutil.copytree(sample_folder("sp-bpe"), tmp_path / "outside")
    (tmp_path / "private.txt").write_text("private")
    (root / "link.txt").symlink_to(tmp_path / "private.txt")
    async with running("byte-bpe", text="mine", browser=BrowserPolicy(root)) as user:
        for source in (str(outside), "../outside", "inside"):
            await open_model(user, source, "add")
        assert names(user) == ["byte-bpe", "inside"]
        for name in ("../private.txt", "link.txt"):
            await user.press("ctrl+o")
            await user.paste(name)
            await user.choose()
            assert user.text == "mine"


async def test_a_browser_users_export_is_a_download(monkeypatch):
    async with running("byte-bpe", text="mine", browser=BrowserPolicy()) as user:
        sent = []
        monkeypatch.setattr(
            user.app, "deliver_binary", lambda file, **how: sent.append((file, how))
        )
        await user.press("ctrl+s")
        await user.choose("json")
        ((file, how),) = sent
        assert json.load(file)["text"] == "mine" and how["open_method"] == "download"
