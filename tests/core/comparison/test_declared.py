"""Templates, special tokens, stop ids and configs, without a text and with a chat."""

import json
import random
import shutil
from itertools import count
from pathlib import Path

import pytest
from tokenizers import Tokenizer

import toktrace
from tests.support.gguf_files import write_gguf
from toktrace import TokenizerError
from toktrace.chat import Chat, render_chat
from toktrace.chat.samples import SUITE
from toktrace.comparison.declared.all_declarations import compare_declarations
from toktrace.comparison.declared.template_syntax import first_other_lines
from toktrace.sources.resolve import open_source

TEMPLATE = (
    "{% for m in messages %}[{{ m.role }}] {{ m.content }}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}[assistant]{% endif %}"
)
CONFIG = {"eos_token": "[SEP]", "pad_token": "[PAD]", "chat_template": TEMPLATE}
MESSAGES = [{"role": "user", "content": "the tide"}, {"role": "assistant", "content": "at noon"}]


@pytest.fixture
def folder(tmp_path):
    """Makes a model folder. Keywords change its config, and `files` are written beside it."""
    numbers = count()

    def make(files=None, bare=False, **changes):
        path = tmp_path / f"model{next(numbers)}"
        path.mkdir()
        shutil.copy(open_source("sample:wordpiece").origin.path, path / "tokenizer.json")
        written = {} if bare else {"tokenizer_config.json": CONFIG | changes}
        for name, content in (written | (files or {})).items():
            old = json.loads((path / name).read_bytes()) if (path / name).exists() else {}
            (path / name).write_text(json.dumps(old | content))
        return str(path)

    return make


def statuses(a, b):
    """What is not the same, by setting."""
    found = compare_declarations(open_source(a), open_source(b), try_chats=False)
    return {it.setting: it.status for it in found if it.status != "same"}


def chat_comparison(a, b, messages=MESSAGES):
    return toktrace.compare(toktrace.load(a), toktrace.load(b), messages=messages)


def stops(*ids):
    return {"generation_config.json": {"eos_token_id": list(ids)}}


@pytest.mark.parametrize(
    ("changes", "setting"),
    [
        ({"eos_token": "[MASK]"}, "eos_token"),
        ({"pad_token": None}, "pad_token"),
        ({"image_token": "[MASK]"}, "image_token"),
        ({"additional_special_tokens": ["tide"]}, "extra_special_tokens"),
        ({"chat_template": TEMPLATE + " "}, "chat_template"),
        ({"chat_template": None}, "chat_template"),
        ({"chat_template": {"default": TEMPLATE, "rag": "x"}}, "chat_template[rag]"),
        ({"split_special_tokens": True}, "split_special_tokens"),
        ({"model_max_length": 512}, "model_max_length"),
        ({"truncation_side": "left"}, "truncation_side"),
        ({"added_tokens_decoder": {"9000": {"content": "<new>"}}}, "added_tokens_decoder"),
        ({"files": {"tokenizer.json": {"truncation": {"max_length": 8}}}}, "truncation"),
    ],
)
def test_one_changed_declaration_is_the_one_difference(folder, changes, setting):
    assert statuses(folder(), folder(**changes)) == {setting: "different"}


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ({}, {"eos_token": {"content": "[SEP]", "lstrip": False}}),
        ({}, {"chat_template": "{# turns #}" + TEMPLATE}),
        ({}, {"model_max_length": 1e30, "split_special_tokens": False, "name_or_path": "x"}),
        ({"tokenizer_class": "BertTokenizer"}, {"tokenizer_class": "BertTokenizerFast"}),
        ({"additional_special_tokens": ["[MASK]"]}, {"extra_special_tokens": ["[MASK]"]}),
        ({"files": stops(3, 4)}, {"files": stops(4, 3)}),
        ({"files": stops(3)}, {"files": {"config.json": {"text_config": {"eos_token_id": 3}}}}),
    ],
)
def test_another_way_to_write_it_is_no_difference(folder, a, b):
    assert statuses(folder(**a), folder(**b)) == {}


def test_stop_ids_are_compared_by_each_file_that_is_read(folder):
    assert statuses(folder(stops(3, 4)), folder(stops(3))) == {"stop_ids": "different"}
    assert statuses(folder(stops(3)), folder()) == {"stop_ids": "not compared"}
    a, b = (folder(stops(3) | {"config.json": {"eos_token_id": id_}}) for id_ in (3, 4))
    assert statuses(a, b) == {"config.json:eos_token_id": "different"}


def test_a_gguf_is_compared_by_its_own_keys_and_what_llama_cpp_stops_at(folder):
    def gguf_in(path, **keys):
        fields = {
            "tokenizer.ggml.model": "bert",
            "tokenizer.ggml.tokens": ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "<|im_end|>"],
            "tokenizer.ggml.eos_token_id": 3,
            **keys,
        }
        write_gguf(Path(path, "model.gguf"), fields)
        return f"{path}/model.gguf"

    source = folder(stops(3))
    # The configs beside it are not its own.
    found = statuses(source, gguf_in(source))
    assert (found["chat_template"], found["pad_token"]) == ("not compared", "not compared")
    assert not {"eos_token", "stop_ids"} & set(found)
    assert "stop_ids" not in statuses(folder(stops(3, 5)), gguf_in(source))
    assert statuses(folder(stops(3, 4)), gguf_in(source))["stop_ids"] == "different"
    with_template = gguf_in(folder(), **{"tokenizer.chat_template": TEMPLATE})
    assert "chat_template" not in statuses(source, with_template)
    assert statuses(gguf_in(source), with_template) == {"chat_template": "different"}


def test_a_setting_whose_default_depends_on_the_class_is_not_guessed(folder):
    assert statuses(folder(), folder(padding_side="left")) == {"padding_side": "not compared"}
    a, b = (folder(padding_side=side) for side in ("left", "right"))
    assert statuses(a, b) == {"padding_side": "different"}


def test_a_config_key_of_unknown_effect_is_not_passed_over(folder):
    assert statuses(folder(), folder(sp_model_kwargs={"alpha": 1})) == {
        "sp_model_kwargs": "not compared"
    }


def test_what_is_added_to_a_pair_of_texts_is_compared(folder):
    a = folder()
    stage = json.loads(Path(a, "tokenizer.json").read_bytes())["post_processor"]
    b = folder({"tokenizer.json": {"post_processor": stage | {"pair": stage["pair"][:-1]}}})
    ids = [Tokenizer.from_file(f"{side}/tokenizer.json").encode("a", "b").ids for side in (a, b)]
    assert ids[0] != ids[1]
    assert statuses(a, b) == {"post_processor.pair": "different"}
    bert = {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]}
    assert statuses(a, folder({"tokenizer.json": {"post_processor": bert}})) == {}


def test_against_a_bare_file_nothing_declared_counts_as_checked(folder):
    a, b = toktrace.load(folder(stops(3))), toktrace.load(folder(bare=True))
    result = toktrace.compare(a, b).to_dict()
    assert (result["same"], result["checked"]) == (True, ["ids", "decodes", "vocabulary"])
    assert {it["status"] for it in result["declared"]} == {"not compared"}
    assert {"chat_template", "eos_token", "stop_ids"} < {it["setting"] for it in result["declared"]}


def test_declarations_decide_the_verdict_without_a_text_but_not_on_one(folder):
    template = TEMPLATE.replace("[assistant]", "[assistant] ")
    a, b = (
        toktrace.load(folder()),
        toktrace.load(folder(chat_template=template, eos_token="[MASK]")),
    )
    whole = toktrace.compare(a, b)
    assert (whole.same, whole.text) == (False, None)
    assert [it["setting"] for it in whole.to_dict()["settings"]] == ["chat_template", "eos_token"]
    assert [(it.cause, it.confirmed) for it in whole.differences] == [
        (
            "chat_template differs: "
            "for a user message and add_generation_prompt, only B writes ' '",
            True,
        ),
        ("eos_token is '[SEP]' in A and '[MASK]' in B", False),
    ]
    on_text = toktrace.compare(a, b, "the tide")
    assert (on_text.same, on_text.checked) == (True, ("ids", "decodes"))


def test_a_template_difference_that_no_sample_chat_reaches_still_counts(folder):
    other = folder(chat_template=TEMPLATE + "{% if persona %}{{ persona }}{% endif %}")
    (difference,) = toktrace.compare(toktrace.load(folder()), toktrace.load(other)).differences
    assert f"{len(SUITE)} sample chats gave equal prompts" in difference.cause
    assert not difference.confirmed


def test_a_token_that_is_special_in_only_one_is_a_difference():
    a = toktrace.load("sample:wordpiece")
    b = a.with_options({"added_tokens[[MASK]].special": False})
    assert a.decode([4], skip_special=True) != b.decode([4], skip_special=True)
    assert [it.setting for it in toktrace.compare(a, b).differences] == [
        "added_tokens[[MASK]].special"
    ]


@pytest.mark.parametrize(
    ("a", "b", "lines"),
    [
        ("{{ 'a' }}b{# c #}", 'a{{"b"}}\n', None),
        ("{% if x %}\n  {%- set y = 1 %}\n{% endif %}", "{%if x%}{%set y=1%}{%endif%}", None),
        (
            "{% for m in ms %}{{ m.role }}{% endfor %}",
            "{% for n in ms %}{{ n['role'] }}{% endfor %}",
            None,
        ),
        ("{% for m in ms %}{{ m }}{% endfor %}", "{% for n in ms %}{{ m }}{% endfor %}", (1, 1)),
        ("{{ m.items }}", "{{ m['items'] }}", (1, 1)),
        ("{{ 1 }}", "{{ true }}", (1, 1)),
        ("{{ a }}\n{{ b }}", "{{ a }}\n{{- b }}", (1, 2)),
        ("{# one\ntwo #}\n{{ a }}", "{{ b }}", (3, 1)),
        ("a\n{% if", "a\n{% for", (2, 2)),
    ],
)
def test_templates_are_compared_as_programs(a, b, lines):
    assert first_other_lines(a, b) == lines


def test_templates_that_are_called_the_same_render_the_same():
    rng, pipeline = random.Random(0), open_source("sample:wordpiece")
    slots = [
        ("{% for m in messages %}", "{%- for m in messages -%}", "{% for n in messages %}"),
        ("\n", "", " ", "{# c #}"),
        ("{{ m.role }}", "{{- m['role'] }}", "{{ n.role }}"),
        (": ", "{{ ': ' }}", ":{{ ' ' }}"),
        ("{% endfor %}", "{%- endfor %}\n"),
    ]
    prompts = {}
    for template in {"".join(map(rng.choice, slots)) for _ in range(60)}:
        chat = Chat(tuple(MESSAGES), {"chat_template": template, "m": {}, "n": {}})
        prompts[template] = render_chat(pipeline, chat).text
    alike = [(a, b) for a in prompts for b in prompts if a < b and not first_other_lines(a, b)]
    assert len(alike) > 50
    assert all(prompts[a] == prompts[b] for a, b in alike)


def test_each_place_in_a_prompt_is_blamed_on_its_own_cause(folder):
    other = folder(chat_template="<s>" + TEMPLATE, eos_token="[MASK]", pad_token="[UNK]")
    result = chat_comparison(folder(), other)
    assert result.to_dict()["prompts"] == {
        "a": "[user] the tide[SEP][assistant] at noon[SEP]",
        "b": "<s>[user] the tide[MASK][assistant] at noon[MASK]",
    }
    assert not result.same
    assert [(it.setting, it.byte_span, it.confirmed) for it in result.differences] == [
        ("chat_template", (0, 0), True),
        ("eos_token", (15, 20), True),
        ("eos_token", (39, 44), True),
    ]


def test_a_place_with_two_causes_names_both(folder):
    other = folder(chat_template=TEMPLATE.replace("{% endfor", "!{% endfor"), eos_token="[MASK]")
    difference = chat_comparison(folder(), other).differences[-1]
    assert difference.cause == (
        "eos_token is '[SEP]' in A and '[MASK]' in B, and chat_template differs: "
        "A writes '[SEP]' where B writes '[MASK]!'"
    )


def test_equal_prompts_are_the_same_whatever_else_is_declared(folder):
    result = chat_comparison(folder(), folder(pad_token="[UNK]"))
    assert (result.same, result.checked) == (True, ("prompts", "ids", "decodes"))


@pytest.mark.parametrize("order", [1, -1])
def test_a_model_with_no_template_is_given_the_prompt_of_the_other(folder, order):
    result = chat_comparison(*[folder(), folder(bare=True)][::order])
    assert (result.same, result.checked) == (True, ("ids", "decodes"))
    assert "The prompts were not compared" in result.notes[0]


def test_a_chat_that_only_one_renders_is_a_difference(folder):
    refusing = folder(chat_template="{{ raise_exception('no system message') }}")
    (difference,) = chat_comparison(folder(), refusing).differences
    assert (difference.kind, difference.setting) == ("refused", "chat_template")
    assert "no system message" in difference.cause
    with pytest.raises(TokenizerError, match="no system message"):
        chat_comparison(refusing, folder(bare=True))


@pytest.mark.parametrize("file", ["chat_template.json", "processor_config.json"])
def test_a_processors_own_template_is_compared_too(folder, file):
    def processor(source):
        return folder({file: {"chat_template": source}})

    changed = processor(TEMPLATE + "<image>")
    assert statuses(processor(TEMPLATE), folder()) == {}
    assert statuses(changed, processor(TEMPLATE + "<image>")) == {}
    for other in (folder(), processor(TEMPLATE)):
        assert statuses(other, changed) == statuses(changed, other) == {file: "different"}
    assert not toktrace.compare(toktrace.load(changed), toktrace.load(folder())).same


def test_a_processor_takes_chat_template_json_before_the_jinja_file(folder):
    a, b = folder(), folder({"chat_template.json": {"chat_template": "<image>"}})
    for each in (a, b):
        Path(each, "chat_template.jinja").write_text(TEMPLATE + "!")
    assert statuses(a, b) == {"chat_template.json": "different"}


def test_a_processor_takes_its_config_before_chat_template_json(folder):
    config = {"processor_config.json": {"chat_template": "<image>"}}
    both = folder(config | {"chat_template.json": {"chat_template": "<video>"}})
    assert statuses(folder(config), both) == {}


def test_listed_tokens_are_compared_in_either_file_and_with_their_ids(folder):
    def listing(*pieces):
        entries = {9000 + index: {"content": piece} for index, piece in enumerate(pieces)}
        return {"added_tokens_decoder": entries}

    older = {"added_tokens.json": {"<x>": 9000}}
    assert statuses(folder(), folder(older)) == {"added_tokens.json": "different"}
    assert statuses(folder(**listing("<x>")), folder(older)) == {}
    assert statuses(folder(), folder(older, **listing())) == {}
    swapped = folder(**listing("<x>", "<y>")), folder(**listing("<y>", "<x>"))
    assert statuses(*swapped) == {"added_tokens_decoder": "different"}


def test_the_order_of_listed_tokens_counts_only_for_new_ones(folder):
    def both_orders(*tokens):
        return statuses(*(folder(extra_special_tokens=each) for each in (tokens, tokens[::-1])))

    assert both_orders("<x>", "<y>") == {"extra_special_tokens": "different"}
    assert both_orders("[SEP]", "[PAD]", "<x>") == {}


def test_a_token_of_a_models_own_role_is_compared_in_either_spelling(folder):
    nested = folder(model_specific_special_tokens={"image_token": "<x>"})
    assert statuses(folder(), nested) == {"image_token": "different"}
    assert statuses(folder(image_token="<x>"), nested) == {}


def test_a_model_type_counts_where_it_picks_another_class(folder):
    def typed(name):
        named = {"bos_token": "[CLS]", "unk_token": "[UNK]", "tokenizer_class": "LlamaTokenizer"}
        return folder({"config.json": {"model_type": name}}, **named)

    assert statuses(typed("llama"), typed("phi3")) == {"model_type": "different"}
    assert statuses(typed("mistral"), typed("phi3")) == {}


def test_max_len_is_the_older_name_of_model_max_length(folder):
    assert statuses(folder(max_len=512), folder(model_max_length=512)) == {}
    assert statuses(folder(max_len=512), folder(max_len=64)) == {"model_max_length": "different"}
