"""Parse a pattern's structure: branches, repeats, groups, flags and anchors."""

from __future__ import annotations

from toktrace.text.patterns.charsets import ANY, CharSet, folded, listed
from toktrace.text.patterns.classes import parse_class, parse_escape
from toktrace.text.patterns.dialects import Dialect
from toktrace.text.patterns.folding import fold_class, fold_letters
from toktrace.text.patterns.refusals import (
    check_height,
    check_repeat_target,
    check_size,
    check_tree,
    size,
)
from toktrace.text.patterns.scanner import PatternError, PatternScanner, unsupported
from toktrace.text.patterns.tree import (
    UNBOUNDED,
    Atomic,
    Backreference,
    Capture,
    Caseless,
    Concat,
    Look,
    Node,
    Repeat,
    SearchStart,
    choice,
    concat,
    map_children,
    width,
)

MAX_SOURCE_CHARS = 50_000
MAX_COUNT = 100_000

_DIGITS = "0123456789"
_NEWLINE = listed("\n")
_TEXT_START = Look(ANY, behind=True, negated=True, is_anchor=True)
_TEXT_END = Look(ANY, negated=True, is_anchor=True)
_LINE_START = Look(~_NEWLINE, behind=True, negated=True, is_anchor=True)
_LINE_END = Look(~_NEWLINE, negated=True, is_anchor=True)
_LINE_BREAK = Atomic(choice([concat([listed("\r"), _NEWLINE]), listed("\n\v\f\r\x85\u2028\u2029")]))
_SPECIAL_ESCAPES: dict[str, Node] = {
    "A": _TEXT_START,
    "z": _TEXT_END,
    "G": SearchStart(),
    "R": _LINE_BREAK,
    "N": ~_NEWLINE,
    "O": ANY,
}
_SIMPLE_COUNTS = {"?": (0, 1), "*": (0, UNBOUNDED), "+": (1, UNBOUNDED)}
_UNSUPPORTED_GROUPS = {
    "?~": "the absent operator (?~...)",
    "?(": "the conditional (?(...)...)",
    "?{": "the callout (?{...})",
    "?P=": "the named backreference (?P=...)",
    "?P>": "the subroutine call (?P>...)",
    "*": "the verb (*...)",
}


def parse(source: str, dialect: Dialect) -> Node:
    if len(source) > MAX_SOURCE_CHARS:
        raise PatternError(f"it is longer than {MAX_SOURCE_CHARS:,} characters")
    if not source.isascii() and any("\ud800" <= char <= "\udfff" for char in source):
        raise PatternError("it holds a lone surrogate")
    parser = _Parser(source, dialect)
    tree = parser.alternatives()
    if parser.peek():
        raise PatternError("a ) closes no group")
    if parser.referenced and parser.has_names:
        raise unsupported("a numbered backreference beside named groups")
    check_height(tree)
    if parser.has_caseless:
        tree = fold_letters(tree, dialect.table)
    check_tree(tree, dialect, parser.referenced)
    return parser.drop_unused_captures(tree) if parser.group_count else tree


class _Parser(PatternScanner):
    def __init__(self, source: str, dialect: Dialect) -> None:
        super().__init__(source, dialect)
        self.group_count = 0
        self.least_widths: dict[int, int] = {}
        self.class_size = 0
        self.stretch = 0
        self.referenced: set[int] = set()
        self.has_names = self.has_caseless = False

    def drop_unused_captures(self, node: Node) -> Node:
        if isinstance(node, Capture) and node.number not in self.referenced:
            return self.drop_unused_captures(node.body)
        return map_children(node, self.drop_unused_captures)

    def alternatives(self) -> Node:
        found = [self._sequence()]
        while self.accept("|"):
            found.append(self._sequence())
        return choice(found)

    def _sequence(self) -> Node:
        items = []
        self.skip_comments()
        while self.peek() not in ("", "|", ")"):
            items.append(self._repeats(self._atom()))
        return concat(items)

    def _repeats(self, node: Node) -> Node:
        outer_depth = self.depth
        self.skip_comments()
        while (repeated := self._repeat(node)) is not None:
            node = repeated
            self.descend()
            self.skip_comments()
            if not self.ruby and not self.dialect.oniguruma_mode:
                break
        self.depth = outer_depth
        return node

    def _repeat(self, body: Node) -> Node | None:
        start = self.index
        counts = self._counts()
        if counts is None:
            return None
        check_repeat_target(body, self.dialect)
        least, most = counts
        written = self.source[start : self.index]
        if not self.ruby:
            if least > most:
                raise unsupported(f"the backward count {written}")
            self.skip_comments()
            lazy = self.accept("?") != ("U" in self.flags)
            may_possess = written in _SIMPLE_COUNTS or not self.dialect.oniguruma_mode
            possessive = may_possess and self.accept("+")
        elif least > most:  # Oniguruma's fetch_interval reads {3,1} as a possessive {1,3}.
            least, most, lazy, possessive = most, least, False, True
        else:
            lazy = (written in _SIMPLE_COUNTS or "," in written) and self.accept("?")
            possessive = written in _SIMPLE_COUNTS and not lazy and self.accept("+")
        if self.ruby and least == most == 1:
            return self._once(body)
        node = Repeat(body, least, most, lazy)
        return Atomic(node) if possessive else node

    def _once(self, body: Node) -> Node:
        """Oniguruma drops `{1}`, and then forgets the group: `(?:ab){1}+` is `ab+`."""
        self.stretch += 1
        self.skip_comments()
        if isinstance(body, Concat) and self._counts():
            raise unsupported("repeating a group that already has {1}")
        return body

    def _counts(self) -> tuple[int, int] | None:
        if self.peek() in _SIMPLE_COUNTS:
            return _SIMPLE_COUNTS[self.take("a repeat")]
        start = self.index
        if self.accept("{"):
            least = self._count()
            has_comma = self.accept(",")
            most = self._count() if has_comma else least
            if self.accept("}") and (least or most or (has_comma and not self.ruby)):
                return int(least or 0), int(most or UNBOUNDED)
        self.index = start
        return None

    def _count(self) -> str:
        if not self.ruby:
            self.skip_comments()
        digits = self.take_while(_DIGITS)
        if len(digits) > 10 or int(digits or 0) > MAX_COUNT:
            raise PatternError(f"a repeat counts past {MAX_COUNT:,}")
        if not self.ruby:
            self.skip_comments()
        return digits

    def _atom(self) -> Node:
        if (self.ruby or not self.sees("{")) and self._counts():
            raise PatternError("a repeat has nothing to repeat")
        char = self.take("an expression")
        if char == "(":
            return self._group()
        if char == "[":
            return self._class()
        if char == "\\":
            return self._escape()
        if char == ".":
            return ANY if ("m" if self.ruby else "s") in self.flags else ~_NEWLINE
        imitates = self.dialect.oniguruma_mode and "m" in self.flags
        if char == "^" and (self.ruby or imitates):  # No line starts after the last newline.
            return Look(choice([_TEXT_START, concat([_LINE_START, Look(ANY)])]), is_anchor=True)
        if char == "^":
            return _LINE_START if "m" in self.flags else _TEXT_START
        if char == "$":
            return _LINE_END if self.ruby or "m" in self.flags else _TEXT_END
        return self._literal(char)

    def _class(self) -> Node:
        chars, negated = parse_class(self)
        if not self.ruby or "i" not in self.flags:
            return ~chars if negated else chars
        # Folding works the class out at once, so its cost is counted as the parse goes.
        check_size(self.class_size + size(chars))
        node = fold_class(chars, negated, self.dialect.table)
        self.class_size += size(node)
        return node

    def _literal(self, char: str) -> Node:
        if "i" not in self.flags:
            return listed(char)
        if not self.ruby:
            return folded(listed(char), self.dialect.table)
        self.has_caseless = True
        return Caseless(char, self.stretch)

    def _escape(self) -> Node:
        char = self.peek()
        has_angles = not (self.ruby or self.dialect.oniguruma_mode)
        if char and char in ("AzZGRNObB<>" if has_angles else "AzZGRNObB"):
            self.index += 1
            return self._word_edge(char) if char in "bB<>" else self._special(char)
        if char and char in _DIGITS[1:]:
            return self._backreference(int(self.take_while(_DIGITS)))
        found = parse_escape(self, in_class=False)
        return self._literal(found) if isinstance(found, str) else found

    def _special(self, char: str) -> Node:
        if char == "Z":
            newlines = Repeat(_NEWLINE, 0, 1 if self.ruby else UNBOUNDED)
            return Look(concat([newlines, _TEXT_END]), is_anchor=True)
        return _SPECIAL_ESCAPES[char]

    def _word_edge(self, char: str) -> Node:
        self.skip_comments()
        if char in "bB" and self.sees("{") and not self.ruby:
            raise unsupported(f"\\{char}{{...}}")
        word = CharSet(name=self.dialect.own_sets.get("\\w", f"{self.dialect.table}.\\w"))
        start = concat([Look(word, behind=True, negated=True), Look(word)])
        end = concat([Look(word, behind=True), Look(word, negated=True)])
        edge = start if char == "<" else end if char == ">" else choice([start, end])
        return Look(edge, negated=char == "B", is_anchor=True)

    def _backreference(self, number: int) -> Node:
        if number not in self.least_widths:
            raise PatternError(f"\\{number} refers to no group that ends before it")
        if "i" in self.flags:
            raise unsupported("a case-insensitive backreference")
        self.referenced.add(number)
        return Backreference(number, self.least_widths[number])

    def _group(self) -> Node:
        for opener, name in _UNSUPPORTED_GROUPS.items():
            if self.sees(opener):
                raise unsupported(name)
        for opener in ("?=", "?!", "?<=", "?<!"):
            if self.accept(opener):
                return Look(self._body(), behind="<" in opener, negated="!" in opener)
        if self.accept("?>"):
            return Atomic(self._body())
        if self.accept("?<") or (not self.ruby and self.accept("?P<")):
            self._group_name(">")
        elif self.accept("?'"):
            self._group_name("'")
        elif self.accept("?"):
            return self._flag_group()
        self.group_count += 1
        capture = Capture(number=self.group_count, body=self._body())
        check_height(capture)
        self.least_widths[capture.number] = width(capture)[0]
        return capture

    def _group_name(self, closer: str) -> None:
        name = self.take_until(closer, "a group's name")
        if not (name.isascii() and name.isidentifier()):
            raise unsupported(f"the group name {name[:40]!r}")
        self.has_names = True

    def _body(self, *, closes: bool = True) -> Node:
        self.descend()
        self.stretch += 1
        body = self.alternatives()
        self.stretch += 1
        if closes and not self.accept(")"):
            raise PatternError("a ( is never closed")
        self.depth -= 1
        return body

    def _flag_group(self) -> Node:
        known = "imx" if self.ruby else "imsxU"
        on = self.take_while(known if self.ruby else known + "u")
        has_minus = self.accept("-")
        off = self.take_while(known)
        ender = self.take("a group")
        if ender not in ":)" or (not on and not off and (has_minus or ender == ")")):
            raise PatternError(f"the group option {ender!r} is unknown or not supported")
        outer, self.flags = self.flags, self.flags.union(on).difference(off)
        if ender == ")" and not self.ruby:
            # In fancy-regex's parse_flags the change outlives all groups but (?:...) and (?i:...).
            return Concat(())
        # In Oniguruma a bare (?i) opens a group that takes the later branches with it.
        body = self._body(closes=ender == ":")
        self.flags = outer
        return body
