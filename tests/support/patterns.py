"""The patterns of well-known tokenizers, random patterns, and the engines' own answers."""

import tiktoken
from tokenizers import Regex, normalizers, pre_tokenizers

_SUFFIX = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_SYMBOLS = r" ?[^\s\p{L}\p{N}]+"

_PORTABLE = {
    "gpt2": rf"'s|'t|'re|'ve|'m|'ll|'d| ?\p{{L}}+| ?\p{{N}}+|{_SYMBOLS}|\s+(?!\S)|\s+",
    "llama3": rf"{_SUFFIX}|{_LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n]*|{_SPACES}",
    "qwen": rf"{_SUFFIX}|{_LEAD}\p{{L}}+|\p{{N}}|{_SYMBOLS}[\r\n]*|{_SPACES}",
    "o200k": rf"{_LEAD}{_UPPER}*{_LOWER}+{_SUFFIX}?|{_LEAD}{_UPPER}+{_LOWER}*{_SUFFIX}?"
    rf"|\p{{N}}{{1,3}}|{_SYMBOLS}[\r\n/]*|{_SPACES}",
    "tekken": rf"{_LEAD}{_UPPER}*{_LOWER}+|{_LEAD}{_UPPER}+{_LOWER}*"
    rf"|\p{{N}}|{_SYMBOLS}[\r\n/]*|{_SPACES}",
    "deepseek": r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+"""
    rf"|[^\r\n\p{{L}}\p{{P}}\p{{S}}]?[\p{{L}}\p{{M}}]+| ?[\p{{P}}\p{{S}}]+[\r\n]*|{_SPACES}",
    "clip": r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d"
    r"|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+",
}
KNOWN = {
    **{(name, dialect): _PORTABLE[name] for name in _PORTABLE for dialect in ("oniguruma", "rust")},
    ("r50k", "rust"): r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++"
    r"|\s++$|\s+(?!\S)|\s",
    ("cl100k", "rust"): r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+"
    r"| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s",
}

LETTERS = "aaabbsSstfiK  \n\n\r\t'-.1²ßſKﬆéÉ中\u0301\u200d\x1c\xa0🤗𝐀𐐨𠀀"
_MEMBERS = r"""a a b s S t f k é ß 1 \. \- \n \x20 \x{17f} \s \S \w \W \d \h \p{L} \P{L} \p{Lu}
\P{Ll} \p{^N} \p{Han} \p{M} 🤗""".split()  # noqa: SIM905
_CLASS_MEMBERS = [*_MEMBERS, "a-z", "A-Z", "[:alpha:]", "[:^upper:]", "[:punct:]", "-", "&&", "^"]
_ANCHORS = ["^", "$", r"\A", r"\z", r"\Z", r"\b", r"\B", r"\G", "(?i)", "(?m)", "(?-i)", r"\1"]
_OPENERS = ["(", "(", "(?:", "(?:", "(?i:", "(?i:", "(?m:", "(?>", "(?=", "(?!", "(?<=", "(?<!"]
_COUNTS = ["?", "*", "+", "+", "{2}", "{1}", "{1,3}", "{,2}", "{2,}", "{0}"]


def random_text(rng, longest=12):
    letters = rng.choice([LETTERS, rng.sample(LETTERS, 4), "ab \n"])
    return "".join(rng.choices(letters, k=rng.randint(1, longest)))


def random_pattern(rng, depth=2):
    return "|".join(
        "".join(_piece(rng, depth) for _ in range(rng.choice([1, 1, 2, 2, 3])))
        for _ in range(rng.choice([1, 1, 2, 3]))
    )


def _piece(rng, depth):
    roll = rng.random()
    if roll < 0.1:
        return rng.choice(_ANCHORS)
    if roll < 0.3 and depth:
        atom = f"{rng.choice(_OPENERS)}{random_pattern(rng, depth - 1)})"
    elif roll < 0.45:
        atom = _bracket(rng)
    else:
        atom = rng.choice([*_MEMBERS, *"aabb..", "ss", "st", r"\R"])
    if rng.random() < 0.35:
        atom += rng.choice(_COUNTS) + rng.choice(["", "", "", "?", "+"])
    return atom


def _bracket(rng):
    members = (
        _bracket(rng) if rng.random() < 0.15 else rng.choice(_CLASS_MEMBERS)
        for _ in range(rng.randint(1, 3))
    )
    return f"[{rng.choice(['', '', '^'])}{''.join(members)}]"


def oniguruma_split(source):
    """A function from a text to `[gap, match, ..., gap]`, or None if the pattern is refused."""
    try:
        regex = Regex(source)
    except Exception:
        return None
    mark = normalizers.Replace(regex, "\ue000")
    keep = pre_tokenizers.Split(regex, "removed", invert=True)

    def split(text):
        # Split drops empty matches and Replace hides their text, so it takes both.
        *gaps, last = mark.normalize_str(text).split("\ue000")
        found = {start: match for match, (start, _) in keep.pre_tokenize_str(text)}
        parts, position = [], 0
        for gap in gaps:
            parts += (gap, found.get(position + len(gap), ""))
            position += len(gap) + len(parts[-1])
        return [*parts, last]

    return split


def rust_matches(source, texts):
    """The matches in each text, or None if the pattern is refused.

    Every substring is given a rank, so that each match comes back as one token.
    """
    pieces = {t[i:j] for t in texts for j in range(len(t) + 1) for i in range(j + 1)}
    ordered = sorted(pieces)
    ranks = {piece.encode(): rank for rank, piece in enumerate(ordered)}
    try:
        engine = tiktoken.Encoding("test", pat_str=source, mergeable_ranks=ranks, special_tokens={})
    except ValueError:
        return None
    return [[ordered[rank] for rank in engine.encode_ordinary(text)] for text in texts]


def engine_answers(source, dialect, texts):
    if dialect == "rust":
        return rust_matches(source, texts)
    split = oniguruma_split(source)
    return split and [split(text) for text in texts]


def our_answers(pattern, texts):
    """In the form of `engine_answers`: tiktoken shows no gaps."""
    return [
        pattern.split(t)[1::2] if pattern.dialect == "rust" else pattern.split(t) for t in texts
    ]
