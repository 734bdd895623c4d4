import numpy
import pytest

from toktrace import TokenizerError
from toktrace.chat import Chat
from toktrace.corpus.rows import Row
from toktrace.corpus.shapes import (
    ChatExample,
    CompletionExample,
    IdsExample,
    PreferenceExample,
    Shape,
    TextExample,
    example_of,
)

S, Q, A, B = (
    {"role": role, "content": text}
    for role, text in (("system", "s"), ("user", "q"), ("assistant", "a"), ("assistant", "b"))
)
CALL = {"role": "assistant", "content": None, "tool_calls": [{"id": None}], "reasoning": "r"}
SHAREGPT = [{"from": "human", "value": "q"}, {"from": "gpt", "value": "a"}]


@pytest.mark.parametrize(
    ("value", "example"),
    [
        ({"Text ": "t", "messages": None}, TextExample("t")),
        ({"text": "t", "TEXT": "u", "instruction": "q", "output": "a"}, TextExample("t")),
        ({"Messages": [Q, CALL], "prompt": "q", "text": "t"}, ChatExample(Chat((Q, CALL)))),
        (
            {"messages": numpy.array([Q]), "tools": numpy.array([{}, {}]), "input_ids": numpy.nan},
            ChatExample(Chat((Q,), {"tools": [{}, {}]})),
        ),
        ([Q, A], ChatExample(Chat((Q, A)))),
        (
            {"messages": str([Q]), "tools": '[{"a": 1}]', "chat_template_kwargs": {"x": False}},
            ChatExample(Chat((Q,), {"tools": [{"a": 1}], "x": False})),
        ),
        ({"conversations": SHAREGPT, "system": "s"}, ChatExample(Chat((S, Q, A)))),
        (
            {"instruction": "q", "input": "", "output": "b", "history": [["q", "a"]]},
            ChatExample(Chat((Q, A, Q, B))),
        ),
        (
            {"Instruction": "q", "Input": "i", "Output": "a"},
            ChatExample(Chat(({"role": "user", "content": "q\n\ni"}, A))),
        ),
        ({"prompt": "q", "completion": ""}, CompletionExample("q", "")),
        ({"prompt": [Q], "completion": [A]}, CompletionExample((Q,), (A,))),
        ({"chosen": "a", "rejected": "b"}, PreferenceExample(None, "a", "b")),
        ({"prompt": [Q], "chosen": [A], "rejected": [B]}, PreferenceExample((Q,), (A,), (B,))),
        ({"prompt": "q", "chosen": [A], "rejected": [B]}, PreferenceExample((Q,), (A,), (B,))),
        (
            {"prompt": "q", "chosen": [Q, A], "rejected": [Q, B]},
            PreferenceExample(None, (Q, A), (Q, B)),
        ),
        (
            {"conversations": SHAREGPT[:1], "chosen": SHAREGPT[1], "rejected": B},
            PreferenceExample((Q,), (A,), (B,)),
        ),
        (
            {"input_ids": numpy.array([1, 2]), "labels": [-100.0], "assistant_masks": [True]},
            IdsExample([1, 2], [-100], assistant_masks=[1]),
        ),
    ],
)
def test_a_row_becomes_its_example(value, example):
    assert example_of(Row(1, value)) == example


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        ({"q": 1, "a": 2}, "no known shape: its columns are 'q' and 'a'; it needs input_ids; "),
        (3, "is a number, not an object"),
        ({"text": None}, "'text' is null"),
        ({"text": "\ud83e"}, "lone surrogate"),
        ({"messages": []}, "has no messages"),
        ({"messages": "hello"}, "'messages' is text, not a list of messages"),
        ({"messages": [Q, {"Role": "user"}]}, r"messages\[1\] has no 'role'.*'Role'"),
        ({"messages": [Q], "tools": {}}, "'tools' is an object"),
        ({"prompt": "q", "completion": [A]}, "'prompt' is text, but 'completion' is a list"),
        ({"prompt": "q", "completion": 4}, "'completion' is a number, not text"),
        ({"input_ids": [1, None]}, r"input_ids\[1\] is null"),
        ({"instruction": "q", "output": "a", "history": ["q"]}, "pairs"),
    ],
)
def test_a_row_that_fits_no_shape_says_why(value, reason):
    with pytest.raises(TokenizerError, match=reason):
        example_of(Row(1, value))


def test_a_row_can_be_held_to_the_shape_of_its_dataset():
    with pytest.raises(TokenizerError, match="has no 'messages': its columns are 'text'"):
        example_of(Row(1, {"text": "t"}), Shape.MESSAGES)
