"""What added tokens and continued merges do to a text, against the engine's own counts."""

import json
import pickle
import random
from collections import Counter

import pytest
import tokenizers

import toktrace
from tests.support.cli import run
from tests.support.random_models import seeds
from toktrace.sources.samples import sample_folder

TEXT = (sample_folder("byte-bpe").parents[1] / "text.txt").read_text(encoding="utf-8")[:3000]


def engine_of(name):
    return tokenizers.Tokenizer.from_file(str(sample_folder(name) / "tokenizer.json"))


def extended(name, tokens):
    engine = engine_of(name)
    engine.add_tokens(tokens)
    return engine


def effects(old, new, text):
    return toktrace.compare(old, new, text).new_tokens


def damage(found):
    return {it.piece: {d.kind: d.count for d in it.damage} for it in found.damaging}


def small_bpe(merges, pre_tokenizer=None, more=()):
    pairs = [tuple(merge.split()) for merge in merges]
    pieces = [*"Ġ▁.abcdefghijklmnopqrstuvwxyz", *map("".join, pairs), *more]
    engine = tokenizers.Tokenizer(
        tokenizers.models.BPE({p: i for i, p in enumerate(pieces)}, pairs)
    )
    engine.pre_tokenizer = pre_tokenizer or tokenizers.pre_tokenizers.ByteLevel(False)
    return engine


CATS = ["c a", "ca t", "Ġ cat", "Ġcat s"]


def test_each_added_token_is_told_apart():
    new = small_bpe(CATS)
    new.add_tokens(["cat", " dog", "zebra"])
    found = effects(small_bpe(CATS), new, "a cat a cats a dog")
    assert [(it.piece, it.uses, it.saved) for it in found.used] == [(" dog", 1, 3), ("cat", 2, -3)]
    assert [it.piece for it in found.saving + found.unused] == [" dog", "zebra"]
    assert damage(found) == {"cat": {"stray-space": 2, "cuts-word": 1}}
    examples = [it.example for it in found.damaging[0].damage]
    assert examples[0] == (" cat", (1, 5), ("Ġcat",), ("Ġ", "cat"))
    assert examples[1] == (" cats", (7, 12), ("Ġcats",), ("Ġ", "cat", "s"))
    assert found.net_change == found.other_change == 0


def test_two_new_tokens_that_cut_one_old_one():
    new = small_bpe(CATS)
    new.add_tokens([" ca", "ts"])
    found = effects(small_bpe(CATS), new, "a cats")
    assert damage(found) == {" ca": {"cuts-word": 1}, "ts": {"cuts-word": 1}}
    assert {it.damage[0].example.a for it in found.damaging} == {("Ġcats",)}


def test_a_word_that_the_next_new_token_cuts_is_not_charged_to_the_first():
    new = small_bpe(CATS)
    new.add_tokens([" dog", "ts"])
    found = effects(small_bpe(CATS), new, "a dog cats")
    assert [(it.piece, it.saved) for it in found.used] == [(" dog", 3), ("ts", -2)]
    assert damage(found) == {"ts": {"cuts-word": 1}}


def test_a_space_that_metaspace_inserts():
    old, new = (small_bpe(["▁ ."], tokenizers.pre_tokenizers.Metaspace()) for _ in "ab")
    new.add_tokens([" dog"])
    assert new.encode("a dog.").tokens[-1] == "▁."
    assert damage(effects(old, new, "a dog.")) == {" dog": {"inserts-space": 1}}


def test_continued_merges_do_no_damage_and_an_appended_entry_is_unreachable():
    new = small_bpe([*CATS, "d o", "do g", "q q"], more=["xyz"])
    found = effects(small_bpe(CATS), new, "a dog dodges dogs")
    assert [(it.piece, it.uses, it.saved) for it in found.saving] == [("dog", 2, 4), ("do", 1, 1)]
    assert [(it.piece, it.obstacle) for it in found.unused] == [("qq", None), ("xyz", "unmerged")]
    assert (found.damaging, found.net_change) == ([], -5)


@pytest.mark.parametrize("seed", seeds(1))
@pytest.mark.parametrize("name", ["byte-bpe", "wordpiece", "split-sequence", "suffix-bpe"])
def test_uses_and_savings_add_up_to_the_engines_counts(name, seed):
    rng = random.Random(seed)
    starts = rng.sample(range(len(TEXT) - 9), 40)
    tokens = {TEXT[at : at + rng.randint(2, 8)].lower() for at in starts}
    old, new = (
        engine_of(name),
        extended(name, sorted(t for t in tokens if t == " ".join(t.split()))),
    )
    before, after = (it.encode(TEXT, add_special_tokens=False).ids for it in (old, new))
    found, uses = effects(old, new, TEXT), Counter(after)
    assert found.used
    assert all(token.uses == uses[token.id] for token in found.used + found.unused)
    assert found.net_change == len(after) - len(before) == -sum(it.saved for it in found.used)


def test_other_changes_are_not_put_down_to_a_new_token():
    new = small_bpe(CATS)
    new.add_tokens([" dog"])
    new.normalizer = tokenizers.normalizers.Replace("z", "zz")
    found = effects(small_bpe(CATS), new, "z a dogz")
    assert (found.used[0].saved, found.net_change, found.other_change) == (3, -1, 2)


def test_unrelated_models_and_equal_ones_have_no_new_tokens():
    assert effects(engine_of("byte-bpe"), engine_of("split-sequence"), "a tide") is None
    assert "new_tokens" not in toktrace.compare(*[engine_of("byte-bpe")] * 2, "a tide").to_dict()


def test_the_command_and_the_library_say_the_same(tmp_path):
    new = extended("byte-bpe", ["token", "he", "zyzzyva"])
    new.save(str(tmp_path / "new.json"))
    (tmp_path / "corpus.txt").write_bytes(TEXT.encode())
    arguments = "diff", "sample:byte-bpe", tmp_path / "new.json", "-f", tmp_path / "corpus.txt"
    result = toktrace.compare(toktrace.load("sample:byte-bpe"), new, TEXT)
    document = json.loads(run(*arguments, "--format", "json").out)["new_tokens"]
    assert document == json.loads(
        json.dumps(pickle.loads(pickle.dumps(result.new_tokens)).to_dict())
    )
    assert (document["unused"], "he" in document["damaging"]) == (["zyzzyva"], True)
    shown = run(*arguments)
    assert shown.status == 1
    for text in (shown.out, str(result), result._repr_html_()):
        assert "3 new tokens in B" in text
        assert "cuts a word" in text
        assert "zyzzyva" in text
