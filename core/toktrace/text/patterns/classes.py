"""Parse what stands for one character: escapes, properties and bracketed classes."""

from __future__ import annotations

from toktrace.text import unicode
from toktrace.text.patterns.charsets import LAST_CODE, CharSet, folded, listed, union
from toktrace.text.patterns.scanner import PatternError, PatternScanner, unsupported

_HEX = "0123456789abcdefABCDEF"
_CONTROLS = {
    "a": "\a",
    "b": "\b",
    "e": "\x1b",
    "f": "\f",
    "n": "\n",
    "r": "\r",
    "t": "\t",
    "v": "\v",
}
_CLASS = "a character class"


def parse_escape(scanner: PatternScanner, *, in_class: bool) -> str | CharSet:
    """The character or the set that follows a backslash."""
    char = scanner.take("an escape")
    if char in _CONTROLS:
        return _CONTROLS[char]
    if char in "dhswDHSW":
        key, dialect = f"\\{char.lower()}", scanner.dialect
        chars = _pinned(dialect.own_sets.get(key, f"{dialect.table}.{key}"), in_class)
        return ~chars if char.isupper() else chars
    if char in "pP" and (scanner.sees("{") or not scanner.ruby):
        return _property(scanner, char == "P", in_class)
    if char in ("xu" if scanner.ruby else "xuU"):
        return _hexadecimal(scanner, char)
    if scanner.ruby and char in "01234567":
        code = int(char + scanner.take_while("01234567", 2), 8)
        if code > 0x7F:
            raise unsupported("an octal escape above \\177")
        return chr(code)
    if scanner.ruby:
        reserved = char in ("cCMo" if in_class else "cCMogkKXyY")
    else:
        reserved = char.isascii() and char.isalnum()
    if reserved:
        raise unsupported(f"the escape \\{char}")
    return char


def _hexadecimal(scanner: PatternScanner, kind: str) -> str:
    if (kind == "x" or not scanner.ruby) and scanner.accept("{"):
        digits = scanner.take_while(_HEX, 8)
        complete = bool(digits) and scanner.accept("}")
    else:
        length = {"x": 2, "u": 4, "U": 8}[kind]
        digits = scanner.take_while(_HEX, length)
        complete = len(digits) == length
        if scanner.ruby and kind == "x" and digits:
            return _utf8_bytes(scanner, int(digits, 16))
    if not complete:
        raise PatternError(f"the escape \\{kind} lacks its hexadecimal digits")
    code = int(digits, 16)
    if code > LAST_CODE or 0xD800 <= code <= 0xDFFF:
        raise PatternError(f"U+{code:04X} is not a character")
    return chr(code)


def _utf8_bytes(scanner: PatternScanner, lead: int) -> str:
    """To Oniguruma `\\xC3` is a byte, so `é` is `\\xC3\\xA9`."""
    data = [lead]
    for _ in range((lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)):
        if scanner.accept("\\x"):
            data.append(int(scanner.take_while(_HEX, 2) or "0", 16))
    try:
        return bytes(data).decode()
    except UnicodeDecodeError:
        raise PatternError(
            f"\\x{lead:02X} is a byte that starts no whole character; write \\x{{{lead:X}}}"
        ) from None


def _pinned(name: str, in_class: bool) -> CharSet:
    """Oniguruma's `\\w` takes `²` while its `[\\w]` does not, so a set may have a second line."""
    file, _, key = name.partition(".")
    return CharSet(
        name=f"{file}.[{key}]" if in_class and f"[{key}]" in unicode.table(file) else name
    )


def _property(scanner: PatternScanner, negated: bool, in_class: bool) -> CharSet:
    if scanner.accept("{"):
        negated ^= scanner.accept("^")
        spelling = scanner.take_until("}", "a property's name")
    else:
        spelling = scanner.take("a property's name")
    name = _find_property(scanner, spelling)
    if not name:
        raise PatternError(f"the property {spelling[:40]!r} is unknown or not supported")
    chars = _fold_member(scanner, _pinned(name, in_class))
    return ~chars if negated else chars


def _find_property(scanner: PatternScanner, spelling: str) -> str | None:
    table = scanner.dialect.table
    if scanner.dialect.trusted and "." in spelling:
        file, _, key = spelling.partition(".")
        try:
            return spelling if file.isidentifier() and key in unicode.table(file) else None
        except FileNotFoundError:
            return None
    if not spelling.isascii():
        return None
    key = spelling.lower().replace(" ", "").replace("_", "").replace("-", "")
    # regex-syntax's symbolic_name_normalize drops "is", but keeps "isc" for ISO_Comment.
    if not scanner.ruby and spelling[:2].lower() == "is" and key not in ("isc", "iscs", "isword"):
        key = key[2:]
    if key.isalpha() and key in scanner.dialect.own_sets:
        return scanner.dialect.own_sets[key]
    if key.isalpha() and key in unicode.table(table):
        return f"{table}.{key}"
    return unicode.table(f"{table}_names").get(key if scanner.ruby else key.replace(":", "="))


def _fold_member(scanner: PatternScanner, chars: CharSet) -> CharSet:
    """Rust folds each member before negating it. Oniguruma folds only the outermost brackets."""
    if "i" in scanner.flags and not scanner.ruby:
        return folded(chars, scanner.dialect.table)
    return chars


def parse_class(scanner: PatternScanner) -> tuple[CharSet, bool]:
    """The members of the class whose `[` was just taken, and whether it is negated."""
    outer_depth = scanner.depth
    scanner.descend()
    negated = scanner.accept("^")
    chars = _members(scanner, at_start=True)
    while not scanner.accept("]"):
        scanner.descend()
        operator = scanner.take(_CLASS) + scanner.take(_CLASS)
        other = _members(scanner, at_start=False)
        if operator == "~~":
            raise unsupported("the class operator ~~")
        chars &= other if operator == "&&" else ~other
    scanner.depth = outer_depth
    return chars, negated


def _members(scanner: PatternScanner, *, at_start: bool) -> CharSet:
    """Everything up to the next operator or the closing bracket."""
    enders = ("]", "&&") if scanner.ruby else ("]", "&&", "--", "~~")
    members = []
    if at_start and not scanner.ruby:
        members.append(listed("]" if scanner.accept("]") else scanner.take_while("-", 1000)))
    elif at_start and scanner.sees("]"):
        members.append(_member(scanner))
    while not scanner.sees(*enders):
        members.append(_member(scanner))
    return _fold_member(scanner, union(members))


def _member(scanner: PatternScanner) -> CharSet:
    is_nested = scanner.accept("[")
    low = _nested(scanner) if is_nested else _single(scanner)
    no_range = ("-]", "-&&") if scanner.ruby else ("-]", "--")
    if not scanner.sees("-") or scanner.sees(*no_range) or (is_nested and not scanner.ruby):
        return listed(low) if isinstance(low, str) else low
    scanner.accept("-")
    high = None if scanner.sees("[") else _single(scanner)
    if not isinstance(low, str) or not isinstance(high, str):
        raise PatternError("a range has a class for one of its ends")
    if high < low:
        raise PatternError(f"the range from {low!r} to {high!r} runs backwards")
    return CharSet(((ord(low), ord(high)),))


def _single(scanner: PatternScanner) -> str | CharSet:
    char = scanner.take(_CLASS)
    return parse_escape(scanner, in_class=True) if char == "\\" else char


def _nested(scanner: PatternScanner) -> CharSet:
    if scanner.accept(":"):
        negated = scanner.accept("^")
        key = f"[:{scanner.take_while('abcdefghijklmnopqrstuvwxyz')}:]"
        file = f"{scanner.dialect.table}_properties"
        if not scanner.accept(":]") or key not in unicode.table(file):
            raise PatternError("[: starts no POSIX class such as [:alpha:]")
        chars = _fold_member(scanner, CharSet(name=f"{file}.{key}"))
    else:
        chars, negated = parse_class(scanner)
    return ~chars if negated else chars
