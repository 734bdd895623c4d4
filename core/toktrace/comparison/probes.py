"""Texts that are likely to tell two tokenizers apart, the likeliest first."""

from __future__ import annotations

import random
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, islice, product

from toktrace.comparison.inventory import Inventory
from toktrace.comparison.pair import Pair
from toktrace.explain.spelling import Spelling
from toktrace.pipeline.options import stage_options

_SPACES = (
    " ",
    "  ",
    "   ",
    "\t",
    "\n",
    "\n\n",
    "\r\n",
    " \n",
    "\n ",
    "\r",
    "\xa0",
    "\u3000",
    " " * 33,
)
_ACCENTED = "Tiếng Việt café naïve Ångström 한국어 がぎ йё"
TRICKY = {
    "plain text": (
        "the", "Hello world", "The quick brown fox, it said, is not THE ONE. Why? Because!",
        "I don't, we've, she's, I'm, they'll, DON'T, it 's do not , ' so ' . n't 're",
        "camelCase snake_case __init__ a.b(c)[0] += x->y; // path/to/file.txt ... --- ###",
        "one.\n\ntwo:\r\n\tthree;/\nfour", "x" * 101, "unbelievably " * 3,
    ),
    "whitespace": (
        *(form.format(s) for s in _SPACES for form in ("{}", "a{}b", "{}a", "a{}", ".{}1")),
        "a\x0b\x0c\x1c\x85\u2003\u2028\u2029b",
    ),
    "digits": (
        "1234567890", "in 2024, 100000 or 3.14159", " 1 12 123 1234 12345", "a1b22c333 $5 50%",
        "٠١٢٣ १२३ １２３ ² ½ Ⅷ",
    ),
    "Unicode forms": (
        *(unicodedata.normalize(form, _ACCENTED) for form in ("NFC", "NFD")),
        "ﬁ ﬃ ｶﾞ Ａｂ ™ … ㍿ ſ", "İ ẞ ß ΟΔΟΣ ǅ", "a\u0323\u0307 a\u0307\u0323 \u0301",
        "中文字符。日本語のテキスト、カタカナ", "Привет, мир",
        "مرحبا بالعالم", "नमस्ते दुनिया", "สวัสดีน้ำ",
        "“quoted” — it’s «so» €5 ±1 a·b",
    ),
    "NUL and controls": (
        "\0", "a\0b", *(f"a{chr(code)}b" for code in (*range(1, 32), 0x7F, 0x80, 0x9F)),
        "a\u200bb\u200dc\u200ed\xade\ufefff", "\ufeffa", "a\ufffdb", "\ue000\U0010ffff\u0378",
    ),
    "emoji": ("🤗", "a🤗b 🤗🤗", "👩‍👩‍👧 👍🏽 🇫🇷 ❤️", "🫨𠀀𐐀"),
    "markers": ("▁", "a▁b ▁▁", "Ġa Ċ", "##a a##b", "a</w>b", "<0x41>", "a|b_c"),
}  # fmt: skip
_AROUND_TOKENS = ("{}", "a{}b", "a {} b", "a  {}\n b", "{0}{0}")
_TOKENS_IN_CONTEXT = 40
_MAX_SUSPECT_ENTRIES = 300
_ENTRIES_A_TEXT = 64
_MIXTURES = 400
_BLOCK_CHARS = 128

Probe = tuple[str, str, int]
"""Its family, the text, and how many vocabulary entries it holds."""


def probes(pair: Pair, inventory: Inventory) -> Iterator[Probe]:
    for family, texts in TRICKY.items():
        yield from ((family, text, 0) for text in texts)
    yield from (("special tokens", text, 0) for text in _special_tokens(pair))
    yield from (("the settings' own values", text, 0) for text in _from_settings(pair))
    yield from (("entries that differ", text, 0) for text in _from_listings(pair, inventory))
    yield from (("mixtures", text, 0) for text in _mixtures())
    entries = (
        ("vocabulary entries", "\n".join(b), len(b))
        for b in _batches(_entries(pair), _ENTRIES_A_TEXT)
    )
    characters = (("characters", " ".join(b), 0) for b in _batches(_characters(), _BLOCK_CHARS))
    # In turn, since the budget may run out before either does.
    sources = [entries, characters]
    while sources:
        for source in sources[:]:
            batch = list(islice(source, 8 if source is entries else 1))
            yield from batch
            if not batch:
                sources.remove(source)


def _batches(items: Iterable[str], size: int) -> Iterator[list[str]]:
    source = iter(items)
    while batch := list(islice(source, size)):
        yield batch


def _special_tokens(pair: Pair) -> Iterator[str]:
    a, b = ({t.content: t.settings() for t in side.added.values()} for side in pair.spellings)
    controls = [
        side.piece(id_) for side in pair.spellings for id_ in sorted(side.pipeline.special_ids)
    ]
    contents = sorted(dict.fromkeys([*a, *b, *controls]), key=lambda c: a.get(c) == b.get(c))
    # One of each way to differ comes first, so that a thousand alike cannot crowd it out.
    kinds = {repr((a.get(content), b.get(content))): content for content in reversed(contents)}
    contents = list(dict.fromkeys([*reversed(kinds.values()), *contents]))
    for content in contents[:_TOKENS_IN_CONTEXT]:
        yield from (form.format(content) for form in _AROUND_TOKENS)
        yield content.swapcase()
    yield from map(" a".join, _batches(contents[_TOKENS_IN_CONTEXT:], _ENTRIES_A_TEXT))


def _from_settings(pair: Pair) -> Iterator[str]:
    for option in chain(*map(stage_options, pair.pipelines)):
        value = getattr(option.value, "source", option.value)
        if isinstance(value, str) and value and not option.choices:
            yield from (value, f"a{value}b {value} {value}{value}")
        elif option.type == "int" and value and value < 10_000 and "length" in option.name:
            yield "a b " * value
        elif option.field.name == "max_input_chars_per_word" and value < 10_000:
            yield "a" * (value + 1)


def _from_listings(pair: Pair, inventory: Inventory) -> Iterator[str]:
    a, b = pair.spellings
    merged = []
    for listing in (inventory.vocabulary, inventory.merges, inventory.scores):
        if listing is None:
            continue
        changed = () if listing is inventory.vocabulary else listing.changed
        for spelling, items in ((a, listing.only[0]), (b, listing.only[1]), (a, changed)):
            for item in items[:_MAX_SUSPECT_ENTRIES]:
                parts = item.split(" ") if listing is inventory.merges else [item]
                text = _text(spelling, parts)
                yield from (text, f"a {text} b", f"a{text}")
                if items is changed:
                    merged.append(text)
    # Two merges in another order show only where they compete for a character.
    for first, second in product(merged[:12], repeat=2):
        yield from (first + second[at:] for at in range(len(second)) if first.endswith(second[:at]))
    for spelling in (a, b):
        yield from islice(_without_a_merge(spelling), _MAX_SUSPECT_ENTRIES)


def _text(spelling: Spelling, pieces: list[str]) -> str:
    return _completed(b"".join(spelling.plain(spelling.unmarked(piece)) for piece in pieces))


def _completed(data: bytes) -> str:
    """A piece may hold part of a character; give it the rest of one."""
    for lead, tail in product(
        (b"", b"\xc3", b"\xe4", b"\xe4\xb8"), (b"", b"\xa0", b"\xa0\xa0", b"\x9f\xa4\x97")
    ):
        try:
            return (lead + data + tail).decode()
        except UnicodeDecodeError:
            continue
    return data.decode(errors="ignore")


def _without_a_merge(spelling: Spelling) -> Iterator[str]:
    """Entries that only `ignore_merges` or a rank file can produce."""
    table = spelling.merges
    if table and table.joint:
        results = {left + right[table.prefix_length :] for left, right in table.pairs()}
        for piece, id_ in spelling.pipeline.model.vocabulary.ids.items():
            if (
                piece not in results
                and id_ not in spelling.added
                and len(spelling.bytes_of(id_)) > 1
            ):
                yield _text(spelling, [piece])


def _mixtures() -> Iterator[str]:
    rng = random.Random(0)
    words = [word for texts in TRICKY.values() for text in texts for word in text.split(" ")]
    parts = [*sorted(set(words)), *_SPACES * 4, *[" "] * 40]
    return ("".join(rng.choices(parts, k=rng.randint(2, 12))) for _ in range(_MIXTURES))


def _entries(pair: Pair) -> Iterator[str]:
    """A's entries and those that only B has, shuffled so that a part is a fair sample."""
    a, b = pair.spellings
    known = a.pipeline.model.vocabulary.ids
    entries = [(a, piece) for piece in known]
    entries += [(b, piece) for piece in b.pipeline.model.vocabulary.ids if piece not in known]
    random.Random(0).shuffle(entries)
    return (_text(spelling, [piece]) for spelling, piece in entries)


def _characters() -> Iterator[str]:
    """Every character that Python knows, but for the large blocks whose members are all alike."""
    for code in chain(range(0x80, 0x3400), range(0xA000, 0xAC00), range(0xF900, 0x20000)):
        if unicodedata.category(chr(code)) != "Cn":
            yield f"a{chr(code)}1"
