"""The rules that no trainer fixes, and what is said where a trainer would raise or swap."""

import json
from dataclasses import replace

import pytest

from tests.support.training_rows import (
    SAMPLES,
    SHAPES,
    TEMPLATES,
    RowMaker,
    label,
    labeller_for,
    numbered,
)
from toktrace import TokenizerError
from toktrace.corpus.labels import IGNORED, LabelOptions, trl_templates
from toktrace.corpus.labels.rules import trained_ranges
from toktrace.corpus.rows import Row
from toktrace.formats.load import load_path
from toktrace.pipeline.flags import EncodeFlags

CHATML, WITH_BOS = (load_path(SAMPLES / name) for name in ("byte-bpe", "split-sequence"))
END = "<|im_end|>"
CHAT = [
    {"role": role, "content": text}
    for role, text in zip(["user", "assistant"] * 2, ["Hi", "Hello", "Tide?", "High"], strict=True)
]
SPLIT = {"prompt": CHAT[:3], "completion": CHAT[3:]}
RENDERED = {"text": "Q: one\nA: two\nQ: three\nA: four"}
MARKED = {"instruction_marker": "\nQ:", "response_marker": "\nA:"}


def trained_texts(sequence, pipeline=CHATML):
    ranges = trained_ranges(sequence.labels)
    return [pipeline.decode(sequence.labels[each.start : each.stop]) for each in ranges]


def only_row(row, pipeline=CHATML, **options):
    (labelled,) = label(pipeline, [row], **options)
    return labelled


@pytest.mark.parametrize(
    ("row", "options", "expected"),
    [
        ({"messages": CHAT}, {}, [f"Hello{END}", f"High{END}"]),
        ({"messages": CHAT}, {"train_on": "last"}, [f"High{END}"]),
        ({"messages": CHAT}, {"train_on": "completion"}, [f"High{END}"]),
        ({"messages": CHAT[:1]}, {"train_on": "all"}, [f"<|im_start|>user\nHi{END}\n"]),
        (SPLIT, {}, [f"High{END}\n"]),
        (SPLIT, {"train_on": "assistant"}, [f"Hello{END}", f"High{END}"]),
        ({"prompt": "Tide?", "completion": " High"}, {}, [f" High{END}"]),
        ({"prompt": "the ti", "completion": "de"}, {"train_on": "all"}, [f"the tide{END}"]),
        ({"text": "High"}, {}, [f"High{END}"]),
        ({"text": f"High{END}\n"}, {}, [f"High{END}\n"]),
        ({"instruction": "Tide?", "input": "Brest", "output": "High"}, {}, [f"High{END}"]),
        (
            {"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Yes"}]},
            {},
            [f"Yes{END}"],
        ),
        (RENDERED, MARKED, [" two", f" four{END}"]),
        (RENDERED, MARKED | {"train_on": "last"}, [f" four{END}"]),
        (RENDERED, {"response_marker": "\nA:"}, [f" two\nQ: three\nA: four{END}"]),
        ({"messages": CHAT[:2]}, {"response_marker": "assistant\n"}, [f"Hello{END}\n"]),
    ],
)
def test_what_is_trained(row, options, expected):
    labelled = only_row(row, **options)
    assert (labelled.problem, labelled.dropped) == (None, False)
    assert trained_texts(labelled.sequences[0]) == expected


@pytest.mark.parametrize(
    ("columns", "train_on", "expected"),
    [
        ({}, None, [5, 6, 7]),
        ({"attention_mask": [1, 1, 0]}, None, [5, 6, IGNORED]),
        ({"labels": [6, 7], "completion_mask": [0, 0, 1]}, None, [6, 7]),
        ({"labels": [6, 7], "completion_mask": [0, 0, 1]}, "completion", [IGNORED, IGNORED, 7]),
        ({"labels": [5, IGNORED, 7]}, "last", [IGNORED, IGNORED, 7]),
        ({"labels": [5, IGNORED, 7]}, "all", [5, 6, 7]),
        ({"completion_mask": [0, 1, 1], "assistant_masks": [1, 1, 0]}, None, [IGNORED, 6, IGNORED]),
    ],
)
def test_ready_ids(columns, train_on, expected):
    assert only_row({"input_ids": [5, 6, 7], **columns}, train_on=train_on).labels == expected


@pytest.mark.parametrize("row", [{"text": "High"}, {"input_ids": [5]}])
def test_a_row_without_roles_has_no_known_answers(row):
    labelled = only_row(row, train_on="assistant")
    assert (labelled.problem.kind, set(labelled.labels)) == ("mask-unknown", {IGNORED})


def test_a_pair_without_a_prompt_shares_whole_words_or_messages():
    words = only_row({"chosen": "The tide is high", "rejected": "The tide is hot"})
    assert [*map(trained_texts, words.sequences)] == [[f" high{END}"], [f" hot{END}"]]
    same = only_row({"chosen": CHAT, "rejected": CHAT})
    assert [*map(trained_texts, same.sequences)] == [[f"High{END}\n"]] * 2


def test_strings_get_bos_and_chats_do_not():
    bos = WITH_BOS.id_of("<|begin|>")
    assert only_row({"text": "<|begin|>Hi"}, WITH_BOS).input_ids.count(bos) == 2
    assert bos not in only_row({"text": "Hi"}, WITH_BOS, flags=EncodeFlags(False)).input_ids
    chat = only_row({"messages": CHAT}, WITH_BOS, chat_template=TEMPLATES["plain"])
    assert chat.input_ids.count(bos) == 1


def test_a_bare_sentencepiece_model_gets_eos_as_one_token():
    pipeline = load_path(SAMPLES / "sp-bpe")
    assert only_row({"text": "High"}, pipeline).labels[-1] == pipeline.id_of("</s>")
    assert [note.kind for note in labeller_for(pipeline, [{"text": "High"}]).notes] == ["rule"]


def test_alpaca_without_a_template_is_plain_text():
    rows = [{"instruction": "Tide?", "output": "High"}]
    sequence = only_row(rows[0], WITH_BOS).sequences[0]
    assert sequence.encoded.text == "### Instruction:\nTide?\n\n### Response:\nHigh<|end|>"
    assert trained_texts(sequence, WITH_BOS) == ["High<|end|>"]
    assert [note.kind for note in labeller_for(WITH_BOS, rows).notes] == ["rule"]


def test_the_facts_are_those_before_truncation():
    labelled = only_row({"messages": CHAT}, max_length=3, train_on="all")
    (sequence,) = labelled.sequences
    assert sequence.is_cut
    assert labelled.input_ids == labelled.labels == sequence.full_ids[:3]
    data = sequence.encoded.data
    answers = [
        (data[slice(*each.byte_span)].decode(), each.message_index) for each in sequence.answers
    ]
    assert answers == [(f"Hello{END}", 1), (f"High{END}", 3)]
    assert all(sequence.encoded.byte_span(a.tokens) == a.byte_span for a in sequence.answers)


def test_a_token_across_the_prompts_end_is_trained():
    (sequence,) = only_row({"prompt": "Where is ", "completion": "the sea"}).sequences
    assert sequence.prompt_end.shared == len(sequence.prompt_end.encoded.ids) - 1
    assert trained_texts(sequence) == [f" the sea{END}"]


def test_a_bad_row_leaves_its_neighbours_alone():
    good = {"messages": CHAT}
    rows = numbered([good, {"messages": [{"role": "user"}]}, {"x": 1}, SPLIT, good])
    rows.insert(1, Row(9, None, "is not JSON"))
    labelled = labeller_for(CHATML, [good]).label(rows)
    kinds = [each.problem and each.problem.kind for each in labelled]
    assert kinds == [None, "unreadable", "template", "unreadable", None, None]
    assert [each.dropped for each in labelled] == list(map(bool, kinds))
    assert labelled[0].labels == labelled[-1].labels == only_row(good).labels


@pytest.mark.parametrize("trainer", [None, "trl", "unsloth"])
def test_a_row_is_labelled_alike_in_any_batch(trainer):
    maker = RowMaker(1, [END])
    rows = [{"messages": CHAT}, *map(maker.row, SHAPES * 2)]
    labeller = labeller_for(CHATML, rows, trainer=trainer, max_length=20)
    for row, labelled in zip(numbered(rows), labeller.label(numbered(rows)), strict=True):
        assert labeller.label([row]) == [labelled]


@pytest.mark.parametrize("trainer", [None, "trl", "unsloth"])
def test_no_row_raises(trainer):
    maker = RowMaker(2, [END])
    choice = maker.random.choice
    junk = [None, "", "[]", 3, True, [], {}, [[]], [None], [{}], [-5, 10**12], "\ud800", CHAT]
    junk += [[{"role": "assistant"}], [{"from": "gpt", "value": 1}], {"tools": 1}]
    columns = ["labels", "tools", "chat_template_kwargs", "prompt", "text", "completion_mask"]
    for shape in SHAPES:
        rows = [maker.row(shape) for _ in range(40)]
        for row in rows[1:]:
            row[choice([*row, *row, *columns])] = choice(junk)
        if trainer != "unsloth" or "chosen" not in rows[0]:
            options = {"train_on": choice([None, "all", "assistant"]), "max_length": 9}
            for each in label(CHATML, rows, trainer=trainer, **options):
                assert len(each.input_ids) <= 9
                assert each.sequences or each.problem


@pytest.mark.parametrize("trainer", ["trl", "unsloth"])
def test_a_trainer_finds_no_completion_in_messages(trainer):
    rows, options = [{"messages": CHAT}], {"trainer": trainer, "train_on": "completion"}
    assert [note.kind for note in labeller_for(CHATML, rows, **options).notes] == ["rule"]
    assert IGNORED not in only_row(rows[0], **options).labels


@pytest.mark.parametrize(
    "options",
    [
        {"train_on": "answers"},
        {"trainer": "axolotl"},
        {"max_length": 0},
        {"response_marker": ""},
        {"instruction_marker": "Q:"},
        {"response_marker": "A:", "train_on": "all"},
        {"response_marker": "A:", "trainer": "trl"},
        {"response_marker": "A:", "trainer": "unsloth"},
        {"train_on": "last", "trainer": "trl"},
    ],
)
def test_options_that_are_refused(options):
    with pytest.raises(TokenizerError):
        LabelOptions(**options)


@pytest.mark.parametrize(
    ("row", "train_on", "cause"),
    [
        ({"messages": CHAT}, "assistant", "generation"),
        ({"messages": CHAT, "prompt": "Hi"}, None, "'prompt'"),
        ({"Messages": CHAT}, None, "no 'text'"),
        ({"prompt": "Hi", "chosen": CHAT, "rejected": CHAT}, None, "all be text"),
    ],
)
def test_where_trl_raises_the_rows_are_still_labelled(row, train_on, cause):
    (note,) = labeller_for(CHATML, [row], trainer="trl", train_on=train_on).notes
    assert note.kind == "trainer-raises"
    assert cause in note.message
    assert only_row(row, trainer="trl", train_on=train_on).sequences[0].trained_count


def test_trl_swaps_in_its_own_template_if_that_is_installed(tmp_path, monkeypatch):
    known, own = TEMPLATES["chatml"], TEMPLATES["plain-tagged"]
    entry = trl_templates.OwnTemplate("own.jinja", trl_templates.template_hash(own), False, "\n")
    table = {trl_templates.template_hash(known): entry}
    monkeypatch.setattr(trl_templates, "TABLE", tmp_path / "table.json")
    trl_templates.TABLE.write_text(json.dumps(table))
    (folder := tmp_path / "trl" / "chat_templates").mkdir(parents=True)
    (folder.parent / "__init__.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    options = {"trainer": "trl", "train_on": "assistant", "chat_template": known + "\n"}
    for installed, used in ((own + " ", known + "\n"), (own, own)):
        (folder / "own.jinja").write_text(installed)
        labeller = labeller_for(CHATML, [{"messages": CHAT}], **options)
        assert labeller.pipeline.origin.chat_templates == {"default": used}
        (note,) = labeller.notes
        assert (note.kind, bool(note.fix)) == ("template-swapped", used != own)
        (sequence,) = labeller.label(numbered([{"messages": CHAT[:2]}]))[0].sequences
        assert trained_texts(sequence) == [f" Hello{END}" if used == own else f"Hello{END}\n"]


def test_unsloth_says_which_markers_it_detects_or_that_it_cannot():
    rows = [{"messages": CHAT}]
    markers = labeller_for(CHATML, rows, trainer="unsloth").markers
    assert markers == ("<|im_start|>user\n", "<|im_start|>assistant\n")
    assert only_row({"text": "Hi"}, WITH_BOS, trainer="unsloth").problem.kind == "mask-unknown"


def test_a_class_that_changes_the_ids_is_followed_for_a_folder_only():
    origin = WITH_BOS.origin
    config = {**origin.configs["tokenizer_config.json"], "tokenizer_class": "GPT2Tokenizer"}
    origin = replace(origin, configs={"tokenizer_config.json": config})
    for is_folder, note_count in ((True, 1), (False, 0)):
        pipeline = replace(WITH_BOS, origin=replace(origin, is_folder=is_folder))
        assert len(labeller_for(pipeline, [{"text": "Hi"}]).notes) == note_count
