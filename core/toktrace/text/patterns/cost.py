r"""Bound a pattern's backtracking, to decide when it can run on `re`, which has no timeout.

    \w+|\s+    linear: each branch keeps all that it scans      safe at any length
    \w+x       quadratic: it may scan a word from each letter   safe up to 2,048 characters
    (a+)+b     exponential                                      safe up to 4 characters

A longer text goes to the slower matcher, which can be stopped.
"""

from __future__ import annotations

from toktrace.text.patterns.charsets import CharSet
from toktrace.text.patterns.tree import (
    UNBOUNDED,
    Alternation,
    Atomic,
    Backreference,
    Concat,
    Look,
    Node,
    Repeat,
    branches,
    children,
    concat,
    steps,
    walk,
    width,
)

_MAX_STEPS = 20_000_000
"""What one search may take at worst without a timeout: some tenths of a second."""

_MAX_STEPS_PER_CHAR = 2_000


def safe_length(tree: Node) -> int:
    """The longest text that can be searched without a timeout, or -1 if there is none."""
    if is_linear(tree):
        return UNBOUNDED
    safe, length = -1, 1
    while (length + 1) * _worst_case(tree, length)[1] <= _MAX_STEPS:
        safe, length = length, 2 * length
    return safe


def _worst_case(node: Node, length: int) -> tuple[int, int]:
    """Upper bounds on the ways to match at one place, and on the steps to try them all."""
    ways, work = 1, length + 1 if isinstance(node, Backreference) else 1
    parts = [_worst_case(child, length) for child in children(node)]
    if isinstance(node, Concat):
        for item_ways, item_work in parts:
            work = min(work + ways * item_work, UNBOUNDED)
            ways = min(ways * item_ways, UNBOUNDED)
    elif isinstance(node, Repeat):
        (body_ways, body_work), rounds = parts[0], min(node.most, max(length, 1))
        if body_ways == 1:
            ways, work = max(rounds - node.least, 0) + 1, (rounds + 1) * body_work
        elif rounds == 1:
            ways, work = body_ways + 1, body_work + 1
        else:
            ways = 2 * body_ways ** min(rounds, 62)
            work = ways * body_work
    elif parts:
        ways, work = map(sum, zip(*parts, strict=True))
        ways = 1 if isinstance(node, (Atomic, Look)) else ways
    return min(ways, UNBOUNDED), min(work, UNBOUNDED)


def is_linear(tree: Node) -> bool:
    r"""Whether finding all matches provably takes a bounded number of steps for each character.

    Every branch must consume what it scans, or else scan a run that a later branch is sure to
    consume whole: `\s*[\r\n]+` may fail on a run of spaces because `\s+(?!\S)` comes next.
    """
    if width(tree)[0] == 0 or _worst_case(_loops_once(tree), _MAX_STEPS)[1] > _MAX_STEPS_PER_CHAR:
        return False
    consumed_later = None
    for branch in reversed(branches(tree)):
        prefix, loop, rest = _leading_run(branch)
        run = (prefix, loop.body) if loop else None
        if _consumes_its_scan(branch):
            takes_run = loop and loop.least == 1 and _ends_run(loop, rest)
            consumed_later = run if takes_run else None
        elif not (run and run == consumed_later and rest and _fails_only_at_start(rest)):
            return False
    return True


def _loops_once(node: Node) -> Node:
    """The node with one round of each loop, whose further rounds are paid for by the text."""
    if isinstance(node, Repeat):
        most = node.least + 1 if node.most == UNBOUNDED else node.most
        return Repeat(_loops_once(node.body), node.least, most)
    if isinstance(node, (Concat, Alternation)):
        return type(node)(tuple(map(_loops_once, node.items)))
    return node._replace(body=_loops_once(node.body)) if isinstance(node, (Atomic, Look)) else node


def _is_bounded(node: Node) -> bool:
    return not any(
        isinstance(inner, Backreference) or (isinstance(inner, Repeat) and inner.most == UNBOUNDED)
        for inner in walk(node)
    )


def _without_atomic(node: Node) -> Node:
    return node.body if isinstance(node, Atomic) else node


def _cannot_fail(items: tuple[Node, ...]) -> bool:
    """Whether these items always match, and consume what they scan."""
    return all(
        isinstance(item, Repeat) and item.least == 0 and _consumes_its_scan(item)
        for item in map(_without_atomic, items)
    )


def _consumes_its_scan(node: Node) -> bool:
    """Whether the node, with nothing after it, fails quickly or consumes about all it reads."""
    if _is_bounded(node):
        return True
    if isinstance(node, (Alternation, Atomic)):
        return all(map(_consumes_its_scan, children(node)))
    if isinstance(node, Repeat):
        return _consumes_its_scan(node.body) if node.most == 1 else _is_bounded(node.body)
    if not isinstance(node, Concat):
        return False
    index = next(index for index, item in enumerate(node.items) if not _is_bounded(item))
    return _consumes_its_scan(node.items[index]) and _ends_run(
        node.items[index], node.items[index + 1 :]
    )


def _ends_run(loop: Node, rest: tuple[Node, ...]) -> bool:
    """Whether `rest` makes the loop give back one character at most, as in `\\s+(?!\\S)`."""
    if len(rest) == 1 and isinstance(look := rest[0], Look) and look.negated and not look.behind:
        return (
            isinstance(loop, Repeat)
            and isinstance(loop.body, CharSet)
            and isinstance(look.body, CharSet)
            and (look.body == ~loop.body or not look.body.overlaps(loop.body))
        )
    return _cannot_fail(rest)


def _leading_run(branch: Node) -> tuple[CharSet | None, Repeat | None, tuple[Node, ...]]:
    """A branch `p?s*rest` or `p?s+rest`, in those three parts; `p?` may be missing."""
    items, prefix = steps(branch), None
    first = items[0]
    if isinstance(first, Repeat) and first[1:] == (0, 1, False) and isinstance(first.body, CharSet):
        items, prefix = items[1:], first.body
    loop = _without_atomic(items[0])
    is_run = isinstance(loop, Repeat) and loop[1:] in ((0, UNBOUNDED, False), (1, UNBOUNDED, False))
    if is_run and isinstance(loop, Repeat) and isinstance(loop.body, CharSet):
        return prefix, loop, items[1:]
    return None, None, ()


def _fails_only_at_start(rest: tuple[Node, ...]) -> bool:
    """Whether `rest` can fail only on its first character."""
    test = _without_atomic(rest[0])
    if isinstance(test, Look) or (isinstance(test, Repeat) and test.least == 1):
        test = test.body
    return isinstance(test, CharSet) and _cannot_fail(rest[1:])


def start_at_runs(tree: Node) -> Node | None:
    r"""Make a pattern such as `\s+$` linear, as `(?<!\s)\s+$`. None if it has another shape.

    If the attempt at the start of a run fails, so does every attempt inside the run.
    """
    items = steps(tree)
    if len(items) != 2 or not isinstance(look := items[1], Look) or type(look.body) is not CharSet:
        return None
    _, loop, rest = _leading_run(tree)
    if loop is None or loop.least != 1 or not rest:
        return None
    return concat([Look(loop.body, behind=True, negated=True), tree])
