"""The chat's form changes the value that was edited, and no other byte of the JSON."""

import json
import random

import pytest

from tests.support.sessions import replacing, started
from toktrace_app.session import modes
from toktrace_app.web import actions
from toktrace_app.web.page import Page
from toktrace_app.web.views import chat

ODD = r"""{"tools": [{"n": 1.50, "big": 1e400}], "messages": [
 {"role":"user", "content":"caf\u00e9\r\nb\u0000\ud800", "name":"x", "name":"y"} ,
 {"content":[{"type":"image"},{"type":"text","text":"look"}], "role":"assistant"}
]}"""


@pytest.fixture
def page():
    store = started()
    store.change(lambda state: modes.switch(state, "chat"))
    yield Page(store)
    store.close()


def after(page, text, action, **arguments):
    page.change(replacing(text))
    actions.perform(page, {"action": action, "arguments": arguments})
    return page.state.buffer.text


def test_what_a_field_cannot_hold_is_kept(page):
    typed = "café\nb\ufffd\ufffd!"
    edited = after(page, ODD, "edit_message", index=0, key="content", value=typed)
    assert edited == ODD.replace(r"caf\u00e9", "café").replace(r"\ud800", r"\ud800!")
    assert f"\n{typed}</textarea>" in chat.draw(page)


def test_a_text_part_is_edited_beside_an_image(page):
    edited = after(page, ODD, "edit_message", index=1, key="content", part=1, value='a "b"')
    assert edited == ODD.replace('"look"', r'"a \"b\""')


@pytest.mark.parametrize(
    "text",
    [
        '{"role": "user", "content": "a"}',
        '\ufeff [{"role": "user", "content": "a"}]',
        '{"messages": [{"role": "user", "content": "a"}], "add_generation_prompt": false}',
        '{"messages": [{"role": "user", "content": "a"}],'
        ' "chat_template_kwargs": {"add_generation_prompt": false}}',
    ],
)
def test_every_shape_of_chat_takes_a_message_and_a_prompt(page, text):
    added = chat.read_chat(after(page, text, "add_message"))
    assert [each["role"] for each in added.messages] == ["user", "assistant"]
    prompted = chat.read_chat(after(page, text, "set_generation_prompt", is_on=True))
    assert prompted.variables == {"add_generation_prompt": True}
    assert prompted.messages == added.messages[:1]


def test_random_edits_do_to_the_json_what_they_do_to_a_list(page):
    rng, wanted = random.Random(3), [{"role": "user", "content": "", "n": [1, {"]": "}"}]}]
    text = json.dumps(wanted, indent=1)
    for _ in range(150):
        index, kind = rng.randrange(len(wanted)), rng.randrange(4)
        if kind == 0:
            text = after(page, text, "add_message")
            role = "assistant" if wanted[-1]["role"] == "user" else "user"
            wanted.append({"role": role, "content": ""})
        elif kind == 1 and wanted[1:]:
            text = after(page, text, "remove_message", index=index)
            del wanted[index]
        elif kind == 2 and index:
            text = after(page, text, "move_message_up", index=index)
            wanted.insert(index - 1, wanted.pop(index))
        else:
            value = wanted[index]["content"] = "".join(rng.choices('a"\\\n],:é😀', k=4))
            text = after(page, text, "edit_message", index=index, key="content", value=value)
        assert json.loads(text) == wanted


@pytest.mark.parametrize(
    ("text", "action", "arguments"),
    [
        ("[{", "add_message", {}),
        (ODD, "remove_message", {"index": 2}),
        (ODD, "move_message_up", {"index": 0}),
        (ODD, "edit_message", {"index": 1, "key": "content", "part": 0, "value": "a"}),
        ('[{"role": "user"}]', "remove_message", {"index": 0}),
    ],
)
def test_an_edit_that_does_not_fit_is_refused(page, text, action, arguments):
    assert after(page, text, action, **arguments) == text
    assert page.state.notices[-1].severity == "error"
