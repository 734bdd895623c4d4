"""Make the pictures in this folder from the real app: `python screenshots/take.py`."""

import asyncio
import os
import sys
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
sys.path.insert(0, str(FOLDER.parent))
os.environ.pop("NO_COLOR", None)

from screenshots.svg import picture  # noqa: E402
from tests.support.driving import running  # noqa: E402
from tests.support.sessions import CHATS  # noqa: E402
from toktrace.services.training import Training  # noqa: E402
from toktrace_app.session.launch import DatasetSpec  # noqa: E402

WIDE, SMALL = (146, 36), (80, 24)
LANGUAGES = "The night train left the station.\nПоезд ушёл со станции.\n列車は駅を出た。"
LOG = "labels: tensor([-100, -100, 884, 223, 86, 74, 71, 1395, 85, 99999])"
PASSAGE = "The night train left the station at nine, and was in the city by morning."
DATASET = DatasetSpec(str(CHATS), None, Training(max_length=128))

# For each picture: the samples, the size, a text or a dataset (or neither), and the keys.
# PASSAGE among the keys pastes that text.
SCENES = {
    "inspector": (("byte-bpe", "wordpiece"), WIDE, None, "escape ] ] ] ]"),
    "small": (("byte-bpe", "wordpiece"), SMALL, None, ""),
    "diff-light": (("byte-bpe", "split-sequence"), WIDE, None, "escape t 4 down"),
    "pipeline": (("wordpiece", "sp-bpe"), WIDE, "The Café's ﬁrst order: 12 ☕", "escape 2"),
    "findings": (("suffix-lost",), (100, 30), "Why did the words run together?", "escape 5"),
    "ids": (("byte-bpe",), SMALL, LOG, "f3"),
    "chat": (("byte-bpe",), (100, 36), "", "f3 f3 end escape l l l l l l l l"),
    "dataset": (("byte-bpe",), (110, 40), DATASET, "f f"),
    "pair": (("wordpiece",), (110, 36), "When?", "ctrl+t PASSAGE escape 9 w enter 1 6 enter >"),
    "figures": (
        ("byte-bpe", "sp-bpe", "sp-unigram", "wordpiece"),
        (132, 48),
        LANGUAGES,
        "escape 8",
    ),
}


async def take(name):
    models, size, shown, keys = SCENES[name]
    launch = {"dataset" if isinstance(shown, DatasetSpec) else "text": shown}
    async with running(*models, size=size, **launch) as user:
        for key in keys.split():
            await (user.paste(PASSAGE) if key == "PASSAGE" else user.press(key))
        (FOLDER / f"{name}.svg").write_text(picture(user.app), encoding="utf-8")


if __name__ == "__main__":
    for name in sys.argv[1:] or SCENES:
        asyncio.run(take(name))
        print(f"screenshots/{name}.svg")
