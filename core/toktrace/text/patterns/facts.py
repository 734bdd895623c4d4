r"""Static analysis of a pattern, used to find where a text can be cut without changing its matches.

No match of `\w+|\s+` holds a letter and then a space, so `can_join(tree, "a", " ")` is false and
`a b` can be cut after `a`. When in doubt, each `can_` function answers true.
"""

from __future__ import annotations

from collections.abc import Callable

from toktrace.text.patterns.charsets import ANY, CharSet, listed
from toktrace.text.patterns.tree import (
    Backreference,
    Concat,
    Look,
    Node,
    Repeat,
    SearchStart,
    can_be_empty,
    children,
    concat,
    walk,
    width,
)
from toktrace.text.unicode import WHITESPACE

Test = Callable[[Node], bool]


def first_sets(node: Node) -> list[CharSet]:
    """The sets that can take a match's first character."""
    if isinstance(node, (CharSet, Backreference)):
        return [node if isinstance(node, CharSet) else ANY]
    found: list[CharSet] = []
    for child in () if isinstance(node, Look) else children(node):
        found += first_sets(child)
        if isinstance(node, Concat) and not can_be_empty(child):
            break
    return found


def can_consume(node: Node, char: str) -> bool:
    """Whether any part of the pattern, outside a lookaround, takes this character."""
    if isinstance(node, Look):
        return False
    return _taking(char)(node) or any(can_consume(child, char) for child in children(node))


def can_join(tree: Node, before: str, after: str) -> bool:
    """Whether one attempt could consume `before` and then `after`."""
    return _Adjacency(_taking(before), _taking(after)).holds_in(tree)


def can_look_past(tree: Node, char: str) -> bool:
    """Whether a lookaround or an anchor could be tested right after this character."""
    return _Adjacency(_taking(char), lambda node: isinstance(node, Look)).holds_in(tree)


def is_local(tree: Node) -> bool:
    """See `Pattern.is_local`."""
    nodes = list(walk(tree))
    if can_be_empty(tree) or any(isinstance(n, (Backreference, SearchStart)) for n in nodes):
        return False
    looks = [node for node in nodes if isinstance(node, Look)]
    for look in looks:
        is_nested = any(isinstance(inner, Look) for inner in walk(look.body))
        if look.behind or is_nested or width(look.body)[1] > 1:
            return False
    if not any(look.is_anchor for look in looks):
        return True
    # The anchors left are `$` and `\z`. After whitespace they read no more than `(?!\S)` does.
    visible = ~listed(WHITESPACE)
    anchor_after_visible = _Adjacency(
        lambda node: isinstance(node, CharSet) and node.overlaps(visible),
        lambda node: isinstance(node, Look) and node.is_anchor,
    )
    return not anchor_after_visible.holds_in(concat([ANY, tree]))


def _taking(char: str) -> Test:
    return lambda node: node.has(char) if isinstance(node, CharSet) else type(node) is Backreference


class _Adjacency:
    """Whether a leaf of one kind can come directly before a leaf of another (follow sets)."""

    def __init__(self, is_before: Test, is_after: Test) -> None:
        self.is_before, self.is_after = is_before, is_after
        self.found = False

    def holds_in(self, tree: Node) -> bool:
        self._visit(tree)
        return self.found

    def _visit(self, node: Node) -> tuple[bool, bool, bool]:
        """Whether the node can be empty, can start with an "after", can end with a "before"."""
        if isinstance(node, Concat):
            empty, starts, ends = True, False, False
            for item_empty, item_starts, item_ends in map(self._visit, node.items):
                self.found |= ends and item_starts
                starts |= empty and item_starts
                ends = item_ends or (ends and item_empty)
                empty &= item_empty
            return empty, starts, ends
        if isinstance(node, (CharSet, Look, Backreference, SearchStart)):
            empty, starts, ends = (
                type(node) is not CharSet,
                self.is_after(node),
                self.is_before(node),
            )
            self.found |= isinstance(node, Backreference) and starts and ends
            return empty, starts, ends
        empty, starts, ends = map(any, zip(*map(self._visit, children(node)), strict=True))
        if isinstance(node, Repeat):
            self.found |= node.most > 1 and starts and ends
            empty |= node.least == 0
        return empty, starts, ends
