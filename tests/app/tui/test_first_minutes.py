"""What a new user meets: nothing is cut without a way to read it, and the picker opens anything."""

import base64

import pytest

from tests.support.driving import running
from toktrace_app.terminal.lines import Line

SMALL = (80, 24)
SENTENCE = "The quick brown fox likes internationalization"


def joined(user):
    return " ".join(user.screen.split())


async def test_the_samples_are_called_toys_and_each_table_has_three_rows():
    async with running(size=SMALL) as user:
        assert "toy models: F2 opens a real one" in user.rows[0]
        assert sum(".." in row or "[CLS]   " in row for row in user.rows[:17]) == 6
        await user.press("escape", "tab", "3")
        assert sum(".." in row or "[CLS]   " in row for row in user.rows[:11]) >= 3


async def test_pipeline_shows_all_of_a_short_text_and_what_is_added_beyond_an_excerpt():
    async with running("sp-bpe", text=SENTENCE) as user:
        await user.press("end", "escape", "2")
        assert "input The·quick·brown" in joined(user)
        assert "post_processor <s>│▁The" in joined(user)
    async with running("sp-bpe", text=f"{SENTENCE}. " * 200) as user:
        await user.press("ctrl+end", "escape", "2")
        assert "input …" in joined(user)
        assert "AddSpecial: adds <s> outside this excerpt" in user.screen


async def test_round_trip_opens_on_its_losses_wherever_the_caret_is():
    async with running("wordpiece", size=SMALL, text="The Café " + "tokens " * 12 + "a") as user:
        await user.press("ctrl+end", "escape", "3")
        assert "decoded the·cafe" in joined(user)
        assert "0..1 T t lowercased" in joined(user)
        assert "accents stripped" in user.rows[user.find("7..9", after_row=12)[1]]


async def test_why_shows_a_long_word_from_its_start_at_every_step():
    async with running("byte-bpe", size=SMALL, text="internationalization") as user:
        await user.press("escape", "1")
        steps = [row for row in user.rows if " + " in row]
        assert len(steps) > 4
        assert all("internationalization" in row.replace("│", "") for row in steps)


async def test_a_chosen_option_is_read_whole():
    async with running("wordpiece", size=SMALL, text="the") as user:
        await user.press("escape", "6", "down", "down")
        assert "Drop control characters; make all whitespace a space." in joined(user)


@pytest.mark.parametrize(("count", "size"), [(3, (150, 48)), (4, (80, 48))])
async def test_narrow_tables_keep_their_settings(count, size):
    async with running(*["wordpiece"] * count, size=size, text="the") as user:
        assert user.screen.count("add_spec") >= 2 * count


@pytest.mark.parametrize("width", [8, 13, 30])
def test_a_folded_line_fits_and_loses_nothing(width):
    line = Line("a few words  and ", "dim").add("列車は駅を出た" * 3).add(" the end")
    lines = line.folded(width)
    assert max(each.width for each in lines) <= width
    assert "".join(each.plain for each in lines).replace(" ", "") == line.plain.replace(" ", "")


async def test_a_character_is_found_before_the_byte_that_is_spelled_like_it():
    async with running("byte-bpe", text="a") as user:
        await user.press("escape", "/", "é")
        assert user.find("fÃ©")[1] < user.find("‹E9›")[1]


async def test_pasted_labels_show_their_masked_stretches():
    async with running("sp-bpe", text="[-100, -100, 332, -100, 789]", mode="ids") as user:
        assert "‹2 masked›The‹1 masked› quick" in user.screen


async def test_the_picker_opens_a_saved_trace_and_asks_for_a_rank_files_preset(tmp_path):
    trace, ranks = tmp_path / "trace.json", tmp_path / "mine.tiktoken"
    ranks.write_text("".join(f"{base64.b64encode(bytes([n])).decode()} {n}\n" for n in range(256)))
    async with running("wordpiece", text="the cat") as user:
        await user.press("ctrl+s")
        await user.choose("json")
        await user.paste(str(trace))
        await user.choose()
    async with running("sp-bpe", text="other") as user:
        await user.press("f2")
        await user.paste(str(trace))
        await user.choose()
        assert (user.text, user.state.previous_text) == ("the cat", "other")
        assert "wordpiece (saved)" in user.screen
        await user.press("f2")
        await user.paste(str(ranks))
        await user.choose()
        await user.choose("cl100k_base")
        await user.choose("add")
        assert user.state.slots[1].spec.preset == "cl100k_base"
        assert list(user.state.slots[1].window.ids) == list(b"the cat")


async def test_flags_are_flipped_for_one_model_and_the_title_says_which():
    async with running("wordpiece", "wordpiece", size=SMALL, text="the") as user:
        await user.press("escape", "tab", "s", "S")
        assert "add_special off in B · parse_special off in B" in user.rows[0]
        assert [len(slot.window.ids) for slot in user.state.slots] == [3, 1]
