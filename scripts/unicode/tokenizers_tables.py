"""Pin what the installed `tokenizers` believes about each character.

Its crates follow several Unicode versions, none of them Python's, so every set here is
measured by showing the engine all code points. Run it after upgrading the engine:

    python scripts/unicode/tokenizers_tables.py
"""

from __future__ import annotations

import io
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import sentencepiece
import tokenizers
from sentencepiece import sentencepiece_model_pb2
from tables import CODE_POINTS, write
from tokenizers import normalizers, pre_tokenizers

BATCH_SIZE = 8192
COMMENT = (
    f"Measured on tokenizers {tokenizers.__version__} by scripts/unicode/{Path(__file__).name}."
)
ACUTE, VIRAMA, ZWJ = "\u0301", "\u094d", "\u200d"
PICTOGRAPH, CONSONANT, PREPEND = "\xa9", "\u0915", "\u0600"
JAMO_L, JAMO_V, JAMO_T = "\u1100", "\u1161", "\u11a8"

Sets = dict[str, set[int]]


def batches(codes: Iterable[int]) -> Iterator[list[int]]:
    ordered = sorted(codes)
    for start in range(0, len(ordered), BATCH_SIZE):
        yield ordered[start : start + BATCH_SIZE]


def rewrites(
    normalizer: normalizers.Normalizer,
    before: str = "",
    after: str = "",
    codes: Iterable[int] = CODE_POINTS,
    separator: str = "\n",
) -> Iterator[tuple[int, str]]:
    """What becomes of each character, with its context."""
    for batch in batches(codes):
        probes = [before + chr(code) + after for code in batch]
        results = normalizer.normalize_str(separator.join(probes)).split(separator)
        if len(results) != len(probes):
            results = [normalizer.normalize_str(probe) for probe in probes]
        yield from zip(batch, results, strict=True)


def deleted(normalizer: normalizers.Normalizer, codes: Iterable[int] = CODE_POINTS) -> set[int]:
    return {code for code, new in rewrites(normalizer, codes=codes, separator="|") if not new}


def split_off(
    splitter: pre_tokenizers.PreTokenizer, filler: str, codes: Iterable[int] = CODE_POINTS
) -> set[int]:
    """The characters that do not stay in one piece with a `filler` before them."""
    found = set()
    for batch in batches(codes):
        text = "".join(filler + chr(code) for code in batch)
        ends = [end for _, (_, end) in splitter.pre_tokenize_str(text)]
        found.update(batch[end // 2] for end in ends if end % 2)
    return found


def bert(**steps: bool) -> normalizers.Normalizer:
    names = ("clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
    return normalizers.BertNormalizer(**dict.fromkeys(names, False) | steps)


def general_sets() -> Sets:
    whitespace = split_off(pre_tokenizers.WhitespaceSplit(), "a")
    # These marks have the highest and lowest combining class, and swap across any other mark.
    high, low = "\u0345", "\u0334"
    normalizing = set()
    for code, new in rewrites(normalizers.NFKD(), high, low):
        if new != high + chr(code) + low:
            normalizing.update([code], map(ord, new))
    # BERT decomposes first, so only characters that NFD leaves alone reach its filter.
    decomposed = [code for code, new in rewrites(normalizers.NFD()) if new == chr(code)]
    return {
        "whitespace": whitespace,
        "word": split_off(pre_tokenizers.Whitespace(), "!") - whitespace,
        "punctuation": split_off(pre_tokenizers.Punctuation(), "a"),
        "numeric": split_off(pre_tokenizers.Digits(), "a"),
        "mark": deleted(normalizers.StripAccents()),
        "nonspacing_mark": deleted(bert(strip_accents=True), decomposed),
        "control": deleted(bert(clean_text=True)),
        "normalizing": normalizing,
    }


def lowercase_sets() -> Sets:
    """Capitals by the distance to their small letter, then any characters that follow it."""
    sets: Sets = defaultdict(set)
    for code, new in rewrites(normalizers.Lowercase()):
        if new != chr(code):
            rest = "".join(f",{ord(char):x}" for char in new[1:])
            sets[f"{ord(new[0]) - code:+x}{rest}"].add(code)
    return sets


def script_sets() -> Sets:
    """Each script under its first code point. Characters that fit any script are left out."""
    splitter = pre_tokenizers.UnicodeScripts()
    left = split_off(splitter, "a") | split_off(splitter, "1")
    text = "".join(map(chr, sorted(left)))
    runs = {ord(run[0]): run for run, _ in splitter.pre_tokenize_str(text)}
    sets = {}
    while runs:
        first = min(runs)
        same = runs.keys() - split_off(splitter, chr(first), runs)
        sets[f"{first:x}"] = {ord(char) for start in same for char in runs.pop(start)}
    return sets


def precompiled(keys: str) -> normalizers.Normalizer:
    """A Precompiled normalizer that turns each of these characters into `!`."""
    model = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder:
        rules = Path(folder, "rules.tsv")
        rules.write_text("".join(f"{ord(key):X}\t21\n" for key in keys))
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(["a"]),
            model_writer=model,
            model_type="char",
            normalization_rule_tsv=str(rules),
            minloglevel=2,
        )
    spec = sentencepiece_model_pb2.ModelProto.FromString(model.getvalue()).normalizer_spec
    return normalizers.Precompiled(spec.precompiled_charsmap)


def grapheme_sets() -> Sets:
    """The classes of UAX #29, which the engine shows only through Precompiled.

    That normalizer swallows the accent after a key exactly when the two make a whole cluster.
    """
    engine = precompiled(PICTOGRAPH + CONSONANT + PREPEND + JAMO_L + JAMO_V + JAMO_T)

    def reaching(before: str, after: str, codes: Iterable[int] = CODE_POINTS) -> set[int]:
        """The characters whose cluster goes on to the key that ends `after`."""
        results = rewrites(engine, before, after + ACUTE, codes)
        return {code for code, new in results if new.endswith(ACUTE)}

    results = rewrites(engine, PICTOGRAPH + ACUTE)
    marks = {code for code, new in results if new.startswith("!" + ACUTE)}
    control = {code for code, new in rewrites(engine, PREPEND * 2) if new == "!" + chr(code)}
    prepend = reaching("", PICTOGRAPH)
    before_l, before_v, before_t = (
        reaching("", jamo) - prepend for jamo in (JAMO_L, JAMO_V, JAMO_T)
    )
    syllables = set(range(0xAC00, 0xD7A4))
    extend = reaching(PICTOGRAPH, ZWJ + PICTOGRAPH, marks)
    linker = reaching(CONSONANT, CONSONANT, marks)
    return {
        "control": control,
        "prepend": prepend,
        "extend": extend,
        "spacing_mark": marks - extend - {ord(ZWJ)},
        "l": before_l,
        "v": (before_v & before_t) - syllables,
        "t": before_t - before_v - syllables,
        "lv": before_v & syllables,
        "lvt": syllables - before_v,
        "pictograph": reaching("", ZWJ + PICTOGRAPH),
        "consonant": reaching("", VIRAMA + CONSONANT),
        "linker": linker,
        "conjunct_extend": reaching(CONSONANT, VIRAMA + CONSONANT, marks) - linker,
    }


if __name__ == "__main__":
    write("tokenizers", general_sets(), COMMENT)
    write("tokenizers_lowercase", lowercase_sets(), f"{COMMENT}\n{lowercase_sets.__doc__}")
    write("tokenizers_scripts", script_sets(), f"{COMMENT}\n{script_sets.__doc__}")
    write("tokenizers_graphemes", grapheme_sets(), COMMENT)
