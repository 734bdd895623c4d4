"""`diff A B --fix`, judged by the engines that will load what it writes."""

import json
import random
import shutil

import pytest
import tokenizers

import toktrace
from tests.support import libllama
from tests.support.cases import CASES, FOLDER, model_path
from tests.support.cli import run
from tests.support.gguf_files import CONTROL, NORMAL, UNUSED, USER_DEFINED, write_gguf
from tests.support.repairs import (
    TEMPLATE,
    TEXTS,
    changed,
    entries,
    fix,
    keys_of,
    model_gguf,
    sound_keys,
    source_folder,
    tensors_of,
    vocabulary_gguf,
)

SOUND = sound_keys()
FAULTS = {
    "no pre": {"pre": None},
    "wrong pre": {"pre": "gpt-2"},
    "unknown pre": {"pre": "my-model"},
    "no merges": {"merges": None},
    "merges cut": {"merges": SOUND["merges"][:-20]},
    "merges shuffled": {"merges": random.Random(0).sample(SOUND["merges"], len(SOUND["merges"]))},
    "types": {"token_type": [NORMAL, CONTROL, *[NORMAL] * 298, USER_DEFINED, *[NORMAL] * 139]},
    "no BOS": {"add_bos_token": False},
    "wrong ids": {"bos_token_id": 7, "eos_token_id": 8},
    "EOS added": {"add_eos_token": True},
    "no template": {"tokenizer.chat_template": None},
    "other template": {"tokenizer.chat_template": TEMPLATE.replace("eos", "bos")},
    "placeholder": {
        "tokens": ["[PAD0]", *SOUND["tokens"][1:]],
        "token_type": [UNUSED, *SOUND["token_type"][1:]],
    },
}


def values(path):
    return {key.removeprefix("tokenizer.ggml."): v for key, (_, v) in keys_of(path).items()}


@pytest.mark.parametrize("name", FAULTS)
def test_a_gguf_gets_the_keys_of_a_sound_conversion(tmp_path, name):
    broken = vocabulary_gguf(tmp_path / "old.gguf", clean_spaces=False, **FAULTS[name])
    status, report = fix("diff", source_folder(tmp_path / "a"), broken, tmp_path / "new.gguf")
    assert {key: values(tmp_path / "new.gguf")[key] for key in SOUND} == SOUND
    assert changed(report) == {key.removeprefix("tokenizer.") for key in FAULTS[name]}
    # llama.cpp's Unicode tables are older, so some rare characters differ whatever the keys say.
    assert (status, report["same"], bool(report["proof"]["exceptions"])) == (0, False, True)


@pytest.mark.parametrize("fault", ["decoder", "stop ids", "token"])
def test_rare_characters_excuse_nothing_else(tmp_path, fault):
    source, tokens = source_folder(tmp_path / "a"), list(SOUND["tokens"])
    if fault == "stop ids":
        (source / "generation_config.json").write_text('{"eos_token_id": [1, 2, 3, 4]}')
    tokens[-1] += "x" if fault == "token" else ""
    broken = vocabulary_gguf(tmp_path / "old.gguf", pre=None, tokens=tokens)
    settings = ("--set", "A:decoder=null") if fault == "decoder" else ()
    status, report = fix("diff", source, broken, *settings, tmp_path / "new.gguf")
    assert (status, report["complete"], "pre" in changed(report)) == (1, False, True)


@pytest.mark.skipif(not libllama.LIBRARY, reason="LIBLLAMA does not name llama.cpp's library")
def test_llama_cpp_loads_the_mended_model_and_gives_the_sources_ids(tmp_path):
    source, new = source_folder(tmp_path / "a"), tmp_path / "new.gguf"
    names = ("wrong pre", "merges shuffled", "types", "no BOS", "wrong ids", "EOS added")
    faults = {key: value for name in names for key, value in FAULTS[name].items()}
    old = model_gguf(tmp_path / "old.gguf", changes=faults)
    fix("diff", source, old, new)
    before, after = libllama.ask([(path, TEXTS, [], True) for path in (old, new)])
    engine = tokenizers.Tokenizer.from_file(str(source / "tokenizer.json"))
    assert before["ids"][1::2] != after["ids"][1::2] == [engine.encode(t).ids for t in TEXTS]
    assert (after["stop_ids"], tensors_of(new)) == ([1], tensors_of(old))


def test_from_another_gguf_the_ids_are_proved_equal(tmp_path):
    faults = {key: value for name in FAULTS for key, value in FAULTS[name].items()}
    a, b = vocabulary_gguf(tmp_path / "a.gguf"), vocabulary_gguf(tmp_path / "b.gguf", **faults)
    status, report = fix("diff", a, b, tmp_path / "new.gguf")
    assert (status, report["proved"], values(tmp_path / "new.gguf")) == (0, True, values(a))
    unknown = vocabulary_gguf(tmp_path / "unknown.gguf", pre="my-model")
    assert run("diff", unknown, a, "--fix", "-o", tmp_path / "no.gguf").status == 2
    assert "--fix -o NEW.gguf" in run("encode", unknown, "-t", "a").err


def test_a_stop_id_of_the_configs_goes_into_a_spare_key(tmp_path):
    source = source_folder(tmp_path / "a")
    (source / "generation_config.json").write_text('{"eos_token_id": [1, 0]}')
    fix("diff", source, vocabulary_gguf(tmp_path / "b.gguf"), tmp_path / "new.gguf")
    assert values(tmp_path / "new.gguf")["eot_token_id"] == 0


def test_a_key_that_would_break_other_texts_is_left_alone(tmp_path):
    folder = FOLDER / "gguf-space-after-control"
    status, report = fix("diff", folder / "original.json", folder / "vocab.gguf", tmp_path / "n")
    assert (status, report["same"]) == (1, False)
    assert "add_space_prefix" not in changed(report)


@pytest.mark.parametrize(
    "slug",
    [
        *("added-id-gap", "added-inside-word", "ignore-merges", "line-ends-deleted"),
        *("no-post-processor", "space-after-special", "truncation-baked-in", "pad-equals-eos"),
        *("class-swaps-split", "cleanup-spaces", "template-rewrites-history"),
    ],
)
def test_a_broken_case_is_mended_by_its_twin(tmp_path, slug):
    twin = CASES[slug]["fixed"]
    status, report = fix("diff", FOLDER / slug / "fixed", FOLDER / slug, new := tmp_path / "new")
    assert (status, report["same"], bool(report["changed"])) == (0, True, True)
    engines = (
        tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
        for folder in (new, FOLDER / slug / "fixed")
    )
    text = twin.get("text", TEXTS[0])
    assert next(engines).encode(text).ids == next(engines).encode(text).ids


def test_a_tokenizer_json_is_mended_from_ranks(tmp_path):
    case, new = CASES["ignore-merges"], tmp_path / "new.json"
    ranks, b = (FOLDER / "ignore-merges" / name for name in ("ranks.tiktoken", "tokenizer.json"))
    _, report = fix("diff", ranks, b, "--preset", "A:r50k_base", new)
    assert "model.ignore_merges" in changed(report)
    assert tokenizers.Tokenizer.from_file(str(new)).encode(case["text"]).ids == case["fixed"]["ids"]


def test_a_folders_configs_are_mended_for_transformers(tmp_path):
    transformers = pytest.importorskip("transformers")
    a = source_folder(tmp_path / "a", pad_token="<s>")
    wrong = {"tokenizer_class": "GPT2Tokenizer", "chat_template": "x", "pad_token": "</s>"}
    b = source_folder(tmp_path / "b", **wrong)
    (b / "special_tokens_map.json").write_text('{"pad_token": "</s>", "eos_token": "<s>"}')
    for folder, ids in ((a, [0, 1]), (b, 1)):
        (folder / "generation_config.json").write_text(
            json.dumps({"eos_token_id": ids, "top_k": 5})
        )
    status, report = fix("diff", a, b, tmp_path / "new.json")
    assert (status, report["saved"]) == (1, None)
    new = tmp_path / "new"
    assert fix("diff", a, b, new)[0] == 0
    theirs, own = map(transformers.AutoTokenizer.from_pretrained, (a, new))
    assert (own(TEXTS), own.special_tokens_map) == (theirs(TEXTS), theirs.special_tokens_map)
    assert own.chat_template == TEMPLATE
    stated = json.loads((new / "generation_config.json").read_text())
    assert stated == {"eos_token_id": [0, 1], "top_k": 5}


@pytest.mark.parametrize("slug", ["spm-control-in-text", "spm-normalizer-lossy"])
def test_sentencepiece_gives_the_twins_ids(tmp_path, slug):
    sentencepiece = pytest.importorskip("sentencepiece")
    twin, new = CASES[slug]["fixed"], tmp_path / "new.model"
    status, _ = fix("diff", model_path(slug, fixed=True), model_path(slug), new)
    engine = sentencepiece.SentencePieceProcessor(model_file=str(new))
    assert (status, engine.encode(twin["text"])) == (0, twin["ids"])


def test_merges_and_a_ggufs_scores_are_mended_from_sentencepiece(tmp_path):
    sentencepiece = pytest.importorskip("sentencepiece")
    folder = FOLDER / "template-lacks-first-space"
    source, document = folder / "tokenizer.model.v1", (folder / "tokenizer.json").read_bytes()
    engine = sentencepiece.SentencePieceProcessor(model_file=str(source))
    document = json.loads(document)
    document["model"]["merges"].reverse()
    (tmp_path / "old.json").write_text(json.dumps(document))
    ids = range(engine.vocab_size())
    fields = {"model": "llama", "tokens": list(map(engine.id_to_piece, ids))}
    fields |= {"scores": [float(id_) for id_ in ids], "add_space_prefix": False}
    write_gguf(tmp_path / "old.gguf", fields)
    text = "the tide turns at the harbour and the bread is ready"
    for ending in ("json", "gguf"):
        old, new = tmp_path / f"old.{ending}", tmp_path / f"new.{ending}"
        fix("diff", source, old, new)
        before, after = (toktrace.load(it).encode(text, add_special=False) for it in (old, new))
        assert before != after == engine.encode(text)


def test_another_vocabulary_is_refused(tmp_path):
    result = run("diff", "sample:wordpiece", "sample:byte-bpe", "--fix", "-o", tmp_path / "new")
    assert (result.status, entries(tmp_path)) == (2, [])
    assert "different vocabularies" in result.err


def test_neither_model_is_overwritten(tmp_path):
    a, b = (shutil.copy(model_path("no-decoder"), tmp_path / name) for name in ("a.json", "b.json"))
    for words in ((), ("-o", a), ("-o", b)):
        assert run("diff", a, b, "--fix", *words).status == 2


@pytest.mark.parametrize(
    ("theirs", "own"),
    [
        (("a", "p"), ("a", "q")),
        (("a", "p"), ("a", None)),
        (("a", None), ("a", "q")),
        (("a", "p"), ("b", "b")),
        (("a", "a"), ("b", "b")),
    ],
)
@pytest.mark.parametrize("file", ["chat_template.json", "processor_config.json"])
def test_a_processors_template_is_mended_apart_from_the_tokenizers(tmp_path, theirs, own, file):
    for name, (template, processors) in (("a", theirs), ("b", own)):
        folder = source_folder(tmp_path / name, chat_template=template)
        if processors:
            (folder / file).write_text(json.dumps({"chat_template": processors}))
    assert fix("diff", tmp_path / "a", tmp_path / "b", tmp_path / "new")[0] == 0
    saved = [
        json.loads((tmp_path / "new" / name).read_text())["chat_template"]
        for name in ("tokenizer_config.json", file if own[1] else "chat_template.json")
    ]
    assert saved == [theirs[0], theirs[1] or theirs[0]]
