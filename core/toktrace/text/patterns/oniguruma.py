"""Writing patterns for tokenizer.json that match exactly what they match here."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from toktrace.base.errors import TokenizerError
from toktrace.text.patterns import tree
from toktrace.text.patterns.charsets import LAST_CODE, CharSet, intersect, resolve
from toktrace.text.patterns.dialects import DIALECTS
from toktrace.text.patterns.parser import parse
from toktrace.text.patterns.pattern import Pattern
from toktrace.text.unicode import Ranges

_SCALARS = ((0, 0xD7FF), (0xE000, LAST_CODE))
_CATEGORIES = ("L", "Lu", "Ll", "Lt", "Lm", "Lo", "M", "N", "P", "S", "Z", "Han")
_CONTROLS = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}
_PLAIN = (CharSet, tree.Concat, tree.Alternation, tree.Repeat, tree.Capture)


def escape(text: str) -> str:
    """Safe both inside and outside a class."""
    return "".join(map(_escaped, text))


def _escaped(char: str) -> str:
    if not char.isascii() or not char.isprintable():
        return _CONTROLS.get(char) or rf"\x{{{ord(char):X}}}"
    return "\\" + char if char in r"\^$.|?*+()[]{}-&" else char


def translated(pattern: Pattern) -> Pattern:
    """The same pattern in Oniguruma's dialect. A class whose table differs there is listed."""
    if pattern.dialect in ("oniguruma", "literal"):
        return pattern
    root = _tree(pattern)
    # Engines part ways on empty matches and on loops that make no progress.
    loops = [node.body for node in tree.walk(root) if isinstance(node, tree.Repeat)]
    if any(map(tree.can_be_empty, (root, *loops))):
        raise TokenizerError("its pattern can match or repeat empty text, where engines differ")
    source = "|".join(map(_written, tree.branches(root)))
    try:
        return Pattern(source)
    except TokenizerError as error:
        cause = str(error).rpartition("`: ")[2]
        raise TokenizerError(f"once its pattern is rewritten for Oniguruma, {cause}") from None


def guarded(patterns: Sequence[Pattern]) -> list[Pattern]:
    """Patterns for successive splits that leave the matches of earlier ones whole.

    Each first tries to take its whole piece as a match of an earlier pattern. That tells matches
    from gaps as long as those patterns match a text whatever surrounds it.
    """
    for pattern in patterns[:-1]:
        root = _tree(pattern)
        if tree.can_be_empty(root) or not all(isinstance(n, _PLAIN) for n in tree.walk(root)):
            raise TokenizerError(
                "a Sequence would split the matches of its earlier patterns again, and "
                f"{pattern.source!r} depends on its surroundings, so it cannot be shielded"
            )
    found = list(patterns[:1])
    for count, pattern in enumerate(patterns[1:], 1):
        if any(isinstance(node, tree.Backreference) for node in tree.walk(_tree(pattern))):
            raise TokenizerError(f"{pattern.source!r} refers to groups that would be renumbered")
        earlier = "|".join(f"(?:{each.source})" for each in patterns[:count])
        found.append(Pattern(rf"\A(?:{earlier})\z|(?:{pattern.source})"))
    return found


def _tree(pattern: Pattern) -> tree.Node:
    return parse(pattern.source, DIALECTS[pattern.dialect])


def _written(node: tree.Node) -> str:
    match node:
        case CharSet():
            return _class(node, nested=False)
        case tree.Concat(items):
            return "".join(map(_written, items))
        case tree.Alternation(items):
            return f"(?:{'|'.join(map(_written, items))})"
        case tree.Capture(body):
            return f"(?:{_written(body)})"
        case tree.Atomic(body):
            return f"(?>{_written(body)})"
        case tree.Look(body, behind, negated):
            return f"(?{'<' if behind else ''}{'!' if negated else '='}{_written(body)})"
        case tree.Repeat(body, least, most, lazy):
            signs = {(0, 1): "?", (0, tree.UNBOUNDED): "*", (1, tree.UNBOUNDED): "+"}
            count = (
                signs.get((least, most)) or f"{{{least},{most if most < tree.UNBOUNDED else ''}}}"
            )
            item = _written(body) if isinstance(body, CharSet) else f"(?:{_written(body)})"
            return item + count + ("?" if lazy and least != most else "")
    raise TokenizerError(r"its pattern has a backreference or \G, where engines differ")


def _class(chars: CharSet, *, nested: bool) -> str:
    """One item of a pattern, or with `nested` some members of a class."""
    members = intersect(resolve(chars), _SCALARS)
    if name := _named_sets().get(members):
        return name
    if not members or members == _SCALARS:
        return r"[\s\S]" if members else r"[^\s\S]"
    if len(members) == 1 and members[0][0] == members[0][1]:
        return _listed(members)
    if chars.fold_table or (chars.name and chars == CharSet(name=chars.name)):
        return _listed(members) if nested else f"[{_listed(members)}]"
    parts = (CharSet(name=chars.name), *chars.parts) if chars.name else chars.parts
    inside = _listed(intersect(chars.ranges, _SCALARS))
    inside += "".join(_class(part, nested=True) for part in parts)
    return inside if nested and not chars.negated else f"[{'^' if chars.negated else ''}{inside}]"


def _listed(ranges: Ranges) -> str:
    return "".join(
        _escaped(chr(low)) + (f"-{_escaped(chr(high))}" if low < high else "")
        for low, high in ranges
    )


@cache
def _named_sets() -> dict[Ranges, str]:
    names = (r"\s", r"\S", r"\d", r"\D", *(rf"\p{{{category}}}" for category in _CATEGORIES))
    sets = {name: _tree(Pattern(name)) for name in names}
    return {
        intersect(resolve(chars), _SCALARS): name
        for name, chars in sets.items()
        if isinstance(chars, CharSet)
    }
