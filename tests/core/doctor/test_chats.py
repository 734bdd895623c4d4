"""Each fault of a chat template is found with its line and its chat, and a sound one is quiet."""

import json
from dataclasses import replace

import pytest

from tests.support.chats import by_transformers, model
from toktrace.chat import read_chat
from toktrace.doctor.chat_checks import MAX_MESSAGES, template_findings
from toktrace.pipeline.options import with_options
from toktrace.services.doctor import Examination

SOUND = """\
{% for tool in tools or [] %}{{ tool | tojson }}{% endfor %}
{% for m in messages %}
<|im_start|>{{ m.role }}:
{% if m.content is string %}{{ m.content }}{% else %}{{ m.content | map(attribute='text') | join }}{% endif %}
{% for call in m.tool_calls %}{{ call.function.name }}{{ call.function.arguments if call.function.arguments is string else call.function.arguments | tojson }}{% endfor %}
<|im_end|>
{% endfor %}
{% if add_generation_prompt %}<|im_start|>assistant:
{% endif %}"""  # noqa: E501
USER, ANSWER = {"role": "user", "content": "the way"}, {"role": "assistant", "content": "the sea"}
TEXT_CALL = {"function": {"name": "f", "arguments": '{"a": 1}'}}
CALLING = [USER, {"role": "assistant", "content": "", "tool_calls": [TEXT_CALL]}]
BY_TYPE = "call.function.arguments if call.function.arguments is string else "
LOOP = "{% for m in messages %}"


def edited(old, new):
    assert old in SOUND
    return SOUND.replace(old, new)


def pipeline_of(source, configs=None, change=None):
    pipeline = model(source, eos_token="<|im_end|>", bos_token="<|im_start|>")
    pipeline = replace(pipeline, origin=replace(pipeline.origin, configs=configs or {}))
    return change(pipeline) if change else pipeline


def examined(source, chat=None, configs=None, change=None):
    text = chat and json.dumps(chat)
    found = Examination(pipeline_of(source, configs, change), text, is_chat=True).findings()
    return [each for each in found if each.chat or each.code == "argument-not-applied"]


def as_single_words(pipeline):
    tokens = tuple(replace(token, single_word=True) for token in pipeline.added_tokens.tokens)
    return replace(pipeline, added_tokens=replace(pipeline.added_tokens, tokens=tokens))


def stops(generation, config):
    end = pipeline_of(SOUND).id_of("<|im_end|>")
    other = pipeline_of(SOUND).id_of("<|im_start|>")
    return {
        "generation_config.json": {"eos_token_id": [other, end] if generation else [other]},
        "config.json": {"text_config": {"eos_token_id": end if config else other}},
    }


NO_SYSTEM = edited(LOOP, "{% for m in messages if m.role != 'system' %}")
REFUSES = edited(LOOP, LOOP + "{{ raise_exception('No') if m.role == 'system' else '' }}")
ONLY_OBJECTS = edited(BY_TYPE, "")
# The code, its severity, the line and words of the message; then the arguments of `examined`.
FAULTS = [
    ("template-fails", "warning", (2, "syntax error"), edited(LOOP, "{% for m %}")),
    (
        *("chat-fails", "warning", (5, "tool_calls", "message 2", "'nme'")),
        edited("function.name", "nme.x"),
    ),
    (
        *("chat-fails", "error", (3, "role in message 2")),
        *(edited("m.role }}", "{'user': 'U', 'assistant': 'A', 'system': 'S', 'tool': 'T'}[m.role] + '' }}"), [USER, {**ANSWER, "role": "gpt"}]),  # noqa: E501
    ),
    ("chat-refused", "note", (2, "role in message 1"), REFUSES),
    ("chat-refused", "error", (2, "No"), REFUSES, [{**USER, "role": "system"}]),
    (
        *("empty-field-fails", "note", (2, "tool_calls is []")),
        edited(LOOP, LOOP + "{{ m.tool_calls[0].id[:0] if 'tool_calls' in m else '' }}"),
    ),
    ("arguments-as-text", "note", (5, "transformers", "llama-server"), ONLY_OBJECTS),
    ("arguments-as-text", "warning", (5, "an object gives"), ONLY_OBJECTS, CALLING),
    (
        *("arguments-as-text", "error", (5, "'items'")),
        *(ONLY_OBJECTS.replace("arguments | tojson", "arguments.items() | list"), CALLING),
    ),
    ("content-dropped", "warning", (None, "message 1 (system)", "Be brief."), NO_SYSTEM),
    (
        *("content-dropped", "warning", (None, "reasoning_content of message 2")),
        *(SOUND, [USER, {**ANSWER, "reasoning_content": "hmm"}]),
    ),
    (
        *("content-as-repr", "warning", (5, "{'port': 'Dover'}")),
        edited("arguments | tojson", "arguments"),
    ),
    (
        *("content-as-repr", "note", (4, "null content", "'None'")),
        edited("{% if m.content is string %}{{ m.content }}", "{% if m.content is string or not m.content %}{{ m.get('content') }}"),  # noqa: E501
    ),
    (
        *("content-escaped", "warning", (4, "&lt; in place of <")),
        edited("{{ m.content }}", "{{ m.content | e }}"),
    ),
    (
        *("content-escaped", "warning", (5, "a tool call", "&#34; in place of \"")),
        edited("arguments | tojson", "arguments | tojson + '' | safe"),
    ),
    (
        *("history-rewritten", "note", (6, "message 3 (user)", "'!")),
        edited("<|im_end|>", "<|im_end|>{{ '.' if not loop.last or m.role != 'assistant' else '!' }}"),  # noqa: E501
    ),
    (
        *("generation-prompt-differs", "warning", (8, "'bot:")),
        edited("<|im_start|>assistant:", "<|im_start|>bot:"),
    ),
    (
        *("generation-prompt-differs", "warning", (7, "'Ġ' where")),
        edited("{{ m.content }}", "{{ m.content | lower }}").replace(":\n", ": "),
    ),
    (
        *("generation-prompt-unasked", "warning", (8, "assistant:")),
        edited("add_generation_prompt", "true"),
    ),
    ("no-generation-prompt", "note", (3, "assistant:"), edited("add_generation_prompt", "false")),
    ("eos-not-in-template", "warning", (6, "END"), edited("<|im_end|>", "END")),
    ("stop-id-missing", "warning", (6, "generation_config.json"), SOUND, None, stops(False, True)),
    ("stop-id-missing", "note", (6, "only config.json"), SOUND, None, stops(True, False)),
    ("template-repeats-bos", "warning", (1, "twice"), "{{ bos_token }}" + SOUND),
    (
        *("template-marker-missing", "warning", (3, "'<|im_start|>'", "U+007C in place of U+FF5C")),
        SOUND.replace("<|im_start|>", "<｜im_start｜>"),
    ),
    (
        *("template-marker-missing", "warning", (3, "'<|im_strat|>'", "it has '<|im_start|>'")),
        SOUND.replace("im_start", "im_strat"),
    ),
    ("template-marker-missing", "note", (3, "'<|turn|>'"), SOUND.replace("im_start", "turn")),
    ("template-marker-split", "warning", (3, "'<|im_start|>'"), SOUND, None, None, as_single_words),
    (
        *("argument-not-applied", "note", (None, "max_length")),
        *(SOUND, {"messages": [USER], "max_length": 5}),
    ),
]  # fmt: skip


def test_a_sound_template_has_no_finding():
    assert examined(SOUND, configs=stops(True, True)) == []
    assert examined(SOUND, [*CALLING, {"role": "tool", "content": "1"}, ANSWER, USER, ANSWER]) == []


@pytest.mark.parametrize("row", FAULTS, ids=lambda row: f"{row[0]}-{row[1]}")
def test_a_fault_is_named_with_its_line(row):
    code, severity, (line, *words), *arguments = row
    finding = next(each for each in examined(*arguments) if each.code == code)
    assert finding.severity == severity
    assert [word for word in words if word not in finding.message] == []
    assert finding.lines == ((line,) if line else ())
    assert finding.template_line == (line and arguments[0].split("\n")[line - 1])


@pytest.mark.parametrize("row", FAULTS[1:6], ids=lambda row: f"{row[0]}-{row[1]}")
def test_transformers_fails_on_the_chat_that_is_shown(row):
    import jinja2

    finding = next(each for each in examined(*row[3:]) if each.code == row[0])
    with pytest.raises(jinja2.TemplateError) as error:
        by_transformers(row[3], read_chat(json.dumps(finding.chat)))
    assert str(error.value) in finding.message


def test_what_a_template_is_not_written_for_is_no_fault():
    plain = (
        "{% for m in messages %}<|im_start|>{{ m.role + ':\n' + m.content }}<|im_end|>{% endfor %}"
    )
    found = examined(plain)
    assert {"chat-fails", "content-dropped"} <= {each.code for each in found}
    assert not any(each.is_fault for each in found)


def test_a_template_that_reads_only_parts_is_examined_in_parts():
    only_parts = edited("m.content is string %}{{ m.content }}", "m.content is string %}")
    found = examined(only_parts.replace("<|im_start|>assistant:", "<|im_start|>bot:"))
    assert [(each.code, each.severity) for each in found] == [
        ("generation-prompt-differs", "warning"),
        ("content-dropped", "note"),
    ]


def test_text_that_is_only_rewritten_is_not_called_dropped():
    upper = edited("{{ m.content }}", "{{ m.content | upper }}")
    assert examined(upper, [USER, ANSWER]) == []


def test_a_named_template_is_examined_too():
    (finding,) = examined({"default": SOUND, "rag": "{% for %}"})
    assert finding.is_fault
    assert finding.message.startswith("In chat_template[rag]")


def test_another_template_can_be_examined_in_place_of_the_models():
    pipeline = pipeline_of(SOUND)
    assert template_findings(pipeline) == []
    assert template_findings(pipeline, NO_SYSTEM)[0].code == "content-dropped"


def test_the_verdict_says_where_a_long_chat_was_left():
    long = json.dumps([USER, ANSWER] * MAX_MESSAGES)
    scope = Examination(pipeline_of(SOUND), long, is_chat=True).scope
    assert f"what the template does to this chat after message {MAX_MESSAGES}" in scope.not_checked


@pytest.mark.parametrize(("content", "severity"), [("a", "note"), ("<|im_end|> a", "warning")])
def test_whitespace_that_a_marker_absorbs_is_a_fault_only_in_a_message(content, severity):
    pipeline = with_options(pipeline_of(SOUND), {"added_tokens[<|im_end|>].rstrip": True})
    found = Examination(pipeline, json.dumps([{**USER, "content": content}]), is_chat=True)
    assert [each.severity for each in found.findings() if each.code == "space-absorbed"] == [
        severity
    ]


@pytest.mark.parametrize(
    ("source", "configs", "kind"),
    [
        (SOUND, stops(False, False), "repair"),
        (SOUND.replace("im_start", "im_strat"), None, "guess"),
    ],
)
def test_the_proposed_options_remove_the_finding(source, configs, kind):
    pipeline = pipeline_of(source, configs)
    (finding,) = template_findings(pipeline)
    assert finding.fix_kind == kind
    assert template_findings(with_options(pipeline, finding.options)) == []
