import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import pytest

from tests.support.chats import CHATML, by_transformers, chat, model
from toktrace.chat import (
    Chat,
    ChatError,
    Prompt,
    render_chat,
    render_chats,
    template_line,
    with_parsed_arguments,
    worker,
)
from toktrace.chat.samples import varied_chats


def test_a_bad_or_endless_chat_fails_alone(monkeypatch):
    source = (
        "{% set c = messages[0].content %}{{ c + '!' }}{% if c == 'spin' %}"
        "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}{% endif %}"
    )
    monkeypatch.setattr(worker, "CPU_SECONDS", 0.5)
    chats = [chat("a"), chat("spin"), chat("b"), chat(1), Chat(()), chat("\ud800"), chat("c")]
    results = render_chats(model(source), chats)
    found = [each.text if isinstance(each, Prompt) else each.kind for each in results]
    assert found == ["a!", "limit", "b!", "error", "input", "input", "c!"]


def test_a_large_batch_is_sent_in_parts(monkeypatch):
    monkeypatch.setattr(worker, "_MAX_BATCH_BYTES", 500)
    results = render_chats(model("{{ messages[0].content }}"), [chat(str(n)) for n in range(30)])
    assert [prompt.text for prompt in results] == list(map(str, range(30)))


@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & set(multiprocessing.get_all_start_methods()))
)
def test_other_processes_have_their_own_workers(method):
    pipeline, chats = model(CHATML), [chat("a", "b")]
    expected = render_chats(pipeline, chats)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert pool.submit(render_chats, model(CHATML), chats).result() == expected
    assert render_chats(pipeline, chats) == expected


EMPTY_CALLS = {"role": "assistant", "content": "b", "tool_calls": []}
USER = {"role": "user", "content": "a"}


@pytest.mark.parametrize(
    ("body", "conversation", "expected"),
    [
        (
            "{% if 'tool_calls' in m and not m.tool_calls %}\n"
            "{{ raise_exception('no') }}{% endif %}",
            Chat((USER, EMPTY_CALLS, USER, EMPTY_CALLS)),
            ("refused", 3, 1, "tool_calls"),
        ),
        ("{{ '' + m.content }}", chat("a", "b", None), ("error", 2, 2, "content")),
        ("{{ '' + m.content }}", chat("a", [{"text": "b"}]), ("error", 2, 1, "content")),
        (
            "{% for c in m.tool_calls %}{{ c.function.arguments.items() | list }}{% endfor %}",
            varied_chats()["arguments as text"],
            ("error", 2, 1, "tool_calls[].arguments"),
        ),
        (
            "{{ raise_exception('no') if m.role == 'system' }}",
            varied_chats()["system"],
            ("refused", 2, 0, "role"),
        ),
        ("{{ 1 + (effort or 1) }}", chat("a", effort="low"), ("error", 2, None, "effort")),
        ("{{ missing() }}", chat("a", "b"), ("error", 2, None, None)),
    ],
)
def test_a_failure_names_the_line_the_message_and_the_key(body, conversation, expected):
    with pytest.raises(ChatError) as caught:
        render_chat(model(f"{{% for m in messages %}}\n{body}{{% endfor %}}"), conversation)
    failure = pickle.loads(pickle.dumps(caught.value)).failure
    assert (failure.kind, failure.line, failure.message_index, failure.key) == expected
    assert f"line {failure.line}" in str(caught.value)
    assert (failure.key or "") in str(caught.value)


def test_each_place_is_traced_to_the_line_that_wrote_it():
    source = (
        "{% macro f(x) %}\nB{{ x }}{% endmacro %}\n"
        "é\nD\n{%- for m in messages -%}\n\n{{ 'G' ~ f(m.content) | trim }}\n{%- endfor %}\nI"
    )
    pipeline = model(source)
    prompt = render_chat(pipeline, chat("c"))
    assert prompt.text == "é\nDGBcI"
    lines = [template_line(pipeline, prompt, at) for at in range(len(prompt.data) + 1)]
    assert lines == [3, 3, 3, 4, 7, 2, 2, 9, None]


def test_arguments_of_apply_chat_template_are_not_variables():
    given = {"max_length": 2, "truncation": True, "sanitize_control_tokens": True, "tokenize": True}
    source = "".join(f"{{{{ {name} }}}}" for name in given) + "{{ own }}"
    prompt = render_chat(model(source), chat("a", own="x", **given))
    assert prompt.text == "x"
    assert [note.split(" not applied")[0] for note in prompt.notes] == [
        "sanitize_control_tokens is",
        "truncation and max_length are",
    ]
    assert render_chat(model(source), chat("a", truncation=False, tokenize=False)).notes == ()


def test_arguments_given_as_text_can_be_rendered_as_a_server_would():
    pipeline = model("{{ messages[1].tool_calls[0].function.arguments | tojson }}")
    given = varied_chats()["arguments as text"]
    ours, servers = render_chats(pipeline, [given, with_parsed_arguments(given)])
    assert (ours.text, servers.text) == (r'"{\"port\": \"Dover\"}"', '{"port": "Dover"}')
    assert ("servers" in ours.notes[0], servers.notes) == (True, ())


@pytest.mark.parametrize(
    "expression",
    [
        "messages[0].content",
        "dict(a=1), dict.fromkeys('ab'), dict.get is defined",
        "namespace(self=1).self, namespace(a=1).b is defined, namespace(b=2).b",
        "messages[0].items() | list, messages[0].get('x', 1), messages[0].pop is defined",
        "'{0.role}'.format(messages[0]), '{0.role}'.format(messages[0])",
    ],
)
def test_values_and_globals_are_those_of_transformers(expression):
    source, conversation = f"{{{{ {expression} }}}}", chat([b"bytes", {1, 2}, (1.5, None)])
    prompt = render_chat(model(source), conversation)
    assert prompt.text == by_transformers(source, conversation)[0]


@pytest.mark.parametrize(
    "source",
    [
        "{{ namespace(_a=1) }}",
        "{{ '{0}'.format(1) }}{{ '{0.__class__.__name__}'.format(1) }}",
        "{{ messages[0].get('role') }}{{ messages[0].clear() }}",
    ],
)
def test_the_sandbox_refuses_what_transformers_refuses(source):
    from jinja2.exceptions import SecurityError

    with pytest.raises(SecurityError):
        by_transformers(source, chat("a"))
    assert [each.kind for each in render_chats(model(source), [chat("a")] * 2)] == ["error"] * 2
