"""What each value of `tokenizer.ggml.pre` means to llama.cpp.

The patterns say what the engine does, which is not always what the model's authors wrote:
`unicode_regex_split` hands some to handwritten scanners and runs the rest on a text in which
each character outside ASCII has been replaced by its general category. Every pattern cuts the
pieces of the one before it, and keeps the gaps.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Literal

from toktrace.stages.base import TextStage
from toktrace.stages.digit_groups import DigitGroups
from toktrace.stages.llama_cpp_bert import SimpleLowercase
from toktrace.stages.llama_cpp_bpe import LineMetaspace
from toktrace.stages.newline_runs import NewlineRuns
from toktrace.stages.normalizers import Replace
from toktrace.stages.pre_tokenizers import ByteLevel, Split
from toktrace.text.patterns import Pattern


class PreSpelling(Enum):
    """How a vocabulary's pieces write text."""

    BYTES = auto()
    """In GPT-2's byte alphabet."""
    MARKED = auto()
    """With `▁` for a space, and `<0xNN>` for what the vocabulary lacks."""
    RAW = auto()
    """As it is, with `<0xNN>`. llama.cpp still decodes these pieces by the byte alphabet."""
    VERBATIM = auto()
    """As it is, also when decoded."""


@dataclass(frozen=True)
class Pre:
    """One row of the table. A string in `splits` or `rewrites` is a pattern."""

    splits: tuple[str | TextStage, ...]
    clean_spaces: bool = True
    ignore_merges: bool = False
    add_bos: Literal["no", "by default", "always"] = "no"
    has_default_bos: bool = True
    spelling: PreSpelling = PreSpelling.BYTES
    whole_newline_runs: bool = False
    rewrites: tuple[tuple[str, str] | TextStage, ...] = ()
    """Patterns with their replacements, which come before the splits."""
    more_ends: tuple[str, ...] = ()
    """Spellings that end a generation under this name only."""

    def normalizer(self) -> tuple[TextStage, ...]:
        return tuple(
            Replace(Pattern(each[0], "llama_cpp"), each[1]) if isinstance(each, tuple) else each
            for each in self.rewrites
        )

    def pre_tokenizer(self) -> tuple[TextStage, ...]:
        splits = [Split(Pattern(s, "llama_cpp")) if isinstance(s, str) else s for s in self.splits]
        spell = [ByteLevel(False, False, False)] if self.spelling is PreSpelling.BYTES else []
        return (*splits, *spell)


_CONTRACTION = "(?:'[sS]|'[tT]|'[rR][eE]|'[vV][eE]|'[mM]|'[lL][lL]|'[dD])"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_OTHERS = r" ?[^\s\p{L}\p{N}]+[\r\n]*"
_OTHERS_AND_SLASHES = r" ?[^\s\p{L}\p{N}]+[\r\n/]*"
_DIGIT, _DIGITS, _THREE_DIGITS = r"\p{N}", r"\p{N}+", r"\p{N}{1,3}"
_WORD = _LEAD + r"\p{L}+"


def _any_of(*patterns: str) -> str:
    return "|".join(patterns)


_GPT2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
_LLAMA3 = _any_of(_CONTRACTION, _WORD, _THREE_DIGITS, _OTHERS, _SPACES)
_QWEN2 = _any_of(_CONTRACTION, _WORD, _DIGIT, _OTHERS, _SPACES)
_QWEN35 = _any_of(
    _CONTRACTION, _LEAD + r"[\p{L}\p{M}]+", _DIGIT, r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*", _SPACES
)
_JAIS2 = _any_of(
    *(_CONTRACTION, _WORD, _THREE_DIGITS, _OTHERS, r"\s*[\r\n]+"),
    *(rf"\s{{{2**power}}}(?!\S)" for power in range(9, 1, -1)),
    r"\s{1,2}(?!\S)|\s",
)
_BAILING = _any_of(_CONTRACTION, _WORD, _DIGIT, _OTHERS, r"\s*[\r\n]|\s+(?!\S)|\s+")
_SEED_CODER = _any_of(_CONTRACTION, _WORD, _DIGIT, r" ?[^\s\p{L}\p{N}]+", _SPACES)
_EXAONE_MOE = _any_of(
    _CONTRACTION,
    _LEAD + r"\p{L}\p{M}*(?: ?\p{L}\p{M}*)*",
    _DIGIT,
    r" ?[^\s\p{L}\p{N}]+[\r\n/]?|\s*[\r\n]|\s+(?!\S)|\s+",
)

# Only ASCII letters have a case here.
NOT_LOWER, NOT_UPPER = r"[\p{L}\p{M}--a-z]", r"[\p{L}\p{M}--A-Z]"
_CASED_WORDS = (f"{_LEAD}{NOT_LOWER}*{NOT_UPPER}+", f"{_LEAD}{NOT_LOWER}+{NOT_UPPER}*")
_TEKKEN = _any_of(*_CASED_WORDS, _DIGIT, _OTHERS_AND_SLASHES, _SPACES)
_TEKKEN_WHOLE_NUMBERS = _any_of(*_CASED_WORDS, _DIGITS, _OTHERS_AND_SLASHES, _SPACES)
_GPT4O = _any_of(
    *(f"{word}{_CONTRACTION}?" for word in _CASED_WORDS),
    *(_THREE_DIGITS, _OTHERS_AND_SLASHES, _SPACES),
)
# These were written with \p{Lu} and \p{Ll}, each of which llama.cpp takes for any letter.
_UNCASED_WORD = _LEAD + rf"[\p{{L}}\p{{M}}]+{_CONTRACTION}?"
_YOUTU = _any_of(_UNCASED_WORD, _DIGIT, _OTHERS_AND_SLASHES, _SPACES)
_TINY_AYA = _any_of(_UNCASED_WORD, _THREE_DIGITS, _OTHERS_AND_SLASHES, _SPACES)
# unicode_regex_split_custom_kimi_k2 ignores case and marks as well.
_KIMI_K2 = _any_of(
    r"\p{Han}+",
    _LEAD + rf"[^\P{{L}}\p{{Han}}]+{_CONTRACTION}?",
    *(_THREE_DIGITS, _OTHERS, _SPACES),
)
SYMBOL, NOT_SYMBOL = r"[\p{P}\p{S}]", r"[^\r\n\p{L}\p{P}\p{S}]"
_DEEPSEEK3_WORDS = (r"[!-/:-@\[-`{-~][A-Za-z]+", NOT_SYMBOL + r"?[\p{L}\p{M}]+")
_DEEPSEEK3 = _any_of(*_DEEPSEEK3_WORDS, rf" ?{SYMBOL}+[\r\n]*", _SPACES)

_HAN_AND_KANA = r"[\u4e00-\u9fa5\u3040-\u30ff]+"
# Whitespace outside ASCII has become a vertical tab by now, so no range of characters holds it.
_DEEPSEEK_CJK = (
    r"[\u0800-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e\u2060-\u2fff"
    r"\u3001-\u9fa5\uac00-\ud7ff]+"
)
_DEEPSEEK_PUNCTUATION = r"\s?[!-/:-~\uff01-\uff0f\uff1a-\uff5e\u2018-\u201f\u3001\u3002]+"
_DEEPSEEK_LETTERS = (
    r"\s?[A-Za-z\u00b5\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u01ba\u01bc-\u01bf\u01c4-\u0293"
    r"\u0295-\u02af\u0370-\u0373\u0376\u0377\u037b-\u037d\u037f\u0386\u0388-\u038a\u038c"
    r"\u038e-\u03a1\u03a3-\u03f5\u03f7-\u0481\u048a-\u052f\u0531-\u0556\u10a0-\u10c5\u13a0-\u13f5"
    r"\u13f8-\u13fd\u1c90-\u1cba\u1cbd-\u1cbf\u1d00-\u1d2b\u1d6b-\u1d77\u1d79-\u1d9a\u1e00-\u1f15"
    r"\u1f18-\u1f1d\u1f20-\u1f45\u1f48-\u1f4d\u1f50-\u1f57\u1f59\u1f5b\u1f5d\u1f5f-\u1f7d"
    r"\u1f80-\u1fb4\u1fb6-\u1fbc\u1fbe\u1fc2-\u1fc4\u1fc6-\u1fcc\u1fd0-\u1fd3\u1fd6-\u1fdb"
    r"\u1fe0-\u1fec\u1ff2-\u1ff4\u1ff6-\u1ffc\u2102\u2107\u210a-\u2113\u2115\u2119-\u211d\u2124"
    r"\u2126\u2128\u212a-\u212d\u212f-\u2134\u2139\u213c-\u213f\u2145-\u2149\u214e\u2183\u2184"
    r"\u2c00-\u2c7b\u2c7e-\u2ce4\u2ceb-\u2cee\u2cf2\u2cf3\ua640-\ua66d\ua680-\ua69b\ua722-\ua76f"
    r"\ua771-\ua787\ua78b-\ua78e\uab70-\uabbf\ufb00-\ufb06\ufb13-\ufb17\uff21-\uff3a\uff41-\uff5a"
    "\U00010400-\U0001044f\U000104b0-\U000104d3\U000104d8-\U000104fb\U00010c80-\U00010cb2"
    "\U00010cc0-\U00010cf2\U000118a0-\U000118df\U0001e900-\U0001e943]+"
)
_YOUTU_SCRIPTS = _any_of(
    r"[\uac00-\ud7a3\u3131-\u318e]+",
    r"[\uff01\u2026\u201c\u201d\u2018\u2019\u2014\uff1a\uff1b\uff0c\u3001-\u303f\ufe30-\ufe4f]+",
    r"[\u3105-\u312f]+",
    _HAN_AND_KANA,
)
# In llama.cpp's source U+F900 has been normalized to U+8C48, which widens one range a great deal.
_AFMOE_SCRIPTS = (
    r"[\u3400-\u4dbf\u4e00-\ufaff\u3040-\u30ff\uff65-\uff9f\u2f00-\u2fdf\u0e40-\u0eff"
    r"\u1780-\u17ff\u1000-\u109f\u1100-\u11ff]+"
)
_BLOOM = r" ?[^(\s|.,!?\u2026\u3002\uff0c\u3001\u0964\u06d4\u060c)]+"
_THREE_ASCII_DIGITS = "[0-9][0-9][0-9]"
_LINES = NewlineRuns()
# unicode_regex_split_custom_afmoe cuts after each group, and never before a number.
_THOUSANDS = DigitGroups(cut="after")
_CHAMELEON = (
    *("<sentinel:[0-9]+>", "IMGIMG[A-I]{1,4}Z", r"[\t\n]|    |  "),
    *(_DIGIT, r"[\p{P}!-/:-@\[-`{-~]", _GPT2),
)

_FLINT = _any_of(_UNCASED_WORD, r" ?[\p{P}\p{S}]+[\r\n]*", _SPACES)
_SPARK = _any_of(*_DEEPSEEK3_WORDS, r" ?[\p{P}\p{S}]+|[\r\n]|\s+(?!\S)|\s+")
_K2_HORIZON = _any_of(
    _CONTRACTION,
    "'\u017f",  # Its scanner folds the long s, as `(?i)` would.
    _LEAD + r"[\p{L}\p{M}\u200c\u200d]+",
    *(_THREE_DIGITS, _OTHERS, _SPACES),
)
_ZONOS3 = _any_of(_THREE_DIGITS, r" ?[^\s\p{L}\p{N}]{2,}[\r\n/]*", r" +(?!\S)")
_SOPRANO = Pre(
    (_DIGIT, r"\s+|[\p{L}\p{N}_]+|[^\p{L}\p{N}_\s]+"),
    spelling=PreSpelling.VERBATIM,
    rewrites=((r"\s+", " "), ("\u0130", "i\u0307"), SimpleLowercase()),
)
_LLAMA3_PRE = Pre((_LLAMA3,), ignore_merges=True, add_bos="by default")
_TEKKEN_PRE = Pre((_TEKKEN,), clean_spaces=False, ignore_merges=True, add_bos="by default")

_ROWS = {
    "default": Pre((r"[\p{P}$+<=>^~|]+", _GPT2, _DIGITS, _THREE_ASCII_DIGITS)),
    "gpt-2 phi-2 jina-es jina-de gigachat jina-v2-es jina-v2-de a.x-4.0 mellum modern-bert "
    "jina-v1-en jina-v2-code roberta-bpe mpt olmo jais": Pre((_GPT2,)),
    "trillion granite-docling exaone4": Pre((_GPT2,), clean_spaces=False),
    "starcoder refact codeshell exaone minerva-7b": Pre((_DIGIT, _GPT2)),
    "smollm command-r mellum2": Pre((_DIGIT, _GPT2), clean_spaces=False),
    "falcon": Pre((r"[\p{P}$+<=>^~|`]+", _GPT2, _THREE_ASCII_DIGITS)),
    "chameleon": Pre(_CHAMELEON, clean_spaces=False, add_bos="by default"),
    "llama-bpe llama3 llama-v3 falcon3 falcon-h1 midm-2.0 jina-v5-nano": _LLAMA3_PRE,
    "lfm2": replace(_LLAMA3_PRE, clean_spaces=False),
    "smaug-bpe": Pre((_LLAMA3,)),
    "dbrx": Pre((_LLAMA3,), clean_spaces=False),
    "chatglm-bpe": Pre((_LLAMA3,), clean_spaces=False, has_default_bos=False),
    "glm4 glm5": Pre((_LLAMA3,), clean_spaces=False, ignore_merges=True, has_default_bos=False),
    "minicpm5": Pre((_THREE_DIGITS, _LLAMA3), clean_spaces=False, ignore_merges=True),
    "k2-horizon": Pre((_K2_HORIZON,), clean_spaces=False),
    "jais-2": Pre((_JAIS2,)),
    "qwen2 deepseek-r1-qwen kormo f2llmv2 hunyuan solar-open grok-2 domyn-edge": Pre(
        (_QWEN2,), clean_spaces=False
    ),
    "stablelm2 megrez": Pre((_QWEN2,)),
    "qwen35": Pre((_QWEN35,), clean_spaces=False),
    "laguna": Pre((_LINES, _QWEN2), clean_spaces=False),
    "ufakzeka": Pre((_any_of(_WORD, _DIGIT, _OTHERS, _SPACES),), clean_spaces=False),
    "bailingmoe bailingmoe2 llada-moe": Pre((_BAILING,), clean_spaces=False),
    "seed-coder": Pre((_SEED_CODER,), clean_spaces=False),
    "exaone-moe": Pre((_EXAONE_MOE,)),
    "tekken pixtral": _TEKKEN_PRE,
    "tekken-num3": replace(_TEKKEN_PRE, splits=(_TEKKEN_WHOLE_NUMBERS, _THOUSANDS)),
    "nemotron-3.5-embed": replace(
        _TEKKEN_PRE, clean_spaces=True, rewrites=((r"(?<=[\[<])\u200c", ""),)
    ),
    "gpt-4o llama4 kanana2 minimax-m2 talkie": Pre((_GPT4O,), clean_spaces=False),
    "granite-embed-multi-97m": Pre((_GPT4O,), clean_spaces=False, ignore_merges=True),
    "inkling2": Pre((_GPT4O,), clean_spaces=False, ignore_merges=True, has_default_bos=False),
    "youtu": Pre((_YOUTU_SCRIPTS, _YOUTU), clean_spaces=False, ignore_merges=True),
    "tiny_aya cohere2moe": Pre((_THOUSANDS, _TINY_AYA), clean_spaces=False),
    "kimi-k2": Pre((_KIMI_K2,), clean_spaces=False),
    "deepseek-llm": Pre(
        (
            r"[\r\n]",
            _DEEPSEEK_LETTERS,
            _DEEPSEEK_PUNCTUATION,
            r"(?<!\s)\s+$",
            _DEEPSEEK_CJK,
            _DIGITS,
        ),
        clean_spaces=False,
    ),
    "deepseek-coder": Pre(
        (r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _DEEPSEEK_CJK, _DIGIT), clean_spaces=False
    ),
    "deepseek-v3 hunyuan-dense joyai-llm hy_v4": Pre(
        (_THREE_DIGITS, _HAN_AND_KANA, _DEEPSEEK3), clean_spaces=False
    ),
    "spark2_5": Pre((_THREE_DIGITS, _HAN_AND_KANA, _SPARK, _DIGIT), clean_spaces=False),
    "flint": Pre(
        (_THREE_DIGITS, _HAN_AND_KANA, _FLINT),
        clean_spaces=False,
        more_ends=("<|user|>", "<|observation|>"),
    ),
    "afmoe": Pre((_THOUSANDS, _AFMOE_SCRIPTS, _DEEPSEEK3), clean_spaces=False),
    "bloom gpt3-finnish": Pre((_BLOOM,)),
    "poro-chat": Pre((_BLOOM,), clean_spaces=False),
    "viking": Pre((_BLOOM, _DIGIT), clean_spaces=False),
    "superbpe": Pre((_DIGITS, DigitGroups(cut="before", ascii_only=True)), clean_spaces=False),
    "zonos3": Pre((_ZONOS3,), clean_spaces=False),
    "gemma4 granite-embed-multi-311m": Pre(
        (_LINES,),
        clean_spaces=False,
        add_bos="always",
        spelling=PreSpelling.MARKED,
        whole_newline_runs=True,
    ),
    "mmbert": Pre((_LINES, LineMetaspace()), spelling=PreSpelling.MARKED, whole_newline_runs=True),
    "sarvam-moe": Pre((_LINES,), clean_spaces=False, spelling=PreSpelling.MARKED),
    "domyn-small": Pre((_LINES,), spelling=PreSpelling.MARKED),
    "whitespace": Pre((r"\S+",), spelling=PreSpelling.RAW),
    "soprano": _SOPRANO,
}

PRE_TABLE = {name: pre for names, pre in _ROWS.items() for name in names.split()}
DISTINCT_NAMES = tuple(names.split()[0] for names in _ROWS)
"""The best known name of each row."""
