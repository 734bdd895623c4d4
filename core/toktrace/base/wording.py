"""How every message quotes, counts and lists things."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable

MAX_QUOTED_CHARS = 70


def clipped(text: str, limit: int) -> str:
    """`clipped("abcdef", 4)` is `abc…`."""
    return text if len(text) <= limit else text[: limit - 1] + "…"


def quoted(text: str, limit: int = MAX_QUOTED_CHARS) -> str:
    """As Python writes it, so that it can be pasted and no character is invisible."""
    return repr(clipped(text, limit))


def character(text: str) -> str:
    """Quoted, with the code point where it would be hard to tell: `'é' (U+00E9)`."""
    if len(text) != 1 or (text.isascii() and text.isprintable()):
        return quoted(text)
    is_seen = text.isprintable() and not unicodedata.combining(text)
    return f"{quoted(text)} (U+{ord(text):04X})" if is_seen else f"U+{ord(text):04X}"


def counted(number: int, noun: str, plural: str = "") -> str:
    """`1 token`, `1,200 tokens`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[object], limit: int = 4) -> str:
    """`a, b and c` without repeats, or `a, b, c, d and 7 more`."""
    names = list(dict.fromkeys(map(str, items)))
    if len(names) > limit + 1:
        names[limit:] = [f"{len(names) - limit:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def quoted_list(texts: Iterable[str], limit: int = 4) -> str:
    return listed(map(quoted, texts), limit)


def span_label(byte_span: Iterable[int] | None) -> str:
    """`3..7`, or a dash for a token that has no span."""
    return "–" if byte_span is None else "..".join(map(str, byte_span))


def model_letter(index: int) -> str:
    """Models side by side are A, B, C and so on."""
    return chr(ord("A") + index)


def shell_word(text: str) -> str:
    r"""One argument for bash or zsh: `'a b'`, or `$'a\n'` if a character cannot be typed."""
    import shlex

    if text.isprintable():
        return shlex.quote(text)
    named = {"\n": r"\n", "\t": r"\t", "\\": r"\\", "'": r"\'"}

    def escaped(char: str) -> str:
        if char in named or char.isprintable():
            return named.get(char, char)
        return "".join(f"\\{byte:03o}" for byte in char.encode(errors="surrogatepass"))

    return f"$'{''.join(map(escaped, text))}'"
