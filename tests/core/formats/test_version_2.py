"""tokenizer.json 2.0 without its engine. tests/tokenizers_1 compares it with that engine."""

import json
import pickle
import random

import pytest

import toktrace
from tests.support.cli import run
from tests.support.random_models import ours, seeds
from tests.support.version_2 import random_document_2, random_text
from toktrace import TokenizerError
from toktrace.formats.json_writer import tokenizer_text
from toktrace.formats.load import load_path
from toktrace.pipeline.options import stage_options, with_options

MARK = {"type": "Split", "pattern": {"String": "▁"}, "behavior": "MergedWithNext", "invert": False}
METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend": "first"}
METASPACE["whitespace_match"] = "any_unicode"
FLAGS = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized", "control"), False)
PIECES = ["?", "▁", "a", "b", "▁a", "Ġ", "Ġa"]
MODEL = {"type": "BPE", "byte_level": False, "merges": [["▁", "a"], ["Ġ", "a"]]}
MODEL["vocab"] = {piece: id_ for id_, piece in enumerate(PIECES)}
PAIR = [{"seq": "A"}, {"seq": "B", "type_id": 1}]
DOCUMENT = {
    "version": "2.0",
    "role_to_token": {"eos_token": "</s>"},
    "added_tokens": [{"id": 7, "content": "</s>", "special": True, **FLAGS}],
    "piece_normalizer": METASPACE,
    "pre_tokenizer": MARK,
    "post_processor": {
        "type": "TemplateProcessing",
        "single": [{"seq": "A"}, {"ids": [7]}],
        "pair": PAIR,
    },
    "decoder": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first"},
    "model": MODEL,
}


def written(folder, **changes):
    (folder / "tokenizer.json").write_text(json.dumps(DOCUMENT | changes))
    return folder / "tokenizer.json"


def template(*single):
    return {"post_processor": {"type": "TemplateProcessing", "single": single, "pair": PAIR}}


def test_tokens_have_true_spans_and_roles_name_them(tmp_path):
    pipeline = load_path(written(tmp_path))
    assert [tuple(token) for token in pipeline.tokenize(" a\n b</s>a")] == [
        *[(4, "▁a", (1, 2)), (1, "▁", (4, 4)), (3, "b", (4, 5))],
        *[(7, "</s>", (5, 9)), (2, "a", (9, 10)), (7, "</s>", None)],
    ]
    assert (pipeline.origin.named_tokens, pipeline.origin.warnings) == ({"eos_token": "</s>"}, ())


def test_options_have_the_names_of_the_file():
    sequence = {"type": "Sequence", "pretokenizers": [MARK, {"type": "Digits"}]}
    names = {option.name for option in stage_options(ours(DOCUMENT | {"pre_tokenizer": sequence}))}
    assert names >= {
        *("piece_normalizer.prepend", "piece_normalizer.whitespace_match", "model.byte_level"),
        *("pre_tokenizer.0.pattern", "pre_tokenizer.1.individual_digits", "post_processor.single"),
    }


def test_byte_level_sets_the_decoder_aside_and_brings_it_back():
    before = ours(DOCUMENT)
    options = {"piece_normalizer": None, "model.byte_level": True}
    after = with_options(before, options | {"piece_normalizer.add_prefix_space": True})
    assert (after.encode("a"), after.decode([6, 4])) == ([6, 7], " a▁a")
    assert json.loads(tokenizer_text(after))["piece_normalizer"] == {"type": "PrefixSpace"}
    assert with_options(after, {"model.byte_level": False}).decoder == before.decoder


def test_replacing_the_pre_tokenizer_keeps_the_piece_normalizer():
    saved = json.loads(tokenizer_text(with_options(ours(DOCUMENT), {"pre_tokenizer": None})))
    assert (saved["pre_tokenizer"], saved["piece_normalizer"]) == (None, METASPACE)


def test_save_keeps_the_version_and_every_setting(tmp_path):
    tokens = [DOCUMENT["added_tokens"][0] | {"control": True}]
    toktrace.load(written(tmp_path, added_tokens=tokens)).save(tmp_path / "saved.json")
    saved = json.loads((tmp_path / "saved.json").read_bytes())
    for key in DOCUMENT.keys() - {"model", "decoder", "added_tokens"}:
        assert saved[key] == DOCUMENT[key]
    assert (saved["added_tokens"], saved["model"] | MODEL) == (tokens, saved["model"])


def test_what_the_engine_would_refuse_is_not_saved():
    with pytest.raises(TokenizerError, match=r"1\.0 cannot load this, because model\.dropout"):
        tokenizer_text(with_options(ours(DOCUMENT), {"model.dropout": 0.5}))


BROKEN = {
    'only "1.0" and "2.0"': {"version": "3.0"},
    'its version must be "2.0"': {"version": "1.0"},
    "piece_normalizer must be null, or": {"piece_normalizer": {"type": "Sequence"}},
    "prepend must be one of": {"piece_normalizer": METASPACE | {"prepend": True}},
    "role_to_token must be": {"role_to_token": {"eos_token": 7}},
    "model.byte_level must be true or false": {"model": MODEL | {"byte_level": "yes"}},
    "control must be": {"added_tokens": [DOCUMENT["added_tokens"][0] | {"control": 1}]},
    "single must have sequence A, once": template({"ids": [7]}),
    "single must be a list of": template({"seq": "A"}, {"ids": ["</s>"]}),
    "the syntax must be": {
        "pre_tokenizer": MARK | {"pattern": {"Regex": {"pattern": "a", "syntax": "pcre"}}}
    },
    "has an empty String": {"pre_tokenizer": MARK | {"pattern": {"String": ""}}},
    "a Split pre-tokenizer follows a ByteLevel": {
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "ByteLevel"}, MARK]}
    },
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_named_with_its_cause(cause, tmp_path):
    with pytest.raises(TokenizerError) as error:
        load_path(path := written(tmp_path, **BROKEN[cause]))
    assert str(error.value).startswith(str(path))
    assert cause in str(error.value)


_END = {"type": "Replace", "pattern": {"Regex": {"pattern": "$", "syntax": "oniguruma"}}}
WARNED = {
    "a Regex without a syntax": {"pre_tokenizer": MARK | {"pattern": {"Regex": "a"}}},
    "model.unk_token 'x' is not in": {"model": MODEL | {"unk_token": "x"}},
    "normalizer has no type": {"normalizer": {"prepend": "a"}},
    "normalizer.1 matches empty text": {
        "normalizer": {
            "type": "Sequence",
            "normalizers": [{"type": "Nmt"}, _END | {"content": "a"}],
        }
    },
}


@pytest.mark.parametrize("cause", WARNED)
def test_a_file_whose_meaning_is_clear_loads_with_a_warning(cause, tmp_path):
    (warning,) = load_path(written(tmp_path, **WARNED[cause])).origin.warnings
    assert cause in warning


def test_verify_with_the_older_engine_is_no_disagreement(tmp_path):
    result = run("verify", written(tmp_path))
    assert (result.status, result.out) == (2, "")
    assert "pip install 'tokenizers>=1'" in " ".join(result.err.split())


def test_a_saved_trace_replays(tmp_path):
    path, trace = written(tmp_path), tmp_path / "trace.json"
    setting = "piece_normalizer.prepend=always"
    assert run("trace", path, "-t", "a b</s>a", "--set", setting, "-o", trace).status == 0
    assert run("check", trace).status == 0


@pytest.mark.parametrize("batch", seeds(2))
def test_every_analysis_works_on_random_documents(batch, tmp_path):
    analysed = 0
    for seed in range(batch * 12, batch * 12 + 12):
        rng = random.Random(seed)
        path, text = tmp_path / "tokenizer.json", random_text(rng).replace("\0", "") + " the tide"
        path.write_text(json.dumps(random_document_2(rng)))
        try:
            pipeline = load_path(path)
        except TokenizerError:
            continue
        assert pickle.loads(pickle.dumps(pipeline)).tokenize(text) == pipeline.tokenize(text)
        assert run("trace", path, "-t", text, "--format", "html").status == 0, seed
        assert run("trace", path, "-t", text).status == 0, seed
        assert run("why", path, "--id", pipeline.size // 2).status == 0, seed
        assert run("doctor", path, "-t", text).status in (0, 1), seed
        assert run("diff", path, path, "-t", text).status == 0, seed
        assert run("diff", path, "sample:byte-bpe", "-t", text).status == 1, seed
        analysed += 1
    assert analysed > 4
