"""Setting a GGUF's own keys gives what a file with those values gives."""

import json
import pickle
import random

import pytest

from tests.support.cli import run
from tests.support.gguf_files import KEY_CASES, MODELS, RECORDED, key_case, random_case, write_gguf
from tests.support.libllama import FLAG_PAIRS
from toktrace.base.errors import TokenizerError
from toktrace.formats.load import load_path
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.options import all_options, parse_setting, with_options

ROWS = {row["name"]: row for row in map(json.loads, RECORDED.read_text().splitlines())}
BOS = "tokenizer.ggml.add_bos_token"


@pytest.fixture
def load(tmp_path):
    fields = key_case("first").fields | {"model": "gpt2", "pre": "sarvam-moe"}
    fields["metaspace.prepend_scheme"] = None
    return lambda **changes: load_path(write_gguf(tmp_path / "a.gguf", fields | changes))


def ids_of(pipeline, texts):
    return [pipeline.encode(text, EncodeFlags(*flags)) for text in texts for flags in FLAG_PAIRS]


@pytest.mark.parametrize(
    "case",
    [*map(key_case, KEY_CASES), *(random_case(model, n, 6) for model in MODELS for n in range(3))],
    ids=lambda case: case.name,
)
def test_keys_set_in_any_order_give_the_answers_recorded_for_a_file_that_has_them(tmp_path, case):
    single = [(k, v) for k, v in case.fields.items() if isinstance(v, str | int) and k != "model"]
    random.Random(case.name).shuffle(single)
    bare = case.fields | {key: None for key, _ in single if key != "general.architecture"}
    pipeline = load_path(write_gguf(tmp_path / "bare.gguf", bare))
    for key, value in single:
        name = key if key.startswith("general.") else f"tokenizer.ggml.{key}"
        pipeline = with_options(pipeline, {name: value})
    assert ids_of(pipeline, case.texts) == ROWS[case.name]["ids"]
    decoded = [pipeline.decode(ids, skip) for ids in case.id_lists for skip in (False, True)]
    assert decoded == ROWS[case.name]["decoded"]


def test_a_key_is_recorded_by_its_full_name_and_shows_among_the_options(load):
    pipeline = with_options(load(), {"add_bos_token": True, "bos_token_id": 2})
    assert pipeline.changes == ((BOS, True), ("tokenizer.ggml.bos_token_id", 2))
    assert pipeline.encode("") == [2]
    assert pipeline.origin.named_tokens["bos_token"] == "</s>"
    values = {option.name: option.value for option in all_options(pipeline)}
    assert (values[BOS], values["tokenizer.ggml.clean_spaces"]) == (True, None)


def test_null_takes_a_key_out_and_the_warnings_follow(load):
    pipeline = load()
    changed = with_options(pipeline, {"pre": parse_setting(pipeline, "pre", "null")})
    assert "tokenizer.ggml.pre" not in changed.origin.facts
    assert "a.gguf: has no tokenizer.ggml.pre" in changed.origin.warnings[0]
    assert with_options(load(pre=None), {"pre": "qwen2"}).origin.warnings == ()


@pytest.mark.parametrize(("name", "value"), [("token_type[ab]", "control"), ("token_type[17]", 3)])
def test_one_token_can_be_given_another_type(load, name, value):
    changed = with_options(load(), {name: value})
    assert changed.changes == (("tokenizer.ggml.token_type[17]", "CONTROL"),)
    assert changed.encode("ab") == [17] != load().encode("ab")


def test_a_change_to_a_stage_outlives_a_key_unless_that_key_decides_it(load):
    changed = with_options(load(), {"post_processor.add_eos_token": True, BOS: True})
    assert changed.encode("") == [1, 2]
    changed = with_options(
        load(add_bos_token=None, pre="llama-bpe"), {"post_processor.add_bos_token": False}
    )
    assert with_options(changed, {BOS: True}).encode("") == [1]


def test_the_recorded_changes_give_the_same_pipeline_again(load):
    settings = {"decoder.clean_spaces": True, "pre": "domyn-small", BOS: True}
    changed = with_options(load(), settings | {"post_processor.add_eos_token": True})
    again = pickle.loads(pickle.dumps(with_options(load(), dict(changed.changes))))
    assert again.changes == changed.changes
    assert with_options(again, {"eos_token_id": 0}).encode("") == [1, 0]


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("pre", "qwen", "did you mean qwen2 or qwen35"),
        ("pre", "Llama-BPE", "did you mean llama-bpe"),
        ("pre", 3, "knows no tokenizer.ggml.pre 3"),
        ("tokenizer.ggml.ad_bos_token", True, BOS),
        ("add_bos_token", "yes", "true or false"),
        ("bos_token_id", 275, "0 to 274, not 275"),
        ("metaspace.prepend_scheme", "last", "never, first, always"),
        ("token_type", 3, r"token_type\[7\]=CONTROL"),
        ("token_type[275]", 3, "no token 275"),
        ("token_type[1]", 9, "NORMAL, UNKNOWN, CONTROL"),
        ("model", "rwkv", "one of llama, gpt2"),
    ],
)
def test_a_bad_setting_says_what_would_do(load, name, value, message):
    with pytest.raises(TokenizerError, match=message):
        with_options(load(), {name: value})


def test_keys_that_cannot_change_ids_are_not_warned_of(load):
    quiet = {"token_type_count": 2, "suppress_tokens": [1], "tokenizer.chat_template.rag": "a"}
    assert load(**quiet, add_sep_token=True, cls_token_id=1).origin.warnings == ()


def test_a_saved_trace_replays_with_its_keys(load, tmp_path):
    saved, flags = tmp_path / "trace.json", ("--set", "metaspace.prepend_scheme=first")
    assert run("trace", load().origin.path, "-t", "e", *flags, "-o", saved).status == 0
    model = json.loads(saved.read_text())["models"][0]
    assert model["changed_options"] == {"tokenizer.ggml.metaspace.prepend_scheme": "first"}
    assert [token["piece"] for token in model["tokens"]] == ["▁e"]
    assert run("check", saved).status == 0
    assert run("check", saved, "--set", "metaspace.prepend_scheme=never").status == 1
