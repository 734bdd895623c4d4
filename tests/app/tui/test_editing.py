from rich.cells import cell_len
from tokenizers import Tokenizer

from tests.support.driving import running
from toktrace.sources.samples import sample_folder
from toktrace_app.session.selection import selected_span

AWKWARD = "a\r\nb\x00c\u2028d\x1b[31m[bold]e"


def engine_ids(sample, text):
    return Tokenizer.from_file(str(sample_folder(sample) / "tokenizer.json")).encode(text).ids


async def test_the_first_screen_shows_two_samples_and_takes_typing():
    async with running(size=(80, 24)) as user:
        assert "A byte-bpe" in user.screen and "B wordpiece" in user.screen
        assert "✓ round trip exact" in user.screen and "✗ round trip: lowercased" in user.screen
        await user.press(*"Hello ")
        assert user.text.startswith("Hello Retok")
        for slot, sample in zip(user.state.slots, ("byte-bpe", "wordpiece"), strict=True):
            assert slot.window.ids == engine_ids(sample, user.text)


async def test_awkward_text_is_kept_and_shown_safely():
    async with running("byte-bpe", text="") as user:
        await user.paste(AWKWARD)
        await user.press("ctrl+k")
        await user.choose("U+202E")
        assert user.text == AWKWARD + "\u202e"
        assert "b␀c‹LS›d␛[31m[bold]e‹RLO›" in user.screen
        assert not set(user.screen) & set("\r\x00\x1b\u2028\u202e")
        assert user.state.slot.window.ids == engine_ids("byte-bpe", user.text)


async def test_a_terminals_line_ends_become_line_feeds_unless_undone():
    async with running("byte-bpe", text="") as user:
        await user.paste("one\rtwo")
        assert user.text == "one\ntwo"
        await user.press("ctrl+z")
        assert user.text == "one\rtwo"


async def test_selecting_cutting_and_undoing():
    async with running("byte-bpe", text="one two\nx\nthree") as user:
        await user.press("ctrl+right", "ctrl+shift+right", "ctrl+x", "ctrl+end", "ctrl+v")
        assert user.text == "one\nx\nthree two"
        await user.press("ctrl+z", "ctrl+z", "up", "end", "down", "down", "!")
        assert user.text == "one two\nx\nthree!"


async def test_the_mouse_places_the_caret_and_selects():
    async with running("byte-bpe", text="one two three") as user:
        await user.click("wo")
        assert user.state.buffer.caret == 5
        await user.click("hree", times=2)
        assert user.state.buffer.selected_text == "three"
        await user.pilot.mouse_down(offset=user.find("one two"))
        await user.pilot.hover(offset=user.find(" three"))
        await user.pilot.mouse_up(offset=user.find(" three"))
        await user.settle()
        assert user.state.buffer.selected_text == "one two"


async def test_keys_typed_ahead_reach_the_pane_meant():
    async with running("byte-bpe", "wordpiece", text="a model") as user:
        await user.press("escape", "l", "i", "x", "escape", "j", "k", "ctrl+k", *"2603", "enter")
        await user.settle()
        assert user.text.replace("☃", "") == "ax model" and "☃" in user.text


async def test_a_long_text_is_encoded_only_around_the_caret():
    text = "Common words stay whole, and rare ones fall apart. " * 600
    async with running("byte-bpe", text=text) as user:
        await user.press("ctrl+end", *"The end")
        window, expected = user.state.slot.window, engine_ids("byte-bpe", user.text)
        assert len(window.ids) < len(expected) / 5
        assert window.ids == expected[-len(window.ids) :]
        assert f"{len(expected):,} tokens" in user.screen
        await user.press("escape", "g")
        assert selected_span(user.state)[0] == 0


async def test_a_model_with_no_safe_cut_catches_up_behind_the_keys():
    async with running("byte-bpe", text="nighttrain" * 1300) as user:
        user.app.inspector.paste("Hello ")
        title, stream, *_ = user.app.inspector.models[0].lines
        assert "provisional" in title.plain and "Hello" in stream.plain.replace("│", "")
        await user.settle()
        window, pipeline = user.state.slot.window, user.state.slot.model.pipeline
        assert window.ids == pipeline.encode(user.text)[: len(window.ids)]
        assert "catching up" not in user.screen


async def test_columns_stay_aligned_for_any_script():
    text = "日本語 👩‍💻 مرحبا e\u0301\u0301 \u0301 हिन्दी"
    async with running("byte-bpe", "sp-bpe", text=text) as user:
        for tab in "1237":
            await user.press("escape", tab)
            assert {cell_len(row) for row in user.rows} == {160}
        starts = {
            cell_len(row[: row.rindex("..")]) for row in user.rows[8:22] if row.count("..") == 2
        }
        assert len(starts) == 1


async def test_opening_a_file_can_be_undone_and_a_bad_one_changes_nothing(tmp_path):
    (tmp_path / "good.txt").write_bytes(AWKWARD.encode())
    (tmp_path / "bad.txt").write_bytes(b"a\xffb")
    async with running("byte-bpe", text="mine") as user:
        await user.press("ctrl+o")
        await user.paste(f"{tmp_path}/bad.txt")
        await user.choose()
        assert user.text == "mine" and "not valid UTF-8 at byte 1" in user.toasts
        await user.press("ctrl+o")
        await user.paste(f"{tmp_path}/goo")
        await user.choose()
        assert user.text == AWKWARD
        await user.press("ctrl+z")
        assert user.text == "mine"


async def test_a_text_with_no_cut_is_shown_in_whole_characters():
    async with running("byte-bpe", text="\u200b" * 3000, caret_byte=4000) as user:
        window = user.state.slot.window
        assert len(window.ids) < 3000 and window.data[slice(*window.byte_span)].decode()
        assert "✓ round trip exact here" in user.screen
