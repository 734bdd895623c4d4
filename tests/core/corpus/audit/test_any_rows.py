"""Whatever a row holds, the audit explains it and can show it."""

import copy
import json
import random

import pytest

import toktrace
from tests.support import training_data as data
from toktrace.api.tokenizer import pipeline_of
from toktrace.export.audits import audit_document, audit_html, row_document
from toktrace.report.audit import audit_report, row_report
from toktrace.services.audit import Audit, LabelOptions, open_dataset
from toktrace_app.terminal.blocks import block_lines

ROWS = [
    data.TWO_TURNS,
    data.chat(data.Q, data.assistant("<think>a</think>b", thinking="c"), data.Q, data.A),
    data.tool_chat({"port": "Dover"}, nulls=["depth"]),
    data.ready(attention_mask=[1] * len(data.IDS)),
    {"input_ids": [2, 2, 5, 2], "completion_mask": [0, 0, 1, 1]},
    {"text": data.RENDERED},
    {"prompt": "Answer: ", "completion": "the ebb"},
    {"prompt": [data.Q], "completion": [data.A]},
    {"prompt": "Tide? ", "chosen": "the ebb", "rejected": "the flood"},
    {"chosen": [data.Q, data.A], "rejected": [data.Q, data.assistant("No.")]},
    {"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}]},
    {"instruction": "Name it", "input": "", "output": "the ebb"},
]
VALUES = [
    *(None, "", " ", "\n", "<|im_end|>", "<|endoftext|>", "assistant", "tool", "é\x1b[2J🤗"),
    *(0, 2, -100, 10**30, 1.5, True, [], {}, [[]], [None], [2], [-100], {"function": 1}),
    *([{"type": "image"}], [{"type": "text", "text": "x"}], data.Q, data.A, [data.A]),
]
OPTIONS = [
    *({}, {"train_on": "all"}, {"train_on": "last"}, {"train_on": "assistant"}, data.MARKERS),
    *({"trainer": "trl"}, {"trainer": "trl", "train_on": "assistant"}, {"trainer": "unsloth"}),
    {"response_marker": "Answer: "},
]
TEMPLATES = [data.TEMPLATE, data.WITH_TOOLS, data.LAST_REASONING, data.template(data.END, ""), None]


def mutated(row, rng):
    row = copy.deepcopy(row)
    for _ in range(rng.randrange(3)):
        holder = row
        while holder:
            key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.85:
                holder = holder[key]
                continue
            if rng.random() < 0.25:
                del holder[key]
            else:
                holder[key] = copy.deepcopy(rng.choice(VALUES))
            break
    return row


def check(seed, folder):
    rng = random.Random(seed)
    first = rng.choice(ROWS)
    rows = [first, *(mutated(first, rng) for _ in range(12))]
    config = {"chat_template": rng.choice(TEMPLATES), "adds_bos": rng.random() < 0.3}
    config |= rng.choice([{}, {"eos_token": None}, {"truncation_side": "left"}])
    pipeline = pipeline_of(toktrace.load(data.save_model(folder, **config)))
    given = rng.choice(OPTIONS)
    given = {} if "chosen" in first and given.get("trainer") == "unsloth" else given
    options = LabelOptions(**given, max_length=rng.choice([None, 1, 3, 24, 30]))
    audit = Audit(pipeline, open_dataset(rows), options)
    result = audit.run(jobs=1)
    assert result.rows == len(rows)
    assert json.dumps(audit_document(result)) and audit_html(result)
    lines = [line.plain for line in block_lines(audit_report(result), 80)]
    for number in range(1, len(rows) + 1):
        row = audit.row(number)
        flagged = {each.code for each in result.findings if number in each.rows}
        assert {each.code for each in row.findings if each.count} == flagged
        assert json.dumps(row_document(row))
        lines += [line.plain for line in block_lines(row_report(row), 80)]
    assert "\x1b" not in "".join(lines)


@pytest.mark.parametrize("seed", range(40))
def test_mutated_rows(seed, tmp_path):
    check(seed, tmp_path)
