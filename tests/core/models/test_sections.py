"""Work that is kept for a word's sections gives the ids of the real engines."""

import random
from dataclasses import replace

import pytest
import tiktoken
from sentencepiece import SentencePieceProcessor, sentencepiece_model_pb2

from tests.support.random_models import ours, seeds, theirs
from toktrace.formats import sentencepiece
from toktrace.formats.ranks import byte_level_split
from toktrace.models import sections
from toktrace.models.bpe import Bpe
from toktrace.models.merging import Merges
from toktrace.models.viterbi import Viterbi
from toktrace.models.vocabulary import Vocabulary
from toktrace.pipeline import incremental
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.added_tokens import AddedToken, AddedTokens
from toktrace.text.byte_alphabet import ALPHABET, spell

# They share first and last bytes, so that a piece with half a character fits several.
WIDE = "あいう。猫で😀😁éяアツ a!"


def random_merges(rng, text):
    """Pairs in any order, whose results may start and end inside characters."""
    parts, pairs = [bytes([byte]) for byte in text.encode()], {}
    for _ in range(rng.choice([10, 40, 90])):
        at = rng.randrange(len(parts) - 1)
        pairs[parts[at], parts[at + 1]] = None
        parts[at : at + 2] = [parts[at] + parts[at + 1]]
    return rng.sample(list(pairs), len(pairs)) if rng.random() < 0.5 else list(pairs)


@pytest.mark.parametrize("seed", seeds(20))
def test_byte_level_sections(seed, monkeypatch):
    monkeypatch.setattr(sections, "_CHUNK_CHARS", 16)
    rng = random.Random(seed)
    sample = "".join(rng.choices(WIDE, k=70))
    pairs = random_merges(rng, sample)
    pieces = dict.fromkeys([*(bytes([byte]) for byte in range(256)), *map(b"".join, pairs)])
    ranks = {piece: rank for rank, piece in enumerate(pieces)}
    ids = {spell(piece): rank for piece, rank in ranks.items()}
    model = Bpe(Vocabulary(ids), Merges("result rank", ids), ignore_merges=True)
    by_rank = Pipeline(model, pre_tokenizer=byte_level_split(".+"))
    engine = tiktoken.Encoding("", pat_str=".+", mergeable_ranks=ranks, special_tokens={})
    flags = {"add_prefix_space": False, "trim_offsets": False, "use_regex": False}
    document = {
        "pre_tokenizer": {"type": "ByteLevel", **flags},
        "model": {"type": "BPE", "vocab": ids, "merges": [list(map(spell, it)) for it in pairs]},
    }
    by_pair, pair_engine = ours(document), theirs(document)
    for _ in range(40):
        starts = rng.choices(range(len(sample)), k=rng.randint(1, 9))
        word = "".join(sample[start : start + rng.randint(1, 6)] for start in starts)
        assert by_rank.encode(word) == engine.encode(word), word
        assert by_pair.encode(word) == pair_engine.encode(word).ids, word


def test_half_a_character_in_a_piece_forbids_a_cut():
    cutter = sections.byte_level_cutter([*ALPHABET, spell("である".encode()), "ãĥ¼ãĥ"])
    assert cutter.sections("猫であるーツー猫") == ["猫", "である", "ーツ", "ー", "猫"]


def near_ties(rng):
    """Scores in proportion to length, so that all paths through a word are all but equal."""
    scale, noise = rng.choice([1.1, 37.3, 900.7]), rng.choice([0, 1e-6, 1e-4, 1e-2])
    pieces = [*"▁abcd", *("".join(rng.choices("abcde", k=rng.randint(2, 4))) for _ in range(12))]
    pieces += ["▁a", "▁ab", rng.choice(["▁c", "d▁"])]
    return {it: -scale * (len(it) + noise * rng.random()) for it in pieces}


def near_tie_text(rng, count):
    words = ["".join(rng.choices("aabbccdde?", k=rng.randint(1, 7))) for _ in range(30)]
    return " ".join(rng.choices(words, k=count))


def unigram_file(scores):
    proto = sentencepiece_model_pb2.ModelProto()
    proto.trainer_spec.model_type = proto.trainer_spec.UNIGRAM
    proto.pieces.add(piece="<unk>", type="UNKNOWN")
    for piece, score in scores.items():
        proto.pieces.add(piece=piece, score=score)
    return proto.SerializeToString()


@pytest.mark.parametrize("seed", seeds(12))
def test_near_ties_under_a_float32_total_through_edits(seed, monkeypatch):
    monkeypatch.setattr(incremental, "BLOCK_BYTES", 64)
    rng = random.Random(seed)
    data, text = unigram_file(near_ties(rng)), near_tie_text(rng, 500)
    pipeline, engine = sentencepiece.read(data), SentencePieceProcessor(model_proto=data)
    assert pipeline.encode(text, TEXT_ONLY) == engine.encode(text)
    documents = [incremental.IncrementalEncoding(pipeline, text, TEXT_ONLY)]
    for _ in range(4):
        documents[-1].complete()
        at = rng.randrange(len(documents[-1].text) // 2)
        documents.append(documents[-1].edited(at, at + 1, near_tie_text(rng, rng.choice([1, 30]))))
    for document in reversed(documents):  # An edited copy must leave the earlier ones as they were.
        assert document.tokens().ids == engine.encode(document.text)


@pytest.mark.parametrize("seed", seeds(12))
def test_near_ties_under_a_float64_total(seed):
    rng = random.Random(seed)
    vocab = [[rng.choice(["<unk>", "ab?", "?"]), 0.0], *map(list, near_ties(rng).items())]
    document = {"model": {"type": "Unigram", "unk_id": 0, "vocab": vocab}}
    text = near_tie_text(rng, 300).replace(" ", "▁")
    assert ours(document).encode(text) == theirs(document).encode(text).ids


def test_a_path_holds_at_every_total_where_it_is_called_certain():
    rng, held, changed = random.Random(0), 0, 0
    for _ in range(300):
        search = Viterbi(near_ties(rng), -1e4, float32_sums=True, rebase_beyond=1e5).search
        word = "".join(rng.choices("abcd", k=rng.randint(2, 12)))
        path = search(word, 0.0)
        for total in (path.certain_below * rng.uniform(0.9, 1), rng.uniform(0, 1e5)):
            is_same = search(word, -total).pieces == path.pieces
            assert is_same or not 0 <= total < path.certain_below
            held, changed = held + (0 <= total < path.certain_below), changed + (not is_same)
    assert held > 100
    assert changed > 5


@pytest.mark.parametrize("seed", seeds(6))
def test_an_added_token_sets_the_running_total_back(seed, monkeypatch):
    monkeypatch.setattr(incremental, "BLOCK_BYTES", 32)
    rng = random.Random(seed)
    data = unigram_file(near_ties(rng))
    engine, added = SentencePieceProcessor(model_proto=data), AddedToken(99, "<x>")
    pipeline = replace(sentencepiece.read(data), added_tokens=AddedTokens((added,)))
    text = "<x>".join(near_tie_text(rng, rng.choice([0, 1, 5, 80])) for _ in range(12))
    document = incremental.IncrementalEncoding(pipeline, text, TEXT_ONLY)
    for inserted in ("<x>", "ab " * 20, ""):
        document.complete()
        at = rng.randrange(len(document.text) - 9)
        document = document.edited(at, at + 9, inserted)
        stretches = engine.encode(document.text.split("<x>"), num_threads=1)
        assert document.tokens().ids == [id_ for ids in stretches for id_ in (*ids, 99)][:-1]
        assert document.tokens() == pipeline.tokenize(document.text, TEXT_ONLY)


def test_joined_sections_hand_on_the_same_total_where_it_is_moved_back_to_zero():
    scores = {"▁": -3.3, "a": -7.1, "b": -8.9, "ab": -9.7, "▁a": -6.1}
    paths = sentencepiece.read(unigram_file(scores)).model.paths
    each = list(paths.sections(("▁ab▁ba?▁" + "?" * 40) * 9))
    joined = paths.joined(each)
    assert len(joined) < len(each)
    for total in range(-100_010, -90_000, 97):
        assert paths.follow(joined, total) == paths.follow(each, total)
