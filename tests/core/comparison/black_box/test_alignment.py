import json
import random

import pytest
import tokenizers

from toktrace.comparison.black_box.alignment import differing_places
from toktrace.explain.spelling import Spelling
from toktrace.sources.resolve import open_source
from toktrace.sources.samples import sample_folder

WORDS = ["the", " tide", " ferry", "1045", " ", "é", "\n", "🤗", "<|im_end|>", "[SEP]", "<s>", "\0"]


def test_recovered_spans_are_the_real_engines():
    document = json.loads((sample_folder("byte-bpe") / "tokenizer.json").read_bytes())
    del document["model"]["merges"][::3]
    real, known = (
        tokenizers.Tokenizer.from_str(json.dumps(document)),
        open_source("sample:byte-bpe"),
    )
    rng, checked = random.Random(0), 0
    for _ in range(100):
        text = "".join(rng.choices(WORDS[:5], k=8))
        theirs = real.encode(text)
        spelling, tokens = Spelling(known), known.tokenize(text)
        for place in differing_places(spelling, text.encode(), tokens, theirs.ids):
            spans = [theirs.offsets[at] for at in place.stretch.theirs]
            assert [token.byte_span for token in place.theirs] == spans
            checked += 1
    assert checked > 100


@pytest.mark.parametrize("sample", ["byte-bpe", "wordpiece", "sp-bpe", "sp-unigram"])
def test_the_places_turn_one_list_into_the_other(sample):
    known, rng = open_source(f"sample:{sample}"), random.Random(1)
    for _ in range(400):
        text = "".join(rng.choices(WORDS, k=rng.randrange(6)))
        tokens, data = known.tokenize(text), text.encode()
        theirs = list(tokens.ids)
        for _ in range(rng.randrange(4)):
            at = rng.randint(0, len(theirs))
            new = rng.choices([0, 1, 2, 3, 70, 99_999], k=rng.randrange(3))
            theirs[at : at + rng.randrange(4)] = new
        patched = list(tokens.ids)
        for place in reversed(list(differing_places(Spelling(known), data, tokens, theirs))):
            ours = place.stretch.ours
            patched[ours.start : ours.stop] = [token.id for token in place.theirs]
            assert 0 <= place.byte_span[0] <= place.byte_span[1] <= len(data)
        assert patched == theirs, text
