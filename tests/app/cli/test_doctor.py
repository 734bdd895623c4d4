import json
import re
import shlex
import shutil

import pytest
import tokenizers

from tests.support.cases import CASES, FOLDER, model_path
from tests.support.chats import CHATML, by_transformers, chat
from tests.support.cli import run


def codes(result):
    return [finding["code"] for finding in json.loads(result.out)["findings"]]


@pytest.mark.parametrize(
    ("slug", "status"),
    [("no-decoder", 1), ("truncation-baked-in", 1), ("stream-drops-spaces", 0), ("lfs-pointer", 2)],
)
def test_the_exit_status(slug, status):
    result = run("doctor", model_path(slug), "-t", CASES[slug]["text"])
    assert result.status == status
    shown = result.err if status == 2 else result.out
    assert all(word in shown for word in CASES[slug]["cause_words"])


def test_standard_input_is_read_only_when_asked_for():
    arguments = "doctor", model_path("nul-in-text"), "--format", "json"
    assert codes(run(*arguments, stdin=b"a\0b")) == []
    assert codes(run(*arguments, "-f", "-", stdin=b"a\0b")) == ["nul-in-text"]


def test_the_flags_of_the_call_count():
    arguments = "doctor", model_path("double-bos"), "-t", "<s>the tide"
    assert run(*arguments).status == 1
    assert run(*arguments, "--no-add-special").status == 0


def test_a_setting_is_examined_too():
    arguments = "doctor", "sample:suffix-lost", "--set", "model.end_of_word_suffix=</w>"
    (finding, *_) = json.loads(run(*arguments, "--format", "json").out)["findings"]
    assert finding["code"] == "marker-untrained"
    assert "Retrain" in finding["fix"]


def test_a_chat_has_findings_of_its_own():
    chat = json.dumps([{"role": "user", "content": "hi<|done|>"}])
    result = run("doctor", model_path("double-bos"), "--chat", "-t", chat, "--format", "json")
    assert "control-in-message" in codes(result)
    assert "control-parsed" not in codes(result)
    assert run("doctor", model_path("double-bos"), "--chat").status == 2


def test_a_text_cannot_reach_the_terminal_as_an_escape_code():
    result = run("doctor", model_path("no-unk-drops-text"), "-t", "a\x1b[2J\u202eb")
    assert r"\x1b" in result.out
    assert not {"\x1b", "\u202e"} & set(result.out)


def engine_ids(path, case):
    engine = tokenizers.Tokenizer.from_file(str(path))
    return engine.encode(case["text"], add_special_tokens=case["add_special"]).ids


@pytest.mark.parametrize("slug", ["added-id-gap", "model-type-missing", "truncation-baked-in"])
def test_the_repaired_copy_gives_the_twins_ids_in_the_engine(tmp_path, slug):
    twin, copy = CASES[slug]["fixed"], tmp_path / "new.json"
    result = run("doctor", model_path(slug), "--fix", "-o", copy)
    effect = "keeps" if slug == "model-type-missing" else "changes"
    assert (result.status, "✓ fixed" in result.out, effect in result.out) == (0, True, True)
    assert engine_ids(copy, twin) == twin["ids"]
    assert run("doctor", copy).status == 0


@pytest.mark.parametrize("slug", ["ignore-merges", "no-post-processor", "added-inside-word"])
def test_a_guess_is_applied_only_by_the_command_that_is_printed(tmp_path, slug):
    twin, copy = CASES[slug]["fixed"], tmp_path / "new.json"
    result = run("doctor", model_path(slug), "--fix", "-o", copy)
    assert (result.status, copy.exists(), "✓" in result.out) == (1, False, False)
    (command,) = re.findall(r"to apply\s+toktrace (.*)", result.out)
    result = run(*shlex.split(command))
    assert (result.status, "set as asked" in result.out, "before" in result.out) == (0, True, True)
    assert engine_ids(copy, twin) == twin["ids"]


def test_a_fault_in_a_config_is_not_called_fixed(tmp_path):
    folder = shutil.copytree(FOLDER / "class-swaps-split", tmp_path / "model")
    arguments = "doctor", folder, "--fix", "-o", tmp_path / "new.json"
    result = run(*arguments)
    assert (result.status, "✓" in result.out, (tmp_path / "new.json").exists()) == (1, False, False)
    document = json.loads((folder / "tokenizer.json").read_bytes())
    (folder / "tokenizer.json").write_text(json.dumps({**document, "decoder": None}))
    result = run(*arguments, "--format", "json")
    (fixed,) = json.loads(result.out)["fixed"]
    assert (fixed["code"], codes(result)) == ("no-decoder", ["class-rebuilds-pipeline"])
    ordinary = fixed["effects"][0]
    assert ordinary["before"]["decoded"] != ordinary["after"]["decoded"] == ordinary["text"]
    shown = " ".join(run(*arguments).out.split())
    assert "is a guess: class-rebuilds-pipeline" in shown
    assert "does not carry tokenizer_config.json" in shown


def test_a_clean_verdict_says_what_it_covers():
    alone = json.loads(run("doctor", model_path("no-decoder", fixed=True), "--format", "json").out)
    assert "tokenizer_config.json" not in alone["checked"]
    assert "any text of yours" in alone["not_checked"]
    shown = " ".join(run("doctor", model_path("double-bos", fixed=True), "-t", "the").out.split())
    checked, not_checked = shown.partition("Checked:")[2].split("Not checked:")
    assert all(each in checked for each in ("tokenizer_config.json", "chat template", "this text"))
    assert "no limit is declared" in not_checked


def test_a_processors_own_template_is_said_not_to_be_checked(tmp_path):
    folder = shutil.copytree(model_path("double-bos", fixed=True), tmp_path / "model")
    folder.chmod(0o700)
    before = json.loads(run("doctor", folder, "--format", "json").out)["not_checked"]
    (folder / "processor_config.json").write_text('{"chat_template": "<image>"}')
    after = json.loads(run("doctor", folder, "--format", "json").out)["not_checked"]
    assert set(after) - set(before) == {"the processor's own template in processor_config.json"}


def test_nothing_is_saved_where_only_retraining_helps(tmp_path):
    result = run("doctor", "sample:suffix-lost", "--fix", "-o", tmp_path / "new.json")
    assert (result.status, list(tmp_path.iterdir())) == (1, [])
    assert "Nothing was saved" in result.out


def test_the_original_is_never_overwritten(tmp_path):
    original = FOLDER / "truncation-baked-in" / "tokenizer.json"
    path = shutil.copy(original, tmp_path)
    for arguments in (
        (path, "--fix"),
        (path, "--fix", "-o", path),
        (tmp_path, "--fix", "-o", path),
    ):
        assert run("doctor", *arguments).status == 2
    assert (tmp_path / "tokenizer.json").read_bytes() == original.read_bytes()


def test_a_chat_on_which_the_template_fails_is_a_finding():
    messages = json.dumps(CASES["empty-tool-calls"]["messages"])
    result = run("doctor", model_path("empty-tool-calls"), "--chat", "-t", messages)
    shown = " ".join(result.out.split())
    assert result.status == 1
    assert "at line 2" in shown
    assert "tool_calls in message 2 (assistant)" in shown


def test_fix_saves_a_template_whose_tags_transformers_reads(tmp_path):
    path = tmp_path / "new.jinja"
    result = run("doctor", model_path("template-rewrites-history"), "--fix", "-o", path)
    assert result.status == 0
    assert "+    {%- generation %}" in result.out
    text, spans = by_transformers(path.read_text(encoding="utf-8"), chat("a", "b", "c", "d"))
    assert [text[slice(*span)] for span in spans] == ["b<|close|>", "d<|close|>"]


def test_fix_never_writes_over_the_template_that_was_read(tmp_path):
    folder = shutil.copytree(model_path("template-rewrites-history"), tmp_path / "model")
    (own := folder / "chat_template.jinja").write_text(CHATML)
    result = run("doctor", folder, "--fix", "-o", own)
    assert (result.status, own.read_text()) == (2, CHATML)
    assert "would overwrite" in result.err


@pytest.mark.parametrize(
    ("slug", "is_guess"),
    [
        *((slug, False) for slug in ("class-too-new", "class-overrides-file", "cleanup-spaces")),
        *((slug, True) for slug in ("class-swaps-split", "pad-equals-eos")),
    ],
)
def test_a_cure_in_a_config_makes_transformers_load_the_twin(tmp_path, slug, is_guess):
    transformers = pytest.importorskip("transformers")
    twin, copy = CASES[slug]["fixed"], tmp_path / "new"
    result = run("doctor", model_path(slug), "--fix", "-o", copy)
    assert (result.status, copy.exists()) == (int(is_guess), not is_guess)
    if is_guess:
        (command,) = re.findall(r"to apply\s+toktrace (.*)", result.out)
        assert run(*shlex.split(command)).status == 0
    folders = copy, model_path(slug, fixed=True)
    mended, sound = map(transformers.AutoTokenizer.from_pretrained, folders)
    ids = mended.encode(twin["text"], add_special_tokens=twin["add_special"])
    assert (ids, mended.decode(ids, skip_special_tokens=True)) == (twin["ids"], twin["decoded"])
    assert (type(mended), mended.pad_token) == (type(sound), sound.pad_token)


def test_a_bare_name_is_one_file_where_that_is_enough_and_a_slash_asks_for_a_folder(tmp_path):
    assert (
        run("doctor", model_path("added-id-gap").parent, "--fix", "-o", tmp_path / "one").status
        == 0
    )
    assert (
        run("doctor", model_path("added-id-gap").parent, "--fix", "-o", f"{tmp_path}/two/").status
        == 0
    )
    assert (tmp_path / "one").read_bytes() == (tmp_path / "two" / "tokenizer.json").read_bytes()
