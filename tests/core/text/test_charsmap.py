import contextlib
import io
import pickle
import random
import unicodedata

import pytest
import sentencepiece
from sentencepiece import sentencepiece_model_pb2
from tokenizers import normalizers

from tests.support.rewrites import TRICKY, assert_same_rewrite, changes, random_texts, sweep_texts
from toktrace.base.errors import TokenizerError
from toktrace.text.alignment import splice
from toktrace.text.charsmap import Charsmap

# Keys that overlap, that start with each kind of grapheme character, and that delete.
RULES = {
    "ae": "1",
    "aeo": "2",
    "aeoaz": "3",
    "z": "",
    "oo": "o",
    "\r": "4",
    "漢かが": "5",
    "e\u0301": "6",
    "e\u0301\u0301": "7",
    "\u0301": "8",
    "\u0600a": "9",
    "\u0d4e": "P",
    "©": "c",
    "™": "t",
    "क": "k",
    "\u1100": "L",
    "\u1161": "V",
    "\u11a8": "T",
    "가": "G",
    "\u200d": "J",
    "\u093e": "S",
    "🤗": "hug",
    "🇯": "j",
    "🇵🇯": "pj",
}


def train(**options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(["A 1"]),
        model_writer=model,
        model_type="char",
        minloglevel=2,
        **options,
    )
    return model.getvalue()


def charsmap_of(model):
    spec = sentencepiece_model_pb2.ModelProto.FromString(model).normalizer_spec
    return Charsmap(spec.precompiled_charsmap)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    def spell(text):
        return " ".join(f"{ord(char):X}" for char in text)

    rules = tmp_path_factory.mktemp("charsmap") / "rules.tsv"
    rules.write_text("".join(f"{spell(key)}\t{spell(new)}\n" for key, new in RULES.items()))
    return {
        "nmt_nfkc": train(normalization_rule_name="nmt_nfkc"),
        "custom": train(normalization_rule_tsv=str(rules)),
    }


@pytest.fixture(scope="module")
def nmt(models):
    return charsmap_of(models["nmt_nfkc"])


@pytest.fixture(scope="module")
def custom(models):
    return charsmap_of(models["custom"])


def texts():
    return [
        *random_texts(4000),
        *random_texts(4000, "".join(RULES) + "\n\0\u094d\u200d"),
        "".join(random_texts(5000, TRICKY, seed=1)),
        *(unicodedata.normalize("NFD", text) for text in sweep_texts("_\n")),
        *sweep_texts("a_b", "_\u0301"),
    ]


@pytest.mark.parametrize("name", ["nmt_nfkc", "custom"])
def test_by_graphemes_equals_tokenizers(models, name):
    charsmap = charsmap_of(models[name])
    engine = normalizers.Precompiled(charsmap.data)
    assert_same_rewrite(charsmap.by_graphemes, engine.normalize_str, texts())


@pytest.mark.parametrize("name", ["nmt_nfkc", "custom"])
def test_longest_matches_equal_sentencepiece(models, name):
    charsmap = charsmap_of(models[name])
    model = sentencepiece_model_pb2.ModelProto.FromString(models[name])
    spec = model.normalizer_spec
    spec.add_dummy_prefix = spec.escape_whitespaces = spec.remove_extra_whitespaces = False
    engine = sentencepiece.SentencePieceNormalizer(model_proto=model.SerializeToString())
    assert_same_rewrite(
        lambda text: splice(text, charsmap.longest_matches(text)), engine.normalize, texts()
    )


def test_a_short_cluster_loses_what_follows_its_key(nmt):
    text = "ﬁ\u0301 ﬁ\u0301\u0301\r\n"
    assert changes(text, nmt.by_graphemes(text)) == [("ﬁ\u0301", "fi"), ("ﬁ", "fi"), ("\r\n", " ")]


def test_matches_start_inside_the_range_and_may_run_past_it(custom):
    assert list(custom.longest_matches("aeo aeoz", 1, 5)) == [(4, 7, "2")]
    assert list(custom.longest_matches("aeo aeoz", 1, 4)) == []
    assert list(custom.longest_matches("a\0e z", 0, 99)) == [(4, 5, "")]


def test_keys_are_found_at_any_distance(custom):
    for distance in range(4090, 4100):
        text = "-" * distance + "aeoaz"
        assert list(custom.longest_matches(text)) == [(distance, distance + 5, "3")]


def test_continues(nmt, custom):
    later = {char for key in RULES for char in key[1:]}
    assert {char for char in TRICKY if custom.continues(char)} == later
    assert all(map(nmt.continues, "\u0301\u3099ﾞ\u1161"))
    assert not any(map(nmt.continues, "aZ \0かがカ漢"))


def test_pickles_as_its_data(custom):
    copy = pickle.loads(pickle.dumps(custom))
    assert (copy, hash(copy)) == (custom, hash(custom))
    assert copy.by_graphemes("©z")[0] == "c"


@pytest.mark.parametrize("data", [b"", b"\1", b"\0\0\0\0", b"\3\0\0\0abc", b"\0\4\0\0abcd"])
def test_a_bad_header_is_refused(data):
    with pytest.raises(TokenizerError, match="character map is malformed"):
        Charsmap(data)


def test_a_trie_with_a_loop_is_refused():
    units = [0] * 256
    units[ord("a")] = ord("a") << 10 | ord("a")
    looped = Charsmap(b"\0\4\0\0" + b"".join(unit.to_bytes(4, "little") for unit in units))
    with pytest.raises(TokenizerError, match="a key is longer"):
        list(looped.longest_matches("a" * 5000))


def test_damage_raises_only_tokenizer_errors(custom):
    generator, text, survivors = random.Random(0), " ".join(RULES), 0
    for _ in range(300):
        data = bytearray(custom.data)
        for _ in range(20):
            data[generator.randrange(4, len(data))] = generator.randrange(256)
        with contextlib.suppress(TokenizerError):
            damaged = Charsmap(bytes(data))
            changes(text, damaged.by_graphemes(text))
            list(damaged.longest_matches(text))
            survivors += 1
    assert 0 < survivors < 300
