"""A proof must never coexist with a text whose ids differ."""

import copy
import random
from collections import Counter
from dataclasses import replace
from itertools import count, product

from tests.core.pipeline.test_against_tokenizers import has_ambiguous_added_tokens
from tests.support import random_models
from tests.support.random_models import BEHAVIORS, ours, random_document, random_text, seeds, theirs
from toktrace import TokenizerError
from toktrace.comparison.proof.verdict import ids_differ, prove
from toktrace.models.bpe import Bpe
from toktrace.models.late_lookup_bpe import LateLookupBpe
from toktrace.models.merging import NO_MERGES, Merges
from toktrace.models.scored_bpe import ScoredBpe
from toktrace.models.vocabulary import APART, BYTE_PIECES, Vocabulary
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.added_tokens import AddedToken, AddedTokens, AddedTokensV2
from toktrace.stages.normalizers import Lowercase, Prepend, Replace
from toktrace.stages.piece_normalizers import PieceMetaspace
from toktrace.stages.pre_tokenizers import ByteLevel, Digits, Metaspace, Split, WhitespaceSplit
from toktrace.stages.sentencepiece import SentencePieceNormalizer
from toktrace.stages.token_matching import LongestFirstTokens, NeverMatchedTokens
from toktrace.text.byte_alphabet import ALPHABET
from toktrace.text.patterns import Pattern
from toktrace.text.patterns.charsets import includes

CHARS = "ab1 é"
SHORT_TEXTS = [
    *("".join(chars) for length in range(1, 5) for chars in product(CHARS, repeat=length)),
    *("".join(chars) for length in (5, 6, 7) for chars in product("ab", repeat=length)),
]
SPLITS = [r" ?\w+", r"\w+", r"\w\w*", "[ab]+", "[ab]{1,3}", r"\d", r"\s+", " ", "é", "a(?=b)", "^ "]


def random_flags(rng):
    return EncodeFlags(rng.random() < 0.7, rng.random() < 0.7)


def mutated_document(rng, document):
    """One value of a tokenizer.json changed, dropped, doubled or swapped with its neighbour."""
    changed = copy.deepcopy(document)
    slot = rng.choice([*(key for key in document if key != "version"), "model", "pre_tokenizer"])
    holder, key = changed, slot
    while holder[key] and isinstance(holder[key], dict | list) and rng.random() < 0.9:
        holder = holder[key]
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    if isinstance(holder[key], bool):
        holder[key] = not holder[key]
    elif isinstance(holder, list):
        near = holder[key : key + 2]
        holder[key : key + 2] = rng.choice([near[1:], near[::-1], near[:1] + near])
    elif holder is changed:
        holder[key] = random_document(rng)[key]
    elif key == "behavior":
        holder[key] = rng.choice(BEHAVIORS)
    elif key == "Regex":
        holder[key] = rng.choice([f"(?:{holder[key]})", *random_models.PATTERNS])
    else:
        holder[key] = rng.choice([None, "", "a", "▁", 0, 1, 3])
    return changed


def check_document(seed):
    """Against `tokenizers` itself."""
    rng = random.Random(seed)
    first, flags = random_document(rng), random_flags(rng)
    documents = first, mutated_document(rng, first)
    try:
        a, b = map(ours, documents)
        proof = prove(a, b, flags)
    except TokenizerError:
        return "refused"
    if proof.verdict != "proved":
        assert proof.text is None or ids_differ(a, b, proof.text, flags)
        return proof.verdict
    texts = [random_text(rng) for _ in range(60)]
    assert not any(ids_differ(a, b, text, flags) for text in texts), seed
    if has_ambiguous_added_tokens(a) or has_ambiguous_added_tokens(b):
        return "proved, where the engine has no answer"
    answers = [engine_ids(document, texts, flags) for document in documents]
    assert all(x == y for x, y in zip(*answers, strict=False)), seed
    return "proved"


def engine_ids(document, texts, flags):
    """Up to the first text that the engine refuses, or panics on."""
    try:
        engine = theirs(document)
        engine.encode_special_tokens = not flags.parse_special
        for text in texts:
            yield engine.encode(text, add_special_tokens=flags.add_special).ids
    except BaseException as error:
        if type(error).__name__ not in ("Exception", "PanicException"):
            raise


def tiny_choices(rng):
    """The parts of a model over five characters, in which every rule gets its chance to matter."""
    is_byte_level = rng.random() < 0.5
    letters = list("aaabb1ĠÃ©" if is_byte_level else "aaabb1 ▁é")
    pieces, merges = list(letters), []
    for _ in range(rng.randint(1, 9)):
        merges.append((rng.choice(pieces), rng.choice(pieces)))
        pieces.append("".join(merges[-1]))
    pieces += ["?", *(ALPHABET if is_byte_level else BYTE_PIECES), *rng.sample(["ab", "b1a"], 1)]
    lost = rng.choice([None, None, None, "1", "é", "<0xA9>"])
    return {
        "is_byte_level": is_byte_level,
        "pieces": [piece for piece in dict.fromkeys(pieces) if piece != lost],
        "merges": merges,
        **{name: draw(rng) for name, draw in DRAWS.items()},
    }


def tiny_tokens(rng):
    texts = {"".join(rng.choices("aab1 ", k=rng.randint(1, 3))) for _ in range(rng.randint(0, 3))}
    odds = 0.05, 0.15, 0.15, 0.3, 0.5
    return [(text, *(rng.random() < it for it in odds)) for text in sorted(texts)]


def tiny_splits(rng):
    split = Split(Pattern(rng.choice(SPLITS)), rng.choice([*BEHAVIORS, *["Isolated"] * 5]))
    stages = [split, split, replace(split, invert=True), Digits(), Digits(True), WhitespaceSplit()]
    return rng.sample(stages, rng.randint(0, 2))


MARK = Replace(Pattern.literal(" "), "▁")
NORMALIZERS = [
    *[()] * 6,
    *[(Lowercase(),), (Prepend("▁"), MARK), (Prepend(" "), MARK), (MARK, Prepend(" ")), (MARK,)],
    *((SentencePieceNormalizer(None, prefix, False),) for prefix in (True, False)),
]
LAST_STAGES = [*[()] * 6, (Metaspace(prepend_scheme="first"),), (PieceMetaspace(prepend="first"),)]
DRAWS = {
    "model": lambda rng: rng.choice([Bpe, LateLookupBpe, ScoredBpe]),
    "table": lambda rng: rng.choice(["pairs", "spaced pairs", "all pairs", "ranks", "ties"]),
    "ignore_merges": lambda rng: rng.random() < 0.3,
    "byte_fallback": lambda rng: rng.random() < 0.7,
    "unk_token": lambda rng: rng.choice(["?", "?", "a", None]),
    "fuse_unk": lambda rng: rng.random() < 0.3,
    "swap": lambda rng: rng.choice([None, None, rng.randrange(8)]),
    "matcher": lambda rng: rng.choice(
        [*[AddedTokens, AddedTokensV2, LongestFirstTokens] * 3, NeverMatchedTokens]
    ),
    "tokens": tiny_tokens,
    "all_early": lambda rng: rng.random() < 0.5,
    "normalizer": lambda rng: rng.choice(NORMALIZERS),
    "splits": tiny_splits,
    "last_stage": lambda rng: rng.choice(LAST_STAGES),
}


def tiny_model(choices):
    ids, pairs = dict(zip(choices["pieces"], count())), list(choices["merges"])
    if (at := choices["swap"]) is not None:
        pairs[at : at + 2] = pairs[at : at + 2][::-1]
    pairs = [pair for pair in dict.fromkeys(pairs) if "".join(pair) in ids]
    results = list(dict.fromkeys(map("".join, pairs)))
    table, kind = choices["table"], choices["model"]
    if table == "all pairs":
        pairs = [(text[:at], text[at:]) for text in results for at in range(1, len(text))]
        pairs = [pair for pair in pairs if all(it in results or len(it) == 1 for it in pair)]
    if kind is ScoredBpe or table in ("ranks", "ties"):
        ranked = [*results, *(piece for piece in ids if len(piece) == 1)]
        costs = {text: rank // (2 if table == "ties" else 1) for rank, text in enumerate(ranked)}
        merges = Merges("score", costs)
    else:
        joint = " " if table == "spaced pairs" and kind is LateLookupBpe else APART
        merges = Merges("pair rank", dict(zip(map(joint.join, pairs), count())), joint)
    if kind is ScoredBpe:
        unk_id = ids.get(choices["unk_token"])
        return ScoredBpe(Vocabulary(ids), merges, unk_id, byte_fallback=choices["byte_fallback"])
    names = "ignore_merges", "byte_fallback", "unk_token", "fuse_unk"
    return kind(Vocabulary(ids), merges, **{name: choices[name] for name in names})


def tiny_pipeline(choices):
    tokens = tuple(
        AddedToken(900 + at, text, word, left, right, late and not choices["all_early"], special)
        for at, (text, word, left, right, late, special) in enumerate(choices["tokens"])
    )
    last = (ByteLevel(False, False, False),) if choices["is_byte_level"] else choices["last_stage"]
    stages = choices["normalizer"], (*choices["splits"], *last)
    return Pipeline(tiny_model(choices), choices["matcher"](tokens), *stages)


def check_tiny(seed):
    """Across the classes of all engines, on every short text."""
    rng = random.Random(seed)
    first, flags = tiny_choices(rng), random_flags(rng)
    second = dict(first)
    while second == first:
        names = [*DRAWS, "model", "table", "matcher", "splits"]
        second.update({name: DRAWS[name](rng) for name in rng.sample(names, rng.randint(1, 3))})
    a, b = tiny_pipeline(first), tiny_pipeline(second)
    proof = prove(a, b, flags)
    assert proof.text is None or ids_differ(a, b, proof.text, flags)
    if proof.verdict == "proved" or (proof.exceptions and not includes(proof.exceptions, ord("▁"))):
        longer = ("".join(rng.choices("aaabb1 é▁\xa0", k=rng.randint(2, 14))) for _ in range(100))
        for text in (*SHORT_TEXTS, *longer):
            if not any(includes(proof.exceptions or (), ord(char)) for char in text):
                assert not ids_differ(a, b, text, flags), (seed, text)
    return "proved despite other cuts" if proof.harmless_cut else proof.verdict


def check_matching(seed):
    """Tokens that often overlap, under the rules of two engines."""
    rng = random.Random(seed)
    letters, odds = rng.choice(["ab", "ab", "ab1", "ab é"]), rng.choice([0, 0, 0.2])
    texts = {"".join(rng.choices(letters, k=rng.randint(1, 4))) for _ in range(rng.randint(2, 4))}
    tokens = [
        AddedToken(900 + at, text, False, *(rng.random() < it for it in (odds, odds, 0.3, 0.3)))
        for at, text in enumerate(sorted(texts))
    ]
    model = Bpe(Vocabulary(dict(zip(CHARS, count()))), NO_MERGES)
    a, b = (
        Pipeline(
            model, kind(tuple(replace(it, normalized=it.normalized and late) for it in tokens))
        )
        for kind in rng.choices([AddedTokens, AddedTokensV2, LongestFirstTokens], k=2)
        for late in [rng.random() < 0.4]
    )
    flags = random_flags(rng)
    proof = prove(a, b, flags)
    if proof.verdict == "proved":
        joined = map("".join, product([*sorted(texts), "a", "b", " "], repeat=3))
        assert not any(ids_differ(a, b, text, flags) for text in (*SHORT_TEXTS, *joined)), seed
    return proof.verdict


def test_overlapping_added_tokens():
    outcomes = Counter(map(check_matching, seeds(80)))
    assert outcomes["proved"] > 20 and outcomes["differs"] > 10


def test_mutations_of_random_files():
    outcomes = Counter(map(check_document, seeds(60)))
    assert outcomes["proved"] > 10 and outcomes["differs"] > 3


def test_mutations_across_the_engines_rules():
    outcomes = Counter(map(check_tiny, seeds(120)))
    assert outcomes["proved"] > 20 and outcomes["differs"] > 20
