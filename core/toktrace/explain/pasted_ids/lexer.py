"""Cutting a paste into numbers, words, brackets, and the parts of a log that only look like ids."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal

from toktrace.base.errors import TokenizerError

_MAX_DIGITS = 60
_AMOUNT = r"[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?(?:\s?/\s?\d+)?"
_COUNTERS = r"(?:\w+_)?(?:step|epoch|iter|iteration|rank|pid|loss|lr|len|length|count|idx|index)"
STRING = r"""[bu]?(?:"(?>[^"\\\n]|\\.)*+"|'(?>[^'\\\n]|\\.)*+')"""
QUOTED_IDS = re.compile(r"[\s,\[\]]*-?\d[-\d\s,\[\]]*\Z|.*?\[\s*-?\d+[\s,]+-?\d")
"""The content of a string that is all ids, or holds a list of them."""
# Earlier kinds win. Whatever matches none of them separates.
_KINDS = {
    "plain": r"(?<![\w.])\d{1,18}(?=,?[ \t]|[\]\r\n]|,\d|\Z)(?![ \t]*%)",
    "escape": r"\x1b\[[\d;]*[A-Za-z]|(?<!\w)\[\d+(?:;\d+)*m|\\[nrt]|\b(?:and|then)\b",
    "time": r"""(?<![\d:/-])(?:
        (?:19|20)\d\d(?P<dash>[-/])[01]\d(?P=dash)[0-3]\d(?!\d|(?P=dash)\d)T?
        | [0-3]\d/[0-3]\d/(?:19|20)\d\d(?![\d/])
        | (?:[01]\d[-/][0-3]\d\ |(?:Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec)\ +\d\d?\ )?
          [0-2]?\d:[0-5]\d:[0-5]\d(?![\d]|:\d)(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?
          (?:\ +\d+\ (?=\S+:\d+\]))?
        )""",
    "aside": rf"""
        \b{_COUNTERS}\b[ \t]*+[:=\#]?[ \t]*+(?:{_AMOUNT}|\[{_AMOUNT}\])
        | \b(?!tokens?\b|ids?\b)[a-z]+\ \#?\d+(?:/\d+)?:(?=\s*[-\d\[(a-z])   # worker 3:
        | ^[ \t]*\d+:(?=[ \t]+(?:[\[(]|tensor|array|-?\d[^:\n]*$))           # 0: 15496
        | ^[ \t]*\[\d+(?:/\d+)?\]:?(?=[ \t]+(?!\[\d+\])[-\w\[])              # [1] 15496 995
        | ^\ *(?:>>>|In\ \[\d+\]:)\ .*(?=\n\s*+(?:Out\[|[\[{{(]|tensor|array))    # >>> encode("12")
        | ·\ \d[\d,]*\ (?:token|char|byte|id)s?\b                            # · 0 tokens
        | (?<![\w.])\d+(?:\.\d+)?\ ?%""",
    "shape": r"""
        (?<=\w)\[[-\d:,\ ]{0,40}\](?=[ \t]*[:=])                             # ids[0, :8] =
        | (?<=\w)\ ?\([^()\n]{0,60}\)(?=[ \t]*:)                             # ids (2):
        | (?<=\w)(?:\[-?\d*(?::-?\d*)?\])+                                   # ids[0][:8]
        | (?<=\d):[^\W\d]\w*+(?![(\[:=])                                     # 15496:Hello
        | (?<=Array)\(\d+\)(?=\ \[) | \bTensor\[\[[\d,\ ]*\],[^\]\n]{1,40}\]
        | \[\](?=u?int) | \b(?:cuda|cpu|gpu|mps|xpu|tpu|xla):\d+""",
    "string": rf"(?<![\w\\]){STRING}",
    "gap": r"(?:\.{3,}|…|⋯)(?:\ \d+\ more\ items?)?",
    "number": r"""(?:(?<![\d.])[-−–])?(?:
        0x[\da-f]+ | \d{1,3}(?:_\d{3})+(?!\d) | \d+(?:\.(?!\.)\d*)?(?:e[-+]?\d+)? | \.\d+
        )(?:_?[ui](?:16|32|64|size)|u?ll?|[un])?(?![^\W_]|\.\d)""",
    "open": r"[\[({]|<(?=tf\.)",
    "close": r"[\])}>]",
    "word": r"[^\W_]\w*(?:[-/]\w+|\.\w+(?::\d+)?)*(?:\.{3}|!)?",
    "assign": r"->|=>|[:=]",
    "comma": r"[,;]",
    "newline": r"\n|\r",
}
_TOKEN = re.compile(
    "|".join(f"(?P<{kind}>{pattern}\n)" for kind, pattern in _KINDS.items()),
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_TYPE_ENDING = re.compile(r"_?[ui](?:16|32|64|size)$|u?ll?$|[un]$")


def lex(text: str, start: int, end: int) -> Iterator[re.Match[str]]:
    """Each match's `lastgroup` is its kind."""
    return _TOKEN.finditer(text, start, end)


def whole_number(written: str) -> int:
    """Raises TokenizerError for a number that is not exactly one integer."""
    number = _TYPE_ENDING.sub("", written.lower()).replace("−", "-").replace("–", "-")
    if len(number) > _MAX_DIGITS or (
        re.search(r"(?<![a-f])e[-+]?\d{3}", number) and "x" not in number
    ):
        raise TokenizerError(f"{written[:20]} is too long a number to be an id")
    if "x" in number:
        return int(number, 16)
    value = Decimal(number)
    if value != value.to_integral_value():
        raise TokenizerError(f"{written} is not a whole number, so it cannot be an id")
    if int(value.as_tuple().exponent) > 0:
        raise TokenizerError(
            f"{written} was printed without its last digits, so its id is lost; "
            "print the ids as integers"
        )
    return int(value)
