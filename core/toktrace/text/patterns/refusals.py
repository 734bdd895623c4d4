"""Reject patterns that parse, but that their engine refuses or Python would run differently."""

from __future__ import annotations

from itertools import takewhile

from toktrace.text.patterns.charsets import LAST_ASCII, CharSet, union
from toktrace.text.patterns.dialects import Dialect
from toktrace.text.patterns.facts import first_sets
from toktrace.text.patterns.scanner import PatternError, unsupported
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
    SearchStart,
    branches,
    can_be_empty,
    children,
    concat,
    steps,
    walk,
    width,
)

MAX_SIZE = 60_000
"""About a second of compiling. A letter counts 1, and a Unicode class `_WIDE_CLASS_SIZE`."""

_WIDE_CLASS_SIZE = 50
_FOLDING_FACTOR = 5

MAX_HEIGHT = 64


def check_repeat_target(body: Node, dialect: Dialect) -> None:
    targets = branches(body) if dialect.ruby_syntax else (body,)
    if any(isinstance(target, (Look, SearchStart)) for target in targets):
        raise PatternError("an anchor or a lookaround is repeated")
    if not dialect.ruby_syntax and not steps(body):
        raise PatternError("a repeat has nothing to repeat")


def check_tree(tree: Node, dialect: Dialect, referenced: set[int]) -> None:
    check_size(size(tree))
    for node in walk(tree):
        if isinstance(node, Repeat) and node.most > 1 and can_be_empty(node.body):
            # Each engine has its own rule for leaving a loop that has stopped advancing.
            raise unsupported("repeating a part that can match nothing")
        if isinstance(node, Look) and node.behind and not node.is_anchor:
            _check_lookbehind(node.body)
        if referenced and isinstance(node, (Repeat, Look, Atomic)) and _holds(node, referenced):
            raise unsupported("a backreference into a repeat, a lookaround or an atomic group")
        if isinstance(node, SearchStart) and can_be_empty(tree):
            raise unsupported("\\G in a pattern that can match nothing")
        if not dialect.ruby_syntax:
            _check_rust_rewrites(node)


def check_height(tree: Node) -> None:
    """Keep every recursion over the tree, here and in Python's compilers, within the stack."""
    level = [tree]
    for _ in range(MAX_HEIGHT):
        level = [child for node in level for child in children(node)]
        if not level:
            return
    raise PatternError("it nests too deep")


def check_size(total: int) -> None:
    if total > MAX_SIZE:
        raise PatternError("it is too large once its repeats and classes are written out")


def size(node: Node) -> int:
    if isinstance(node, CharSet):
        is_wide = node.name or any(high - low > LAST_ASCII for low, high in node.ranges)
        own = len(node.ranges) + (_WIDE_CLASS_SIZE if is_wide else 0)
        total = max(own + sum(map(size, node.parts)), 1)
        return total * _FOLDING_FACTOR if node.fold_table and total >= _WIDE_CLASS_SIZE else total
    inner = max(sum(map(size, children(node))), 1)
    # `regex` compiles a copy for each required round and one more, so nested `+` doubles.
    return inner * (node.least + 1) if isinstance(node, Repeat) else inner


def _holds(node: Node, referenced: set[int]) -> bool:
    return any(isinstance(inner, Capture) and inner.number in referenced for inner in walk(node))


def _check_lookbehind(body: Node) -> None:
    if any(isinstance(node, (Atomic, Backreference, Capture, SearchStart)) for node in walk(body)):
        raise unsupported("a capture, an atomic group or a backreference inside a lookbehind")
    for branch in branches(body):
        if len(steps(branch)) > 1 and can_be_empty(branch):
            raise unsupported("a lookbehind whose parts are all optional")
        is_text_start = isinstance(branch, Look) and branch.is_anchor and _looks_back(branch)
        if not is_text_start and any(isinstance(node, Look) for node in walk(branch)):
            raise unsupported("a lookaround, or an anchor but a lone ^ or \\A, inside a lookbehind")


def _looks_back(anchor: Look) -> bool:
    """Whether an anchor is `^` or `\\A`."""
    first = branches(anchor.body)[0]
    return anchor.behind or (isinstance(first, Look) and first.behind)


def _check_rust_rewrites(node: Node) -> None:
    """Two optimisations change what matches, and whether they run depends on much else."""
    if isinstance(node, Concat):
        for left, middle, right in zip(node.items, node.items[1:], node.items[2:], strict=False):
            # fancy-regex's rewrite_concat_repeat_windows lets `a+b?a+` match a lone `a`.
            if _same_loop(left, right) and isinstance(middle, Repeat) and middle.least == 0:
                raise unsupported("the form x+y?x+, which fancy-regex rewrites,")
    if isinstance(node, Repeat) and node.most == UNBOUNDED and len(steps(node.body)) == 2:
        # Its build_repeated_concat lets `(?:a+(?:ba+)?)+` match `ababa`.
        left, tail = steps(node.body)
        if isinstance(tail, Repeat) and tail.most == 1 and _same_loop(left, *steps(tail.body)[-1:]):
            raise unsupported("the form (?:x+(?:yx+)?)+, which fancy-regex rewrites,")
    if isinstance(node, Alternation) and _shares_ambiguous_start(node):
        # regex-syntax's lift_common_prefix reads `a?a|a?b` as `a?(?:a|b)`.
        raise unsupported("starting every branch with one ambiguous repeat, which Rust rewrites,")


def _same_loop(left: Node, right: Node | None = None) -> bool:
    loops = [node for node in (left, right) if isinstance(node, Repeat) and not node.lazy]
    loops = [loop for loop in loops if loop.least <= 1 and loop.most == UNBOUNDED]
    return len(loops) == 2 and loops[0].body == loops[1].body


def _shares_ambiguous_start(node: Alternation) -> bool:
    if any(isinstance(inner, Look) and not inner.is_anchor for inner in walk(node)):
        return False  # fancy-regex runs such a choice itself.
    rows = [steps(branch) for branch in node.items]
    columns = takewhile(
        lambda column: column.count(column[0]) == len(rows), zip(*rows, strict=False)
    )
    shared = Concat(tuple(column[0] for column in columns))
    if len(set(width(shared))) == 1:
        return False
    rests = [concat(row[len(shared.items) :]) for row in rows]
    after = union(chars for rest in rests for chars in first_sets(rest))
    taken = union(inner for inner in walk(shared) if isinstance(inner, CharSet))
    return any(map(can_be_empty, rests)) or taken.overlaps(after)
