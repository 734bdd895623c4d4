"""A dataset, by its keys and dialogs."""

from tests.support.driving import running
from tests.support.sessions import CHATS
from toktrace_app.session.launch import DatasetSpec


async def test_a_dataset_is_opened_stepped_through_and_left():
    async with running("byte-bpe", size=(80, 24), text="mine") as user:
        await user.press("ctrl+d")
        await user.choose(str(CHATS))
        assert "row 1 of 20" in user.rows[0] and "3 of 20 rows flagged" in user.rows[1]
        await user.press("a")
        await user.choose("max")
        await user.choose("128")
        await user.press("f", "f")
        assert "this is 2 of 4" in user.rows[1] and "·cha✂r" in user.screen
        await user.press("enter")
        assert "·chart → ·cha│r│t" in user.screen
        await user.press("#")
        await user.choose("2o")
        assert "must be a whole number" in user.toasts
        await user.press("i", "end", "!")
        assert user.text == "mine!"
        await user.click("Dataset")
        assert "row 7 of 20" in user.rows[0]


async def test_a_finding_is_chosen_in_its_tab_and_its_fix_is_tried():
    async with running("byte-bpe", dataset=DatasetSpec(str(CHATS))) as user:
        await user.press("a")
        await user.choose("max")
        await user.choose("128")
        await user.click("answer-cut")
        assert "row 7 of 20" in user.rows[0] and "1 of 1 with answer-cut" in user.rows[1]
        await user.click("tries max_length 154")
        assert "3 of 20 rows flagged" in user.rows[1] and "no faults in this row" in user.screen


async def test_a_file_that_is_no_dataset_changes_nothing(tmp_path):
    (path := tmp_path / "log.jsonl").write_text('{"level": "info"}\n')
    async with running("byte-bpe", text="mine") as user:
        await user.press("escape", "f")
        assert "No dataset is open" in user.rows[-1]
        await user.press("d")
        await user.choose(str(path))
        assert "level" in user.toasts and (user.text, user.state.dataset) == ("mine", None)
