"""Extended grapheme clusters (UAX #29), with the tables that `tokenizers` was built with."""

from __future__ import annotations

from toktrace.text.masks import Kinds
from toktrace.text.unicode import contains

_PINNED_KINDS = (
    *("control", "prepend", "extend", "spacing_mark", "pictograph", "consonant"),
    *("l", "v", "t", "lv", "lvt"),
)
_MARKS = ("extend", "spacing_mark", "zwj")
_HANGUL_FOLLOWERS = {
    "l": ("l", "v", "lv", "lvt"),
    "v": ("v", "t"),
    "lv": ("v", "t"),
    "t": ("t",),
    "lvt": ("t",),
}
_STANDALONE_KINDS = ("other", "control", "pictograph", "consonant", "lv", "lvt")


def stands_alone(char: str) -> bool:
    """There is always a boundary between two characters for which this holds."""
    return char != "\r" and _KINDS[ord(char)] in _STANDALONE_KINDS


def is_mark(char: str) -> bool:
    """Whether the character joins any before it but a control character."""
    return _KINDS[ord(char)] in _MARKS


def is_prefix(char: str) -> bool:
    """Whether the character joins any after it but a control character."""
    return _KINDS[ord(char)] == "prepend"


def is_boundary(text: str, index: int) -> bool:
    """Whether a cluster starts or ends at this character offset."""
    if not 0 < index < len(text):
        return True
    before, after = _KINDS[ord(text[index - 1])], _KINDS[ord(text[index])]
    if "control" in (before, after):
        return not text.startswith("\r\n", index - 1)
    if after in _MARKS or before == "prepend" or after in _HANGUL_FOLLOWERS.get(before, ()):
        return False
    if after == "consonant":
        return not _ends_in_linked_consonant(text, index)
    if (before, after) == ("zwj", "pictograph"):
        start = _run_start(text, index - 1, "extend")
        return start == 0 or _KINDS[ord(text[start - 1])] != "pictograph"
    if before == after == "flag_half":
        return (index - _run_start(text, index, "flag_half")) % 2 == 0
    return True


def _run_start(text: str, end: int, kind: str) -> int:
    while end and _KINDS[ord(text[end - 1])] == kind:
        end -= 1
    return end


def _ends_in_linked_consonant(text: str, end: int) -> bool:
    linked = False
    for index in reversed(range(end)):
        if _is("linker", text[index]):
            linked = True
        elif not _is("conjunct_extend", text[index]):
            return linked and _KINDS[ord(text[index])] == "consonant"
    return False


def _is(name: str, char: str) -> bool:
    return contains(f"tokenizers_graphemes.{name}", char)


def _kind(char: str) -> str:
    if char.isascii():
        return "other" if char.isprintable() else "control"
    if char == "\u200d":
        return "zwj"
    if "\U0001f1e6" <= char <= "\U0001f1ff":
        return "flag_half"
    return next((name for name in _PINNED_KINDS if _is(name, char)), "other")


_KINDS = Kinds(_kind)
