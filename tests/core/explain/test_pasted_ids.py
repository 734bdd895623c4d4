import json
import random
from pathlib import Path

import pytest

from toktrace import TokenizerError
from toktrace.explain.pasted_ids import parse_ids, read_ids
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.sources.resolve import open_source
from toktrace.sources.samples import sample_names

TEXT = (Path(__file__).parents[3] / "sample_models/text.txt").read_text(encoding="utf-8")


def rows(text):
    return [[item.id for item in row.ids] for row in parse_ids(text).rows]


@pytest.mark.parametrize(
    "pasted",
    [
        *(f"15496{joint}995" for joint in (" ", ",", ", ", ";", "|", "\t", "\n", "\r\n", "/", ":")),
        *(f"15496{joint}995" for joint in ("-", " - ", "_", " -> ", "，", "\xa0", " and ", "+")),
        "\ufeff15496 995\n",
        "[15496, 995]",
        "(15496, 995,)",
        "15496, 995]",
        "[15496, 995",
        "[15496] [995]",
        "<15496><995>",
        '["15496", "995"]',
        '"15496 995"',
        "0x3C88 0x3E3",
        "[15_496, 995]",
        "vec![15496u32, 995u32]",
        "c(15496L, 995L)",
        "[1] 15496   995",
        "[]int{15496, 995}",
        "BigInt64Array(2) [ 15496n, 995n ]",
        "tensor([15496,   995])",
        "tensor([[15496,   995]], device='cuda:0', dtype=torch.int32)",
        "tensor([15496.,   995.], grad_fn=<AddBackward0>)",
        "tensor([1.5496e+04, 9.9500e+02])",
        "torch.Size([1, 2]) tensor([[15496, 995]])",
        "array([15496,   995], shape=(2,), dtype=int32)",
        "[15496.0 995.0]",
        "[np.int64(15496), np.int64(995)]",
        "[tensor(15496, device='cuda:1'), tensor(995, device='cuda:1')]",
        "tensor(15496)\ntensor(995)",
        "tf.Tensor([[15496   995]], shape=(1, 2), dtype=int32)",
        "<tf.Tensor: shape=(1, 2), dtype=int32, numpy=array([[15496,   995]], dtype=int32)>",
        "Tensor(shape=[2], dtype=int64, place=Place(gpu:0), stop_gradient=True,\n [15496, 995])",
        "[15496, 995]\nTensor[[2], u32]",
        '{"input_ids": [15496, 995], "attention_mask": [1, 1]}',
        '{"attention_mask": [[1, 1]], "token_type_ids": [[0, 0]], "input_ids": [[15496, 995]]}',
        '{"id": 7, "text": "1 2 3", "tokens": [15496, 995], "offsets": [[0, 5], [5, 11]]}',
        '{"tokens": ["1", "x"], "ids": [15496, 995]}',
        '{"tokens": [{"id": 15496, "piece": "Hello"}, {"id": 995, "piece": " world"}]}',
        '{"level": "info", "pid": 4, "msg": "sent [15496, 995]"}',
        "{'input_ids': tensor([[15496, 995]]), 'attention_mask': tensor([[1, 1]])}",
        "{'input_ids': <tf.Tensor: shape=(2,), dtype=int32, numpy=array([15496, 995])>, "
        "'attention_mask': <tf.Tensor: shape=(2,), dtype=int32, numpy=array([1, 1])>}",
        "Input IDs: 15496 995\nAttention mask: 1 1",
        "input_ids[0, :2] = [15496, 995]",
        "input_ids:\n[15496, 995]",
        "ids=15496,995",
        "tokens (2): 15496 995",
        "2 tokens: 15496 995",
        "15496 995 (2 tokens)",
        "2024-05-01 12:00:03,123 - INFO - step 100 loss=0.25 input_ids: [15496, 995]",
        "2024-05-01T12:00:03.5Z INFO 15496 995",
        "05/01/2024 12:00:03 - INFO - __main__ - Sample 12 of the set: [15496, 995].",
        "I0501 12:00:03.123456 4242 train.py:88] 15496 995",
        "[rank0]: tensor([[15496,\n[rank0]:    995]], device='cuda:0')",
        "[2024-05-01 12:00:03] [rank 3] [Epoch 1/3] [15496, 995]",
        "\x1b[32mINFO\x1b[0m step 5/10: 15496 995",
        "worker 3: 15496 995",
        "llama-2-7b gpt2: 15496 995",
        "INFO 05-01 12:00:03 logger.py:41] Received request cmpl-1: prompt: 'a [1, 2]', params: "
        "SamplingParams(n=1, stop_token_ids=[2, 3], max_tokens=16), prompt_token_ids: [15496, 995]",
        " 15496 -> 'Hello'\n   995 -> '1'",
        "[ 'Hello':15496, ' world':995 ]",
        "[(15496, 'Hello'), (995, ' world')]",
        "0: 15496\n1: 995",
        "token_id:15496 token_id:995",
        "stop_token_ids=[15496, 995]",
        "15496:Hello 995:world",
        '>>> encode("12")[0][:2]\n[15496, 995]',
        "In [3]: ids[:2]\nOut[3]: [15496, 995]",
        "ids[0][:2]\ntensor([15496, 995])",
        "0    15496\n1      995\nName: input_ids, dtype: int64",
    ],
)
def test_two_ids_are_read_from_any_printout(pasted):
    assert rows(pasted) == [[15496, 995]]
    for item in parse_ids(pasted).rows[0].ids:
        assert rows(pasted.encode()[slice(*item.byte_span)].decode()) == [[item.id]]


@pytest.mark.parametrize(
    ("pasted", "expected"),
    [
        ("", []),
        ("[]", []),
        ("7", [[7]]),
        ("-100 −100 5,-100 -1", [[-100, -100, 5, -100, -1]]),
        ("tensor([-100., 5.])", [[-100, 5]]),
        ("[[1, 2],\n [3, 4]]", [[1, 2], [3, 4]]),
        ("[[[1], [2]]]", [[1], [2]]),
        ("[1, 2]\n[3]\n[4, 5]", [[1, 2], [3], [4, 5]]),
        ("[1, 2,  ..., 8, 9]", [[1, 2, None, 8, 9]]),
        ("[[1 ... 2]\n ...\n [3 ... 4]]", [[1, None, 2], [3, None, 4]]),
        ("[ 1, 2, ... 98 more items ]", [[1, 2, None]]),
        ("1...9", [[1, None, 9]]),
        ("{'input_ids': [1, 2], 'labels': [-100, 2]}", [[1, 2], [-100, 2]]),
        ("1 2 [3, 4] 5", [[1, 2], [3, 4], [5]]),
        (str(2**70), [[2**70]]),
    ],
)
def test_batches_gaps_and_signs_are_kept(pasted, expected):
    assert rows(pasted) == expected


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [
        ("Hello world", "found no ids"),
        ("attention_mask: [1, 1]", "found no ids, only attention_mask"),
        ("1 2.5 3", "2.5 is not a whole number"),
        ("[0.1, 0.9]", "0.1 is not a whole number"),
        ("tensor([1.2800e+05, 9.9500e+02])", "without its last digits"),
        ("[1, None, 3]", "None stands among the ids"),
        ("[[1, 2], [3, nan]]", "nan stands among the ids"),
        ("[1, '<pad>', 3]", "'<pad>' stands among the ids"),
        ("1 2 oops 3", "oops stands among the ids"),
        ("1 9x5 3 4", "9x5 stands among the ids"),
        ("9" * 5000, "too long"),
        ("1e999999999", "too long"),
        ("[" * 5000, "nest"),
    ],
    ids=lambda value: value[:24],
)
def test_what_could_only_be_guessed_is_refused(pasted, cause):
    with pytest.raises(TokenizerError, match=cause):
        parse_ids(pasted)


def test_numbers_that_are_left_out_are_reported():
    found = parse_ids("12:00:03 step 7 {'input_ids': [1, 2], 'attention_mask': [1, 1], 'n': 9}")
    assert found.notes == ["not read as ids: 12:00:03; step 7; attention_mask; n 9"]
    assert "15,496 was read as separate ids" in parse_ids("15,496 995").notes[0]
    assert parse_ids("tensor([1, 2], device='cuda:0')").notes == []


def test_random_batches_survive_real_printers():
    import numpy

    rng = random.Random(4)
    for _ in range(150):
        width, values = rng.randint(2, 40), (-100, 0, 1, 12, 59, 995, 2024, 128000)
        batch = [rng.choices(values, k=width) for _ in range(rng.randint(1, 3))]
        array = numpy.array(batch, dtype=rng.choice(["int32", "int64"]))
        printed = [str(batch), str(array), repr(array), str([list(row) for row in array])]
        printed.append(
            json.dumps({"mask": batch, "input_ids": batch}, indent=rng.choice([None, 1]))
        )
        for pasted in printed:
            assert rows(pasted) == batch, pasted
        for joint in (" ", ",", ", ", "\n", ";", "|", "\t"):
            assert rows(joint.join(map(str, batch[0]))) == batch[:1]


def test_any_text_gives_ids_or_an_error():
    rng = random.Random(5)
    parts = [*"[](){}<>,:='\"\n -.é²٣", "...", "12", "1e5", "0x", "ids", "shape", "tensor", "<tf."]
    parsed_count = 0
    for _ in range(3000):
        pasted = "".join(rng.choices(parts, k=rng.randint(1, 12)))
        try:
            found = parse_ids(pasted)
        except TokenizerError:
            continue
        assert all(0 <= a < b <= len(pasted.encode()) for r in found.rows for _, (a, b) in r.ids)
        parsed_count += bool(found.rows)
    assert parsed_count > 300


@pytest.mark.parametrize("name", [name for name in sample_names() if name != "suffix-lost"])
def test_an_encoding_is_canonical_wherever_a_mask_cuts_it(name):
    pipeline, rng = open_source(f"sample:{name}"), random.Random(6)
    for _ in range(60):
        start = rng.randrange(len(TEXT) - 80)
        ids = pipeline.encode(TEXT[start : start + 80] + " 🤗é 𓀀")
        reading = read_ids(pipeline, ids)
        assert (reading.text, reading.remarks) == (pipeline.decode(ids), [])
        cut = rng.randrange(1, len(ids))
        assert not read_ids(pipeline, [-100] * cut + ids[cut:]).non_canonical


@pytest.mark.parametrize(
    ("name", "pieces"),
    [
        ("byte-bpe", ["Ġt", "he"]),
        ("sp-bpe", ["▁t", "he"]),
        ("sp-bpe", ["▁t", "<0x68>", "e"]),
        ("wordpiece", ["t", "##h", "##e"]),
        ("suffix-bpe", ["t", "h", "e</w>"]),
    ],
)
def test_a_non_canonical_run_is_located_and_its_canonical_ids_given(name, pieces):
    pipeline = open_source(f"sample:{name}")
    before, the = pipeline.encode("of", TEXT_ONLY), pipeline.encode("of the", TEXT_ONLY)[-1]
    (run,) = read_ids(pipeline, [*before, *map(pipeline.id_of, pieces), the]).non_canonical
    assert run.indexes == range(len(before), len(before) + len(pieces))
    assert (run.text.strip(), run.canonical) == ("the", (the,))


def test_every_id_keeps_its_place_and_is_marked():
    pipeline = open_source("sample:sp-bpe")
    a, lead, tail = map(pipeline.id_of, ["a", "<0xC3>", "<0xA9>"])
    reading = read_ids(pipeline, [-100, a, 10**6, -1, None, lead, tail, lead, 1])
    assert [token.status for token in reading.tokens] == [
        *("ignored", "token", "out of range", "out of range", "omitted"),
        *("token", "token", "broken", "special"),
    ]
    assert [token.data for token in reading.tokens[5:8]] == [b"\xc3", b"\xa9", b"\xc3"]
    assert "at index 2-3: out of range, so not in the text: 1000000 -1" in reading.remarks[0].text
