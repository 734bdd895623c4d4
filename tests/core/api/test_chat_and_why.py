"""`Tokenizer.chat` against `apply_chat_template`, and `Tokenizer.why`."""

import json
from pathlib import Path

import numpy
import pytest
import transformers

import toktrace

FILE = Path(__file__).parents[3] / "sample_models" / "models" / "byte-bpe" / "tokenizer.json"
TAGGED = (
    "{{ bos_token }}{{ tools | tojson if tools }}{{ mood }}{% for m in messages %}{{ m.role }}: "
    "{% if m.role == 'assistant' %}{% generation %}{{ m.content }}</s>{% endgeneration %}"
    "{% else %}{{ m.content }}{% endif %}\n\n{% endfor %}"
    "{% if add_generation_prompt %}assistant: {% endif %}"
)
CHAT = [
    {"role": "user", "content": "When is 潮?"},
    {"role": "assistant", "content": "At  noon. "},
    {"role": "user", "content": "And then?"},
    {"role": "assistant", "content": "Émile knows"},
]


def tide(port: str) -> str:
    """Find the next tide.

    Args:
        port: Where.
    """


@pytest.fixture(scope="module")
def obj():
    tokens = {"bos_token": "<s>", "eos_token": "</s>"}
    obj = transformers.PreTrainedTokenizerFast(tokenizer_file=str(FILE), **tokens)
    obj.add_bos_token, obj.chat_template = True, TAGGED
    return obj


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"add_generation_prompt": True, "mood": "calm"},
        {"tools": [{"name": "tide"}, tide]},
        {"chat_template": "!" + TAGGED},
    ],
)
def test_chat_is_apply_chat_template(obj, arguments):
    chat = toktrace.load(obj).chat(CHAT, **arguments)
    theirs = obj.apply_chat_template(CHAT, return_assistant_tokens_mask=True, **arguments)
    assert chat.prompt == obj.apply_chat_template(CHAT, tokenize=False, **arguments)
    assert (chat.ids, chat.mask) == (theirs["input_ids"], theirs["assistant_masks"])
    assert (chat.tokens.ids, chat.mask_source) == (chat.ids, "tags")
    assert json.loads(json.dumps(chat.to_dict()))["mask"] == chat.mask


def test_a_continued_message(obj):
    chat = toktrace.load(obj).chat({"messages": CHAT}, continue_final_message=True)
    assert chat.ids == obj.apply_chat_template(CHAT, continue_final_message=True)["input_ids"]
    assert chat.mask[-1] and not chat.mask[0]


def test_origins_and_a_derived_mask():
    tok = toktrace.load("sample:byte-bpe")
    chat = tok.chat(CHAT[:2])

    def text_where(kept):
        return tok.decode(id_ for id_, is_kept in zip(chat.ids, kept, strict=True) if is_kept)

    assert text_where(each.message_index == 0 for each in chat.origins) == "When is 潮?"
    assert (chat.mask_source, text_where(chat.mask)) == ("derived", "At  noon. <|im_end|>")


def test_chat_ignores_stored_truncation_and_warns_of_what_it_does_not_apply():
    tok = toktrace.load("sample:byte-bpe")
    cut = tok.with_options({"truncation": {"max_length": 4}, "truncation.enabled": True})
    with pytest.warns(toktrace.TokenizerWarning, match="max_length is not applied"):
        assert cut.chat(CHAT, max_length=4).ids == tok.chat(CHAT).ids


@pytest.mark.parametrize(
    ("sample", "messages", "told"),
    [
        ("wordpiece", CHAT, "no chat template"),
        ("byte-bpe", [], "one or more messages"),
        ("byte-bpe", "Hello", "a list of one or more messages"),
        ("byte-bpe", [CHAT], r"messages\[0\] must be"),
    ],
)
def test_a_chat_that_cannot_be_rendered(sample, messages, told):
    with pytest.raises(toktrace.TokenizerError, match=told):
        toktrace.load(f"sample:{sample}").chat(messages)


def test_why_takes_a_piece_its_text_or_an_id():
    tok = toktrace.load("sample:byte-bpe")
    (id_,) = tok.encode(" the", add_special=False)
    found = [tok.why(each) for each in ("Ġthe", " the", id_, numpy.int64(id_))]
    assert {(it.id, it.piece, it.reach, it.text) for it in found} == {
        (id_, "Ġthe", "own text", " the")
    }
    assert found[0].to_dict()["merges"]
    for wrong, told in (("unhurriedly", "encodes as"), (10**6, "highest id"), (-1, "the id -1")):
        with pytest.raises(toktrace.TokenizerError, match=told):
            tok.why(wrong)
