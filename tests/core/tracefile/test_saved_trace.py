import copy
import json
import os
import random
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

import toktrace
from tests.support.every_format import AWKWARD, NAMES, pipeline_of
from toktrace import TokenizerError
from toktrace.export.traces import FORMATS, export_text
from toktrace.pipeline.options import with_options
from toktrace.pipeline.pipeline import PHASES
from toktrace.services.traces import LiveTrace, TextTrace, trace_text
from toktrace.sources.resolve import open_source
from toktrace.tracefile.reading import schema
from toktrace.tracefile.replay import replay, source_to_load, with_recorded_options
from toktrace.tracefile.saved_trace import TraceFile
from toktrace.tracefile.writing import model_record

FIXTURES = Path(__file__).with_name("fixtures")
CHAT = json.dumps([{"role": "user", "content": "Hi <|im_end|>"}])


def open_recorded(saved):
    origin = saved.model.origin
    found = open_source(source_to_load(saved), preset=origin.preset, pattern=origin.pattern)
    return with_recorded_options(saved, found)[0]


def saved(tmp_path, pipelines, text, **options):
    path = tmp_path / "trace.json"
    path.write_bytes(export_text(trace_text(pipelines, text, **options), "json").encode())
    return path


def export(file, format_):
    return export_text(TextTrace(file.text, file.flags, file.is_chat, file.models), format_)


def test_the_schema_is_a_schema():
    jsonschema.Draft7Validator.check_schema(schema())


@pytest.mark.parametrize("name", NAMES)
def test_a_saved_trace_answers_as_its_model_does(name, tmp_path):
    live = pipeline_of(name, tmp_path)
    for text in (AWKWARD, ""):
        path = saved(tmp_path, [live], text)
        document = json.loads(path.read_bytes())
        jsonschema.Draft7Validator(schema()).validate(document)
        assert {stage["phase"] for stage in document["models"][0]["phases"]} == set(PHASES)

        file = TraceFile(path)
        (absent,), present = file.models, LiveTrace(live, text)
        for member in ("tokens", "model_tokens", "stages", "decoded", "round_trip", "effects"):
            assert getattr(absent, member) == getattr(present, member), member
        assert absent.decoding(absent.tokens.ids) == present.decoding(present.tokens.ids)
        assert _stages(absent) == _stages(present)
        assert _words(absent.words) == _words(present.words)
        assert _words(absent.words_in(10, 22)) == _words(present.words_in(10, 22))
        assert [f.to_dict() for f in absent.findings] == [f.to_dict() for f in present.findings]
        assert model_record(absent) == absent.record
        assert replay(absent, live) == (None, [], [])
        for format_ in FORMATS:  # tests/golden pins what the live exports hold.
            assert export(file, format_) == export_text(trace_text([live], text), format_)


def _stages(trace):
    return [
        (
            stage.name,
            [(piece.text, piece.byte_span, piece.added_id) for piece in stage.pieces],
            [change for change in stage.changes if change.kind != "spelled"],
        )
        for stage in trace.text_stages
    ]


def _words(words):
    return [(*word[:3], word.account and vars(word.account) | {"span": None}) for word in words]


def test_truncated_and_padded_tokens_are_kept(tmp_path):
    limits = {
        "truncation": {"max_length": 5, "strategy": "LongestFirst", "stride": 0},
        "truncation.enabled": True,
    }
    live = with_options(open_source("sample:wordpiece"), limits)
    path = saved(tmp_path, [live], AWKWARD)
    (absent,) = TraceFile(path).models
    assert len(absent.tokens) == 5
    assert replay(absent, open_recorded(absent)).drift is None


def test_the_steps_of_a_word_are_stored_once():
    (model,) = toktrace.load("sample:byte-bpe").trace(" tide" * 50).to_dict()["models"]
    assert len(model["words"]) == 50
    assert [account["text"] for account in model["accounts"]] == ["Ġtide"]


def test_the_same_trace_gives_the_same_bytes_in_any_process():
    script = (
        "import sys; from toktrace.export.traces import export_text as export;"
        "from toktrace.services.traces import trace_text;"
        "from toktrace.sources.resolve import open_source as load;"
        "models = [load('sample:wordpiece'), load('sample:suffix-lost')];"
        f"sys.stdout.buffer.write(export(trace_text(models, {AWKWARD!a}), 'json').encode())"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": n}
        )
        for n in "12"
    )
    assert first == second
    assert first.startswith(b'{\n "format": "toktrace-trace",\n "version": 1,')


def test_a_chat_keeps_each_tokens_origin(tmp_path):
    path = saved(tmp_path, [open_source("sample:byte-bpe")], CHAT, is_chat=True)
    file = TraceFile(path)
    (absent,) = file.models
    assert (file.is_chat, file.text) == (True, CHAT)
    own = [t for t, at in zip(absent.tokens, absent.origins, strict=True) if at.role == "user"]
    assert absent.text.encode()[own[0].byte_span[0] : own[-1].byte_span[1]] == b"Hi <|im_end|>"
    assert "message 1 (user)" in export(file, "csv")


def test_origins_that_are_a_guess_say_so_when_read_again(tmp_path):
    template = '{{ ("a " + messages[0].content) | center(20) }}'
    chat = json.dumps({"messages": json.loads(CHAT), "chat_template": template})
    file = TraceFile(saved(tmp_path, [open_source("sample:byte-bpe")], chat, is_chat=True))
    assert "origins are approximate" in export(file, "markdown")


@pytest.mark.parametrize("name", ["trace-v1.json", "chat-v1.json"])
def test_version_1_still_opens_and_replays(name):
    """These files are never written again: they stand for the ones that users have."""
    jsonschema.Draft7Validator(schema()).validate(json.loads((FIXTURES / name).read_bytes()))
    trace = TraceFile(FIXTURES / name)
    for absent in trace.models:
        live = open_recorded(absent)
        assert absent.tokens == live.tokenize(absent.text)
        assert absent.words
        assert replay(absent, live).drift is None


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not valid JSON"),
        (b'{"format": "toktrace-trace", "vers', "cut short"),
        (b"\xff\xfe\xfd", "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b'{"model": {}}', "not a toktrace trace"),
        (b'{"format": "toktrace-trace", "version": 3}', "version 3.*upgrade"),
        (b'{"format": "toktrace-trace", "version": 1}', "damaged.*text"),
    ],
    ids=range(7),
)
def test_a_bad_file_is_named_with_its_cause(content, cause, tmp_path):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(TokenizerError, match=f"bad.json.*{cause}"):
        TraceFile(tmp_path / "bad.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_trace_opens_as_a_windows_shell_saves_it(encoding, tmp_path):
    text = (FIXTURES / "trace-v1.json").read_text("utf-8")
    (tmp_path / "t.json").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert TraceFile(tmp_path / "t.json").text == json.loads(text)["text"]


def test_any_damage_is_refused_or_harmless(tmp_path):
    rng, whole = random.Random(5), json.loads((FIXTURES / "trace-v1.json").read_bytes())
    live = [open_source(model["source"]) for model in whole["models"]]
    outcomes = set()
    for _ in range(150):
        index = rng.randrange(len(live))
        document = copy.deepcopy(whole | {"models": [whole["models"][index]]})
        holder, key = document["models"], 0
        while isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.93:
            holder = holder[key]
            key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        holder[key] = rng.choice([None, 0, 1.0, 7, 10**6, -1, "", "model", "\ud800", [], {}, True])
        if rng.random() < 0.15:
            del holder[key]
        (tmp_path / "t.json").write_text(json.dumps(document))
        try:
            trace = TraceFile(tmp_path / "t.json")
        except TokenizerError:
            outcomes.add("refused")
            continue
        (absent,) = trace.models
        absent.words_in(0, 9), absent.effects, absent.findings, absent.round_trip.summary
        replay(absent, live[index])
        for format_ in FORMATS:
            export(trace, format_).encode()
        outcomes.add("opened")
    assert outcomes == {"refused", "opened"}
