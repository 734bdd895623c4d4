"""tokenizers 1.0's objects: the editable Tokenizer, and what it compiles to."""

from pathlib import Path

import pytest
import tokenizers

import toktrace

MODELS = Path(__file__).parents[2] / "sample_models" / "models"
TEXTS = ["", "a <new> tide", "Naïve<new>quiz at 1045, 潮 and a good many more words than fit"]


@pytest.mark.filterwarnings("error::toktrace.TokenizerWarning")
@pytest.mark.parametrize("sample", ["byte-bpe", "wordpiece", "split-sequence"])
def test_both_objects_are_followed_as_they_stand(sample):
    settings = tokenizers.Tokenizer.from_file(str(MODELS / sample / "tokenizer.json"))
    earlier = settings.compile()
    settings.add_tokens(["<new>"])
    settings.truncation = tokenizers.Truncation(max_length=12)
    before, compiled = settings.to_str(), settings.compile()
    for obj, engine in ((settings, compiled), (compiled, compiled), (earlier, earlier)):
        tok = toktrace.load(obj)
        for text in TEXTS:
            ids = list(engine.encode(text).ids)
            assert tok.encode(text) == ids
            assert tok.decode(ids, skip_special=True) == engine.decode(ids)
    assert settings.to_str() == before
    assert toktrace.compare(earlier, settings, "<new>").differences[0].phase == "added_tokens"
