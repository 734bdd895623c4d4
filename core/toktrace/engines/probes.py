"""Texts on which implementations of a tokenizer tend to part ways."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeVar

from toktrace.pipeline.pipeline import Pipeline

_Item = TypeVar("_Item")
_ADDED_TOKENS = 12
_VOCABULARY_TEXTS = 20
_PIECES_IN_EACH = 25

_TEXTS = (
    *("", " ", "\n", "a", "Hello, world!", " leading and trailing "),
    "The tide turned at noon, and the ferry left without us.",
    "I'm sure it's fine; they'd say WE'LL see, wouldn't they? It’s 'quoted'. I do not mind .",
    "two  spaces,   three,\ttab\t\ttabs \n newline\n\n\nlines\r\nreturn\r    ",
    "no\u00a0break\u2009thin\u3000wide\u2028line\u0085next\u001cfile\u200bzero",
    "1 12 123 1234 1234567 3.14159 1,000,000 2031-04-05 x86 ½ ² ٣٤٥ １２３",
    "def area(r):\n    if r <= 0:\n\t\treturn None  # why?\n    return 3.14 * r ** 2\n",
    '{"path": "C:\\\\temp", "url": "https://example.com/a_b?c=1&d=%20"} snake_case camelCase',
    "café cafe\u0301 naïve Ångström ǅ ß ẞ İstanbul ıI ΟΔΟΣ οδός",
    "ﬁ ﬃ ﬁ\u0301 ㎒ ㋿ Ｆｕｌｌ ｶﾞ ™ … \u1112\u1161\u11ab 한국어",
    "今日は晴れです。トークン、汉字和English混在𠮷",
    "Привет, мир! مرحبا بالعالم שלום नमस्ते दुनिया สวัสดีครับ",
    "🤗 👩\u200d👩\u200d👧 👍🏽 🇳🇴 ❤\ufe0f 1\ufe0f\u20e3",
    "nul\0inside \x01\x1b\x7f soft\u00adhyphen \ufeffmark \u202eback \ufffd \ue000 \U0010ffff",
    "▁ ▁word a▁b Ġ Ġword ##ing end</w> <0x41> <unk> [UNK] <s> </s>",
    "a" * 300 + " " * 70 + "ab" * 90 + "!" * 40,
)


def probe_texts(pipeline: Pipeline) -> Iterator[str]:
    """The fixed texts, then some made of this tokenizer's own added tokens and pieces."""
    yield from _TEXTS
    for token in _spread(pipeline.added_tokens.tokens, _ADDED_TOKENS):
        yield token.content.join(("", " a ", " b", "c\n", "", " "))
    ids = _spread(list(pipeline.model.vocabulary.pieces), _VOCABULARY_TEXTS * _PIECES_IN_EACH)
    for start in range(min(_VOCABULARY_TEXTS, len(ids))):
        yield pipeline.decode(ids[start::_VOCABULARY_TEXTS])


def probe_ids(pipeline: Pipeline) -> list[int]:
    """Ids in an order that no text gives, to try decoding on more than encoding's results."""
    added = [token.id for token in _spread(pipeline.added_tokens.tokens, _ADDED_TOKENS)]
    own = _spread(sorted(pipeline.model.vocabulary.pieces), _VOCABULARY_TEXTS * _PIECES_IN_EACH)
    return [*own[::2], *added, *own[1::2]]


def _spread(items: Sequence[_Item], most: int) -> Sequence[_Item]:
    return items[:: -(-len(items) // most) or 1]
