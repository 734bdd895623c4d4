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
MODELS = ["llama", "gpt2", "bert", "t5", "gemma4"]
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
    [*"中文㐀𠀀あアｱー々가ㄅㄱก\u9fa6\ua000\uf900\u2f00\U0002a6df\U0002b820\U0002b81e"],
]
SPECIALS = [
    *("<s>", "</s>", "<unk>", "<|endoftext|>", "<mask>", "[MASK]", "<|end|>", "<|return|>"),
    *("<|call|>", "<|calls|>", "<|flush|>", "<|start|>", "<|tool_response>", "<end_of_turn>"),
    *("<|fim_prefix|>", "▁<SUF>", "[PAD]", "<|file_sep|>", "<｜end▁of▁sentence｜>", "<a b>"),
    *("<>", "><", "<<", ">>", "<é", "é>", ">a<", "<a>", "\n\n\n", "   ", " <", "ﬁ!", "[EOS]"),
    *("{}", "}{", "{{", "}}", "{<", "<}", ">{", "}>"),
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
    return pre_case(detail, 0, 7) if kind == "pre" else random_case(kind, int(detail), 6)


def write_gguf(path, fields, **writer_options):
    """A key without a dot is under `tokenizer.ggml`. A value of None is left out."""
    fields = {key: value for key, value in fields.items() if value is not None}
    writer = gguf.GGUFWriter(path, fields.pop("general.architecture", "llama"), **writer_options)
    adders = {bool: "bool", int: "uint32", str: "string", list: "array", bytes: "array"}
    for key, value in fields.items():
        add = getattr(writer, f"add_{adders[type(value)]}")
        add(key if "." in key else f"tokenizer.ggml.{key}", value)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return path


def awkward_text(rng, atom_count, *more_rows):
    rows = rng.sample(ATOMS, rng.randint(2, 5)) + list(more_rows)
    return "".join(rng.choice(rng.choice(rows)) for _ in range(atom_count))


@functools.cache
def _revealing_vocabulary(seed, text_count, byte_level):
    """Texts, and merges that make one token of any stretch of them, so ids show every cut."""
    rng = random.Random(seed)
    texts = [awkward_text(rng, 8) for _ in range(text_count)]
    merges = {}
    for text in texts:
        chars = [spell(char.encode()) for char in text] if byte_level else text.replace(" ", "▁")
        for char in chars:
            merges |= {(char[:cut], char[cut]): -1000 for cut in range(1, len(char))}
        for start in range(len(chars)):
            for end in range(start + 2, len(chars) + 1):
                for cut in (start + 1, end - 1):
                    merges["".join(chars[start:cut]), "".join(chars[cut:end])] = start - end
    merges = [pair for pair in sorted(merges, key=merges.get) if "\0" not in "".join(pair)]
    tokens = [*(ALPHABET if byte_level else BYTE_PIECES), *map("".join, merges)]
    return texts, list(dict.fromkeys(tokens)), [" ".join(pair) for pair in merges]


def pre_case(pre, seed, text_count):
    """Shows how `pre` splits, and its defaults for BOS, ignore_merges and clean_spaces."""
    byte_level = pre not in ("gemma4", "sarvam-moe")
    texts, tokens, merges = _revealing_vocabulary(seed, text_count, byte_level)
    tokens = [*tokens, "Ġ." if byte_level else "▁.", "zzz"]
    tokens = list(dict.fromkeys(tokens))
    fields = {"model": "gpt2", "pre": pre, "tokens": tokens, "merges": merges}
    stop = tokens.index("Ġ." if byte_level else "▁.")
    return Case(f"pre-{pre}", fields, [*texts, "zzz"], [[len(tokens) - 1, stop]])


def random_case(model, seed, text_count):
    """A vocabulary of one type, with random token types, flags and gaps."""
    rng = random.Random(f"{model} {seed}")
    specials = rng.sample(SPECIALS, rng.choice([3, 10, 35]))
    name = rng.choice(["plain", "plain", "Phi-3 mini", "Modern-BERT"])
    if name.startswith("Phi"):
        specials += ["<s>", "</s>", "<unk>", "<|endoftext|>"]
    extra = [specials, ["a", "b", " ", "ab ", " ", "ﬁ", "<", ">", "{", "}"]]
    texts = [awkward_text(rng, rng.randint(0, 12), *extra) for _ in range(text_count)]
    pre = rng.choice(["llama-bpe", "gpt-2", "jina-v2-code", "qwen2", "sarvam-moe", None])
    byte_level = model == "gpt2" and pre != "sarvam-moe"
    pieces, merges = _random_pieces(rng, model, texts, byte_level)
    byte_pieces = [] if byte_level or model == "bert" else BYTE_PIECES
    if model != "llama":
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
    fields = {
        "general.name": name,
        "general.architecture": rng.choice(["llama", "llama", "nomic-bert-moe"]),
        "model": model,
        "pre": pre,
        "tokens": tokens,
        "token_type": [types[piece] for piece in tokens] if rng.random() < 0.95 else None,
        "scores": [-rng.randrange(40) / rng.choice([1, 3]) for _ in tokens],
        "merges": merges,
        "precompiled_charsmap": charsmap() if model == "t5" and rng.random() < 0.6 else None,
    }
    for flag in ("add_bos_token", "add_eos_token", "add_space_prefix", "remove_extra_whitespaces"):
        fields[flag] = rng.choice([None, True, False])
    for role in ("bos", "eos", "unknown", "seperator", "fim_pre"):
        needed = model in ("gemma4", "t5") and role in ("bos", "eos")
        fields[f"{role}_token_id"] = rng.choice(
            [rng.randrange(len(tokens))] + [None] * (not needed)
        )
    if model == "t5" and seed % 2:  # An unknown token that matches no text lets words be cached.
        fields["unknown_token_id"] = next((i for i, p in enumerate(tokens) if types[p] == BYTE), 0)
        fields["scores"] = [score - 2 for score in fields["scores"]]
    likely = [index for index, piece in enumerate(tokens) if set(piece) & set("▁Ġ'.,?sm<")]
    id_lists = [
        [rng.choice(rng.choice([likely, range(len(tokens))])) for _ in range(rng.randint(0, 10))]
        for _ in range(text_count)
    ]
    return Case(f"{model}-{seed}", fields, texts, id_lists)


def _random_pieces(rng, model, texts, byte_level):
    """Stretches of the texts as the model would meet them, and merges for some of their cuts."""
    if byte_level:
        spelled = [spell(text.encode()) for text in texts]
    elif model == "bert":
        spelled = ["▁" + "▁".join(text.lower().split()) for text in texts]
        spelled += [f"▁{char}" for text in texts for char in text.lower()]
    else:
        spelled = [("▁" + text).replace(" ", "▁") for text in texts]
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
                    pieces += [piece] * (rng.random() < 0.9)
    rng.shuffle(merges)
    # Beside ▁<SUF>, which of the two becomes a control token is up to a C++ hash table.
    pieces = [piece for piece in pieces if piece != "<SUF>"]
    return pieces, merges if model in ("gpt2", "gemma4") else None
