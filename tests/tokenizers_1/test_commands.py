"""The commands with only `tokenizers` 1.0 installed, on files of both versions."""

import json
import random
from pathlib import Path

import pytest
from tokenizers import CompiledTokenizer, Tokenizer

import toktrace
from tests.support.cli import run
from tests.support.random_models import ours, seeds
from tests.support.version_2 import random_document_1, random_text
from tests.tokenizers_1.test_random_pipelines import compiled
from toktrace import TokenizerError
from toktrace.doctor.file_checks.engine_versions import engine_versions_differ
from toktrace.doctor.subject import Subject
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.pipeline.pipeline import Pipeline

ROOT = Path(__file__).parents[2]
SAMPLES = sorted(ROOT.glob("sample_models/models/*/tokenizer.json"))
BYTE_BPE = ROOT / "sample_models/models/byte-bpe/tokenizer.json"
UNREADABLE = ("lfs-pointer", "merge-result-missing")
CASES = [
    p for p in sorted(ROOT.glob("tests/cases/**/tokenizer.json")) if p.parent.name not in UNREADABLE
]
CURED_BY_THE_ENGINE = {"added-token-garbled", "offsets-cut", "model-type-missing"}
"""1.0 decodes added tokens as they are written, has no offsets, and saves the model's type."""


def words(output):
    return " ".join(output.split())


def resaved(path, folder):
    for config in path.parent.glob("*_config.json"):
        (folder / config.name).write_bytes(config.read_bytes())
    Tokenizer.from_file(path).save(folder / "tokenizer.json")
    return folder / "tokenizer.json"


def changed(folder, **slots):
    (folder / "tokenizer.json").write_text(json.dumps(json.loads(BYTE_BPE.read_bytes()) | slots))
    return folder / "tokenizer.json"


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.parent.name)
def test_a_sample_and_its_resaved_copy_verify_and_have_the_same_spans(path, tmp_path):
    copy, text = resaved(path, tmp_path), " The tide's  wörld 1234\n"
    for arguments in ((path, "-t", text), (copy,), (copy, "--set", "normalizer=null")):
        result = run("verify", *arguments)
        assert (result.status, "agree with tokenizers 1." in words(result.out)) == (0, True), result
    assert toktrace.load(copy).tokenize(text) == toktrace.load(path).tokenize(text)


def test_a_known_change_is_neither_a_tick_nor_a_disagreement(tmp_path):
    result = run("verify", changed(tmp_path, normalizer={"type": "NFKC"}), "-t", "\u32ff")
    assert (result.status, "not verified" in words(result.out)) == (2, True)
    assert not {"✓", "✗"} & set(result.out)


def test_a_wrong_id_is_still_a_disagreement(monkeypatch):
    monkeypatch.setattr(Pipeline, "encode", lambda *_: [70])
    assert run("verify", BYTE_BPE, "-t", "the tide").status == 1


def test_a_refusal_counts_only_against_a_file_of_version_2(tmp_path):
    model = json.loads(BYTE_BPE.read_bytes())["model"] | {"dropout": 0.1}
    path = changed(tmp_path, model=model)
    result = run("verify", path)
    assert (result.status, "pip install 'tokenizers<1'" in words(result.err)) == (2, True)
    Tokenizer.from_file(path).save(path)
    result = run("verify", path)
    assert (result.status, "refuses this tokenizer" in words(result.out)) == (1, True)


def test_another_interface_is_not_a_disagreement(monkeypatch):
    monkeypatch.setattr(CompiledTokenizer, "encode", lambda self, text: None)
    result = run("verify", BYTE_BPE)
    assert (result.status, "cannot be called" in words(result.err)) == (2, True)


@pytest.mark.parametrize("path", CASES, ids=lambda path: str(path.parent.relative_to(ROOT)))
def test_a_resaved_case_has_the_same_faults_and_fixes(path, tmp_path):
    copy = resaved(path, tmp_path)
    before, after = (
        {
            (each["code"], each["severity"], bool(each["options"]))
            for each in json.loads(run("doctor", file, "--format", "json").out)["findings"]
            if each["severity"] != "note" and each["code"] not in CURED_BY_THE_ENGINE
        }
        for file in (path, copy)
    )
    assert after == before
    run("doctor", copy, "--fix", "-o", fixed := tmp_path / "fixed.json")
    if fixed.exists():
        assert json.loads(fixed.read_bytes())["version"] == "2.0"
        assert run("verify", fixed, "-t", "the pilot counts  sardines").status == 0


@pytest.mark.parametrize("batch", seeds(2))
def test_the_doctor_predicts_what_the_engine_does_with_version_1(batch):
    predicted, missed = 0, set()
    for seed in range(batch * 30, batch * 30 + 30):
        rng = random.Random(seed)
        document = random_document_1(rng)
        try:
            pipeline = ours(document)
        except TokenizerError:
            continue
        engine = compiled(json.dumps(document))
        finding = next(engine_versions_differ(Subject(pipeline)), None)
        assert (engine is None) == bool(finding and finding.example is None), seed
        if engine is None:
            continue
        texts = [finding.example] if finding else [random_text(rng) for _ in range(20)]
        for text in texts:
            ids = pipeline.encode(text, TEXT_ONLY)
            is_same = ids == engine.encode(text, add_special_tokens=False).ids
            if finding and finding.settings == ("decoder",):
                is_same = pipeline.decode(ids) == engine.decode(ids, skip_special_tokens=False)
            assert not (finding and is_same), (seed, text)
            if not finding and not is_same:
                missed.add(seed)
        predicted += 1
    assert predicted > 3
    assert len(missed) <= 1  # It tries a fixed set of texts, so it can miss a rare difference.
