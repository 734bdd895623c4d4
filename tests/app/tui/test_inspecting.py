import json
import re
from pathlib import Path

import pytest

from tests.support.driving import running
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace_app.session.selection import selected_span
from toktrace_app.tui.keys import Command

CASES = Path(__file__).parents[2] / "cases"


def cursor_rows(user):
    return [" ".join(row.split()) for row in user.rows if "▸" in row]


async def test_one_selection_links_the_editor_and_every_model():
    async with running("byte-bpe", "wordpiece", text="a model works") as user:
        await user.press("escape", "l")
        assert selected_span(user.state) == (1, 7) and user.state.buffer.caret == 1
        rows = " ".join(cursor_rows(user))
        assert "Ġmodel 1..7" in rows and "model 2..7" in rows
        await user.click("[SEP]")
        assert user.state.active == 1 and "added because add_special is on" in user.screen
        await user.press("y")
        assert user.app.clipboard == str([user.state.slot.model.pipeline.id_of("[SEP]")])


async def test_n_visits_differences_however_far_apart():
    filler = "a model " * 900
    async with running("byte-bpe", "wordpiece", text=f"{filler}here {filler}here") as user:
        await user.press("escape", "n")
        assert user.state.buffer.selected_text == "here"
        first = user.state.buffer.selected_span
        await user.press("n")
        assert user.state.buffer.selected_span[1] == len(user.text)
        await user.press("N")
        assert user.state.buffer.selected_span == first
        await user.press("N")
        assert "split the text alike before this place" in user.screen


async def test_why_explains_each_kind_of_model():
    async with running(
        "byte-bpe", "wordpiece", "sp-unigram", text="tokenizing", size=(200, 48)
    ) as user:
        assert "t│o│k│e│n│i│z│i│n│g" in user.screen
        assert re.search(r" \d+  token\w* +tokenizing ", user.screen)
        assert "score    behind  pieces" in user.screen
        await user.press("escape", "]", "]")
        assert any(row.startswith("▸ 2 ") for row in cursor_rows(user))
        await user.press("[")
        assert any(row.startswith("▸ 1 ") for row in cursor_rows(user))


async def test_pipeline_and_round_trip_name_what_changed_the_text():
    async with running("wordpiece", text="the Café") as user:
        await user.press("escape", "2")
        assert "the·cafe" in user.screen and "C → c" in user.screen
        await user.press("3", "end", "home")
        assert "normalizer.lowercase" in user.screen
        assert user.state.buffer.selected_text == "C"


async def test_marks_name_the_setting_and_can_be_switched_off():
    async with running("wordpiece", text="tokenizing") as user:
        marked = [row for row in user.rows if "model.continuing_subword_prefix" in row]
        assert marked and all("##" in row for row in marked)
        assert "▔" in user.screen
        await user.press("escape", "M")
        assert "▔" not in user.screen and "continuing_subword_prefix" not in user.screen


async def test_an_option_changes_live_and_can_go_beside_the_original():
    async with running("suffix-bpe", text="the cat") as user:
        await user.press("escape", "o")
        await user.choose("decoder.suffix")
        await user.choose("</x>")
        assert "(modified)" in user.screen and "✗ round trip" in user.screen
        assert "no vocabulary entry carries" in user.toasts
        await user.press("b")
        assert [slot.model.pipeline.changes for slot in user.state.slots] == [
            (),
            (("decoder.suffix", "</x>"),),
        ]
        await user.press("4")
        assert "≠ decoder.suffix" in user.screen and "confirmed by changing it" in user.screen
        await user.press("r")
        assert "(modified)" not in user.screen and "✓ same" in user.screen


async def test_a_bad_value_is_refused_with_its_reason():
    async with running("wordpiece", text="x") as user:
        await user.press("escape", "o")
        await user.choose("max_input")
        await user.choose("many")
        assert (
            "must be a whole number" in user.toasts and not user.state.slot.model.pipeline.changes
        )


async def test_one_key_applies_a_findings_fix():
    async with running(
        str(CASES / "added-bytelevel-garbled" / "tokenizer.json"), text="a smörgås"
    ) as user:
        await user.press("escape", "5")
        assert "Enter fixes it" in user.screen and "✗ round trip" in user.screen
        await user.press("enter")
        assert "✓ round trip exact" in user.screen


async def test_a_hunt_offers_its_counterexample():
    async with running("byte-bpe", "split-sequence", text="mine") as user:
        await user.press("escape", "H")
        await user.press("enter")
        a, b = (slot.window.ids for slot in user.state.slots)
        assert user.text != "mine" and a != b
        await user.press("ctrl+z")
        assert user.text == "mine"


async def test_a_vocabulary_search_says_how_an_entry_is_reached():
    async with running("byte-bpe", text="mine") as user:
        await user.press("escape", "/", *" model")
        assert "·model → Ġmodel" in user.screen and user.text == "mine"
        await user.press("ctrl+u", *"1")
        assert "<|im_start|>" in cursor_rows(user)[-1]
        await user.press("ctrl+u", *"is:unreachable")
        assert "13 of " in user.screen and "It is unreachable." in user.screen


async def test_pasted_ids_are_read_and_their_faults_marked():
    async with running("byte-bpe", text="") as user:
        letters = [user.state.slot.model.pipeline.id_of(letter) for letter in "the"]
        await user.paste(f"tensor({[*letters, -100, 99999]})")
        assert "F3 reads it" in user.screen
        await user.press("f3")
        assert "t│h│e│‹-100›│‹99999›" in user.screen
        assert "✗ out of range, not canonical" in user.screen


async def test_a_chat_shows_origins_and_a_doubled_bos_and_keeps_the_text():
    async with running("split-sequence", text="mine") as user:
        await user.press("f3", "f3")
        template = "{{ bos_token }}{% for m in messages %}{{ m.content }}{% endfor %}"
        messages = [{"role": "user", "content": "Hello"}]
        await user.paste(json.dumps({"messages": messages, "chat_template": template}))
        for expected in ("post-processor", "template", "message 1 (user)", "a second BOS only if"):
            assert expected in user.screen
        await user.click("lo")
        assert "message 1" in cursor_rows(user)[0]
        await user.press("f3")
        assert user.text == "mine"


async def test_figures_do_not_call_a_lossy_model_cheap():
    async with running("byte-bpe", "wordpiece", text="列車は駅を出た") as user:
        await user.press("escape", "8")
        assert "Fewest tokens with nothing lost: A byte-bpe" in user.screen
        assert "B wordpiece loses" in user.screen


@pytest.mark.parametrize("size", [(80, 24), (160, 48)])
async def test_four_models_all_show_the_selected_id(size):
    async with running(
        "byte-bpe", "wordpiece", "sp-bpe", "suffix-bpe", text="the", size=size
    ) as user:
        for slot in user.state.slots:
            id_ = slot.model.pipeline.encode("the", TEXT_ONLY)[0]
            assert f" {id_}  " in user.screen


async def test_no_color_leaves_boundaries_and_the_selection_readable(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with running("byte-bpe", "wordpiece", text="the 1234") as user:
        assert "┃" in user.screen
        for key in ("escape", "ctrl+p"):
            await user.press(key)
            strips = user.app.screen._compositor.render_strips()
            styles = [segment.style for strip in strips for segment in strip if segment.style]
            colours = {colour for style in styles for colour in (style.color, style.bgcolor)}
            assert all(colour is None or colour.is_default for colour in colours)
            assert any(style.reverse for style in styles)
        assert "▸Help" in user.screen


async def test_findings_give_no_tick_to_a_chat_that_cannot_be_parsed():
    async with running("byte-bpe", text='[{"role": "user", "content": "Hi"}]', mode="chat") as user:
        await user.press("escape", "5")
        assert "✓ byte-bpe: no faults found" in user.screen
        await user.press("i", "delete")
        assert "✓" not in user.screen and "The input was not examined" in user.screen


async def test_a_hunts_results_leave_the_screen_with_their_pair():
    async with running("byte-bpe", "split-sequence", "wordpiece", text="x") as user:
        await user.press("escape", "H", "tab")
        assert "Differs on" in user.screen
        user.app.inspector.perform(Command.NEXT_MODEL)
        drawn = "\n".join(line.plain for line in user.app.inspector.tabs.lines)
        assert "Hunting" in drawn and "Differs on" not in drawn


async def test_two_models_are_compared_on_a_chat():
    async with running("byte-bpe", text='[{"role": "user", "content": "Hi"}]', mode="chat") as user:
        await user.press("escape", "b", "4")
        assert "✓ same" in user.screen and "equal prompts" in user.screen


async def test_keys_typed_ahead_in_a_tab_act_on_the_rows_meant():
    async with running("wordpiece", text="tokenizing") as user:
        await user.press("escape", "6", "down", "down", "enter", "down", "enter")
        changed = [name for name, _ in user.state.slot.model.info.changes]
        assert changed == ["normalizer.clean_text", "normalizer.handle_chinese_chars"]
    async with running("byte-bpe", text="the tokens") as user:
        await user.press("escape", "G", "]", "]")
        assert any(row.startswith("▸ 2 ") for row in cursor_rows(user))


async def test_a_fix_in_a_config_is_applied_like_any_other():
    async with running(str(CASES / "class-too-new"), text="a") as user:
        await user.press("escape", "5")
        assert "class-unknown" in user.screen
        await user.press("enter")
        assert "class-unknown" not in user.screen
