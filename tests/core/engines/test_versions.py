"""`doctor` and `diff` on what tokenizers 0.23 and 1.0 do otherwise, with neither engine called.

tests/tokenizers_1 checks the same predictions against tokenizers 1.0.
"""

import json
import sys

import pytest
from tokenizers import Tokenizer

import toktrace
from tests.support.cli import run
from tests.support.random_models import ours
from toktrace.formats.json_writer import tokenizer_text
from toktrace.pipeline.version_2 import as_version_2
from toktrace.sources.resolve import open_source
from toktrace.sources.samples import sample_folder

SAMPLE = json.loads((sample_folder("byte-bpe") / "tokenizer.json").read_bytes())
BYTE_LEVEL = SAMPLE["pre_tokenizer"]
FLAGS = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "special"), False)


def before_byte_level(stage, **flags):
    return {"pre_tokenizer": {"type": "Sequence", "pretokenizers": [stage, BYTE_LEVEL | flags]}}


def split(source):
    return {"type": "Split", "pattern": {"Regex": source}, "behavior": "Removed", "invert": False}


def added(**contents):
    tokens = [
        {"id": 0, "content": content, **FLAGS, **flags} for content, flags in contents.items()
    ]
    return {"added_tokens": tokens}


_SPACES = {"type": "Replace", "pattern": {"String": "_"}, "content": " "}
_JOINED = {"normalizer": _SPACES | {"pattern": {"String": " "}, "content": "_"}}
_JOINED["decoder"] = {"type": "Sequence", "decoders": [SAMPLE["decoder"], _SPACES]}
CHANGES = {
    "model.dropout is 0.1": ("warning", {"model": SAMPLE["model"] | {"dropout": 0.1}}),
    "normalizer has no type": (
        "warning",
        {"normalizer": {"strip_left": True, "strip_right": True}},
    ),
    "a ByteLevel with add_prefix_space": (
        "warning",
        before_byte_level({"type": "Whitespace"}, add_prefix_space=True),
    ),
    "first differ in the pre_tokenizer": ("warning", before_byte_level(split("[^[:alpha:]]"))),
    "first differ in the added_tokens": ("warning", added(ab={"rstrip": True}, **{"  ": {}})),
    "runs no decoder": ("warning", _JOINED),
    "first differ in the normalizer": ("note", {"normalizer": {"type": "NFKC"}}),
    "another regex engine": ("note", before_byte_level(split(r"\q"))),
}


def version_findings(path):
    found = toktrace.diagnose(toktrace.load(path))
    return [finding for finding in found if finding.code == "engine-versions-differ"]


@pytest.mark.filterwarnings("ignore:.*model.dropout")
@pytest.mark.parametrize("words", CHANGES)
def test_the_doctor_names_the_difference(words, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    severity, change = CHANGES[words]
    (tmp_path / "tokenizer.json").write_text(json.dumps(SAMPLE | change))
    (finding,) = version_findings(tmp_path)
    assert (finding.severity, words in finding.message) == (severity, True), finding.message


@pytest.mark.parametrize("name", ["byte-bpe", "suffix-bpe", "split-sequence", "wordpiece"])
def test_a_healthy_model_gets_no_warning_in_either_version(name, tmp_path):
    (path := tmp_path / "new.json").write_text(
        tokenizer_text(as_version_2(open_source(f"sample:{name}")))
    )
    assert {finding.severity for finding in version_findings(f"sample:{name}")} <= {"note"}
    assert [finding.severity for finding in version_findings(path)] == ["note"]
    with pytest.raises(Exception, match=r"version|line \d+ column"):
        Tokenizer.from_file(str(path))


def test_diff_finds_only_what_the_engines_do_otherwise(tmp_path):
    old, new = tmp_path / "old.json", tmp_path / "new.json"
    document = SAMPLE | {"normalizer": {"type": "NFKC"}}
    old.write_text(json.dumps(document))
    new.write_text(tokenizer_text(as_version_2(ours(document))))
    assert run("diff", old, new, "-t", "The ﬁrst tide").status == 0
    result = run("diff", old, new)
    assert result.status == 1
    assert "version is 1.0 in A and 2.0 in B" in " ".join(result.out.split())
    assert "pre_tokenizer" not in result.out
