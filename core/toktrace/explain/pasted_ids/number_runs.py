"""Finding every run of numbers in free text, with the name that it was printed under.

    step 7 {'input_ids': tensor([[86, 260]]), 'attention_mask': [1, 1]}

gives the runs `86 260`, named `input_ids`, and `1 1`, named `attention_mask`. A name holds inside
the brackets that follow it. `step 7` is no run, and is only reported.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.explain.pasted_ids.lexer import QUOTED_IDS, lex, whole_number
from toktrace.explain.pasted_ids.names import Role, role_of
from toktrace.explain.pasted_ids.rows import PastedId
from toktrace.text.alignment import Span

_MAX_DEPTH = 100
_WRAPPER = re.compile(r"(?:\w+\.)*\w*(?:tensor|array|list|vec!|int\d*|long)", re.IGNORECASE)
_SERIES_END = re.compile(r"^(?:(?:Name|Length): .*)?dtype: \w+\s*\Z", re.MULTILINE)
_SERIES_INDEX = re.compile(r"^\d+(?= {2,}(?:-?\d|\[))", re.MULTILINE)
_INDEXED_DICT = re.compile(r"(?:(?<=': )\{0: |\{0: [-\d\[])[^{}]*\}")
_DICT_INDEX = re.compile(r"\d+: ")
_KEY_END = re.compile(r"\s*:")


@dataclass
class NumberRun:
    """Neighbouring numbers. Their spans still count characters."""

    name: str
    role: Role
    depth: int
    """How many brackets are round it."""
    line: int
    items: list[PastedId] = field(default_factory=list)
    is_listed: bool = False
    is_sole: bool = False
    """Whether its brackets hold no other run."""
    after_word: str = ""
    """The word that parts it from the run before it on its line, unless a colon does."""
    problem: str | None = None


@dataclass
class _Brackets:
    """An open bracket, or the text as a whole, and what was last read in it."""

    opener: str
    name: str = ""
    role: Role = ""
    first_run: int = 0
    run: NumberRun | None = None
    words: list[str] = field(default_factory=list)
    is_assigned: bool = False
    stray_word: str = ""
    """A word among its numbers."""


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


class NumberScanner:
    def __init__(self, text: str) -> None:
        self.runs: list[NumberRun] = []
        self.log_numbers: list[str] = []
        """Times, counters and the like."""
        self.lines_with_words: set[int] = set()
        self.omits_rows = False
        if _SERIES_END.search(text):  # pandas prints each id after its index.
            text = _SERIES_INDEX.sub(_blank, text)
        # Its `to_dict` does too, as in {0: 86, 1: 260}.
        text = _INDEXED_DICT.sub(lambda found: _DICT_INDEX.sub(_blank, found[0]), text)
        self._text, self._line, self._groups = text, 0, [_Brackets("")]
        self._scan(0, len(text))
        while len(self._groups) > 1:
            self._close()

    def _scan(self, start: int, end: int) -> None:
        previous = ""
        for count, found in enumerate(lex(self._text, start, end)):
            if not count & 1023:
                checkpoint()
            kind, written, group = found.lastgroup, found[0], self._groups[-1]
            if kind in ("plain", "number"):
                self._number(written, found.span())
            elif kind == "comma":
                self._end_words()
            elif kind == "newline":
                self._line += 1
                if not group.is_assigned:
                    self._end_words()
            elif kind == "gap":
                self._run().items.append(PastedId(None, found.span()))
            elif kind in ("time", "aside"):
                self.log_numbers.append(written.strip(" \t:"))
                self.lines_with_words.add(self._line)
            elif kind == "assign":
                group.is_assigned = bool(group.words)
            elif kind == "open":
                self._open(written)
            elif kind == "close" and (written == ">") == (group.opener == "<"):
                self._close()
            elif kind == "word":
                self._word(written, is_call=self._text.startswith("(", found.end()))
            elif kind == "string":
                self._string(found, follows_arrow=previous in ("->", "=>"))
            previous = written

    def _name(self) -> tuple[str, Role]:
        """The name of what comes next. One that says nothing leaves the enclosing one in force."""
        group = self._groups[-1]
        role = role_of(" ".join(group.words))
        if group.role == "shape" or (not role and (group.role or not group.words)):
            return group.name, group.role
        return group.words[-1], role

    def _end_words(self) -> None:
        group = self._groups[-1]
        if group.words:
            group.stray_word = group.stray_word or ("" if group.is_assigned else group.words[-1])
            group.words, group.is_assigned = [], False

    def _run(self) -> NumberRun:
        group = self._groups[-1]
        if group.run is None:
            name, role = self._name()
            group.run = NumberRun(name, role, len(self._groups) - 1, self._line)
            group.run.is_listed = bool(group.opener) and not group.is_assigned
            group.run.after_word = "" if group.is_assigned else "".join(group.words[-1:])
            self.runs.append(group.run)
        self._end_words()
        return group.run

    def _number(self, written: str, span: Span) -> None:
        run = self._run()
        try:
            number = (
                int(written) if len(written) < 19 and written.isdigit() else whole_number(written)
            )
        except TokenizerError as error:
            number, run.problem = 0, run.problem or str(error)
        run.items.append(PastedId(number, span))

    def _word(self, word: str, is_call: bool = False) -> None:
        group = self._groups[-1]
        self.lines_with_words.add(self._line)
        if _WRAPPER.fullmatch(word) or (is_call and word.lower() != "torch.size"):
            return
        group.words = [word] if group.is_assigned else [*group.words[-2:], word]
        group.run, group.is_assigned = None, False

    def _string(self, found: re.Match[str], follows_arrow: bool) -> None:
        group = self._groups[-1]
        start, end = found.start() + (found[0][0] not in "'\"") + 1, found.end() - 1
        if _KEY_END.match(self._text, found.end()):
            if group.opener != "[":  # llama.cpp lists tokens as [ 'Hello':15496, ... ].
                self._end_words()
                group.words, group.run = [self._text[start:end]], None
        elif not follows_arrow and QUOTED_IDS.match(self._text, start, end):
            self._scan(start, end)
        elif group.is_assigned:
            self._end_words()
        elif group.opener == "[" and not follows_arrow:
            group.stray_word = group.stray_word or found[0]

    def _open(self, opener: str) -> None:
        if len(self._groups) > _MAX_DEPTH:
            raise TokenizerError(f"the brackets nest past the limit of {_MAX_DEPTH}")
        name, role = self._name()
        group = self._groups[-1]
        group.words, group.is_assigned = [], False
        self._groups.append(_Brackets(opener, name, role, len(self.runs)))

    def _close(self) -> None:
        if len(self._groups) == 1:  # The paste starts in the middle of a list.
            if run := self._groups[0].run:
                run.is_listed = len(run.items) > 1
            self._groups[0].run = None
            return
        self._end_words()
        group = self._groups.pop()
        outer, inside = self._groups[-1], self.runs[group.first_run :]
        own = [run for run in inside if run.depth == len(self._groups) and run.is_listed]
        for run in own:
            run.is_sole = len(inside) == 1
            if group.stray_word:
                run.problem = f"{group.stray_word[:30]} stands among the ids, and is not one"
        kept = [run for run in inside if run.role != "shape"]
        if len(kept) > len(own) and any(i.id is None for run in own for i in run.items):
            self._between_rows(own)
        is_scalar = group.opener == "(" and len(kept) == len(own) == 1 == len(own[0].items)
        if is_scalar and outer.opener and not own[0].problem:  # As in [np.int64(1), tensor(2)].
            del self.runs[group.first_run :]
            self._run().items += own[0].items
        elif kept:
            outer.run = None

    def _between_rows(self, own: list[NumberRun]) -> None:
        for run in own:
            if all(item.id is None for item in run.items):
                self.omits_rows, run.role = True, "shape"
