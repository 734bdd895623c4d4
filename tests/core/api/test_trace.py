import json
import pickle

import pytest
import tokenizers

import toktrace
from tests.support.every_format import AWKWARD, NAMES, pipeline_of
from toktrace.export.traces import export_text
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.services.traces import trace_text
from toktrace.sources.samples import sample_folder


def test_each_phase_gives_what_the_engines_stage_gives():
    engine = tokenizers.Tokenizer.from_file(str(sample_folder("wordpiece") / "tokenizer.json"))
    text = "Naïve quizzes, 🤗"
    phases = toktrace.load("sample:wordpiece").trace(text).phases
    normalized = engine.normalizer.normalize_str(text)
    assert {name: [part.text for part in parts] for name, parts in phases.items()} == {
        "added_tokens": [text],
        "normalizer": [normalized],
        "pre_tokenizer": [word for word, _ in engine.pre_tokenizer.pre_tokenize_str(normalized)],
        "model": engine.encode(text, add_special_tokens=False).tokens,
        "post_processor": engine.encode(text).tokens,
        "decoder": [engine.decode(engine.encode(text).ids, skip_special_tokens=False)],
    }


def test_the_steps_of_a_word_lead_to_its_tokens():
    (word,) = toktrace.load("sample:byte-bpe").trace("Retokenizing").words
    parts = list(word.text)
    for step in word.steps:
        parts[step.merged.position : step.merged.position + 2] = [step.result]
    assert word.steps
    assert parts == [token.piece for token in word.tokens]


def test_to_dict_is_the_trace_file_and_is_the_callers_own():
    tokenizer = toktrace.load("sample:sp-unigram")
    trace = tokenizer.trace(AWKWARD, add_special=False)
    exported = export_text(trace_text([tokenizer._pipeline], AWKWARD, TEXT_ONLY), "json")
    trace.to_dict()["models"][0]["tokens"].clear()
    assert trace.to_dict() == json.loads(exported)
    tokens = trace.to_dict()["models"][0]["tokens"]
    assert [token["id"] for token in tokens] == tokenizer.encode(AWKWARD, add_special=False)


def test_a_notebook_gets_a_fragment_with_the_text_escaped():
    fragment = toktrace.load("sample:byte-bpe").trace(AWKWARD)._repr_html_()
    assert "data-tip" in fragment
    assert "<body" not in fragment
    assert "<script" not in fragment


@pytest.mark.parametrize("name", NAMES)
def test_every_format_pickles_without_its_caches(name, tmp_path):
    tokenizer = toktrace.Tokenizer(pipeline_of(name, tmp_path))
    cold_size = len(pickle.dumps(tokenizer))
    text = AWKWARD + " ".join(f"w{n}x" for n in range(2000))
    tokens, decoded = tokenizer.tokenize(text), tokenizer.decode(tokenizer.encode(text))
    tokenizer.trace(AWKWARD).to_dict()
    data = pickle.dumps(tokenizer)
    assert len(data) <= cold_size * 1.01
    copy = pickle.loads(data)
    assert (copy.tokenize(text), copy.decode(tokens.ids)) == (tokens, decoded)
