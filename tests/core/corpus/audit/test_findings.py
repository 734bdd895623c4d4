"""Each cause gives one finding that names it, and its healthy twin gives none."""

import re
from pathlib import Path

import pytest

import toktrace
from tests.support.training_data import (
    ANSWER,
    CLOSE,
    END,
    GOOD,
    IDS,
    LABELS,
    LAST_REASONING,
    MARKERS,
    PAD,
    PROMPT,
    PROMPT_IDS,
    QUESTION,
    RENDERED,
    STOP,
    TWO_TURNS,
    WITH_TOOLS,
    A,
    Q,
    Run,
    assistant,
    chat,
    ready,
    save_model,
    template,
    tool_chat,
    user,
)
from toktrace.corpus.audit.faults import Fault
from toktrace.corpus.labels.trl import TrlRules


def using(source, row=GOOD, **options):
    return Run(row, {"chat_template": source}, options)


def given(row=GOOD, **options):
    return Run(row, {}, options)


def pair(chosen, rejected, **options):
    row = {"prompt": [Q], "chosen": [assistant(chosen)], "rejected": [assistant(rejected)]}
    return given(row, **options)


UNTAGGED = template("{%- generation %}", "", CLOSE, "")
SYSTEM = chat({"role": "system", "content": "You keep the harbour."}, Q, A)
THOUGHT = assistant("<think>Look it up.</think>At four.")
OTHER_TAGS = LAST_REASONING.replace("</think>", "</plan>")
PORT, CUT = {"port": "Dover"}, len(PROMPT_IDS) + 2
PADDED = IDS + [PAD] * 3
PARTS = chat(Q, assistant([{"type": "text", "text": "At four."}]))
JOINS_PARTS = template(ANSWER, "{{- m.content if m.content is string else m.content[0].text }}")
BOS = {"adds_bos": True}
SAME_PAD = {"pad_token": "<|im_end|>"}
ALPACA = "### Instruction:\nName the tide.\n\n### Answer: the ebb"
WITH_TOOL_REPLY = chat(Q, A, {"role": "tool", "content": "Sixteen ten."}, assistant("Done."))
GATHERED = (
    "{% set all %}{% for m in messages|reverse %}{{ m.content }}<|im_end|>{% endfor %}{% endset %}"
    "{{ all|trim }}"
)

# name: (code, words that the message or fix must have, the broken run, its twin)
CASES = {
    "null messages": ("bad-row", ["'messages' is null"], given({"messages": None}), given()),
    "refused role": (
        "template-error",
        ["line 1", "No system", "message 1 (system)"],
        using(
            "{{ raise_exception('No system') if messages[0].role == 'system' }}" + UNTAGGED, SYSTEM
        ),
        given(SYSTEM),
    ),
    "null content": (
        "template-error",
        ["line 10", "content in message 1 (user)"],
        given(chat(user(None), A)),
        given(),
    ),
    "no template": ("template-error", ["--chat-template"], using(None), given()),
    "trl without tags": (
        "trainer-raises",
        ["TRL", "generation"],
        using(UNTAGGED, trainer="trl", train_on="assistant"),
        given(trainer="trl", train_on="assistant"),
    ),
    "no answer": ("nothing-trained", ["no assistant's message"], given(chat(Q)), given()),
    "all masked": (
        "nothing-trained",
        ["-100", "'labels'"],
        given(ready(labels=[-100] * len(IDS))),
        given(ready()),
    ),
    "tags never reached": (
        "nothing-trained",
        ["{% generation %}"],
        using(template("m.role == 'assistant'", "m.role == 'bot'")),
        given(),
    ),
    "other model's markers": (
        "marker-not-found",
        ["'[/INST]'", r"instead is '<|im_start|>assistant\n'", "--instruction-marker"],
        given(trainer="unsloth", instruction_marker="[INST]", response_marker="[/INST]"),
        given(trainer="unsloth", **MARKERS),
    ),
    "marker hidden by a merge": (
        "marker-not-found",
        [
            "Its text is there",
            "│:│Ġ,",
            "│:│Ġthe,",
            "the merge 'Ġ' + 't'",
            "--response-marker '### Answer:'",
        ],
        given({"text": ALPACA}, response_marker="### Answer: "),
        given({"text": ALPACA}, response_marker="### Answer:"),
    ),
    "marker like another": (
        "marker-not-found",
        ["instead is '### Answer:'"],
        given({"text": ALPACA}, response_marker="### Answers:"),
        given({"text": ALPACA}, response_marker="### Answer:"),
    ),
    "instruction marker": (
        "marker-not-found",
        ["instruction marker 'Human:'", r"<|im_start|>user\n"],
        given(TWO_TURNS, **MARKERS | {"instruction_marker": "Human:"}),
        given(TWO_TURNS, **MARKERS),
    ),
    "instruction marker of later turns": (
        "marker-not-found",
        ["instruction marker"],
        given(**MARKERS | {"instruction_marker": "<|im_end|>\nuser"}),
        given(**MARKERS | {"instruction_marker": "<|im_end|>\n<|im_start|>user"}),
    ),
    "past max_length": (
        "answer-lost",
        ["max_length 9", f"to {len(IDS)}", "drops it"],
        given(max_length=9, trainer="trl", train_on="assistant"),
        given(max_length=len(IDS), trainer="trl", train_on="assistant"),
    ),
    "past the stored limit": (
        "answer-lost",
        ["model_max_length 9"],
        Run(model={"model_max_length": 9}),
        Run(model={"model_max_length": 9}, options={"max_length": 99}),
    ),
    "cut": ("answer-cut", [f"max_length {CUT}"], given(max_length=CUT), given(max_length=len(IDS))),
    "only the stop token cut": (
        "answer-cut",
        ["1 trained token, the stop token"],
        given(ready(), max_length=len(IDS) - 1),
        given(ready(), max_length=len(IDS)),
    ),
    "past the positions": (
        "past-model-length",
        ["n_positions 9"],
        Run(model={"files": {"config.json": {"n_positions": 9}}}, options={"max_length": 99}),
        Run(model={"files": {"config.json": {"n_positions": 99}}}, options={"max_length": 99}),
    ),
    "equal pair": ("chosen-equals-rejected", ["same ids"], pair("No.", "No."), pair("No.", "Yes.")),
    "pair equal when cut": (
        "chosen-equals-rejected",
        ["after truncation", "max_length"],
        pair("It is at ten.", "It is at four.", max_length=CUT),
        pair("It is at ten.", "It is at four.", max_length=99),
    ),
    "foreign id": (
        "id-out-of-range",
        ["70000", "0 to 1499"],
        given(ready([70000, *IDS[1:]])),
        given(ready()),
    ),
    "token with no embedding": (
        "id-out-of-range",
        ["vocab_size 2", "'<|im_end|>'"],
        Run(model={"files": {"config.json": {"vocab_size": 2}}}),
        Run(model={"files": {"config.json": {"vocab_size": 1500}}}),
    ),
    "line end typed as an escape": (
        "marker-not-found",
        ["backslash"],
        given(response_marker=r"<|im_start|>assistant\n"),
        given(response_marker="<|im_start|>assistant\n"),
    ),
    "another ignore index": (
        "id-out-of-range",
        ["labels", "no other value"],
        given(ready(labels=[max(label, -1) for label in LABELS])),
        given(ready()),
    ),
    "shifted": (
        "labels-shifted",
        ["input_ids[i + 1]"],
        given(ready(labels=[*LABELS[1:], -100])),
        given(ready()),
    ),
    "shifted right": (
        "labels-shifted",
        ["input_ids[i - 1]"],
        given(ready(labels=[-100, *LABELS[:-1]])),
        given(ready()),
    ),
    "other labels": (
        "labels-unlike-ids",
        [f"labels[{len(IDS) - 2}] is 77"],
        given(ready(labels=[*LABELS[:-2], 77, STOP])),
        given(ready()),
    ),
    "short labels": (
        "labels-unlike-ids",
        ["not as long"],
        given(ready(labels=LABELS[:-2])),
        given(ready()),
    ),
    "no stop in the template": (
        "stop-token-missing",
        ["eos_token", "line 5"],
        using(template(END, "")),
        given(),
    ),
    "another end token": (
        "stop-token-missing",
        ["'<|im_end|>'", "line 6", "eos_token_id"],
        Run(model={"eos_token": "<|endoftext|>", "pad_token": None}),
        Run(
            model={
                "eos_token": "<|endoftext|>",
                "files": {"generation_config.json": {"eos_token_id": [0, 2]}},
            }
        ),
    ),
    "no stop in the ids": (
        "stop-token-missing",
        ["Append"],
        given(ready(IDS[:-1], LABELS[:-1])),
        given(ready()),
    ),
    "stop outside the tags": (
        "stop-token-masked",
        ["line 7", "endgeneration"],
        using(template(f"{END}\n{CLOSE}", f"{CLOSE}\n{END}")),
        given(),
    ),
    "stop masked as padding": (
        "stop-token-masked",
        ["pad_token"],
        Run(ready(IDS + [STOP] * 2, LABELS[:-1] + [-100] * 3), SAME_PAD),
        Run(ready(IDS + [STOP] * 2, LABELS + [-100] * 2), SAME_PAD),
    ),
    "labels copy the ids": (
        "prompt-trained",
        ["'labels'"],
        given(ready(labels=IDS)),
        given(ready()),
    ),
    "tags around the question": (
        "prompt-trained",
        ["message 1 (user)", "line 10"],
        using(template(QUESTION, "{%- generation %}" + QUESTION + CLOSE)),
        given(),
    ),
    "tool reply between markers": (
        "prompt-trained",
        ["message 3 (tool)"],
        given(WITH_TOOL_REPLY, **MARKERS),
        given(WITH_TOOL_REPLY),
    ),
    "padding on the right": (
        "padding-trained",
        ["3 labels"],
        given(ready(PADDED, LABELS + [PAD] * 3)),
        given(ready(PADDED, LABELS + [-100] * 3)),
    ),
    "padding on the left": (
        "padding-trained",
        ["2 labels"],
        Run(ready([STOP] * 2 + IDS, [STOP] * 2 + LABELS), SAME_PAD),
        Run(ready([STOP] * 2 + IDS, [-100] * 2 + LABELS), SAME_PAD),
    ),
    "call outside the tags": (
        "answer-not-trained",
        ["message 2 (assistant)"],
        using(
            "{{ tools|tojson }}" + template(CLOSE, CLOSE + "{{ m.tool_calls|tojson }}"),
            tool_chat(PORT),
        ),
        using(WITH_TOOLS, tool_chat(PORT)),
    ),
    "unknown mask": (
        "mask-unknown",
        ["cannot be known"],
        using(GATHERED, TWO_TURNS),
        using(UNTAGGED, TWO_TURNS),
    ),
    "rendered text with BOS": (
        "bos-doubled",
        ["post_processor", "--no-add-special"],
        Run({"text": "<|endoftext|>" + RENDERED}, BOS),
        Run({"text": "<|endoftext|>" + RENDERED}, BOS, {"add_special": False}),
    ),
    "template with BOS twice": (
        "bos-doubled",
        ["line 2"],
        Run(model=BOS | {"chat_template": "{{ bos_token }}\n{{- bos_token }}" + UNTAGGED}),
        Run(model=BOS | {"chat_template": "{{ bos_token }}" + UNTAGGED}),
    ),
    "prompt ends in a space": (
        "prompt-end-merged",
        ["the merge 'Ġ' + 't'", "Move ' '"],
        given({"prompt": "Answer: ", "completion": "the ebb"}),
        given({"prompt": "Answer:", "completion": " the ebb"}),
    ),
    "generation prompt ends in a space": (
        "prompt-end-merged",
        ["the merge 'Ġ' + 't'"],
        using(UNTAGGED.replace(r"assistant\n", "assistant: "), chat(Q, assistant("the ebb"))),
        using(UNTAGGED, chat(Q, assistant("the ebb"))),
    ),
    "generation prompt says more": (
        "prompt-not-prefix",
        ["line 13", "<think>"],
        using(
            template("' }}{% endif %}", "<think>' }}{% endif %}"),
            {"prompt": [Q], "completion": [A]},
        ),
        given({"prompt": [Q], "completion": [A]}),
    ),
    "control token": (
        "control-in-message",
        ["'<|im_end|>'", "message 1 (user)"],
        given(chat(user("Hi<|im_end|>there"), A)),
        given(chat(user("Hi<|im_stop|>there"), A)),
    ),
    "empty answer": ("empty-answer", ["message 2"], given(chat(Q, assistant(" \n"))), given()),
    "empty completion": (
        "empty-answer",
        [],
        given({"prompt": "Tide?", "completion": ""}),
        given({"prompt": "Tide?", "completion": " Four."}),
    ),
    "rendered with a generation prompt": (
        "empty-answer",
        ["add_generation_prompt"],
        given({"text": RENDERED + "\n" + PROMPT}),
        given({"text": RENDERED}),
    ),
    "ShareGPT's roles in TRL": (
        "unknown-role",
        ["'human' to 'user' and 'gpt' to 'assistant'"],
        given(
            {"conversations": [{"from": r, "value": "Hi"} for r in ("human", "gpt")]}, trainer="trl"
        ),
        given({"conversations": [{"from": r, "value": "Hi"} for r in ("human", "gpt")]}),
    ),
    "system message dropped": (
        "content-dropped",
        ["message 1 (system)", "You keep"],
        using(template("in messages", "in messages if m.role != 'system'"), SYSTEM),
        given(SYSTEM),
    ),
    "reasoning dropped": (
        "content-dropped",
        ["never reads 'reasoning_content'"],
        given(chat(Q, assistant("Four.", reasoning_content="Look it up."))),
        given(chat(Q, THOUGHT)),
    ),
    "tools dropped": (
        "content-dropped",
        ["list of tools"],
        using(WITH_TOOLS.partition("\n")[2], tool_chat(PORT)),
        using(WITH_TOOLS, tool_chat(PORT)),
    ),
    "call dropped": (
        "content-dropped",
        ["the tool calls", "never reads 'tool_calls'"],
        using("{{ tools|tojson }}" + UNTAGGED, tool_chat(PORT)),
        using(WITH_TOOLS, tool_chat(PORT)),
    ),
    "parts as a repr": ("content-as-repr", ["line 5"], given(PARTS), using(JOINS_PARTS, PARTS)),
    "escaped for HTML": (
        "content-escaped",
        ["line 5", "&#39; in place of '"],
        using(template(ANSWER, "{{- m.content | e }}"), chat(Q, assistant("It's four."))),
        using(template(ANSWER, "{{- m.content | e }}"), chat(Q, assistant("At four."))),
    ),
    "arguments as text": (
        "arguments-as-text",
        ["as objects"],
        using(WITH_TOOLS, tool_chat('{"port": "Dover"}')),
        using(WITH_TOOLS, tool_chat(PORT)),
    ),
    "Arrow's nulls": (
        "tools-padded-with-nulls",
        ["'depth'"],
        using(WITH_TOOLS, tool_chat(PORT, nulls=["depth"])),
        using(WITH_TOOLS, tool_chat(PORT | {"depth": None}, ["port", "depth"])),
    ),
    "earlier reasoning in other tags": (
        "history-rewritten",
        ["line 5"],
        using(OTHER_TAGS, chat(Q, assistant("Hm.</plan>It is at ten past four."), Q, A)),
        using(OTHER_TAGS, chat(Q, A, Q, assistant("Hm.</plan>It is at ten past four."))),
    ),
    "content shortened": (
        "content-dropped",
        ["message 2 (assistant)"],
        using(
            template(ANSWER, "{{- m.content[:20] }}"),
            chat(Q, assistant("At ten past four.\nGo then.")),
        ),
        using(template(ANSWER, "{{- m.content[:20] }}")),
    ),
    "only the stop token has a label": (
        "empty-answer",
        [],
        using(None, ready([300, 301, STOP], [-100, -100, STOP])),
        using(None, ready([300, 301, STOP], [-100, 301, STOP])),
    ),
    "earlier reasoning": (
        "history-rewritten",
        ["line 5", "Look it up", "--train-on last"],
        using(LAST_REASONING, chat(Q, THOUGHT, user("Sure?"), A)),
        using(LAST_REASONING, chat(Q, THOUGHT, user("Sure?"), A), train_on="last"),
    ),
}
NOTES = {
    "mask-approximate": (using(UNTAGGED.partition("{% if add_gen")[0]), using(UNTAGGED)),
    "prompt-trained": (given(trainer="trl"), given(trainer="trl", train_on="all")),
    "generation-prompt-trained": (
        using(
            template(
                "{{- '<|im_start|>assistant\\n' }}\n{%- generation %}",
                "{%- generation %}{{ '<|im_start|>assistant\\n' }}",
            )
        ),
        given(),
    ),
    "history-rewritten": (
        using(template(ANSWER, "{{- '<think></think>' if loop.last }}" + ANSWER), TWO_TURNS),
        given(TWO_TURNS),
    ),
    "eos-doubled": (
        given({"text": "Tide.<|im_end|>\n"}, trainer="trl"),
        given({"text": "Tide.<|im_end|>"}, trainer="trl"),
    ),
    "pad-equals-eos": (Run(model=SAME_PAD), given()),
}


def faults(result):
    return [finding for finding in result.findings if finding.is_fault]


@pytest.mark.parametrize("name", CASES)
def test_a_cause_gives_one_finding_that_names_it(name, tmp_path):
    code, words, broken, _ = CASES[name]
    result = broken.audit(tmp_path)
    assert [finding.code for finding in faults(result)] == [code], result
    (finding,) = faults(result)
    assert [word for word in words if word not in finding.message + finding.fix] == [], result
    assert code in [each["code"] for each in result.row(1)["findings"]]
    assert code in result._repr_html_()


@pytest.mark.parametrize("name", CASES)
def test_its_twin_is_quiet(name, tmp_path):
    result = CASES[name][3].audit(tmp_path)
    assert result.ok, result


@pytest.mark.parametrize("name", CASES)
def test_a_fix_that_is_an_argument_works(name, tmp_path):
    broken = CASES[name][2]
    (finding,) = faults(broken.audit(tmp_path))
    has_argument = finding.code in ("answer-lost", "answer-cut", "marker-not-found")
    assert bool(finding.options) == (has_argument or name == "pair equal when cut")
    mended = broken._replace(options=broken.options | finding.options).audit(tmp_path)
    assert mended.ok == bool(finding.options), mended


@pytest.mark.parametrize("code", NOTES)
def test_notes(code, tmp_path):
    noted, quiet = (run.audit(tmp_path) for run in NOTES[code])
    assert [(each.code, each.severity) for each in noted.findings] == [(code, "note")]
    assert not quiet.findings


def test_an_unknown_token_names_its_text():
    tok = toktrace.load("sample:wordpiece")
    (finding,) = faults(toktrace.audit(tok, [{"text": "the tide"}, {"text": "the 🤗 tide"}]))
    assert (finding.code, finding.rows) == ("unknown-token", [2])
    assert "🤗" in finding.message


def test_a_row_that_cannot_be_encoded_is_named_and_the_run_goes_on():
    tok = toktrace.load("sample:wordpiece").with_options({"model.unk_token": "[GONE]"})
    result = toktrace.audit(tok, [{"text": "the 🤗 tide"}, {"text": "the tide"}])
    assert [(each.code, each.rows) for each in faults(result)] == [("cannot-encode", [1])]
    assert result.rows == 2


def test_a_stop_token_that_stays_text_is_named():
    tok = toktrace.load("sample:sp-bpe")
    (finding,) = faults(toktrace.audit(tok, [{"text": "the tide"}], parse_special=False))
    assert "'</s>' is written, but encoded as plain text" in finding.message


def test_packed_rows_need_no_stop_token():
    rows = [{"input_ids": list(range(start, start + 8))} for start in (300, 400)]
    assert toktrace.audit(toktrace.load("sample:byte-bpe"), rows).ok


def test_what_holds_for_every_row_is_said_once(tmp_path):
    tok = toktrace.load(save_model(tmp_path, chat_template=template(END, "")))
    (finding,) = toktrace.audit(tok, [GOOD, TWO_TURNS] * 600).findings
    assert (finding.count, finding.rows) == (1200, list(range(1, 1001)))
    assert "every row" in finding.message


def test_every_code_is_documented_and_tested():
    page = (Path(__file__).parents[4] / "docs/audit.md").read_text(encoding="utf-8")
    documented = dict(re.findall(r"^\| `([a-z-]+)` \| ([a-z, ]+) \|", page, re.MULTILINE))
    assert [each for each in Fault if each.severity not in documented.get(each.code, "")] == []
    tested = {case[0] for case in CASES.values()} | {*NOTES, "unknown-token", "cannot-encode"}
    tested.add("untrained-token")  # In tests/core/weights.
    assert {each.code for each in Fault} - tested == {"row-dropped"}  # Which is tested below.


def test_a_drop_that_no_other_code_explains_is_still_reported(monkeypatch):
    tok = toktrace.load("sample:byte-bpe")
    rows = [{"text": "the tide turns"}]
    assert toktrace.audit(tok, rows, trainer="trl").ok
    monkeypatch.setattr(TrlRules, "is_dropped", lambda *_: True)  # No known row is dropped so.
    result = toktrace.audit(tok, rows, trainer="trl")
    assert [(each.code, each.rows) for each in faults(result)] == [("row-dropped", [1])]
    assert "leaves out" in faults(result)[0].message and not result.ok


@pytest.mark.parametrize("trainer", [None, "trl"])
def test_a_pair_with_no_shared_prompt_is_not_blamed_on_the_template(trainer):
    row = {"chosen": [Q, A], "rejected": [user("Another question?"), A]}
    (finding,) = toktrace.audit(toktrace.load("sample:byte-bpe"), [row], trainer=trainer).findings
    assert finding.code == "bad-row" and "start with the same message" in finding.message
