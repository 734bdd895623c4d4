import pytest

from toktrace_app.session.access import Access
from toktrace_app.session.choices import Choice, file_choices, matching, model_choices
from toktrace_app.session.state import State


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("mistral-v1-converted", "mistral-v1", "Mistral-V1.old", "google-t5/t5-small"):
        (tmp_path / name).mkdir(parents=True)
    for name in ("tokenizer.json.bak", "tokenizer.json", "cl100k_base.old", "gpt2-copy.json"):
        (tmp_path / name).touch()
    (tmp_path / "tokenizer.json.d").mkdir()


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("mistral-v1", Choice("mistral-v1/", "folder; Tab enters it")),
        ("./mistral-v1", Choice("./mistral-v1/", "folder; Tab enters it")),
        ("mistral-v1/", Choice("mistral-v1/", "this folder")),
        ("tokenizer.json", Choice("tokenizer.json", "file")),
        ("google-t5/t5-small", Choice("google-t5/t5-small/", "folder; Tab enters it")),
        ("google-t5/t5", Choice("google-t5/t5-small/", "folder; Tab enters it")),
        ("Qwen/Qwen3-8B", Choice("Qwen/Qwen3-8B", "hub id")),
        ("Qwen/Qwen3-8B-Base", Choice("Qwen/Qwen3-8B-Base", "recent")),
        ("cl100k_base", Choice("cl100k_base", "preset")),
        ("llama", Choice("/models/llama", "recent")),
        ("nothing-like-it", Choice("nothing-like-it", "hub id")),
    ],
)
def test_the_model_named_in_full_comes_first_and_a_path_before_a_hub_id(typed, first):
    state = State(recent_models=("Qwen/Qwen3-8B-Base", "/models/llama-2", "/models/llama"))
    found = model_choices(state, typed)
    assert found[0] == first
    assert len({choice.label.rstrip("/") for choice in found}) == len(found)


def test_the_file_named_in_full_comes_first():
    assert file_choices(Access(), "tokenizer.json")[0] == Choice("tokenizer.json")
    assert file_choices(Access(), "mistral-v1")[0] == Choice("mistral-v1/", "folder", False)


def test_any_list_puts_the_exact_name_first():
    names = ["rose-pine-moon", "a.Rose-pine", "Rose-Pine", "rose-pine", "wild rose-pines", "nord"]
    found = matching(map(Choice, names), "rose-pine")
    assert [choice.label for choice in found] == [names[index] for index in (3, 2, 1, 0, 4)]
