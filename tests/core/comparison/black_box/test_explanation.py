"""Black boxes that are the real engines on an edited file, or behind a careless caller."""

import itertools
import json
import random
import unicodedata
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import sentencepiece
import tokenizers

import toktrace
from toktrace import TokenizerError
from toktrace.comparison.black_box.answers import MAX_CALLS
from toktrace.sources.samples import sample_folder

CASES = Path(__file__).parents[3] / "cases"


def engine(sample, edit=None, **flags):
    document = json.loads((sample_folder(sample) / "tokenizer.json").read_bytes())
    if edit:
        edit(document)
    real = tokenizers.Tokenizer.from_str(json.dumps(document))
    return lambda text: real.encode(text, **flags).ids


def model(sample):
    return toktrace.load(f"sample:{sample}")


def explanation(result):
    return result.to_dict()["explanation"]


def settings(result):
    assert explanation(result)["complete"]
    assert all(each.confirmed for each in result.differences)
    return sorted(change["setting"] for change in explanation(result)["changes"])


def cased(document):
    document["normalizer"]["lowercase"] = False


def test_the_real_engine_is_the_same_and_that_is_no_proof():
    calls, real = [], engine("wordpiece")
    result = toktrace.compare(model("wordpiece"), lambda text: calls.append(text) or real(text))
    found = result.to_dict()
    assert (found["same"], found["same_ids"], found["proved"]) == (True, True, False)
    assert (found["checked"], found["explanation"]) == (["ids"], None)
    assert found["hunt"]["texts"] == len(calls) == len(set(calls)) > 400


@pytest.mark.parametrize("box_first", [False, True])
def test_one_option_on_either_side(box_first):
    sides = model("wordpiece"), engine("wordpiece", cased)
    result = toktrace.compare(*(sides[::-1] if box_first else sides))
    (found,) = result.differences
    assert (len(result.text), result.same_ids, found.phase) == (1, False, "normalizer")
    assert (found.a, found.b) == (("false", "true") if box_first else ("true", "false"))
    assert f"{'BA'[box_first]} behaves as if normalizer.lowercase were false" in found.cause
    assert explanation(result)["changes"][0]["set"] == "normalizer.lowercase=false"


def _token(document, content):
    return next(each for each in document["added_tokens"] if each["content"] == content)


def _whole_numbers(document):
    pattern = document["pre_tokenizer"]["pretokenizers"][0]["pattern"]
    pattern["Regex"] = pattern["Regex"].replace("{1,3}", "")


def _new_token(document):
    size = len(document["model"]["vocab"])
    document["added_tokens"].append({**document["added_tokens"][0], "id": size, "content": "<pad>"})


def _truncated(document):
    limit = {"max_length": 512, "stride": 0, "strategy": "LongestFirst", "direction": "Right"}
    document["truncation"] = limit


EDITS = {
    "pre_tokenizer.add_prefix_space": (
        "byte-bpe",
        lambda d: d["pre_tokenizer"].update(add_prefix_space=True),
    ),
    "normalizer": ("byte-bpe", lambda d: d.update(normalizer={"type": "NFKC"})),
    "added_tokens[<|im_end|>].rstrip": (
        "byte-bpe",
        lambda d: _token(d, "<|im_end|>").update(rstrip=True),
    ),
    "added_tokens[<pad>]": ("byte-bpe", _new_token),
    "pre_tokenizer.0.pattern": ("split-sequence", _whole_numbers),
    "pre_tokenizer": ("wordpiece", lambda d: d.update(pre_tokenizer={"type": "Whitespace"})),
    "truncation": ("wordpiece", _truncated),
}


@pytest.mark.parametrize("setting", EDITS)
def test_an_edited_file(setting):
    sample, edit = EDITS[setting]
    assert settings(toktrace.compare(model(sample), engine(sample, edit))) == [setting]


def test_one_token_missing_among_hundreds(tmp_path):
    def with_tokens(count, document):
        first, size = document["added_tokens"][0], len(document["model"]["vocab"])
        more = ({**first, "id": size + n, "content": f"<|extra_{n}|>"} for n in range(count))
        document["added_tokens"] += more

    document = json.loads((sample_folder("byte-bpe") / "tokenizer.json").read_bytes())
    with_tokens(300, document)
    (tmp_path / "tokenizer.json").write_text(json.dumps(document))
    result = toktrace.compare(
        toktrace.load(tmp_path), engine("byte-bpe", partial(with_tokens, 299))
    )
    assert (settings(result), result.text) == (["added_tokens[<|extra_299|>]"], "<|extra_299|>")
    result = toktrace.compare(
        toktrace.load(tmp_path), engine("byte-bpe", partial(with_tokens, 290))
    )
    assert settings(result) == ["added_tokens"]
    assert "and 7 more were not added tokens" in result.differences[0].cause


def test_two_changes_each_get_their_place():
    box = engine("wordpiece", cased, add_special_tokens=False)
    result = toktrace.compare(model("wordpiece"), box, "the Tide")
    assert settings(result) == ["add_special", "normalizer.lowercase"]
    assert [(each.setting, each.byte_span) for each in result.differences] == [
        ("add_special", (0, 0)),
        ("normalizer.lowercase", (4, 8)),
        ("add_special", (8, 8)),
    ]


def test_what_a_caller_does_around_the_tokenizer():
    real = engine("byte-bpe")
    result = toktrace.compare(
        model("byte-bpe"), lambda text: real(unicodedata.normalize("NFC", text.strip())), " a"
    )
    assert settings(result) == ["input", "normalizer"]


@pytest.mark.parametrize(
    ("edit", "clause"),
    [
        (lambda ids: [1, 1, *ids], "gave <s> <s> TEXT instead of <s> TEXT"),
        (lambda ids: [id_ + 1 for id_ in (1, *ids)], "every id were 1 higher"),
        (lambda ids: [1, *ids] + [0] * (15 - len(ids)), "padded to 16 with the id 0"),
    ],
)
def test_what_a_caller_does_to_the_ids(edit, clause):
    real = sentencepiece.SentencePieceProcessor(str(sample_folder("sp-bpe") / "tokenizer.model"))
    result = toktrace.compare(model("sp-bpe"), lambda t: np.array(edit(real.encode(t))), "the tide")
    assert len(settings(result)) == 1
    assert clause in result.differences[0].cause


def test_a_ggufs_own_key_from_llama_cpps_recorded_ids():
    folder = CASES / "gguf-missing-pre"
    case = json.loads((folder / "case.json").read_bytes())
    sound, ids = toktrace.load(folder / "fixed" / "vocab.gguf"), f"ids:{case['ids']}"
    result = toktrace.compare(sound, ids, case["text"], add_special=False)
    assert settings(result) == ["tokenizer.ggml.pre"]
    assert explanation(result)["texts"] == 1
    assert explanation(result)["alternatives"], "one text cannot tell every name apart"


def test_no_change_is_claimed_for_what_none_reproduces():
    real = engine("byte-bpe")
    result = toktrace.compare(model("byte-bpe"), lambda text: real(text.replace("q", "k")), "a q")
    (found,) = result.differences
    assert (found.phase, found.confirmed, found.byte_span[1]) == ("normalizer", False, 3)
    assert (explanation(result)["complete"], explanation(result)["changes"]) == (False, [])


def test_a_change_that_fits_only_some_texts_is_not_confirmed():
    real = engine("wordpiece", cased)
    result = toktrace.compare(model("wordpiece"), lambda text: real(text.replace("7", "8")))
    assert [each["setting"] for each in explanation(result)["changes"]] == ["normalizer.lowercase"]
    assert not explanation(result)["complete"]
    examples = result.to_dict()["hunt"]["examples"]
    assert [(each["text"], each["confirmed"]) for each in examples] == [("A", False), ("7", False)]


def test_a_lost_merge_is_put_down_to_the_model():
    def without_merge(document):
        merges = document["model"]["merges"]
        merges[:] = [each for each in merges if "".join(each).replace(" ", "") != "Ġthe"]

    result = toktrace.compare(model("byte-bpe"), engine("byte-bpe", without_merge), "at the quay")
    assert [(each.phase, each.byte_span) for each in result.differences] == [("model", (2, 6))]


def test_another_vocabulary():
    result = toktrace.compare(model("byte-bpe"), engine("suffix-bpe"), "the tide")
    assert {each.phase for each in result.differences} == {"model"}


def test_a_box_that_answers_at_random_takes_bounded_calls():
    counter, rng = itertools.count(), random.Random(0)
    result = toktrace.compare(model("wordpiece"), lambda _: [next(counter) % 90, rng.randrange(90)])
    assert next(counter) < MAX_CALLS + 20
    assert not any(each.confirmed for each in result.differences)
    assert "again" in " ".join(result.notes)


def test_a_long_text_is_explained():
    text = "the tide is in " * 2000 + "Now"
    result = toktrace.compare(model("wordpiece"), f"ids:{engine('wordpiece', cased)(text)}", text)
    assert settings(result) == ["normalizer.lowercase"]
    assert result.differences[0].byte_span == (len(text) - 3, len(text))


def test_a_text_that_a_function_refuses_is_a_difference():
    real = engine("wordpiece")

    def picky(text):
        if "\0" in text:
            raise ValueError("no NUL")
        return real(text)

    result = toktrace.compare(model("wordpiece"), picky)
    assert (result.text, result.differences[0].kind) == ("\0", "refused")
    assert "no NUL" in result.differences[0].cause


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda text: 1 / 0, "ZeroDivisionError"),
        (lambda text: text, "not a list of ids"),
        (lambda text: {"input_ids": [1]}, "not a list of ids"),
        (lambda text: [[1, 2]], "not an id"),
        (lambda text: [True], "not an id"),
        (lambda text: [-1], "not between 0 and"),
    ],
)
def test_a_function_that_gives_no_ids(function, message):
    with pytest.raises(TokenizerError, match=message):
        toktrace.compare(model("wordpiece"), function, "a")


def test_two_black_boxes_differ_with_no_cause():
    result = toktrace.compare(engine("wordpiece"), engine("wordpiece", cased))
    assert (len(result.text), result.differences[0].phase) == (1, "unknown")
    assert toktrace.compare(engine("wordpiece"), engine("wordpiece"), "Tide").same
