"""`Pattern`: a regular expression in an engine's dialect, which finds matches and splits text."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from typing import NoReturn, TypeVar

from toktrace.base.errors import PatternTimeoutError, TokenizerError
from toktrace.text.alignment import Span
from toktrace.text.patterns import cost, facts
from toktrace.text.patterns.charsets import listed
from toktrace.text.patterns.dialects import DIALECTS
from toktrace.text.patterns.matchers import GuardedMatcher, PlainMatcher
from toktrace.text.patterns.parser import MAX_SOURCE_CHARS, parse
from toktrace.text.patterns.scanner import PatternError
from toktrace.text.patterns.timeouts import timeouts
from toktrace.text.patterns.tree import (
    UNBOUNDED,
    Backreference,
    Look,
    Node,
    SearchStart,
    concat,
    walk,
    width,
)

_Result = TypeVar("_Result")
_SHOWN_CHARS = 200


class Pattern:
    """A pattern in one of `DIALECTS`, or plain text in the dialect "literal".

    It is parsed at once, so that a bad one raises TokenizerError here, and compiled on use.
    """

    source: str
    dialect: str
    _program: _Program

    def __init__(self, source: str, dialect: str = "oniguruma") -> None:
        if not isinstance(source, str):
            raise TokenizerError(f"a pattern must be text, not {type(source).__name__}")
        vars(self).update(source=source, dialect=dialect)
        try:
            vars(self)["_program"] = _program(source, dialect)
        except PatternError as error:
            raise TokenizerError(f"cannot use the pattern {self._shown}: {error}") from None

    @classmethod
    def literal(cls, text: str) -> Pattern:
        return cls(text, "literal")

    def spans(self, text: str) -> list[Span]:
        """The matches, counted in characters, as the engine's find_iter gives them."""
        return self._run(self._matcher(text).spans, text)

    def split(self, text: str) -> list[str]:
        """`[gap, match, gap, ..., gap]`, which joins to the text."""
        return self._run(self._matcher(text).split, text)

    def tile(self, text: str) -> list[str] | None:
        """The matches if none is empty and they leave no gap. None means "use `split`"."""
        if self._program.leaves_gaps:
            return None
        found = self._run(self._matcher(text).matches, text)
        if len("".join(found)) != len(text) or (self._program.can_be_empty and not all(found)):
            return None
        return found

    def match_end(self, text: str) -> int | None:
        """Where the match that starts the text ends, if there is one."""
        return self._run(self._matcher(text).match_end, text)

    @property
    def tree(self) -> Node:
        return self._program.tree

    @cached_property
    def is_local(self) -> bool:
        """Whether a match depends only on the text that it consumes and one more character.

        Such a pattern has no empty match or lookbehind. A `$` may follow only whitespace.
        """
        return facts.is_local(self._program.tree)

    def can_consume(self, char: str) -> bool:
        """Whether any attempt, even one that fails, could consume this character."""
        return self._program.can_consume(char)

    def can_join(self, before: str, after: str) -> bool:
        """Whether any attempt could consume `before` and directly next `after`."""
        return self._program.can_join(before, after)

    def can_look_past(self, char: str) -> bool:
        """Whether any attempt could test a lookaround or an anchor right after consuming this."""
        return self._program.can_look_past(char)

    def _matcher(self, text: str) -> PlainMatcher | GuardedMatcher:
        program = self._program
        if len(text) <= program.plain_length:
            return program.plain
        if text == program.stopped_on:
            self._stop(text)
        if (size := timeouts().get(self.source)) is not None:
            raise PatternTimeoutError(
                f"the pattern {self._shown} was not tried again: it backtracks too much, "
                f"and was stopped on an earlier text of {size:,} characters"
            )
        return program.guarded

    def _run(self, search: Callable[[str], _Result], text: str) -> _Result:
        try:
            return search(text)
        except (TimeoutError, MemoryError):
            self._stop(text)

    def _stop(self, text: str) -> NoReturn:
        self._program.stopped_on, timeouts()[self.source] = text, len(text)
        raise PatternTimeoutError(
            f"the pattern {self._shown} was stopped: it backtracks too much "
            f"on this text of {len(text):,} characters"
        ) from None

    @property
    def _shown(self) -> str:
        start = "".join(
            c if c.isprintable() else ascii(c)[1:-1] for c in self.source[:_SHOWN_CHARS]
        )
        return f"`{start}…`" if len(self.source) > _SHOWN_CHARS else f"`{start}`"

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a Pattern cannot be changed")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Pattern):
            return NotImplemented
        return (self.source, self.dialect) == (other.source, other.dialect)

    def __hash__(self) -> int:
        return hash((self.source, self.dialect))

    def __reduce__(self) -> tuple[type[Pattern], tuple[str, str]]:
        return type(self), (self.source, self.dialect)

    def __repr__(self) -> str:
        return f"Pattern({self.source!r}, {self.dialect!r})"


class _Program:
    """A parsed pattern, with its matchers and properties computed on demand and shared."""

    def __init__(self, tree: Node, *, trusted: bool) -> None:
        self.tree = tree
        self._trusted = trusted
        self.stopped_on: str | None = None
        """The last text on which it ran out of time."""
        self.can_be_empty = width(tree)[0] == 0
        remember = lru_cache(maxsize=4096)
        self.can_consume = remember(partial(facts.can_consume, tree))
        self.can_join = remember(partial(facts.can_join, tree))
        self.can_look_past = remember(partial(facts.can_look_past, tree))

    @cached_property
    def leaves_gaps(self) -> bool:
        return not all(map(self.can_consume, "a ."))

    @cached_property
    def plain_length(self) -> int:
        if any(map(_needs_regex, walk(self.tree))):
            return -1
        if self._trusted or cost.start_at_runs(self.tree):
            return UNBOUNDED
        return cost.safe_length(self.tree)

    @cached_property
    def plain(self) -> PlainMatcher:
        return PlainMatcher(cost.start_at_runs(self.tree) or self.tree)

    @cached_property
    def guarded(self) -> GuardedMatcher:
        return GuardedMatcher(self.tree)


def _needs_regex(node: Node) -> bool:
    if isinstance(node, Look) and node.behind:
        return len(set(width(node.body))) > 1
    return isinstance(node, (Backreference, SearchStart))


@lru_cache(maxsize=128)
def _program(source: str, dialect: str) -> _Program:
    if dialect == "literal":
        if len(source) > MAX_SOURCE_CHARS:
            raise PatternError(f"it is longer than {MAX_SOURCE_CHARS:,} characters")
        return _Program(concat(map(listed, source)), trusted=True)
    if dialect not in DIALECTS:
        raise PatternError(f"there is no dialect {dialect!r}")
    return _Program(parse(source, DIALECTS[dialect]), trusted=DIALECTS[dialect].trusted)
