import random

import pytest

from tests.support.chats import SAMPLES, TEMPLATES, by_transformers, chat, model, trained
from toktrace.chat import Chat, render_chat, render_chats
from toktrace.chat.samples import varied_chats
from toktrace.pipeline.flags import TEXT_ONLY

END = "<|im_end|>"


def masked(template, conversation, **named_tokens):
    source = TEMPLATES.get(template, template)
    return render_chat(model(source, **named_tokens), conversation, masks=True)


@pytest.mark.parametrize(
    "body",
    [
        "{% generation %}{{ m.content }}<|im_end|>{% endgeneration %}\n",
        "{% generation %}a{% generation %}{{ m.content }}{% endgeneration %}{% endgeneration %}b",
        "{% set t %}ab{% generation %}{{ m.content }}{% endgeneration %}{% endset %}{{ t }}",
        "{% generation %}{% endgeneration %}{{ m.content }}",
    ],
)
def test_tags_give_the_spans_and_token_mask_of_transformers(body):
    from transformers import PreTrainedTokenizerFast

    source = f"{{% for m in messages %}}é{{{{ m.role }}}}: {body}{{% endfor %}}"
    conversation = chat("été 🤗", "the réponse", "and", "so")
    prompt = masked(source, conversation)
    spans = [span.byte_span for span in prompt.mask.spans]
    assert (prompt.mask.source, prompt.text, spans) == (
        "tags",
        *by_transformers(source, conversation),
    )
    engine = PreTrainedTokenizerFast(
        tokenizer_file=str(SAMPLES / "byte-bpe/tokenizer.json"), chat_template=source
    )
    expected = engine.apply_chat_template(
        list(conversation.messages), return_assistant_tokens_mask=True
    )
    tokens = model(source).tokenize(prompt.text, TEXT_ONLY)
    assert prompt.mask.covers(tokens.byte_spans) == list(map(bool, expected["assistant_masks"]))


@pytest.mark.parametrize("name", sorted(TEMPLATES.keys() - {"rewrites history", "no header"}))
@pytest.mark.parametrize("eos", [END, "<|endoftext|>"])
def test_each_answer_is_trained_through_its_end_token(name, eos):
    prompt = masked(name, chat("assistant", "assistant", "é", f"a {END} b"), eos_token=eos)
    assert trained(prompt) == [f"assistant{END}", f"a {END} b{END}"]
    assert [span.message_index for span in prompt.mask.spans] == [1, 3]
    assert (prompt.mask.source, prompt.mask.reason) == ("derived", None)


@pytest.mark.parametrize(
    ("template", "name", "expected"),
    [
        ("trims", "padded content", ["Yes.", "No.\n\nTake a coat."]),
        ("no header", "one turn", [" Yes, 25 °C."]),
        ("prompt in the loop", "generation prompt", ["Yes, 25 °C."]),
        ("ends later", "assistant first", ["Hello.", "Yes, 25 °C."]),
        ("plain", "two answers in a row", ["Yes, 25 °C.", *["No.\n\nTake a coat."] * 2]),
        ("rewrites history", "earlier reasoning", ["Yes.", "It is July.</think>Yes."]),
        ("rewrites history", "thinking off", ["Yes, 25 °C.", "No.\n\nTake a coat."]),
        ("rewrites history", "markup", ["<b>Yes</b>", "</think>[no]"]),
        (
            "results inside the turn",
            "call with text",
            [
                'I will look.<call>{"name": "tide_table", "arguments": {"port": "Dover"}}</call>',
                "Yes, 25 °C.",
            ],
        ),
    ],
)
def test_what_the_model_would_have_to_write(template, name, expected):
    prompt = masked(template, varied_chats()[name], eos_token=END)
    assert trained(prompt) == [text + END for text in expected]


def test_a_generation_prompt_that_a_message_changes():
    source = (
        "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ '<think></think>' if loop.index > 1 }}"
        "{{ m.content }}<|im_end|>{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n"
        "{{ '<think></think>' if '/quick' in messages[0].content }}{% endif %}"
    )
    slow, quick = render_chats(model(source), [chat("a", "b"), chat("a /quick", "b")])
    assert (trained(slow), trained(quick)) == ([f"<think></think>b{END}"], [f"b{END}"])


def test_a_header_that_numbers_the_turns():
    source = (
        "{% for m in messages %}{{ m.role }}{{ loop.index }}: {{ m.content }}<|im_end|>{% endfor %}"
        "{% if add_generation_prompt %}assistant{{ messages | length + 1 }}: {% endif %}"
    )
    assert trained(masked(source, chat(*"abcdef"))) == [answer + END for answer in "bdf"]


def test_the_next_turns_marker_ends_an_answer_only_if_the_model_stops_at_it():
    source = (
        "{% for m in messages %}{{ '<|im_start|>' if m.role == 'user' else '<bot>' }}"
        "{{ m.content }}\n{% endfor %}{{ '<bot>' if add_generation_prompt }}"
    )
    conversation = chat("a", "b", "c", "d")
    assert trained(masked(source, conversation)) == ["b", "d"]
    assert trained(masked(source, conversation, eos_token="<|im_start|>")) == [
        "b\n<|im_start|>",
        "d",
    ]


def test_a_header_is_not_taken_for_an_end_token():
    source = (
        "{% for m in messages %}{{ '<|im_start|>' if m.role == 'assistant' else 'Q' }}"
        "{{ m.content }}{% endfor %}{{ '<|im_start|>' if add_generation_prompt }}"
    )
    assert trained(masked(source, chat("a", "b", add_generation_prompt=True))) == ["b"]


def test_a_missing_generation_prompt_is_a_caveat():
    prompt = masked(TEMPLATES["plain"].replace("add_generation_prompt", "false"), chat("a", "b"))
    assert trained(prompt) == [f"<|im_start|>assistant\nb{END}"]
    assert "no generation prompt" in prompt.mask.reason


def test_a_mask_that_cannot_be_known_says_why():
    source = "{{ messages | map(attribute='content') | reverse | join('|') }}"
    mask = masked(source, chat("a", "b")).mask
    assert (mask.source, mask.spans) == ("unknown", ())
    assert "message 2 changes" in mask.reason


def test_a_tools_result_is_never_trained_with_the_call():
    source = TEMPLATES["plain"].replace(
        "<|im_end|>",
        "<|im_end|>{{ loop.nextitem.content if m.tool_calls and not loop.last }}",
    )
    prompt = masked(source, varied_chats()["tool result"])
    assert (prompt.mask.source, prompt.mask.spans) == ("unknown", ())
    assert masked(source, varied_chats()["tool call"]).mask.source == "derived"


def test_a_long_chat_is_not_rendered_again_for_each_answer():
    conversation = chat(*["a", "b"] * 500)
    assert trained(masked("plain", conversation)) == [f"b{END}"] * 500
    assert "more than 200 messages" in masked("all in a macro", conversation).mask.reason


@pytest.mark.parametrize("name", ["plain", "trims", "no header", "by index", "copies messages"])
def test_spans_are_what_transformers_adds_after_its_generation_prompt(name):
    source, draw = TEMPLATES[name], random.Random(name)
    words = ["a", " ", "\n", "é", END, "<|im_start|>assistant\n", "assistant", "<think>", "[ASK]"]
    chats = [
        Chat(
            tuple(
                {"role": role, "content": "".join(draw.choices(words, k=draw.randrange(4)))}
                for role in ["user", *draw.choices(["user", "assistant", "system"], k=5)]
            )
        )
        for _ in range(40)
    ]
    for each, prompt in zip(chats, render_chats(model(source), chats), strict=True):
        expected = []
        for at, message in enumerate(each.messages):
            if message["role"] == "assistant":
                asked = Chat(each.messages[:at], {"add_generation_prompt": True})
                answered = by_transformers(source, Chat(each.messages[: at + 1]))[0]
                expected.append(answered[len(by_transformers(source, asked)[0]) :].rstrip())
        assert trained(prompt) == expected
