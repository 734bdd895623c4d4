"""What a tiktoken rank file leaves out: the pattern and special tokens that its owner uses."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from toktrace.base.errors import TokenizerError


@dataclass(frozen=True)
class Preset:
    """`special_tokens` takes the number of ranks, after which some owners number theirs."""

    name: str
    sha256: str
    rank_count: int
    pattern: str
    special_tokens: Callable[[int], dict[str, int]]
    named_tokens: Mapping[str, str] = field(default_factory=lambda: {"eos_token": _END})
    adds_bos: bool = False
    adds_eos: bool = False
    nfc: bool = False
    openai_file: str | None = None


_END = "<|endoftext|>"
_CONTRACTIONS = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_R50K = r"'(?:[sdmt]|ll|ve|re)| ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++|\s++$|\s+(?!\S)|\s"
_CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+"
    r"| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_O200K = (
    rf"[^\r\n\p{{L}}\p{{N}}]?{_UPPER}*{_LOWER}+{_CONTRACTIONS}?"
    rf"|[^\r\n\p{{L}}\p{{N}}]?{_UPPER}+{_LOWER}*{_CONTRACTIONS}?"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_LLAMA3 = _CONTRACTIONS + (
    r"|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_KIMI_UPPER, _KIMI_LOWER = (letters[:-1] + r"&&[^\p{Han}]]" for letters in (_UPPER, _LOWER))
KIMI_PATTERN = (
    r"[\p{Han}]+"
    rf"|[^\r\n\p{{L}}\p{{N}}]?{_KIMI_UPPER}*{_KIMI_LOWER}+{_CONTRACTIONS}?"
    rf"|[^\r\n\p{{L}}\p{{N}}]?{_KIMI_UPPER}+{_KIMI_LOWER}*{_CONTRACTIONS}?"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_QWEN = _LLAMA3.replace("{1,3}", "")


def _numbered(first_id: int, names: str) -> dict[str, int]:
    """Number `<|name|>` for each name in turn. `extra_0..2` stands for three names."""

    def expand() -> Iterator[str]:
        for name in names.split():
            stem, _, numbers = name.rpartition("_")
            low, dots, high = numbers.partition("..")
            if dots:
                yield from (f"{stem}_{number}" for number in range(int(low), int(high) + 1))
            else:
                yield name

    return {f"<|{name}|>": token_id for token_id, name in enumerate(expand(), first_id)}


_FIM = "fim_prefix fim_middle fim_suffix"
_O200K_SPECIALS = {_END: 199999, "<|endofprompt|>": 200018}
_HARMONY_NAMES = """
    startoftext endoftext reserved_200000..200001 return constrain reserved_200004 channel start
    end message reserved_200009..200011 call reserved_200013..201087
"""
_LLAMA3_NAMES = """
    begin_of_text end_of_text reserved_special_token_0..1 finetune_right_pad_id step_id
    start_header_id end_header_id eom_id eot_id python_tag image reserved_special_token_2..245
"""
_LLAMA4_NAMES = f"""
    begin_of_text end_of_text {_FIM} header_start header_end eom eot step
    text_post_train_reserved_special_token_0..5 python_start python_end finetune_right_pad
    text_post_train_reserved_special_token_8..68
    image_start image_end vision_reserved_special_token_0..1 tile_x_separator tile_y_separator
    vision_reserved_special_token_2..5 image vision_reserved_special_token_6 patch
    vision_reserved_special_token_7..1047
    reasoning_reserved_special_token_0..7 reasoning_thinking_start reasoning_thinking_end
    reserved_special_token_0..903
"""
_LLAMA_ENDS = {"bos_token": "<|begin_of_text|>", "eos_token": "<|end_of_text|>"}
_P50K_SHA256 = "94b5ca7dff4d00767bc256fdd1b27e5b17361d7b8a5f968547f9f23eb70d2069"
_O200K_SHA256 = "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"

# Where two presets share a file, the first is the one that the file is recognised as.
_PRESETS = (
    Preset(
        "r50k_base",
        "306cd27f03c1a714eca7108e03d66b7dc042abe8c258b44c199a7ed9838dd930",
        50256,
        _R50K,
        lambda _: {_END: 50256},
        openai_file="r50k_base",
    ),
    Preset(
        "p50k_base", _P50K_SHA256, 50280, _R50K, lambda _: {_END: 50256}, openai_file="p50k_base"
    ),
    Preset(
        "p50k_edit",
        _P50K_SHA256,
        50280,
        _R50K,
        lambda _: {_END: 50256} | _numbered(50281, _FIM),
        openai_file="p50k_base",
    ),
    Preset(
        "cl100k_base",
        "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7",
        100256,
        _CL100K,
        lambda _: _numbered(100257, f"endoftext {_FIM}") | {"<|endofprompt|>": 100276},
        openai_file="cl100k_base",
    ),
    Preset(
        "o200k_base",
        _O200K_SHA256,
        199998,
        _O200K,
        lambda _: dict(_O200K_SPECIALS),
        openai_file="o200k_base",
    ),
    Preset(
        "o200k_harmony",
        _O200K_SHA256,
        199998,
        _O200K,
        lambda _: _O200K_SPECIALS | _numbered(199998, _HARMONY_NAMES),
        {"bos_token": "<|startoftext|>", "eos_token": "<|return|>"},
        openai_file="o200k_base",
    ),
    Preset(
        "llama3",
        "82e9d31979e92ab929cd544440f129d9ecd797b69e327f80f17e1c50d5551b55",
        128000,
        _LLAMA3,
        lambda rank_count: _numbered(rank_count, _LLAMA3_NAMES),
        _LLAMA_ENDS | {"pad_token": "<|finetune_right_pad_id|>"},
        adds_bos=True,
    ),
    Preset(
        "llama4",
        "d0bdbaf59b0762c8c807617e2d8ea51420eb1b1de266df2495be755c8e0ed6ed",
        200000,
        _O200K,
        lambda rank_count: _numbered(rank_count, _LLAMA4_NAMES),
        _LLAMA_ENDS | {"pad_token": "<|finetune_right_pad|>"},
        adds_bos=True,
    ),
    Preset(
        "qwen",
        "b2b1b8dfb5cc5f024bafc373121c6aba3f66f9a5a0269e243470a1de16a33186",
        151643,
        _QWEN,
        lambda rank_count: _numbered(rank_count, "endoftext im_start im_end extra_0..204"),
        nfc=True,
    ),
)
PRESETS = {preset.name: preset for preset in _PRESETS}


def preset_named(name: str) -> Preset:
    if name not in PRESETS:
        raise TokenizerError(f"There is no preset {name!r}. The presets are {', '.join(PRESETS)}.")
    return PRESETS[name]


def preset_with_hash(sha256: str) -> Preset | None:
    return next((preset for preset in PRESETS.values() if preset.sha256 == sha256), None)
