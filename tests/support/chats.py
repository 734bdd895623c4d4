"""Sample models with a chat template of the test's own, and transformers' view of the same."""

from dataclasses import replace
from pathlib import Path

from toktrace.chat import Chat
from toktrace.sources.resolve import open_source

SAMPLES = Path(__file__).parents[2] / "sample_models/models"
CHATML = (
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\n' + m.content + '<|im_end|>\n' }}"
    "{% endfor %}"
)


def model(template, sample="byte-bpe", **named_tokens):
    pipeline = open_source(SAMPLES / sample / "tokenizer.json")
    templates = template if isinstance(template, dict) else {"default": template}
    origin = replace(pipeline.origin, chat_templates=templates, named_tokens=named_tokens)
    return replace(pipeline, origin=origin)


def chat(*contents, **variables):
    roles = ["user", "assistant"] * len(contents)
    return Chat(tuple({"role": r, "content": c} for r, c in zip(roles, contents)), variables)  # noqa: B905


def by_transformers(source, chat, **named_tokens):
    """The text, and the spans of its generation tags in bytes."""
    from transformers.utils.chat_template_utils import render_jinja_template

    (text,), (spans,) = render_jinja_template(
        [list(chat.messages)],
        chat_template=source,
        return_assistant_tokens_mask=True,
        **named_tokens | dict(chat.variables),
    )
    return text, [tuple(len(text[:at].encode()) for at in span) for span in spans]


def trained(prompt):
    return [prompt.data[slice(*span.byte_span)].decode() for span in prompt.mask.spans]


def _each(body, prompt="<|im_start|>assistant\n", before="", after=""):
    return (
        f"{before}{{% for m in messages %}}{body}{{% endfor %}}{after}"
        f"{{% if add_generation_prompt %}}{{{{ {prompt!r} }}}}{{% endif %}}"
    )


_HEAD = "<|im_start|>{{ m.role }}\n"
_CALLS = "{% for c in m.tool_calls %}<call>{{ c.function | tojson }}</call>{% endfor %}"
_BODY = "{{ m.content }}" + _CALLS
TEMPLATES = {
    "plain": _each(_HEAD + _BODY + "<|im_end|>\n"),
    "trims": _each("{{ '<|im_start|>' ~ m.role ~ '\n' ~ m.content | trim ~ '<|im_end|>\n' }}"),
    "rewrites history": _each(
        _HEAD + "{% if loop.last and m.role == 'assistant' %}"
        "<think>{{ m.reasoning_content }}</think>{% endif %}"
        "{{ (m.content | string).split('</think>')[-1] }}<|im_end|>\n",
        after="{% if add_generation_prompt %}<|im_start|>assistant\n<think>"
        "{% if enable_thinking is false %}</think>{% endif %}{% endif %}",
        prompt="",
    ),
    "no header": _each(
        "{% if m.role == 'assistant' %} {{ m.content }}<|im_end|>"
        "{% else %}[ASK] {{ m.content }} [/ASK]{% endif %}",
        prompt="",
    ),
    "ends later": _each(
        "{% if not loop.first %}<|im_end|>\n{% endif %}" + _HEAD + _BODY, after="<|im_end|>\n"
    ),
    "opens the next turn": _each(
        "{% if m.role == 'assistant' %}{{ m.content }}<|im_end|>\n<|im_start|>Q:"
        "{% else %}{{ m.content }}\nA:{% endif %}",
        prompt="",
    ),
    "prompt in the loop": _each(
        _HEAD + _BODY + "<|im_end|>\n"
        "{% if loop.last and add_generation_prompt %}<|im_start|>assistant\n{% endif %}",
        prompt="",
    ),
    "skips with continue": _each(
        "{% if m.role == 'system' %}{% continue %}{% endif %}" + _HEAD + _BODY + "<|im_end|>\n"
    ),
    "copies messages": (
        "{% set ns = namespace(all=[]) %}{% for m in messages %}"
        "{% set ns.all = ns.all + [dict(m)] %}{% endfor %}"
        + _each(_HEAD + _BODY + "<|im_end|>\n").replace("in messages", "in ns.all")
    ),
    "results inside the turn": _each(
        "{% if m.role != 'tool' %}" + _HEAD + _BODY + "{% set ns = namespace(on=m.tool_calls) %}"
        "{% for i in range(loop.index, messages | length) %}{% set next = messages[i] %}"
        "{% set ns.on = ns.on and next.role == 'tool' %}"
        "{% if ns.on %}<|im_end|>{{ next.content }}</result>{% endif %}{% endfor %}"
        "{% if not m.tool_calls %}<|im_end|>\n{% endif %}{% endif %}"
    ),
    "by index": _each(_HEAD + _BODY + "<|im_end|>\n").replace(
        "for m in messages %}", "for i in range(messages | length) %}{% set m = messages[i] %}"
    ),
    "all in a macro": _each(
        _HEAD + _BODY + "<|im_end|>\n",
        before="{% macro all() %}",
        after="{% endmacro %}{{ all() }}",
    ),
}
"""Untagged templates, one for each way of writing turns."""
