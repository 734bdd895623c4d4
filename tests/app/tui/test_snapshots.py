"""What the screen shows, as plain text. `TOKTRACE_UPDATE_GOLDEN=1` rewrites the snapshots."""

import json
import os
from pathlib import Path

import pytest

from tests.support.driving import running
from tests.support.sessions import CHATML, CHATS
from toktrace.services.training import Training
from toktrace_app.session.launch import DatasetSpec

SNAPSHOTS = Path(__file__).with_name("snapshots")
SMALL, WIDE = (80, 24), (120, 34)
TWO = ("byte-bpe", "wordpiece")
TEXT = "the Café tokens"
CHAT = json.dumps([{"role": "user", "content": "Hi"}])
DATASET = {"dataset": DatasetSpec(str(CHATS), None, Training(max_length=128))}
ONE_TEMPLATE = {"dataset": DatasetSpec(str(CHATS), None, Training(chat_template=CHATML))}

# For each snapshot: the samples, the size, what the app is started with, and the keys.
SCENES = {
    "first-screen": ((), SMALL, {}, ""),
    "why-merges-and-tries": (TWO, WIDE, {"text": TEXT}, "end escape ] ]"),
    "why-paths": (("sp-unigram",), SMALL, {"text": "tokens"}, "escape 1"),
    "pipeline": (TWO, WIDE, {"text": TEXT}, "escape 2"),
    "round-trip": (TWO, WIDE, {"text": TEXT}, "escape 3"),
    "diff": (TWO, WIDE, {"text": TEXT}, "escape 4"),
    "findings": (("suffix-lost",), WIDE, {"text": "the cat"}, "escape 5"),
    "options": (("wordpiece",), SMALL, {"text": "the"}, "escape 6"),
    "vocabulary": (TWO, WIDE, {"text": "the"}, "escape / t o k e n enter"),
    "figures": (TWO, WIDE, {"text": TEXT}, "escape 8"),
    "ids": (("byte-bpe",), SMALL, {"text": "[86, 74, 71, -100, 99999]", "mode": "ids"}, ""),
    "chat": (("byte-bpe",), (80, 34), {"text": CHAT, "mode": "chat"}, ""),
    "dataset": (("byte-bpe",), SMALL, DATASET, "f f"),
    "dataset-two-models": (("byte-bpe", "sp-bpe"), WIDE, ONE_TEMPLATE, "f f left left enter"),
    "help": (TWO, (80, 40), {"text": "the"}, "f1"),
}


def check(name, user):
    path = SNAPSHOTS / f"{name}.txt"
    shown = "".join(f"{row.rstrip()}\n" for row in user.rows)
    if os.environ.get("TOKTRACE_UPDATE_GOLDEN"):
        path.write_bytes(shown.encode())
    assert shown == path.read_bytes().decode()


@pytest.mark.parametrize("name", SCENES)
async def test_the_screen_is_as_recorded(name):
    models, size, launch, keys = SCENES[name]
    async with running(*models, size=size, **launch) as user:
        for key in keys.split():
            await user.press(key)
        check(name, user)


async def test_a_saved_trace_is_as_recorded(tmp_path):
    path = tmp_path / "trace.json"
    async with running(*TWO, text=TEXT) as user:
        await user.press("ctrl+s")
        await user.choose("json")
        await user.paste(str(path))
        await user.choose()
    async with running(size=WIDE, saved_trace=path) as user:
        await user.press("end", "escape", "1")
        check("saved-trace", user)
