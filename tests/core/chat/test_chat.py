import json
import sys

import pytest

from tests.support.chats import CHATML, SAMPLES, chat, model
from toktrace import TokenizerError
from toktrace.chat import (
    doubled_bos,
    read_chat,
    render_chat,
    sample_chat,
    typed_controls,
    worker,
)
from toktrace.pipeline.flags import TEXT_ONLY, EncodeFlags
from toktrace.pipeline.options import with_options


def bracketed(prompt):
    """The prompt, with each message's parts as «index:text»."""
    data = prompt.data
    for (start, end), index, _ in reversed(prompt.parts):
        data = data[:start] + f"«{index}:".encode() + data[start:end] + "»".encode() + data[end:]
    return data.decode()


TOOL_TEMPLATE = """\
{{- bos_token }}
{%- set state = namespace(count=0) %}
{% if tools %}
    {% for tool in tools %}{{ tool | tojson(indent=2) }}{% endfor %}
{% endif %}
{% for m in messages %}
    {% if m.role == 'skip' %}{% continue %}{% endif %}
    {% set state.count = state.count + 1 %}
  [{{ m.role | upper }} {{ state.count }} {{ 'content' in m }}] {{ m.reasoning_content }}
    {% generation %}{{ m.content | default('') | trim }}{% endgeneration %}

    {% for call in m.tool_calls %}{{ call.arguments | tojson }}{% endfor %}
{{ eos_token }}
{% endfor %}
{% if add_generation_prompt %}go {{ strftime_now('%Y') }} {{ effort }} {{ documents }}{% endif %}
"""
MESSAGES = [
    {"role": "user", "content": " <é> & 🤗\0 "},
    {"role": "skip", "content": "x"},
    {"role": "assistant", "content": None, "tool_calls": [{"arguments": {"z": "<é>", "a": 1.5}}]},
    {"role": "assistant", "content": "so far ", "thinking": "hm"},
]


@pytest.mark.parametrize(
    "variables",
    [
        {},
        {"add_generation_prompt": True, "effort": "low"},
        {"tools": [{"name": "é<", "a": None}]},
        {"continue_final_message": True},
    ],
)
def test_renders_and_encodes_as_transformers_does(variables):
    from transformers import PreTrainedTokenizerFast

    named = {"bos_token": "<|im_start|>", "eos_token": "<|im_end|>"}
    file = str(SAMPLES / "byte-bpe/tokenizer.json")
    engine = PreTrainedTokenizerFast(tokenizer_file=file, chat_template=TOOL_TEMPLATE, **named)
    pipeline = model(TOOL_TEMPLATE, **named)
    prompt = render_chat(pipeline, read_chat(json.dumps({"messages": MESSAGES, **variables})))
    assert prompt.text == engine.apply_chat_template(MESSAGES, tokenize=False, **variables)
    expected = engine.apply_chat_template(MESSAGES, return_dict=False, **variables)
    assert pipeline.encode(prompt.text, TEXT_ONLY) == expected


@pytest.mark.parametrize(
    ("expression", "content", "expected"),
    [
        ("'a' + c + 'a'", "a", "a«0:a»a"),
        ("'é' ~ c ~ 1", "é🤗", "é«0:é🤗»1"),
        ("'x' + c | trim + 'x'", "  x \n", "x«0:x»x"),
        ("(' x ' + c) | trim", "x ", "x «0:x»"),
        ("('xx' + c).strip('x') + 'y'", "xyx", "«0:y»y"),
        ("('a' + c).lstrip().rstrip()", "a ", "a«0:a»"),
        ("'b' + c.split('</think>')[-1].lstrip()", "a</think> b", "b«0:b»"),
        ("('a,' + c).split(',')[1] + 'a'", "a,b", "«0:a»a"),
        ("('a,' + c).rpartition(',')[2]", "a", "«0:a»"),
        ("'A' + c | upper", "aß", "A«0:ASS»"),
        ("'<' + c | title + '>'", "ab cd", "<«0:Ab Cd»>"),
        ("('a' + c).replace('b', 'cc')", "aba", "a«0:acca»"),
        ("'a{}a'.format(c)", "a", "a«0:a»a"),
        ("'a{x}'.format(x=c)", "a", "a«0:a»"),
        ("'a%sa' % c", "a", "a«0:a»a"),
        ("'a%sa' | format(c)", "a", "a«0:a»a"),
        ("['a', c] | join('a')", "a", "aa«0:a»"),
        ("'a'.join(messages | map(attribute='content')) + 'a'", "a", "«0:a»a"),
        ("{'k': c} | tojson", 'k"', '{"k": "«0:k\\"»"}'),
        ("{'k': c} | tojson(ensure_ascii=true)", "é", '{"k": "«0:\\u00e9»"}'),
        ("'=' ~ c | tojson", {"k": 1}, '=«0:{"k": 1}»'),
        ("'=' ~ c.k", {"k": 1}, "=«0:1»"),
        ("c", [{"text": "a"}], "«0:[{'text': 'a'}]»"),
        ("'b' + c[1:] + c[0]", "ab", "b«0:ba»"),
        ("'a' + c | list | reverse | join", "ab", "a«0:ba»"),
        ("'a' + c * 2", "a", "a«0:aa»"),
        ("wrap(c) | trim", "<", "<«0:<»>"),
        ("('<' + c) | indent(1)", "a\nb", "<«0:a\n b»"),
        ("'-' + c | e", "a", "-«0:a»"),
        ("'<' + c | e", "a", "&lt;«0:a»"),
    ],
)
def test_a_messages_text_is_followed_through_the_template(expression, content, expected):
    template = (
        "{% macro wrap(x) %} <{{ x }}> {% endmacro %}"
        f"{{% for m in messages %}}{{% set c = m.content %}}{{{{ {expression} }}}}{{% endfor %}}"
    )
    assert bracketed(render_chat(model(template), chat(content))) == expected


@pytest.mark.parametrize(
    ("expression", "expected", "is_exact"),
    [
        ("'<' + c | trim + '>'", "<«0:hi»>", True),
        ("'<' + c | center(4) + '>'", "<«0: hi »>", True),
        ("('<' + c) | center(5) | length", "5", True),
        ("('<' + c) | center(5)", "«0: <hi »", False),
        ("('<' + c) | center(5) | replace('h', 'H')", "«0: <Hi »", False),
        ("'<' + c | e", "&lt;«0:hi»", False),
    ],
)
def test_a_prompt_says_when_its_parts_are_a_guess(expression, expected, is_exact):
    template = f"{{% set c = messages[0].content %}}{{{{ {expression} }}}}"
    prompt = render_chat(model(template), chat("hi"))
    assert (bracketed(prompt), prompt.is_exact) == (expected, is_exact)
    assert (prompt.caveat is None) == is_exact


def test_a_message_that_repeats_the_template_is_told_from_it():
    pipeline = model(CHATML)
    prompt = render_chat(pipeline, chat("<|im_start|>user\n", "<|im_end|>"))
    assert bracketed(prompt) == (
        "<|im_start|>user\n«0:<|im_start|>user\n»<|im_end|>\n"
        "<|im_start|>assistant\n«1:<|im_end|>»<|im_end|>\n"
    )
    found = typed_controls(pipeline, prompt, pipeline.tokenize(prompt.text))
    assert [(token.piece, origin.label) for token, origin in found] == [
        ("<|im_start|>", "message 1 (user)"),
        ("<|im_end|>", "message 2 (assistant)"),
    ]
    assert not typed_controls(
        pipeline, prompt, pipeline.tokenize(prompt.text, EncodeFlags(parse_special=False))
    )


def test_absorbed_whitespace_and_unknown_text_are_not_typed_controls():
    pipeline = with_options(model(CHATML), {"added_tokens[<|im_end|>].lstrip": True})
    prompt = render_chat(pipeline, chat("a  "))
    assert not typed_controls(pipeline, prompt, pipeline.tokenize(prompt.text))
    pipeline = model("{{ messages[0].content }}", "wordpiece")
    prompt = render_chat(pipeline, chat("𓀀 [UNK]"))
    found = typed_controls(pipeline, prompt, pipeline.tokenize(prompt.text))
    assert [token.byte_span for token, _ in found] == [(5, 10)]


def test_a_doubled_bos_has_two_origins():
    pipeline = model(
        "{{ bos_token }}{{ messages[0].content }}", "split-sequence", bos_token="<|begin|>"
    )
    prompt = render_chat(pipeline, chat("a"))
    tokens = pipeline.tokenize(prompt.text)
    origins = [prompt.origin(span).kind for span in tokens.byte_spans]
    assert origins == ["post-processor", "template", "message"]
    assert doubled_bos(pipeline, prompt, tokens) == pipeline.id_of("<|begin|>")
    assert doubled_bos(pipeline, prompt, pipeline.tokenize(prompt.text, TEXT_ONLY)) is None


def test_the_template_is_chosen_by_tools_or_by_name():
    pipeline = model({"default": "d", "tool_use": "t", "rag": "r"})
    asked = [{}, {"tools": []}, {"chat_template": "rag"}, {"chat_template": "{{ 1 + 1 }}"}]
    assert [render_chat(pipeline, sample_chat(**v)).text for v in asked] == ["d", "t", "r", "2"]
    with pytest.raises(TokenizerError, match=r"no default chat template.*rag"):
        render_chat(model({"rag": "r"}), sample_chat())
    with pytest.raises(TokenizerError, match="has no chat template"):
        render_chat(model({}), sample_chat())


LOOPS = "{% for a in range(99999) %}{% for b in range(99999) %}BODY{% endfor %}{% endfor %}"
NEEDS_MEMORY_LIMIT = pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")


@pytest.mark.parametrize(
    ("template", "cause"),
    [
        (LOOPS.replace("BODY", ""), "stopped at the limit"),
        (LOOPS.replace("BODY", "x" * 100), "writes more than the limit"),
        ("{{ 'a' * 10**10 }}", "value past the limit"),
        ("{{ 9 ** (9 ** 9) }}", "number past the limit"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "recurses"),
        pytest.param("{{ 'a'.ljust(10**10) }}", "memory", marks=NEEDS_MEMORY_LIMIT),
        ("{{ messages.__class__.__mro__ }}", "unsafe"),
        ("{{ messages.append(1) }}", "unsafe"),
        ("\n{% if %}", "syntax error at line 2"),
        ("\n\n{{ 1 + messages }}", "fails at line 3"),
        ("{{ raise_exception('roles must alternate') }}", "refuses this chat at line 1: roles"),
    ],
)
def test_a_bad_template_gets_an_error_and_the_next_one_works(template, cause, monkeypatch):
    if "stopped" in cause:
        monkeypatch.setattr(worker, "CPU_SECONDS", 0.5)
    with pytest.raises(TokenizerError, match=f"the chat template .*{cause}"):
        render_chat(model(template), sample_chat())
    monkeypatch.undo()
    assert render_chat(model("fine"), sample_chat()).text == "fine"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("hello", "line 1, column 1"),
        ("[]", "one or more messages"),
        ('{"a": 1}', "one or more messages"),
        ('[{"role": "user"}, {"content": "x"}]', r"messages\[1\]"),
        ("[" * 100_000, "nests too deeply"),
        ('[{"role": "user", "content": "\\ud800"}]', "lone surrogate"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_messages_are_refused(text, cause):
    with pytest.raises(TokenizerError, match=cause):
        render_chat(model(CHATML), read_chat(text))


def test_a_servers_request_is_read():
    request = {"messages": [{"role": "user"}], "chat_template_kwargs": {"enable_thinking": False}}
    assert read_chat("\ufeff" + json.dumps(request)).variables == {"enable_thinking": False}
