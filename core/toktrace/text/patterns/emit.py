"""Write a tree as a Python pattern that relies on no flag and no Unicode table."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import groupby

from toktrace.text.patterns.charsets import (
    LAST_ASCII,
    LAST_CODE,
    CharSet,
    complement,
    intersect,
    resolve,
)
from toktrace.text.patterns.tree import (
    UNBOUNDED,
    Alternation,
    Atomic,
    Backreference,
    Capture,
    Concat,
    Look,
    Node,
    Repeat,
    steps,
)
from toktrace.text.unicode import Ranges

Speller = Callable[[CharSet], str]


def emit(node: Node, spell: Speller) -> str:
    """The Python source for a tree. `spell` writes each character set."""
    if isinstance(node, CharSet):
        return spell(node)
    if isinstance(node, Concat):
        return "".join(emit(item, spell) for item in node.items)
    if isinstance(node, Alternation):
        return f"(?:{'|'.join(_branches(node, spell))})"
    if isinstance(node, Repeat) and node[1:] == (0, 1, False) and type(node.body) is not CharSet:
        return f"(?:{emit(node.body, spell)}|)"  # `re` runs this much faster than (?:...)?
    if isinstance(node, Repeat):
        body = (
            spell(node.body) if isinstance(node.body, CharSet) else f"(?:{emit(node.body, spell)})"
        )
        most = "" if node.most == UNBOUNDED else node.most
        return f"{body}{{{node.least},{most}}}{'?' if node.lazy else ''}"
    if isinstance(node, Atomic):
        body = emit(node.body, spell)
        # Before Python 3.11.5, possessive repeats were sound only for single characters.
        is_run = isinstance(node.body, Repeat) and isinstance(node.body.body, CharSet)
        return f"{body}+" if is_run and body.endswith("}") else f"(?>{body})"
    if isinstance(node, Look):
        kind = ("<" if node.behind else "") + ("!" if node.negated else "=")
        return f"(?{kind}{emit(node.body, spell)})"
    if isinstance(node, Capture):
        return f"(?P<g{node.number}>{emit(node.body, spell)})"
    return f"(?P=g{node.number})" if isinstance(node, Backreference) else r"\G"


def _branches(node: Alternation, spell: Speller) -> Iterator[str]:
    """Neighbours that start alike, as `'s|'t|'re` do, are ruled out together by one test."""
    for head, group in groupby(node.items, _head):
        alike = list(group)
        if head is None or len(alike) == 1:
            yield from (emit(branch, spell) for branch in alike)
        else:
            tails = (emit(Concat(steps(branch)[1:]), spell) for branch in alike)
            yield f"{spell(head)}(?:{'|'.join(tails)})"


def _head(branch: Node) -> CharSet | None:
    items = steps(branch)
    return items[0] if items and isinstance(items[0], CharSet) else None


def speller(alphabet: Ranges, *, may_negate: bool) -> Speller:
    """A function that writes sets as classes, leaving out what is not in `alphabet`."""
    spelled: dict[CharSet, str] = {}
    is_ascii = alphabet[-1][1] <= LAST_ASCII

    def spell(chars: CharSet) -> str:
        if chars not in spelled:
            members = resolve(chars, LAST_ASCII if is_ascii else LAST_CODE)
            spelled[chars] = _spell(members, alphabet, may_negate)
        return spelled[chars]

    return spell


def _spell(members: Ranges, alphabet: Ranges, may_negate: bool) -> str:
    inside = intersect(members, alphabet)
    if not inside:
        # Any character outside the alphabet will do, and unlike (?!) it keeps the width.
        outside = complement(alphabet)
        return _char(outside[0][0]) if outside else f"[^{_ranges(alphabet)}]"
    if _count(inside) == 1:
        return _char(inside[0][0])
    if may_negate:  # `re` takes a Python step for each character that a class lists.
        others = intersect(complement(members), alphabet)
        if 0 < _count(others) < _count(inside):
            return f"[^{_ranges(others)}]"
    return f"[{_ranges(inside)}]"


def _count(ranges: Ranges) -> int:
    return sum([high - low + 1 for low, high in ranges])


def _ranges(ranges: Ranges) -> str:
    return "".join([_char(a) if a == b else f"{_char(a)}-{_char(b)}" for a, b in ranges])


def _char(code: int) -> str:
    char = chr(code)
    return char if code > 0x7F or char.isalnum() else f"\\{char}"
