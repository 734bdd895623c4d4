"""--pair and --max-length in `encode`, `trace` and `check`."""

import copy
import csv
import io
import json
import random
import re
import subprocess
from pathlib import Path

import jsonschema
import pytest
import tokenizers

from tests.support.cli import run
from toktrace import TokenizerError
from toktrace.export.traces import FORMATS, export_text
from toktrace.services.traces import TextTrace
from toktrace.sources.samples import sample_folder
from toktrace.tracefile.reading import schema
from toktrace.tracefile.saved_trace import TraceFile

FIXTURES = Path(__file__).parents[2] / "core" / "tracefile" / "fixtures"
MODEL = sample_folder("wordpiece") / "tokenizer.json"
TEXTS = "the café", "=a b c é e f g h i j"
PAIR = ("-t", TEXTS[0], "--pair", TEXTS[1], "--max-length", 11, "--stride", 1)
PAIR += ("--truncation", "only-second")
SINGLE = ("-t", TEXTS[1], "--max-length", 6, "--stride", 1, "--truncation-side", "left")


@pytest.fixture(scope="module")
def expected():
    engine = tokenizers.Tokenizer.from_file(str(MODEL))
    engine.enable_truncation(11, stride=1, strategy="only_second")
    first = engine.encode(*TEXTS)
    assert len(first.overflowing) > 1
    return [first, *first.overflowing]


def test_encode_has_every_window_in_every_format(expected):
    def out(format_):
        return run("encode", MODEL, *PAIR, "--format", format_).out

    assert out("ids").splitlines() == [" ".join(map(str, it.ids)) for it in expected]
    first, rows = json.loads(out("json")), list(csv.DictReader(io.StringIO(out("csv"))))
    for number, theirs in enumerate(expected, 1):
        ours = [first, *first["overflowing"]][number - 1]
        for name in ("ids", "type_ids", "sequence_ids", "word_ids"):
            assert ours[name] == getattr(theirs, name)
            cells = [row[name[:-1]] for row in rows if row["window"] == str(number)]
            assert [int(cell) if cell else None for cell in cells] == ours[name]
        assert [tuple(row["char_span"] or (0, 0)) for row in ours["tokens"]] == theirs.offsets
    assert "'=" in [row["text"] for row in rows]
    assert re.findall(r"Window (\d) of", out("table")) == [str(n + 1) for n in range(len(expected))]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("--stride", 2), "--stride needs --max-length"),
        (("--pair", "b", "--pair", "c"), "one second text"),
        (("--pair", "b", "--chat"), "takes no --pair"),
        (("--pair-file", "missing.txt"), "missing.txt"),
        (("--max-length", 5, "--stride", 3), "wordpiece: stride must be less than 3"),
    ],
)
def test_flags_that_cannot_work_are_refused(arguments, cause):
    status, out, err = run("encode", "sample:wordpiece", "-t", "a b c d", *arguments)
    assert (status, out, cause in err) == (2, "", True)


def test_the_second_texts_file_is_never_written_over(tmp_path):
    (path := tmp_path / "pair.txt").write_text("b")
    assert run("encode", MODEL, "-t", "a", "--pair-file", path, "-o", path).status == 2
    assert path.read_text() == "b"


def test_a_pair_is_version_2_and_holds_the_engines_windows(expected):
    document = json.loads(run("trace", MODEL, *PAIR, "--format", "json").out)
    jsonschema.Draft7Validator.check_schema(schema(2))
    jsonschema.Draft7Validator(schema(2)).validate(document)
    (model,) = document["models"]
    ids = [[token["id"] for token in it["tokens"]] for it in (model, *model["windows"])]
    assert ids == [it.ids for it in (expected[0], *expected)]


def test_a_truncated_text_is_version_1_to_a_reader_that_knows_no_windows(tmp_path):
    document = json.loads(run("trace", MODEL, *SINGLE, "--format", "json").out)
    jsonschema.Draft7Validator(schema(1)).validate(document)
    document["options"] = {
        k: document["options"][k] for k in ("add_special", "parse_special", "chat")
    }
    (path := tmp_path / "t.json").write_text(json.dumps(document))
    assert "unchanged, 6 tokens\n" in run("check", path).out


def exported(path, format_):
    file = TraceFile(path)
    windows = [model.windows for model in file.models if model.windows]
    return export_text(
        TextTrace(file.text, file.flags, False, file.models, windows=windows), format_
    )


@pytest.mark.parametrize("arguments", [PAIR, SINGLE], ids=["pair", "single"])
def test_a_saved_trace_exports_as_the_live_one_did(arguments, tmp_path):
    command = "trace", "sample:wordpiece", "sample:sp-bpe", *arguments
    run(*command, "-o", tmp_path / "t.json")
    for format_ in FORMATS:
        assert exported(tmp_path / "t.json", format_) == run(*command, "--format", format_).out


def test_the_command_in_a_bug_report_makes_that_report():
    report = run("trace", "sample:wordpiece", *PAIR, "--format", "markdown").out
    (command,) = re.findall(r"^toktrace trace .*", report, re.MULTILINE)
    words = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {command}"], text=True)
    assert run(*words.splitlines()[1:]).out == report


@pytest.mark.parametrize("name", ["pair-v2.json", "windows-v1.json"])
def test_the_stored_versions_still_open_and_replay(name):
    """These files are never written again: they stand for the ones that users have."""
    status, out, _ = run("check", FIXTURES / name)
    assert (status, "windows" in out) == (0, True)
    assert run("check", FIXTURES / name, "--model", "ids:1 2").status == 2


def with_type_id(type_id):
    pair = json.loads(MODEL.read_bytes())["post_processor"]["pair"]
    pair[-1]["SpecialToken"]["type_id"] = type_id
    return f"post_processor.pair={json.dumps(pair)}"


@pytest.mark.parametrize(
    ("arguments", "setting", "told"),
    [
        (PAIR, with_type_id(0), "post_processor.*had type id 1, and has 0"),
        (("-t", "a", "--pair", "b C"), "normalizer.lowercase=false", "normalizer.*second text"),
        (("-t", "a b C", "--max-length", 3), "normalizer.lowercase=false", "is normalizer"),
        (("-t", "a b", "--max-length", 3), "tokenizer_config.truncation_side=left", "window 1"),
    ],
    ids=["type id", "second text", "later window", "side"],
)
def test_check_finds_a_change_anywhere(arguments, setting, told, tmp_path):
    run("trace", "sample:wordpiece", *arguments, "-o", tmp_path / "t.json")
    status, out, _ = run("check", tmp_path / "t.json", "--set", setting)
    assert status == 1
    assert re.search(told, out, re.DOTALL)


@pytest.mark.parametrize("name", ["pair-v2.json", "windows-v1.json"])
def test_any_damage_to_the_windows_is_refused_or_harmless(name, tmp_path):
    rng, whole, outcomes = random.Random(name), json.loads((FIXTURES / name).read_bytes()), set()
    for _ in range(40):
        document = copy.deepcopy(whole)
        model = document["models"][0]
        holder, key = rng.choice(
            [(document, "options"), (model, "token_counts"), *[(model, "windows")] * 4]
        )
        while isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.85:
            holder = holder[key]
            key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
        holder[key] = rng.choice([None, 0, 1, 7, 10**6, -1, "", "\ud800", [], {}, True])
        if rng.random() < 0.15:
            del holder[key]
        (path := tmp_path / "t.json").write_text(json.dumps(document))
        try:
            for format_ in FORMATS:
                exported(path, format_).encode()
        except TokenizerError:
            outcomes.add("refused")
        else:
            outcomes.add(run("check", path).status)
    assert {"refused", 1} <= outcomes
