"""A cursor over a pattern's source, shared by the parsers of its structure and its classes."""

from __future__ import annotations

from toktrace.text.patterns.dialects import Dialect

MAX_DEPTH = 40


class PatternError(Exception):
    """Why a pattern cannot be used. `Pattern` adds which pattern it was."""


def unsupported(what: str) -> PatternError:
    return PatternError(f"{what} is not supported")


class PatternScanner:
    """The position, the nesting depth and the inline flags in force."""

    def __init__(self, source: str, dialect: Dialect) -> None:
        self.source = source
        self.dialect = dialect
        self.ruby = dialect.ruby_syntax
        self.index = 0
        self.depth = 0
        self.flags: frozenset[str] = frozenset("m" if dialect.oniguruma_mode else "")

    def peek(self, offset: int = 0) -> str:
        return self.source[self.index + offset : self.index + offset + 1]

    def sees(self, *options: str) -> bool:
        return self.source.startswith(options, self.index)

    def accept(self, text: str) -> bool:
        found = self.source.startswith(text, self.index)
        self.index += len(text) if found else 0
        return found

    def take(self, inside: str) -> str:
        """The next character, which must exist because `inside` is still open."""
        if self.index >= len(self.source):
            raise PatternError(f"it ends inside {inside}")
        self.index += 1
        return self.source[self.index - 1]

    def take_while(self, allowed: str, limit: int = 20) -> str:
        start = self.index
        while self.index - start < limit and self.peek() and self.peek() in allowed:
            self.index += 1
        return self.source[start : self.index]

    def take_until(self, closer: str, inside: str) -> str:
        end = self.source.find(closer, self.index)
        if end < 0:
            raise PatternError(f"it ends inside {inside}")
        start, self.index = self.index, end + len(closer)
        return self.source[start:end]

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise PatternError(f"it nests more than {MAX_DEPTH} deep")

    def skip_comments(self) -> None:
        spaces = " \t\n\r\f" if self.ruby else " \t\n\r"
        while self.peek():
            if self.accept("(?#"):
                while (char := self.take("a comment")) != ")":
                    self.index += char == "\\"
            elif "x" in self.flags and self.accept("#"):
                self.index = self.source.find("\n", self.index) + 1 or len(self.source)
            elif "x" not in self.flags or not self.take_while(spaces):
                return
