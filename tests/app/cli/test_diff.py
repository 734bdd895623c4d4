import json
import shutil

import tokenizers

from tests.support.cli import run
from toktrace.sources.samples import sample_folder

CASED = ("sample:wordpiece", "sample:wordpiece", "--set", "B:normalizer.lowercase=false")


def test_a_difference_is_status_1_and_names_the_setting_with_both_values():
    status, out, _ = run("diff", *CASED, "-t", "the Sea")
    assert status == 1
    assert "bytes 4..7  Sea" in out
    assert "normalizer.lowercase is true in A and false in B" in out


def test_the_same_is_status_0():
    status, out, _ = run("diff", *CASED, "-t", "the sea")
    assert (status, out.splitlines()[-1][:6]) == (0, "✓ same")


def test_json_has_the_agreed_keys():
    result = json.loads(run("diff", *CASED, "-f", "-", "--format", "json", stdin="the Sea").out)
    assert (result["same"], result["text"]) == (False, "the Sea")
    (difference,) = result["differences"]
    assert (difference["byte_span"], difference["phase"]) == ([4, 7], "normalizer")
    assert "lowercase" in difference["cause"]


def test_without_a_text_it_hunts_and_leaves_standard_input_alone():
    status, out, _ = run("diff", *CASED, "--format", "json", stdin="the sea")
    text = json.loads(out)["text"]
    assert (status, len(text), text.isupper()) == (1, 1, True)


def test_a_fruitless_hunt_says_how_much_it_tried():
    both = "sample:suffix-bpe", "sample:suffix-bpe"
    status, out, _ = run("diff", *both, "--set", "B:model.dropout=0.1")
    assert status == 0
    assert "! not proved: no difference found" in out
    assert "B has dropout" in out
    assert "vocabulary entries" in out
    assert "no proof" in " ".join(out.split())


def test_another_eos_token_is_status_1_with_no_text_and_with_a_chat(tmp_path):
    for name, eos in (("a", "<|im_end|>"), ("b", "<|endoftext|>")):
        shutil.copytree(sample_folder("byte-bpe"), tmp_path / name)
        config = {"eos_token": eos, "chat_template": "{{ messages[0].content + eos_token }}"}
        (tmp_path / name / "tokenizer_config.json").write_text(json.dumps(config))
    both = "diff", tmp_path / "a", tmp_path / "b"
    for arguments in ((), ("--chat", "-t", '[{"role": "user", "content": "Hi"}]')):
        status, out, _ = run(*both, *arguments)
        assert status == 1
        assert "eos_token is '<|im_end|>' in A and '<|endoftext|>' in B" in out
    status, out, _ = run(*both, "-t", "Hi")
    assert status == 0
    assert "Beyond this input, the models differ in eos_token" in out


def test_the_text_is_never_an_escape_code():
    out = run("diff", "sample:byte-bpe", "sample:wordpiece", "-t", "A\x1b[2J\x9b\u202e").out
    assert "␛" in out
    assert not {"\x1b", "\x9b", "\u202e"} & set(out)


def test_new_tokens_are_judged_on_a_datasets_field_and_not_its_json(tmp_path):
    engine = tokenizers.Tokenizer.from_file(str(sample_folder("byte-bpe") / "tokenizer.json"))
    engine.add_tokens(["Œuvre", "role"])
    engine.save(str(tmp_path / "new.json"))
    chat = [{"role": "user", "content": [{"type": "text", "text": "Œuvre"}]}]
    data = tmp_path / "data.jsonl"
    data.write_text("".join(json.dumps({"said": each}) + "\n" for each in ("an Œuvre", chat)))
    command = ("diff", "sample:byte-bpe", tmp_path / "new.json", "-f", data, "--format", "json")
    assert "give --field" in run(*command).err
    found = json.loads(run(*command, "--field", "said").out)["new_tokens"]
    assert found["unused"] == ["role"]
    assert found["tokens"]["b"] == len(engine.encode("an Œuvre\nŒuvre\n"))
    assert "data.jsonl:1: no field 'text'" in run(*command, "--field", "text").err
