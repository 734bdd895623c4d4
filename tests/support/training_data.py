"""Small models and rows for the audit: each broken case has a healthy twin."""

import json
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import toktrace
from toktrace.sources.samples import sample_folder

TEMPLATE = """\
{% for m in messages %}
{% if m.role == 'assistant' %}
{{- '<|im_start|>assistant\\n' }}
{%- generation %}
{{- m.content }}
{{- '<|im_end|>' }}
{%- endgeneration %}
{{- '\\n' }}
{%- else %}
{{- '<|im_start|>' + m.role + '\\n' + m.content + '<|im_end|>\\n' }}
{%- endif %}
{% endfor %}
{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"""
ANSWER, END, CLOSE = "{{- m.content }}", "{{- '<|im_end|>' }}", "{%- endgeneration %}"
QUESTION = "{{- '<|im_start|>' + m.role + '\\n' + m.content + '<|im_end|>\\n' }}"
PAD, START, STOP = 0, 1, 2


def template(*changes):
    source = TEMPLATE
    for old, new in zip(changes[0::2], changes[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    return source


CALLS = (
    "{%- for c in m.tool_calls %}{{ c.function.name + c.function.arguments|tojson }}{% endfor %}"
)
WITH_TOOLS = "{{ tools|tojson if tools }}\n" + template(ANSWER, ANSWER + CALLS)
LAST_REASONING = template(
    ANSWER, "{{- m.content if loop.last else m.content.split('</think>')[-1] }}"
)


def save_model(folder, *, adds_bos=False, files=None, **config):
    """sample:byte-bpe with another config. With `adds_bos`, `<|endoftext|>` is put first."""
    folder.mkdir(exist_ok=True)
    model = json.loads((sample_folder("byte-bpe") / "tokenizer.json").read_bytes())
    names = {"eos_token": "<|im_end|>", "pad_token": "<|endoftext|>", "chat_template": TEMPLATE}
    if adds_bos:
        names |= {"bos_token": "<|endoftext|>", "pad_token": None}
        single = [
            {"SpecialToken": {"id": "bos", "type_id": 0}},
            {"Sequence": {"id": "A", "type_id": 0}},
        ]
        bos = {"bos": {"id": "bos", "ids": [PAD], "tokens": ["<|endoftext|>"]}}
        model["post_processor"] = {
            "type": "TemplateProcessing",
            "single": single,
            "pair": single,
            "special_tokens": bos,
        }
    config = {"tokenizer_class": "PreTrainedTokenizerFast", **names, **config}
    for name, value in {
        "tokenizer.json": model,
        "tokenizer_config.json": config,
        **(files or {}),
    }.items():
        (folder / name).write_text(json.dumps(value), encoding="utf-8")
    return folder


def user(text):
    return {"role": "user", "content": text}


def assistant(text, **more):
    return {"role": "assistant", "content": text, **more}


def chat(*messages, **columns):
    return {"messages": list(messages), **columns}


Q, A = user("When is high tide?"), assistant("At ten past four.")
GOOD, TWO_TURNS = chat(Q, A), chat(Q, A, user("And low water?"), assistant("Six hours later."))
PROMPT = "<|im_start|>user\nWhen is high tide?<|im_end|>\n<|im_start|>assistant\n"
RENDERED = PROMPT + "At ten past four.<|im_end|>"
MARKERS = {"instruction_marker": "<|im_start|>user\n", "response_marker": "<|im_start|>assistant\n"}

_TOK = toktrace.load("sample:byte-bpe")
PROMPT_IDS, IDS = _TOK.encode(PROMPT), _TOK.encode(RENDERED)
LABELS = [-100] * len(PROMPT_IDS) + IDS[len(PROMPT_IDS) :]


def ready(ids=IDS, labels=LABELS, **columns):
    return {"input_ids": ids, "labels": labels, **columns}


def tool_chat(arguments, properties=("port",), nulls=()):
    schema = {name: {"type": "string"} for name in properties} | dict.fromkeys(nulls)
    function = {"name": "tide_at", "description": "The tide", "parameters": {"properties": schema}}
    call = {"type": "function", "function": {"name": "tide_at", "arguments": arguments}}
    return chat(
        Q, assistant("", tool_calls=[call]), tools=[{"type": "function", "function": function}]
    )


class Run(NamedTuple):
    """One row, the model's config, and the audit's arguments."""

    row: object = GOOD
    model: Mapping = MappingProxyType({})
    options: Mapping = MappingProxyType({})

    def audit(self, folder):
        return toktrace.audit(
            toktrace.load(save_model(folder, **self.model)), [self.row], **self.options
        )
