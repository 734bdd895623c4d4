"""The syntax tree that every dialect is parsed to, with flags and quirks already applied."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from toktrace.text.patterns.charsets import CharSet

UNBOUNDED = 1 << 62


class Concat(NamedTuple):
    items: tuple[Node, ...]


class Alternation(NamedTuple):
    items: tuple[Node, ...]


class Repeat(NamedTuple):
    body: Node
    least: int
    most: int
    lazy: bool = False


class Atomic(NamedTuple):
    body: Node


class Look(NamedTuple):
    """A lookaround. Anchors are written as these too: `\\z` is "no character ahead"."""

    body: Node
    behind: bool = False
    negated: bool = False
    is_anchor: bool = False


class Capture(NamedTuple):
    body: Node
    number: int


class Backreference(NamedTuple):
    number: int
    least_width: int


class SearchStart(NamedTuple):
    """`\\G`: where the previous match ended."""


class Caseless(NamedTuple):
    """A letter under `(?i)`. Only the parser sees these, for it folds them a run at a time."""

    char: str
    stretch: int
    """Equal for letters with no group's edge or count between them."""


Node = (
    CharSet
    | Concat
    | Alternation
    | Repeat
    | Atomic
    | Look
    | Capture
    | Backreference
    | SearchStart
    | Caseless
)


def concat(nodes: Iterable[Node]) -> Node:
    items = tuple(item for node in nodes for item in steps(node))
    return items[0] if len(items) == 1 else Concat(items)


def choice(nodes: Iterable[Node]) -> Node:
    items = tuple(item for node in nodes for item in branches(node))
    return items[0] if len(items) == 1 else Alternation(items)


def steps(node: Node) -> tuple[Node, ...]:
    """The items of a concatenation, or the node alone."""
    return node.items if isinstance(node, Concat) else (node,)


def branches(node: Node) -> tuple[Node, ...]:
    """The alternatives of a choice, or the node alone."""
    return node.items if isinstance(node, Alternation) else (node,)


def children(node: Node) -> tuple[Node, ...]:
    if isinstance(node, (Concat, Alternation)):
        return node.items
    return (node.body,) if isinstance(node, (Repeat, Atomic, Look, Capture)) else ()


def map_children(node: Node, change: Callable[[Node], Node]) -> Node:
    if isinstance(node, Concat):
        return concat(map(change, node.items))
    if isinstance(node, Alternation):
        return choice(map(change, node.items))
    if isinstance(node, (Repeat, Atomic, Look, Capture)):
        return node._replace(body=change(node.body))
    return node


def walk(root: Node) -> Iterator[Node]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        pending += children(node)


def width(node: Node) -> tuple[int, int]:
    """The fewest and the most characters that a match takes."""
    if isinstance(node, (CharSet, Caseless)):
        return 1, 1
    if isinstance(node, (Atomic, Capture)):
        return width(node.body)
    if isinstance(node, Repeat):
        least, most = width(node.body)
        return least * node.least, min(most * node.most, UNBOUNDED)
    if isinstance(node, (Concat, Alternation)) and node.items:
        leasts, mosts = zip(*map(width, node.items), strict=True)
        if isinstance(node, Alternation):
            return min(leasts), max(mosts)
        return sum(leasts), min(sum(mosts), UNBOUNDED)
    return (node.least_width, UNBOUNDED) if isinstance(node, Backreference) else (0, 0)


def can_be_empty(node: Node) -> bool:
    return width(node)[0] == 0
