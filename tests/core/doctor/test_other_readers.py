"""The findings on configs agree with what transformers 4 and 5 were recorded to do."""

import json
import shutil
from contextlib import nullcontext

import pytest

import toktrace
from tests.support.cases import CASES, FOLDER
from tests.support.config_variants import ANSWERS, VARIANTS, write_variant
from tests.support.weights import model_folder

VERDICTS = json.loads(ANSWERS.read_bytes())
REFUSALS = {"config-refused", "class-unknown"}


@pytest.mark.filterwarnings("ignore::toktrace.TokenizerWarning")
@pytest.mark.parametrize("name", VARIANTS)
def test_a_config_is_faulted_just_where_transformers_fails_or_differs(tmp_path, name):
    found = toktrace.diagnose(toktrace.load(write_variant(tmp_path, VARIANTS[name])))
    faults = {finding.code: finding for finding in found if finding.is_fault}
    verdicts = VERDICTS["4"][name], VERDICTS["5"][name]
    assert bool(faults) == (verdicts != ("same", "same"))
    assert bool(REFUSALS & faults.keys()) == ("fails" in verdicts)
    if "config-refused" in faults:
        assert (faults["config-refused"].severity == "error") == (verdicts == ("fails", "fails"))


@pytest.mark.parametrize(
    ("declared", "model_type", "fix"),
    [
        ("GPT2Tokenizer", "gpt2", "Set tokenizer_class"),
        (None, "gpt2", "Set tokenizer_class"),
        ("PreTrainedTokenizerFast", "qwen2", "Load it with"),
        ("PreTrainedTokenizerFast", "gpt2", None),
        ("GPT2Tokenizer", "phi3", None),
    ],
)
def test_the_class_that_counts_is_the_one_autotokenizer_takes(tmp_path, declared, model_type, fix):
    import transformers

    case = CASES["class-swaps-split"]
    shutil.copy(FOLDER / "class-swaps-split" / "tokenizer.json", tmp_path)
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": declared}))
    (tmp_path / "config.json").write_text(json.dumps({"model_type": model_type}))
    ids = transformers.AutoTokenizer.from_pretrained(tmp_path).encode(case["text"])
    assert (ids == case["fixed"]["ids"]) == (fix is None)
    found = toktrace.diagnose(toktrace.load(tmp_path))
    fixes = [each.fix[: len(fix or "")] for each in found if each.code == "class-rebuilds-pipeline"]
    assert fixes == ([fix] if fix else [])


@pytest.mark.parametrize("key", ["vocab_size", "eos_token_id"])
@pytest.mark.parametrize("value", [2000, 2000.0, "2000"], ids=repr)
def test_a_number_of_the_model_config_in_another_spelling(tmp_path, key, value):
    from huggingface_hub.errors import StrictDataclassError
    from transformers import AutoTokenizer

    (model_folder(tmp_path) / "config.json").write_text(
        json.dumps({"model_type": "gpt2", key: value})
    )
    codes = [each.code for each in toktrace.diagnose(toktrace.load(tmp_path))]
    with pytest.raises(StrictDataclassError) if "config-refused" in codes else nullcontext():
        AutoTokenizer.from_pretrained(tmp_path)
