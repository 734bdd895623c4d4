"""Seeded texts that trouble Unicode rewrites, and checks on what a rewrite returns."""

import os
import random
import unicodedata
from functools import cache

CODE_POINTS = [*range(0xD800), *range(0xE000, 0x110000)]

TRICKY = (
    "aeAIoz 1!\t\n\r\0\x01\x0b\x1c\x7f\x85\xa0\xad\xa8\xa9\xb2éÅİΣẞȺΐ\u212a\u212b\u2126ﬁﬃ㍿\u32ff"
    "\u0300\u0301\u0302\u0307\u0308\u0323\u0327\u0334\u0340\u0344\u0345\u034f\u1df9\u0d3b"
    "\u0600\u0d4eاي\u0653\u0654\u064e\u05bc\ufb2cकष\u093c\u093e\u094d\u0958\u09c7\u09be\u0dd9\u0dcf"
    "\u0dca\u0e33\u0f71\u0f73\u0f80\u1100\u1161\u11a8가각ㄱㅏかがｶﾞ\u3099\u309b漢\uf900\U0002b820"
    "\u200b\u200c\u200d\u2028\u2581\u3000\ufe0f\ufeff\ufffd™🤗🇯🇵\U0001f3fb\U0001d15e\U0001d165"
    "\U00011935\U00011930\U00010400\U00010d50\ua7cb\U000e0001\U0010ffff"
)


def random_texts(count, alphabet=TRICKY, seed=0):
    """Each text draws on a few characters, so that those meet in every order."""
    generator = random.Random(seed)
    for _ in range(count):
        chars = generator.choices(alphabet, k=generator.randint(1, 6))
        yield "".join(generator.choices(chars, k=generator.randint(0, 10)))


@cache
def swept_chars():
    """Every character if TOKTRACE_FULL_SWEEP is set, else a sample rich in special ones."""
    if os.environ.get("TOKTRACE_FULL_SWEEP"):
        return "".join(map(chr, CODE_POINTS))
    return "".join(
        char
        for char in map(chr, [*CODE_POINTS[:0x1F800], *CODE_POINTS[0x1F800::499]])
        if unicodedata.category(char) not in ("Lo", "So", "Cn", "Co") or ord(char) % 31 == 0
    )


def sweep_texts(*contexts):
    """The swept characters in batches, each put in turn for the `_` of every context."""
    chars = swept_chars()
    for context in contexts or ("_\n", "a_b"):
        before, after = context.split("_")
        for start in range(0, len(chars), 512):
            yield before + (after + before).join(chars[start : start + 512]) + after


def changes(text, rewritten):
    """Each edit as (old text, new text), after checking that what lies between lines up."""
    old, new = text.encode(), rewritten[0].encode()
    found, old_at, new_at = [], 0, 0
    closing = ((len(old), len(old)), (len(new), len(new)))
    for (old_start, old_end), (new_start, new_end) in [*rewritten[1], closing]:
        assert old_at <= old_start
        assert old_start - old_at == new_start - new_at
        if old[old_at:old_start] != new[new_at:new_start]:
            assert _widths(old[old_at:old_start]) == _widths(new[new_at:new_start])
        found.append((old[old_start:old_end].decode(), new[new_start:new_end].decode()))
        old_at, new_at = old_end, new_end
    assert all(before != after for before, after in found[:-1])
    return found[:-1]


def assert_same_rewrite(ours, theirs, texts):
    for text in texts:
        rewritten = ours(text)
        assert rewritten[0] == theirs(text), ascii(text)
        changes(text, rewritten)


def _widths(data):
    return [len(char.encode()) for char in data.decode()]
