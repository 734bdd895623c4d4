"""Seeded training datasets of every shape, and what toktrace and a trainer are compared on."""

import hashlib
import json
import random
from itertools import groupby
from pathlib import Path

from toktrace.corpus.labels import Labeller, LabelOptions
from toktrace.corpus.rows import Row

ANSWERS = Path(__file__).with_name("trainer_answers.jsonl")
SAMPLES = Path(__file__).parents[2] / "sample_models" / "models"

_WORDS = [
    *["the", "tide", "comes", "in", "and", "the", "boats", "go", "out", "Yes", "no", "42", "3.5"],
    *["naïve", "日本語", "🌊", "e\u0301", ":", ".", "?", "{", "<", "###", "</think>"],
]
_GAPS = [" "] * 8 + ["", "\n", "\n\n", "  ", "\t"]
_EDGES = [""] * 6 + [" ", "  ", "\n", "\n\n"]
_TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "tide",
            "description": "The height of the tide.",
            "parameters": {
                "type": "object",
                "properties": {"port": {"type": "string", "description": "A port."}},
            },
        },
    }
]
_CALL = {"type": "function", "function": {"name": "tide", "arguments": {"port": "Brest"}}}


def _template(header, end, *, start="", is_tagged=False):
    answer = f"{{{{ m.content }}}}{end}"
    tagged = f"{{% generation %}}{answer}{{% endgeneration %}}" if is_tagged else answer
    return (
        f"{start}{{% if tools %}}Tools: {{{{ tools | tojson }}}}\n{{% endif %}}{{{{ topic }}}}"
        f"{{% for m in messages %}}{{% set role = m.role %}}{header}"
        f"{{% if role == 'assistant' %}}{tagged}{{% else %}}{answer}{{% endif %}}{{{{ '\\n' }}}}"
        f"{{% endfor %}}{{% if add_generation_prompt %}}{{% set role = 'assistant' %}}{header}"
        "{% endif %}"
    )


_CHATML = "<|im_start|>{{ role + '\\n' }}", "<|im_end|>"
_PLAIN = "{{ role | upper }}: ", "{{ eos_token }}"
TEMPLATES = {
    "chatml": _template(*_CHATML),
    "chatml-tagged": _template(*_CHATML, is_tagged=True),
    "plain": _template(*_PLAIN, start="{{ bos_token }}"),
    "plain-tagged": _template(*_PLAIN, start="{{ bos_token }}", is_tagged=True),
    "no-stop-tagged": _template("### {{ role }}:", "", is_tagged=True),
    # These take unsloth's detection of the markers along its other branches.
    "no-prompt": (
        "{% for m in messages %}{% if m.role == 'assistant' %} {{ m.content }}{{ eos_token }}"
        "{% else %}[INST] {{ m.content }} [/INST]{% endif %}{% endfor %}"
    ),
    "empty-reasoning": _template(
        _CHATML[0] + "{% if role == 'assistant' and not (m and '</think>' in m.content) %}"
        "<think></think>{% endif %}",
        _CHATML[1],
    ),
    "last-differs": _template(
        _CHATML[0] + "{% if role == 'assistant' %}{{ 'draft:' if not m or "
        "m is not sameas messages[-1] else 'done:' }}{% endif %}",
        _CHATML[1],
    ),
    "image-after-end": (
        "{% for m in messages %}{{ m.role }}: {% if m.content is string %}{{ m.content }}"
        "{{ eos_token }}{% else %}{{ m.content[0].text }}{{ eos_token }}<image>{% endif %}"
        "{% endfor %}"
    ),
}
MARKERS = {
    "chatml": ("<|im_start|>user\n", "<|im_start|>assistant\n"),
    "plain": ("USER:", "ASSISTANT:"),
    "no-stop": ("### user:", "### assistant:"),
}
SHAPES = (
    *("messages", "messages", "messages", "tools", "sharegpt", "text", "rendered", "alpaca"),
    *("strings", "split", "pair-strings", "pair-messages", "implicit-strings"),
    *("implicit-messages", "ids", "labels", "masks"),
)


class RowMaker:
    def __init__(self, seed, specials):
        self.random, self.specials = random.Random(seed), specials

    def text(self, shortest=1):
        choice = self.random.choice
        words = _WORDS + self.specials if self.random.random() < 0.2 else _WORDS
        count = self.random.randint(shortest, 7)
        body = "".join(choice(_GAPS) + choice(words) for _ in range(count)).strip()
        return choice(_EDGES) + body + choice(_EDGES)

    def question(self):
        """A conversation up to a user's message."""
        roles = ["system"] if self.random.random() < 0.3 else []
        roles += ["user", "assistant"] * self.random.randint(0, 2) + ["user"]
        return [{"role": role, "content": self.text()} for role in roles]

    def answer(self):
        return [{"role": "assistant", "content": self.text(shortest=0)}]

    def row(self, shape):
        text, question, answer = self.text, self.question(), self.answer
        ids = [self.random.randrange(5, 200) for _ in range(self.random.randint(1, 30))]
        bits = [[int(self.random.random() < share) for _ in ids] for share in (0.1, 0.7)]
        match shape:
            case "messages":
                return {"messages": question + answer()}
            case "tools":
                call = {"role": "assistant", "content": "", "tool_calls": [_CALL]}
                return {
                    "messages": [*question, call, {"role": "tool", "content": text()}, *answer()],
                    "tools": json.dumps(self.random.choice([_TOOLS, []])),
                    "chat_template_kwargs": {"topic": text()},
                }
            case "sharegpt":
                names = {"user": "human", "assistant": "gpt", "system": "system"}
                chat = question + answer()
                return {
                    "conversations": [
                        {"from": names[m["role"]], "value": m["content"]} for m in chat
                    ]
                }
            case "text":
                return {"text": text()}
            case "rendered":
                turns = (
                    f"<|im_start|>{m['role']}\n{m['content']}<|im_end|>\n"
                    for m in question + answer()
                )
                return {"text": self.random.choice(["", *self.specials]) + "".join(turns)}
            case "loose-markers":
                parts = [*MARKERS["chatml"] * 2, "<|im_start|>", "\n", "\n", text(), *self.specials]
                return {"text": "".join(self.random.choices(parts, k=self.random.randint(1, 12)))}
            case "alpaca":
                return {"instruction": text(), "input": "", "output": text()}
            case "strings":
                return {"prompt": text(), "completion": text(shortest=0)}
            case "split":
                return {"prompt": question, "completion": answer()}
            case "pair-strings":
                return {"prompt": text(), "chosen": text(), "rejected": text()}
            case "pair-messages":
                return {"prompt": question, "chosen": answer(), "rejected": answer()}
            case "implicit-strings":
                start = self.random.choice(["", text(), text()])
                return {"chosen": start + text(), "rejected": start + text()}
            case "implicit-messages":
                return {"chosen": question + answer(), "rejected": question + answer()}
            case "ids":
                return {"input_ids": ids}
            case "labels":
                return {
                    "input_ids": ids,
                    "labels": [i if bit else -100 for i, bit in zip(ids, bits[0], strict=True)],
                }
            case "masks":
                return {"input_ids": ids, "completion_mask": bits[0], "assistant_masks": bits[1]}


def random_case(seed, trainer, specials, templates=TEMPLATES):
    """The arguments of LabelOptions, and five rows of one shape."""
    maker = RowMaker(seed, specials)
    choice = maker.random.choice
    name = choice(sorted(templates))
    if trainer == "trl":  # Without tags, it raises for `assistant`.
        name = choice([name, choice([k for k, v in templates.items() if "endgeneration" in v])])
    options = {"trainer": trainer, "chat_template": templates[name]}
    options["max_length"] = choice(
        [None, None, maker.random.randint(3, 30), maker.random.randint(30, 150)]
    )
    if trainer == "trl":
        shape = choice(SHAPES)
        is_chat = shape in ("messages", "tools", "split")
        options["train_on"] = choice(
            [None, "all", "completion", "assistant", *["assistant"] * 3 * is_chat]
        )
    else:
        chats, texts = ["messages", "messages", "tools", "split"], ["rendered", "loose-markers"]
        shape = choice([*chats, *texts, *texts, "strings", "masks"])
        options["train_on"] = choice([None, None, "last"])
        markers = MARKERS.get("chatml" if shape in texts else name.removesuffix("-tagged"))
        if markers and maker.random.random() < 0.6:
            before, after = choice(["", "", "\n"]), choice(["", "", "\n", " "])
            instruction, response = (before + marker + after for marker in markers)
            options |= {"instruction_marker": instruction, "response_marker": response}
    return options, [maker.row(shape) for _ in range(5)]


def summary(ids, labels):
    """`"5d41402a 7 2:5"`: a hash of the ids and labels, their number, and the trained ranges."""
    parts, start = [hashlib.sha256(json.dumps([ids, labels]).encode()).hexdigest()[:8], len(ids)], 0
    for is_trained, group in groupby(each != -100 for each in labels):
        end = start + len(list(group))
        parts += [f"{start}:{end}"] if is_trained else []
        start = end
    return " ".join(map(str, parts))


def numbered(rows):
    return [Row(number, row) for number, row in enumerate(rows, 1)]


def labeller_for(pipeline, rows, **options):
    return Labeller(pipeline, LabelOptions(**options), Row(1, rows[0]))


def label(pipeline, rows, **options):
    return labeller_for(pipeline, rows, **options).label(numbered(rows))


def our_answer(pipeline, options, rows):
    """`"raises"`, or the summaries of each row's sequences. A dropped row has none."""
    labeller = labeller_for(pipeline, rows, **options)
    labelled = labeller.label(numbered(rows))
    kinds = {each.kind for each in (*labeller.notes, *(row.problem for row in labelled)) if each}
    if kinds & {"trainer-raises", "template", "unreadable"}:
        return "raises"
    return [
        [] if row.dropped else [summary(each.input_ids, each.labels) for each in row.sequences]
        for row in labelled
    ]


def special_pieces(pipeline):
    named = pipeline.origin.named_tokens
    return [named[role] for role in ("bos_token", "eos_token") if role in named]
