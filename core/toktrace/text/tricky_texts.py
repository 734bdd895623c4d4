"""Texts that tokenizers tend to treat differently, for `diff`, `verify` and `doctor` to try."""

from __future__ import annotations

import unicodedata
from typing import NamedTuple


class LossyRewrite(NamedTuple):
    """A normalizer that gives `text` and `rewritten` the same form does what `effect` says."""

    effect: str
    text: str
    rewritten: str


STRIPS_ACCENTS = LossyRewrite("strips accents", "é", "e")
COMPOSES_ACCENTS = LossyRewrite("makes composed and decomposed accents alike", "e\u0301", "é")
LOSSY_REWRITES = (
    LossyRewrite("lowercases", "A", "a"),
    STRIPS_ACCENTS,
    LossyRewrite("folds compatibility characters", "ﬁ", "fi"),
    COMPOSES_ACCENTS,
    LossyRewrite("deletes control characters", "a\x04b", "ab"),
    LossyRewrite("deletes invisible characters", "a\u200db", "ab"),
    LossyRewrite("makes a no-break space a space", "a\xa0b", "a b"),
    LossyRewrite("strips whitespace from the start", " a", "a"),
    LossyRewrite("strips whitespace from the end", "a ", "a"),
)
WHITESPACE = (
    *(" ", "  ", "   ", "\t", "\n", "\n\n", "\r\n", " \n", "\n ", "\r", "\xa0", "\u3000"),
    " " * 33,
)
_ACCENTED = "Tiếng Việt cốm café naïve Ångström 한국어 がぎ йё"

TRICKY_TEXTS: dict[str, tuple[str, ...]] = {
    "plain text": (
        "the", "Hello world", "The quick brown fox, it said, is not THE ONE. Why? Because!",
        "I don't, we've, she's, I'm, they'll, DON'T, it 's do not , ' so ' . n't 're",
        "camelCase snake_case __init__ a.b(c)[0] += x->y; // path/to/file.txt ... --- ###",
        "def area(r):\n    if r <= 0:\n\t\treturn None  # why?\n    return 3.14 * r ** 2\n",
        '{"path": "C:\\\\temp", "url": "https://example.com/a_b?c=1&d=%20"}',
        "one.\n\ntwo:\r\n\tthree;/\nfour", "x" * 101, "unbelievably " * 3,
        "a" * 300 + " " * 70 + "ab" * 90 + "!" * 40,
    ),
    "whitespace": (
        *(form.format(s) for s in WHITESPACE for form in ("{}", "a{}b", "{}a", "a{}", ".{}1")),
        "a\x0b\x0c\x1c\x85\u2003\u2009\u2028\u2029b",
    ),
    "digits": (
        "1234567890", "in 2024, 100000 or 3.14159", " 1 12 123 1234 12345", "a1b22c333 $5 50%",
        "1,000,000 2031-04-05 x86", "٠١٢٣ १२३ １２３ ² ½ Ⅷ",
    ),
    "Unicode forms": (
        *(unicodedata.normalize(form, _ACCENTED) for form in ("NFC", "NFD")),
        *(rewrite.text for rewrite in LOSSY_REWRITES),
        "ﬁ ﬃ ﬁ\u0301 ｶﾞ Ａｂ ™ … ㍿ ㎒ ㋿ ſ", "İ ıI ẞ ß ΟΔΟΣ οδός ǅ",
        "a\u0323\u0307 a\u0307\u0323 \u0301",
        "中文字符。日本語のテキスト、カタカナ 汉字和English混在𠮷", "Привет, мир",
        "مرحبا بالعالم", "שלום", "नमस्ते दुनिया", "สวัสดีน้ำ",
        "“quoted” — it’s «so» €5 ±1 a·b",
    ),
    "NUL and controls": (
        "\0", "a\0b", *(f"a{chr(code)}b" for code in (*range(1, 32), 0x7F, 0x80, 0x9F)),
        "a\u200bb\u200dc\u200ed\xade\ufefff\u202eg", "\ufeffa", "a\ufffdb",
        "\ue000\U0010ffff\u0378",
    ),
    "emoji": ("🤗", "a🤗b 🤗🤗", "👩‍👩‍👧 👍🏽 🇫🇷 ❤️ 1\ufe0f\u20e3", "🫨𠀀𐐀"),
    "markers": (
        "▁", "a▁b ▁▁", "Ġa Ċ", "##a a##b", "a</w>b", "<0x41>", "a|b_c", "<unk> [UNK] <s> </s>",
    ),
}  # fmt: skip
"""By family, the most ordinary first."""
