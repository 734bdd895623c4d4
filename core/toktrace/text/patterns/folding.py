"""Expand `(?i)` into explicit alternatives, as Oniguruma folds case.

`(?i)k` becomes the set of `k`, `K` and the Kelvin sign. A fold may change the length: `(?i)ss`
also matches `ß`.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from itertools import groupby

from toktrace.text import unicode
from toktrace.text.patterns.charsets import CharSet, folded, includes, listed, resolve
from toktrace.text.patterns.scanner import unsupported
from toktrace.text.patterns.tree import (
    Caseless,
    Concat,
    Look,
    Node,
    choice,
    concat,
    map_children,
    steps,
)


@cache
def _expansions(table: str) -> dict[str, str]:
    """The characters that fold to several, those that fold to two before those to three."""
    items = unicode.table(f"{table}_folds")["expansions"].split()
    strings = ["".join([chr(int(code, 16)) for code in item.split(",")]) for item in items]
    return {string[0]: string[1:] for string in sorted(strings, key=len)}


@cache
def _contractions(table: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for char, several in _expansions(table).items():
        found[several] = found.get(several, "") + char
    return found


def _each_case(text: str, table: str) -> Node:
    return concat(folded(listed(char), table) for char in text)


def fold_class(chars: CharSet, negated: bool, table: str) -> Node:
    """Oniguruma's i_apply_case_fold: a class that holds `ß` also takes `ss`, unless negated."""
    if negated:
        return ~folded(chars, table)
    members = resolve(chars)
    longer = dict.fromkeys(
        text for char, text in _expansions(table).items() if includes(members, ord(char))
    )
    return choice([folded(chars, table), *(_each_case(text, table) for text in longer)])


def fold_letters(node: Node, table: str, *, behind: bool = False) -> Node:
    """Replace every run of `Caseless` letters."""
    behind |= isinstance(node, Look) and node.behind
    if not isinstance(node, (Concat, Caseless)):
        return map_children(node, lambda child: fold_letters(child, table, behind=behind))
    parts: list[Node] = []
    for is_text, run in groupby(steps(node), lambda item: isinstance(item, Caseless)):
        if is_text:
            parts += _fold_text([item for item in run if isinstance(item, Caseless)], table, behind)
        else:
            parts += (fold_letters(item, table, behind=behind) for item in run)
    return concat(parts)


def _fold_text(letters: list[Caseless], table: str, behind: bool) -> Iterator[Node]:
    """Oniguruma's unravel_case_fold_string: it takes the longest fold at each place, once."""
    text = "".join(letter.char for letter in letters)
    index = 0
    while index < len(text):
        taken = _long_fold(text[index : index + 3], table)
        if not taken:
            yield _each_case(text[index], table)
        elif behind or letters[index].stretch != letters[index + len(taken) - 1].stretch:
            raise unsupported(
                f"case-insensitive {taken!r} in a lookbehind or across a group's edge"
            )
        else:
            several = taken.casefold()
            yield choice([listed(_contractions(table)[several]), _each_case(several, table)])
        index += len(taken) or 1


def _long_fold(text: str, table: str) -> str:
    """The start of the text if it is like `ss` or like `ß`, else nothing."""
    for start in (text[:3], text[:2]):
        if len(start.casefold()) == len(start) and start.casefold() in _contractions(table):
            return start
    return text[0] if text[0] in _expansions(table) else ""
