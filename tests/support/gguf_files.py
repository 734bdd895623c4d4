"""Small GGUF vocabularies and awkward texts for them, drawn from a seed."""

import functools
import hashlib
import json
import random
from dataclasses import dataclass
from pathlib import Path

import gguf

from tests.support import libllama
from tests.support.random_models import charsmap
from toktrace.text.byte_alphabet import ALPHABET, spell

NORMAL, UNKNOWN, CONTROL, USER_DEFINED, UNUSED, BYTE = range(1, 7)
MODELS = ["llama", "gpt2", "bert", "t5", "gemma4", "whitespace", "plamo2", "plamo3"]
NOT_BYTE_LEVEL = {
    *("gemma4", "granite-embed-multi-311m", "mmbert", "sarvam-moe", "domyn-small"),
    *("whitespace", "soprano"),
}
RECORDED = Path(__file__).with_name("llama_cpp_answers.jsonl")
BYTE_PIECES = [f"<0x{byte:02X}>" for byte in range(256)]

# Each row is drawn from as often as any other. Together they reach every branch of every pattern.
ATOMS = [
    ["a", "b", "s", "the", "ab", "x"],
    ["A", "B", "Hi", "IMGIMGABZ", "HTML", "iOS"],
    [" "],
    [" ", "  ", "    ", " " * 9, "\t", "\n", "\r\n", "\n\n", "\r", " \n ", "\v", "\f"],
    ["\x85", "\xa0", "\u1680", "\u2003", "\u2028", "\u202f", "\u205f", "\u3000", "\x1c", "\u200b"],
    ["1", "23", "456", "7890", "1234567", "²", "٣", "Ⅷ", "７", "<sentinel:12>"],
    ["'s", "'S", "'t", "'re", "'VE", "'m", "'lL", "'d", "'", "'r", "'ſ", " ' ", " 's"],
    [*'!"#$%&()*+,-./:;<=>?@[\\]^_`{|}~', "...", "/\n", "~~", "~a", " ?", " ."],
    [*"…。，、।۔،！“’—：；／～︰¿€©±", "🤗", "\ufffd", "▁", "\u0378", "\ue000", "\0", "\x7f"],
    [*"éÉßİΣωЖяǅʰªẞÅ𐐀ａ", "e\u0301", "\u0301", "\u0903", "\u20e3", "का"],
    ["\u200c", "\u200d", "[\u200c", "<\u200c", "\ufeff", "\uee00", "aaaa", "_", "<|plamo:x|>"],
    [*"中文㐀𠀀あアｱー々가ㄅㄱก\u9fa6\ua000\uf900\u2f00\U0002a6df\U0002b820\U0002b81e"],
]
# What tells the splits apart that chance would seldom come to.
REVEALING = ["e\u0301A\u200cb ~~\n 1234", "a'ſb's[\u200cİ !?\n/"]
SPECIALS = [
    *("<s>", "</s>", "<unk>", "<|endoftext|>", "<mask>", "[MASK]", "<|end|>", "<|return|>"),
    *("<|call|>", "<|calls|>", "<|flush|>", "<|start|>", "<|tool_response>", "<end_of_turn>"),
    *("<|fim_prefix|>", "▁<SUF>", "[PAD]", "<|file_sep|>", "<｜end▁of▁sentence｜>", "<a b>"),
    *("<>", "><", "<<", ">>", "<é", "é>", ">a<", "<a>", "\n\n\n", "   ", " <", "ﬁ!", "[EOS]"),
    *("{}", "}{", "{{", "}}", "{<", "<}", ">{", "}>"),
    *("<|eot|>", "[e~[", "<|ifm|im_end|>", "<|plamo:eos|>", "<|plamo:fim_middle|>", "<|user|>"),
    '<rfl:parameter name="',
]


@dataclass
class Case:
    name: str
    fields: dict
    texts: list
    id_lists: list

    def write(self, folder):
        return write_gguf(folder / f"{self.name}.gguf", self.fields)

    def fingerprint(self):
        own = {**self.fields, "precompiled_charsmap": None}, self.texts, self.id_lists
        return hashlib.sha256(json.dumps(own).encode()).hexdigest()[:8]


def engine_answers(cases, folder):
    return libllama.ask([(case.write(folder), case.texts, case.id_lists) for case in cases])


def recorded_case(name):
    kind, _, detail = name.partition("-")
    if kind == "keys":
        return key_case(detail)
    return pre_case(detail, 0, 7) if kind == "pre" else random_case(kind, int(detail), 6)


def write_gguf(path, fields, **writer_options):
    """A key is under `tokenizer.ggml` unless it starts otherwise. A value of None is left out."""
    fields = {key: value for key, value in fields.items() if value is not None}
    writer = gguf.GGUFWriter(path, fields.pop("general.architecture", "llama"), **writer_options)
    adders = {bool: "bool", int: "uint32", str: "string", list: "array", bytes: "array"}
    for key, value in fields.items():
        add = getattr(writer, f"add_{adders[type(value)]}")
        is_short = "." not in key or key.startswith(("normalizer.", "metaspace."))
        add(f"tokenizer.ggml.{key}" if is_short else key, value)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return path


def awkward_text(rng, atom_count, *more_rows):
    rows = rng.sample(ATOMS, rng.randint(2, 5)) + list(more_rows)
    return "".join(rng.choice(rng.choice(rows)) for _ in range(atom_count))


def _marked(text):
    return "▁" + text.replace(" ", "▁")


@functools.cache
def _revealing_vocabulary(seed, text_count, spelling):
    """Texts, and merges that make one token of any stretch of them, so ids show every cut."""
    rng = random.Random(seed)
    texts = [*REVEALING, *(awkward_text(rng, 8) for _ in range(text_count))]
    byte_level = spelling is None
    merges = {}
    for text in texts:
        chars = [spell(char.encode()) for char in text] if byte_level else spelling(text)
        for char in chars:
            merges |= {(char[:cut], char[cut]): -1000 for cut in range(1, len(char))}
        for start in range(len(chars)):
            for end in range(start + 2, len(chars) + 1):
                for cut in (start + 1, end - 1):
                    merges["".join(chars[start:cut]), "".join(chars[cut:end])] = start - end
    merges = [pair for pair in sorted(merges, key=merges.get) if "\0" not in "".join(pair)]
    alphabet = (
        ALPHABET if byte_level else [*BYTE_PIECES, *filter("\0".__ne__, spelling("".join(texts)))]
    )
    tokens = [*alphabet, *map("".join, merges)]
    return texts, list(dict.fromkeys(tokens)), [" ".join(pair) for pair in merges]


def pre_case(pre, seed, text_count):
    """Shows how `pre` splits, and its defaults for BOS, ignore_merges and clean_spaces."""
    byte_level = pre not in NOT_BYTE_LEVEL
    spelling = {"whitespace": str, "soprano": str.lower}.get(pre, None if byte_level else _marked)
    texts, tokens, merges = _revealing_vocabulary(seed, text_count, spelling)
    tokens = [*tokens, "Ġ." if byte_level else "▁.", "zzz"]
    tokens = list(dict.fromkeys(tokens))
    fields = {"model": "gpt2", "pre": pre, "tokens": tokens, "merges": merges}
    fields["model"] = "whitespace" if pre == "whitespace" else "gpt2"
    fields["unknown_token_id"] = 5 if pre == "soprano" else None
    stop = tokens.index("Ġ." if byte_level else "▁.")
    return Case(f"pre-{pre}", fields, [*texts, "zzz"], [[len(tokens) - 1, stop]])


KEY_CASES = {
    "cased": {"model": "bert", "normalizer.lowercase": False},
    "cased_stripped": {
        "model": "bert",
        "normalizer.lowercase": False,
        "normalizer.strip_accents": True,
    },
    "accented": {"model": "bert", "normalizer.strip_accents": False, "clean_spaces": False},
    "uncased": {"model": "bert"},
    "small": {"model": "bert"},
    "small_with_ids": {"model": "bert", "mask_token_id": 0},
    "nfc": {"model": "t5", "normalizer.nfc": True, "clean_spaces": True},
    "no_nfc": {"model": "t5"},
    "first": {"model": "gemma4", "metaspace.prepend_scheme": "first"},
    "first_ignored": {"model": "llama", "metaspace.prepend_scheme": "first"},
    "lowercase_words": {"model": "whitespace", "pre": "whitespace", "normalizer.lowercase": True},
    "integer_scores": {"model": "llama", "scores": "integers"},
}
KEY_TOKENS = [
    *("<unk>", "<s>", "</s>", "▁", "▁E", "▁e", "▁é", "▁É", "▁.", *"EeéÉ\u0301.ab"),
    *("ab", "ba"),
]


def key_case(name):
    """One small vocabulary under one or two keys, small enough to check by eye."""
    has_bytes = KEY_CASES[name]["model"] != "bert"
    filler = [] if name.startswith("small") else [f"[{index}]" for index in range(90)]
    tokens = KEY_TOKENS + (BYTE_PIECES if has_bytes else filler)
    fields = {
        "tokens": tokens,
        "token_type": [CONTROL] * 3 + [BYTE if t in BYTE_PIECES else NORMAL for t in tokens[3:]],
        "merges": ["▁ E", "▁ e"],
        "unknown_token_id": 0,
        "bos_token_id": 1,
        "eos_token_id": 2,
        "seperator_token_id": 2,
        **KEY_CASES[name],
    }
    number = int if "scores" in fields else float
    fields["scores"] = [number(-1 if piece == "ba" else -2) for piece in tokens]
    texts = ["É E\u0301 e\u0301", "E<s>e", "<s>e", " e", "aba"]
    return Case(f"keys-{name}", fields, texts, [[1, 5, 8]])


def random_case(model, seed, text_count):
    """A vocabulary of one type, with random token types, flags and gaps."""
    rng = random.Random(f"{model} {seed}")
    specials = rng.sample(SPECIALS, rng.choice([3, 10, 35]))
    name = rng.choice(["plain", "plain", "Phi-3 mini", "Modern-BERT"])
    if name.startswith("Phi"):
        specials += ["<s>", "</s>", "<unk>", "<|endoftext|>"]
    extra = [specials, ["a", "b", " ", "ab ", " ", "ﬁ", "<", ">", "{", "}"]]
    texts = [awkward_text(rng, rng.randint(0, 12), *extra) for _ in range(text_count)]
    pre = rng.choice(
        rng.choice(
            [
                ["llama-bpe", "gpt-2", "jina-v2-code", "qwen2", "sarvam-moe", "pixtral", None],
                ["whitespace", "mmbert", "soprano", "flint", "nemotron-3.5-embed", "glm4"],
            ]
        )
    )
    pre = "domyn-small" if (model, pre) == ("gpt2", "whitespace") else pre
    byte_level = model in ("gpt2", "whitespace") and pre not in NOT_BYTE_LEVEL
    is_raw = model.startswith("plamo") or (pre in ("whitespace", "soprano") and seed % 4 > 0)
    pieces, merges = _random_pieces(rng, model, texts, byte_level, is_raw)
    byte_pieces = [] if byte_level or model == "bert" else BYTE_PIECES
    if model not in ("llama", "plamo2", "plamo3"):
        byte_pieces = [piece for piece in byte_pieces if rng.random() < 0.9]
    filler = [f"[{index}]" for index in range(104)]
    types = {piece: rng.choice([NORMAL] * 30 + [UNUSED, 0]) for piece in [*filler, *pieces]}
    types |= dict.fromkeys(byte_pieces, BYTE)
    types |= {
        piece: rng.choice([CONTROL, CONTROL, USER_DEFINED, USER_DEFINED, UNKNOWN, NORMAL, UNUSED])
        for piece in specials
    }
    tokens = list(types)
    rng.shuffle(tokens)
    has_types = rng.random() < 0.95 or model.startswith("plamo")
    tokens.sort(key="[0]".__ne__)  # PLaMo takes the id 0 for a missing byte.
    fields = {
        "general.name": name,
        "general.architecture": rng.choice(["llama", "llama", "nomic-bert-moe"]),
        "model": model,
        "pre": pre,
        "tokens": tokens,
        "token_type": [types[piece] for piece in tokens] if has_types else None,
        "scores": [-rng.randrange(40) / rng.choice([1, 3]) for _ in tokens],
        "merges": merges,
        "precompiled_charsmap": charsmap() if model == "t5" and rng.random() < 0.6 else None,
    }
    for flag in (
        *("add_bos_token", "add_eos_token", "add_space_prefix", "remove_extra_whitespaces"),
        *("clean_spaces", "normalizer.lowercase", "normalizer.strip_accents", "normalizer.nfc"),
    ):
        fields[flag] = rng.choice([None, True, False])
    schemes = [None, "first", "never", "first" if merges else "always"]
    fields["metaspace.prepend_scheme"] = rng.choice(schemes)
    if rng.random() < 0.2:
        fields["scores"] = list(map(int, fields["scores"]))
    for role in ("bos", "eos", "unknown", "seperator", "fim_pre"):
        needed = role in ("bos", "eos") and (model in ("gemma4", "t5") or pre == "glm4")
        needed |= role == "unknown" and pre == "soprano"
        fields[f"{role}_token_id"] = rng.choice(
            [rng.randrange(len(tokens))] + [None] * (not needed)
        )
    if "<|plamo:eos|>" in tokens and rng.random() < 0.5:
        fields["eos_token_id"] = tokens.index("<|plamo:eos|>")
    if model == "t5" and seed % 2:  # An unknown token that matches no text lets words be cached.
        fields["unknown_token_id"] = next((i for i, p in enumerate(tokens) if types[p] == BYTE), 0)
        fields["scores"] = [score - 2 for score in fields["scores"]]
    likely = [index for index, piece in enumerate(tokens) if set(piece) & set("▁Ġ'.,?sm<")]
    id_lists = [
        [rng.choice(rng.choice([likely, range(len(tokens))])) for _ in range(rng.randint(0, 10))]
        for _ in range(text_count)
    ]
    return Case(f"{model}-{seed}", fields, texts, id_lists)


def _random_pieces(rng, model, texts, byte_level, is_raw):
    """Stretches of the texts as the model would meet them, and merges for some of their cuts."""
    if byte_level:
        spelled = [spell(text.encode()) for text in texts]
    elif model == "bert":
        spelled = ["▁" + "▁".join(text.lower().split()) for text in texts]
        spelled += [f"▁{char}" for text in texts for char in text + text.lower()]
    elif is_raw:
        spelled = [rng.choice([text, text.lower()]) for text in texts]
    else:
        spelled = list(map(_marked, texts))
    pieces, merges = ["▁", "Ġ", "'", "▁'", "Ġ'", "s", "re", ".", "\n\n", "é中"], ["a b", "ab"]
    for text in spelled:
        text = text.replace("\0", "")
        for start in range(len(text)):
            for length in (1, 2, 3, 4, 6):
                piece = text[start : start + length]
                if rng.random() < 0.8 / length**0.5:
                    pieces.append(piece)
                if len(piece) > 1 and rng.random() < 0.5:
                    cut = rng.randrange(1, len(piece))
                    merges.append(f"{piece[:cut]} {piece[cut:]}")
                    pieces += [piece] if rng.random() < 0.9 else []
    rng.shuffle(merges)
    # Beside ▁<SUF>, which of the two becomes a control token is up to a C++ hash table.
    pieces = [piece for piece in pieces if piece not in ("<SUF>", "<MID>")]
    return pieces, merges if model in ("gpt2", "gemma4", "whitespace") else None
