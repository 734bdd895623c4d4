"""Whatever loads can be examined, and what a finding offers can be used."""

import json
import random
from contextlib import suppress
from dataclasses import replace

import pytest

import toktrace
from tests.support.random_models import random_document, random_text, seeds
from tests.support.trained import healthy, write
from toktrace.base.cancellation import with_checkpoint
from toktrace.doctor.codes import CODES
from toktrace.doctor.examine import file_findings, findings, text_findings
from toktrace.doctor.finding import effects_from_json
from toktrace.formats import tokenizer_json
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.options import with_options


def random_pipeline(rng):
    while True:
        with suppress(toktrace.TokenizerError):  # Some draws cannot be loaded.
            return tokenizer_json.read(random_document(rng), lambda _: None)


@pytest.mark.parametrize("seed", seeds(12))
def test_findings_are_well_formed_on_a_random_pipeline(seed):
    rng = random.Random(seed)
    pipeline = random_pipeline(rng)
    text, flags = random_text(rng), (rng.random() < 0.8, rng.random() < 0.8)
    for place, found in (
        ("file", file_findings(pipeline)),
        ("text", text_findings(pipeline, text, EncodeFlags(*flags))),
    ):
        for finding in found:
            assert CODES[finding.code].shows_in in (place, "both")
            assert all(0 <= a <= b <= len(text.encode()) for a, b in finding.byte_spans)
            assert json.loads(json.dumps(finding.to_dict())) == finding.to_dict()
            assert bool(with_options(pipeline, finding.options).changes) == bool(finding.options)
            assert bool(finding.fix_kind) == bool(finding.effects) == bool(finding.options)
            assert effects_from_json(finding.to_dict()["effects"]) == finding.effects


@pytest.mark.parametrize(
    "model",
    [
        {"type": "BPE", "vocab": {}, "merges": []},
        {"type": "BPE", "vocab": {"": 0, "a": 7}, "merges": [], "end_of_word_suffix": "a"},
        {"type": "WordLevel", "vocab": {"?": 0}, "unk_token": "!"},
        {"type": "Unigram", "vocab": [["▁", 0.0]], "unk_id": None},
    ],
)
def test_a_vocabulary_without_words_is_an_error(model):
    document = {"model": model, "decoder": {"type": "Sequence", "decoders": []}}
    assert findings(tokenizer_json.read(document, lambda _: None), "ab c")[0].severity == "error"


@pytest.mark.parametrize("odd", [None, 3, "x", [[1]], {"1": [2]}, {"content": 5}, True])
def test_odd_values_in_configs_break_no_check(odd):
    keys = "tokenizer_class added_tokens_decoder add_bos_token legacy eos_token_id vocab_size"
    keys += " auto_map model_max_length max_position_embeddings rope_scaling text_config model_type"
    keys += " extra_special_tokens additional_special_tokens add_prefix_space pad_token_id"
    names = ("tokenizer_config.json", "config.json", "generation_config.json")
    pipeline = tokenizer_json.read(healthy("bytes")[0], lambda _: None)
    origin = replace(
        pipeline.origin,
        configs=dict.fromkeys(names, dict.fromkeys(keys.split(), odd)),
        named_tokens={"bos_token": "<go>", "eos_token": "<stop>"},
    )
    codes = {finding.code for finding in findings(replace(pipeline, origin=origin), "the")}
    assert "cannot-encode" not in codes
    assert ("config-id-mismatch" in codes) == (odd == 3)


def test_a_cancelled_run_is_not_remembered_and_a_finished_one_is(tmp_path):
    document, config = healthy("bytes")
    pipeline = toktrace.load(write(tmp_path, {**document, "decoder": None}, config))._pipeline

    def cancel():
        raise InterruptedError

    with with_checkpoint(cancel), pytest.raises(InterruptedError):
        file_findings(pipeline)
    found = file_findings(pipeline)
    with with_checkpoint(cancel):
        assert file_findings(pipeline) == found != []
