"""Auditing a dataset of chats, against a transformers loop that only makes its ids and masks."""

import atexit
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from tests.benchmarks.measuring import Row, medians, require_equal
from tests.support.training_rows import TEMPLATES

ROWS, ROW_BYTES = 10_000, 2_000
MODEL_TEMPLATES = {"smollm2": "chatml", "gemma-3": "plain"}


def audit(inputs, repeats):
    """The audit of 10,000 chats of 2 KB with one job, against `apply_chat_template` with masks."""
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "chats.jsonl")
        write_chats(data, inputs.texts["English"] + inputs.texts["code"])
        for name, path in inputs.paths(*MODEL_TEMPLATES).items():
            model, untagged = Path(path).parent, MODEL_TEMPLATES[name]
            tagged = f"{untagged}-tagged"
            for template in (tagged, untagged):
                _require_same_labels(model, data, template, tagged)
            runs = ("ours", tagged), ("ours", untagged), ("peer", tagged)
            times = medians(repeats, partial(_trial, model, data, runs))
            for first, what, limit in ((0, "with", 1), (2, "without", 1.5)):
                for index, clock in enumerate(("wall time", "CPU time, the sandbox's too")):
                    ours, peer = times[first + index], times[4 + index]
                    yield Row(f"{name}, {what} generation tags, {clock}", ours, peer, "s", limit)


def write_chats(path, text):
    """One to three exchanges, each message from its own place in the text."""
    chosen = random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        for _ in range(ROWS):
            roles = ["user", "assistant"] * chosen.randint(1, 3)
            size = ROW_BYTES // len(roles)
            starts = [chosen.randrange(len(text) - size) for _ in roles]
            messages = [
                {"role": role, "content": text[start : start + size].strip()}
                for role, start in zip(roles, starts, strict=True)
            ]
            print(json.dumps({"messages": messages}), file=file)


def _require_same_labels(model, data, template, tagged):
    from toktrace.corpus.dataset import open_dataset
    from toktrace.corpus.labels import IGNORED, Labeller, LabelOptions
    from toktrace.sources.resolve import open_source

    rows, encode = next(iter(open_dataset(data).batches())).rows(), _peer(model, tagged)
    options = LabelOptions(chat_template=TEMPLATES[template])
    labeller = Labeller(open_source(model), options, rows[0])
    for row, ours in zip(rows, labeller.label(rows), strict=True):
        theirs = encode(row.data["messages"])
        require_equal(ours.input_ids, theirs["input_ids"], model)
        require_equal((label != IGNORED for label in ours.labels), theirs["assistant_masks"], model)


def _peer(model, template):
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model)
    tokenizer.chat_template = TEMPLATES[template]
    return lambda chat: tokenizer.apply_chat_template(chat, return_assistant_tokens_mask=True)


def _trial(model, data, runs):
    """Wall and CPU seconds for each run, each from a new process."""
    times = []
    for side, template in runs:
        command = [sys.executable, "-m", __name__, side, model, data, template]
        times += json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return times


def _measure(side, model, data, template):
    """Neither side's time has the loading of its model. Only ours has the parsing of the rows."""
    figures = []

    @atexit.register  # This runs last, when the sandbox has ended and its time can be read.
    def report():
        wall, cpu = figures
        print(json.dumps([wall, cpu + sum(os.times()[2:4]) - earlier_children]))

    if side == "ours":
        import toktrace

        tokenizer = toktrace.load(model)

        def work():
            toktrace.audit(tokenizer, data, chat_template=TEMPLATES[template], jobs=1)
    else:
        encode = _peer(model, template)
        chats = [json.loads(line)["messages"] for line in Path(data).read_bytes().splitlines()]

        def work():
            for chat in chats:
                encode(chat)

    earlier_children = sum(os.times()[2:4])
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    figures += time.perf_counter() - wall, time.process_time() - cpu


if __name__ == "__main__":
    _measure(*sys.argv[1:])
