r"""A pattern as nodes, and what a backtracking engine would find from each of them.

An engine's choice at one place depends on the text after it: in `\s+(?!\S)`, whether to take one
more space. All that matters of that text is its *outlook*: for each node that reads a character,
whether a match follows if that node reads the text's first one. An outlook follows from one
character and the next outlook, and there are few of them. For `ab|a`, whose reading nodes are
`a`, `b` and the second `a`:

    text     outlook
    ""       no   no   no
    "b"      no   yes  no
    "ab"     yes  no   yes      so the engine ends up in the first branch
    "a"      no   no   yes      and here in the second

A failure also has a depth, for atomic groups and possessive repeats. It is retried only by the
choices that lie within at most that many atomic groups, so never by one in a group that was left.
"""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from toktrace.text.patterns import tree
from toktrace.text.patterns.charsets import CharSet, resolve
from toktrace.text.patterns.equivalence.alphabet import partition
from toktrace.text.patterns.equivalence.budget import Budget, UndecidedError

Outlook = tuple[int, ...]
"""For each reading node, `MATCHES` or the depth of its failure."""
MATCHES = -1
END = 0
"""The node at which a match, or the body of a lookaround, is complete."""
_STEPS_A_NODE = 20


class _Op(Enum):
    END = auto()
    READ = auto()
    CHOOSE = auto()
    ATOMIC = auto()
    IF_MATCHES = auto()
    IF_FAILS = auto()
    IF_PREVIOUS = auto()


class _Node(NamedTuple):
    op: _Op
    depth: int
    """How many atomic groups hold it."""
    targets: list[int]
    """What follows. Only a choice has several, in the order in which they are tried."""
    operand: int = 0
    """A reading node's place in an outlook, a lookaround's body, or the bit of a set."""


class Program:
    def __init__(self, root: tree.Node, budget: Budget) -> None:
        self._budget = budget
        self._nodes = [_Node(_Op.END, 0, [])]
        self._bits: dict[CharSet, int] = {}
        self._readers: list[tuple[int, _Node]] = []
        self._behind_bits = 0
        self.start = self._compile(root, END, 0)
        budget.spend(len(self._bits) ** 2 // 8)
        self.classes = partition([resolve(chars) for chars in self._bits])
        """Each under the bits of the sets that hold it, which is how a character is passed here."""

    @property
    def size(self) -> int:
        return len(self._nodes)

    @property
    def last_outlook(self) -> Outlook:
        """That of the end of a text."""
        return tuple(node.depth for _, node in self._readers)

    def remembered(self, char: int) -> int:
        """What a lookbehind can tell of a character. It is 0 for the start of the text too."""
        return char & self._behind_bits

    def outlooks_before(self, outlook: Outlook) -> list[Outlook]:
        """For each class, the outlook of one of its characters and then a text with this one."""
        results = {it: self._results(it, outlook) for it in set(map(self.remembered, self.classes))}
        self._budget.spend(self.size * len(results) + len(self._readers) * len(self.classes) // 8)
        after = {
            previous: [(bit, result(node.targets[0]), node.depth) for bit, node in self._readers]
            for previous, result in results.items()
        }
        rows = ((char, after[self.remembered(char)]) for char in self.classes)
        return [
            tuple([found if char & bit else depth for bit, found, depth in row])
            for char, row in rows
        ]

    def next_read(self, at: int, previous: int, outlook: Outlook) -> int | None:
        """The node after the next character that the winning match reads, going on from `at`.

        That is `~END` if the match ends here, and None if there is no match.
        """
        result = self._results(previous, outlook)
        if result(at) != MATCHES:
            return None
        while (node := self._nodes[at]).op not in (_Op.READ, _Op.END):
            at = next(target for target in node.targets if result(target) == MATCHES)
        return node.targets[0] if node.op is _Op.READ else ~END

    def _results(self, previous: int, outlook: Outlook) -> Callable[[int], int]:
        """A function from a node to `MATCHES` or the depth of its failure, at one place."""
        known = {END: MATCHES}

        def result(at: int) -> int:
            if at not in known:
                known[at] = evaluate(*self._nodes[at])
            return known[at]

        def evaluate(op: _Op, depth: int, targets: list[int], operand: int) -> int:
            if op is _Op.READ:
                return outlook[operand]
            if op is _Op.CHOOSE:
                self._budget.spend(len(targets))
                return next((found for found in map(result, targets) if found < depth), depth)
            if op is _Op.ATOMIC:
                return min(result(targets[0]), depth)
            if op is _Op.IF_PREVIOUS:
                holds = bool(previous & operand)
            else:
                holds = (result(operand) == MATCHES) == (op is _Op.IF_MATCHES)
            return result(targets[0]) if holds else depth

        return result

    def _add(self, op: _Op, depth: int, targets: list[int], operand: int = 0) -> int:
        self._budget.spend(_STEPS_A_NODE)
        self._nodes.append(_Node(op, depth, targets, operand))
        return len(self._nodes) - 1

    def _bit(self, chars: CharSet) -> int:
        return self._bits.setdefault(chars, 1 << len(self._bits))

    def _compile(self, node: tree.Node, then: int, depth: int) -> int:
        """Add the nodes that match `node` and go on to `then`. Returns the first."""
        match node:
            case CharSet():
                at = self._add(_Op.READ, depth, [then], len(self._readers))
                self._readers.append((self._bit(node), self._nodes[at]))
                return at
            case tree.Concat(items):
                for item in reversed(items):
                    then = self._compile(item, then, depth)
                return then
            case tree.Alternation(items):
                return self._add(_Op.CHOOSE, depth, [self._compile(i, then, depth) for i in items])
            case tree.Capture(body):
                return self._compile(body, then, depth)
            case tree.Atomic(body):
                return self._add(_Op.ATOMIC, depth, [self._compile(body, then, depth + 1)])
            case tree.Repeat():
                return self._repeat(node, then, depth)
            case tree.Look(body, behind, negated):
                test = self._behind(body) if behind else self._compile(body, END, 0)
                return self._add(_Op.IF_FAILS if negated else _Op.IF_MATCHES, depth, [then], test)
            case tree.Backreference():
                raise UndecidedError("a pattern has a backreference")
            case tree.SearchStart():
                raise UndecidedError("a pattern has \\G")
        raise UndecidedError(f"a pattern has a {type(node).__name__}")

    def _repeat(self, repeat: tree.Repeat, then: int, depth: int) -> int:
        body, least, most, lazy = repeat
        if most > 1 and tree.can_be_empty(body):
            raise UndecidedError("a pattern repeats a part that can match nothing")
        at = then
        for _ in range(1 if most == tree.UNBOUNDED else most - least):
            choice = self._add(_Op.CHOOSE, depth, [])
            again = self._compile(body, choice if most == tree.UNBOUNDED else at, depth)
            self._nodes[choice].targets.extend((then, again) if lazy else (again, then))
            at = choice
        for _ in range(least):
            at = self._compile(body, at, depth)
        return at

    def _behind(self, body: tree.Node) -> int:
        tests = []
        for branch in tree.branches(body):
            if isinstance(branch, CharSet):
                self._behind_bits |= self._bit(branch)
                tests.append(self._add(_Op.IF_PREVIOUS, 0, [END], self._bit(branch)))
            elif isinstance(branch, tree.Look):
                tests.append(self._compile(branch, END, 0))
            else:
                raise UndecidedError("a pattern has a lookbehind that is not of one character")
        return self._add(_Op.CHOOSE, 0, tests)
