"""Case-insensitive text and classes, including Oniguruma's `ß` for `ss`."""

from __future__ import annotations

from functools import cache
from itertools import groupby

from toktrace.text import unicode
from toktrace.text.patterns.charsets import CharSet, folded, includes, listed, resolve
from toktrace.text.patterns.tree import Caseless, Concat, Node, choice, concat, map_children, steps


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


def fold_letters(node: Node, table: str) -> Node:
    """Replace every run of `Caseless` letters."""
    if not isinstance(node, (Concat, Caseless)):
        return map_children(node, lambda child: fold_letters(child, table))
    parts: list[Node] = []
    for is_text, run in groupby(steps(node), lambda item: isinstance(item, Caseless)):
        if is_text:
            text = "".join(item.char for item in run if isinstance(item, Caseless))
            parts += _fold_text(text, table)
        else:
            parts += (fold_letters(item, table) for item in run)
    return concat(parts)


def _fold_text(text: str, table: str) -> list[Node]:
    """Oniguruma's unravel_case_fold_string: it takes the longest fold at each place, once."""
    expansions, contractions = _expansions(table), _contractions(table)
    parts: list[Node] = []
    index = 0
    while index < len(text):
        for length in (3, 2, 1):
            taken = text[index : index + length]
            several = taken.casefold()
            if several in contractions and (len(several) == len(taken) or taken in expansions):
                parts.append(choice([listed(contractions[several]), _each_case(several, table)]))
                break
        else:
            parts.append(_each_case(taken, table))
        index += len(taken)
    return parts
