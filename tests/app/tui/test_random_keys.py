import os
import random

import pytest
from rich.cells import cell_len

from tests.support.driving import running
from tests.support.sessions import CHATML, CHATS
from toktrace.services.training import Training
from toktrace_app.session.launch import DatasetSpec
from toktrace_app.tui.keys import Command

KEYS = {key for each in Command if not each.group.is_local for key in each.keys}
TEXT = "Tokenizing isn't\r\nfree:\x00 日本語 e\u0301 <|im_start|>[CLS] 🤗 " * 3
QUITS = {"q", "ctrl+q", "ctrl+c"}
# These open dialogs, which read and write files, or start a search that takes seconds.
ASKS = {"f2", "m", "ctrl+s", "e", "ctrl+o", "ctrl+p", ":", "ctrl+k", "o", "f1", "?", "H"}
ASKS |= {"ctrl+d", "d", "a", "#", "w"}
EDITS = {"i", "ctrl+z", "ctrl+y", "ctrl+shift+z", "ctrl+x", "ctrl+v", "f3", "enter", "ctrl+t", "p"}
TYPING = [*"ab 1[é日\u0301🤗", "backspace", "delete", "shift+left", "shift+down", "ctrl+right"]
# Set TOKTRACE_SEEDS=50 for a long run.
SEEDS = range(int(os.environ.get("TOKTRACE_SEEDS", "1")))
SIZES = [(80, 24), (160, 48), (100, 30), (40, 12), (12, 5), (200, 20)]


async def wander(user, rng, keys, step_count):
    for _ in range(step_count):
        user.send(*rng.choices(keys, k=6))
        if rng.random() < 0.1:
            await user.pilot.resize_terminal(*rng.choice(SIZES))
        await (user.settle() if rng.random() < 0.3 else user.pilot.pause(0))
        assert {cell_len(row) for row in user.rows} == {user.app.size.width}
    await user.settle()


@pytest.mark.parametrize("seed", SEEDS)
async def test_browsing_never_changes_the_text(seed):
    keys = sorted(KEYS - QUITS - ASKS - EDITS - {"x"})
    async with running("byte-bpe", "wordpiece", "sp-unigram", text=TEXT) as user:
        await user.press("escape")
        await wander(user, random.Random(seed), keys, 20)
        assert user.text == TEXT


@pytest.mark.parametrize("seed", SEEDS)
async def test_the_tokens_always_catch_up_with_any_keys(seed):
    keys = [*sorted(KEYS - QUITS - ASKS), *TYPING * 2, *["escape"] * 6]
    async with running("suffix-bpe", "sp-bpe", "split-sequence", text=TEXT) as user:
        await wander(user, random.Random(seed), keys, 20)
        await user.press("ctrl+p")
        await user.choose("tokenize text")
        state = user.state
        for slot in state.slots:
            expected = slot.model.pipeline.encode(user.text, slot.flags)
            assert slot.encoding.tokens().ids == expected
            assert slot.window.data == state.buffer.data and slot.token_count == len(expected)


@pytest.mark.parametrize("seed", SEEDS)
async def test_browsing_a_dataset_never_changes_the_text(seed):
    keys = [*sorted(KEYS - QUITS - ASKS - EDITS - {"x"}), *"fF.," * 3]
    dataset = DatasetSpec(str(CHATS), None, Training(max_length=40, chat_template=CHATML))
    async with running("byte-bpe", "wordpiece", text=TEXT, dataset=dataset) as user:
        await wander(user, random.Random(seed), keys, 20)
        assert user.failures == []
        await user.press("ctrl+p")
        await user.choose("close the dataset")
        assert user.text == TEXT
