"""Two models on the sample chats, and a template against mistral-common."""

import json
import sys
from pathlib import Path

import mistral_common
import pytest

import toktrace
from tests.support.cases import CASES, FOLDER
from tests.support.chats import CHATML, model
from toktrace.chat import read_chat
from toktrace.comparison.comparison import compare
from toktrace.pipeline.flags import TEXT_ONLY

SLUG = "template-lacks-first-space"
MESSAGES = CASES[SLUG]["messages"]


def pair(*, fixed=False):
    case = CASES[SLUG]["fixed"] if fixed else CASES[SLUG]
    return [toktrace.load(FOLDER / SLUG / case[key]) for key in ("model", "other")]


@pytest.mark.parametrize(
    ("condition", "roles"),
    [
        ("m.role == 'system'", ["system"]),
        ("loop.index == 3", ["system", "user", "assistant"]),
        ("m.role == 'assistant'", ["user", "assistant"]),
    ],
)
def test_the_smallest_chat_that_differs_is_found(condition, roles):
    other = CHATML.replace("m.content", f"m.content + ('.' if {condition} else '')")
    a, b = model(CHATML), model(other)
    chats = compare(a, b).to_dict()["chats"]
    assert [message["role"] for message in chats["smallest"]["messages"]] == roles
    assert chats["ids"]["a"] == a.encode(chats["text"], TEXT_ONLY) != chats["ids"]["b"]
    assert not compare(a, b, read_chat(json.dumps(chats["smallest"]))).same


def test_equal_models_are_said_to_agree_on_chats():
    found = compare(model(CHATML), model(CHATML))
    assert (found.same, found.checked[-1], found.chats.chat) == (True, "chats", None)


def test_a_chat_that_only_one_takes_is_the_example_if_no_other_differs():
    a, b = (toktrace.load(FOLDER / "empty-tool-calls" / name) for name in (".", "fixed"))
    chats = toktrace.compare(a, b).to_dict()["chats"]
    assert chats["smallest"]["messages"][-1]["tool_calls"] == []
    assert chats["ids"]["a"] is None


@pytest.mark.parametrize("order", [1, -1])
def test_a_missing_space_is_found_against_mistral_common(order):
    (difference,) = toktrace.compare(*pair()[::order], messages=MESSAGES).differences
    own, theirs = (difference.a_tokens, difference.b_tokens)[::order]
    assert [own[0].id, theirs[0].id] == [
        CASES[SLUG]["ids"][1],
        CASES[SLUG]["other_observed"]["ids"][1],
    ]
    assert "no space after '<s>'" in difference.cause
    assert difference.confirmed
    assert toktrace.compare(*pair(fixed=True)[::order], messages=MESSAGES).same


def test_it_is_found_from_the_models_alone():
    found = toktrace.compare(*pair())
    assert len(found.chats.chat["messages"]) == 1
    assert any("no space after '<s>'" in each.cause for each in found.differences)


def test_two_versions_of_mistrals_format_are_compared_on_a_chat():
    data = Path(mistral_common.__file__).parent / "data"
    v3, v7 = (toktrace.load(next(data.glob(f"*.model.v{version}"))) for version in (3, 7))
    assert toktrace.compare(v3, v7, messages=MESSAGES).same
    found = toktrace.compare(v3, v7, messages=[{"role": "system", "content": "Hi"}, *MESSAGES])
    assert "[SYSTEM_PROMPT]" in found.differences[0].cause


def test_mistral_common_is_given_no_image():
    image = {"type": "image_url", "image_url": {"url": "picture.png"}}
    (refusal,) = toktrace.compare(
        *pair(), messages=[{"role": "user", "content": [image]}]
    ).differences
    assert "no images" in refusal.cause


def test_a_note_says_that_mistral_common_is_absent(monkeypatch):
    monkeypatch.setitem(sys.modules, "mistral_common.tokens.tokenizers.mistral", None)
    found = toktrace.compare(*pair(), messages=MESSAGES)
    assert "pip install mistral-common" in found.notes[0]
