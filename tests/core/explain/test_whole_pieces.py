"""The shortcut for tokens that merges never build, against the engine on random merges."""

import json
import random

import pytest
import tokenizers

from toktrace.explain.reach.whole_pieces import unreached
from toktrace.formats import tokenizer_json


@pytest.mark.parametrize("suffix", [None, "$"])
def test_it_finds_the_entries_that_the_engine_does_not_give_for_their_own_text(suffix):
    total = 0
    for seed in range(150):
        rng = random.Random(seed)
        pieces, merges = ["a", "b", *(["a$", "b$"] if suffix else [])], []
        for _ in range(25):
            left, right = rng.choice(pieces).removesuffix("$"), rng.choice(pieces)
            if left in pieces and (left, right) not in merges and len(left + right) < 9:
                merges.append((left, right))
                pieces += [left + right] * (left + right not in pieces)
        if seed % 3 == 0:
            rng.shuffle(merges)
        vocabulary = {piece: id_ for id_, piece in enumerate(pieces)}
        model = tokenizers.models.BPE(vocabulary, merges, end_of_word_suffix=suffix or "")
        document = json.loads(tokenizers.Tokenizer(model).to_str())
        found = unreached(tokenizer_json.read(document, lambda _: None).model)
        whole = [piece for piece in pieces if piece.endswith(suffix or "")]
        expected = [piece for piece in whole if len(model.tokenize(piece.rstrip("$"))) > 1]
        assert [piece for piece in found if piece in whole] == expected
        total += len(expected)
    assert total > 100
