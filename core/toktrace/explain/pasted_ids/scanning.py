"""Finding every row of numbers in a paste, with the name that it was printed under."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.explain.pasted_ids.lexing import lex, whole_number
from toktrace.text.alignment import Span

Role = Literal["shape", "other", "ids", "labels", ""]
_MAX_DEPTH = 100
_NAMES: dict[Role, str] = {
    "shape": "shapes?|sizes?|dims|dtype|device|place|strides?|ndim|grad_fn|num_tokens",
    "other": (
        r"masks?|offsets?|mapping|spans?|lengths?|(?:seq)?lens|logits|(?:log)?probs|scores|"
        r"positions?|(?:type|position|segment|words?|sequence|stop|stop.token)[\W_]ids|"
        r"(?:bos|eos|pad|unk|request|req|seq|run|job|user)[\W_](?:token[\W_])?ids?|"
        r"(?:max|min|n|total)[\W_](?:new[\W_])?tokens"
    ),
    "labels": r"labels?|targets?|(?:label|target)[\W_]ids",
    "ids": r"\w*ids|id|tokens?|toks|sequences",
}
_ROLES = {role: re.compile(rf"(?:^|[\W_])(?:{names})$") for role, names in _NAMES.items()}
_WRAPPER = re.compile(r"(?:\w+\.)*\w*(?:tensor|array|list|vec!|int\d*|long)", re.IGNORECASE)
_QUOTED_IDS = re.compile(r"[\s,\[\]]*-?\d[-\d\s,\[\]]*\Z|.*?\[\s*-?\d+[\s,]+-?\d")
_SERIES_END = re.compile(r"^(?:(?:Name|Length): .*)?dtype: \w+\s*\Z", re.MULTILINE)
_SERIES_INDEX = re.compile(r"^\d+(?= {2,}-?\d)", re.MULTILINE)
_KEY_END = re.compile(r"\s*:")


class PastedId(NamedTuple):
    id: int | None
    """None for `...`, where the printout leaves ids out."""
    byte_span: Span
    """Where it is written in the paste."""


class Row(NamedTuple):
    """One sequence: a list, or one row of a batch."""

    name: str
    """What it was printed under, such as `input_ids`, or nothing."""
    ids: list[PastedId]
    is_labels: bool = False


@dataclass
class Run:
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
class _Group:
    opener: str
    name: str = ""
    role: Role = ""
    first_run: int = 0
    run: Run | None = None
    words: list[str] = field(default_factory=list)
    is_assigned: bool = False
    stray: str = ""
    """A word among its numbers."""


class Scanner:
    def __init__(self, text: str) -> None:
        self.runs: list[Run] = []
        self.asides: list[str] = []
        """Times, counters and the like."""
        self.wordy_lines: set[int] = set()
        self.omits_rows = False
        if _SERIES_END.search(text):  # pandas prints each id after its index.
            text = _SERIES_INDEX.sub(lambda found: " " * len(found[0]), text)
        self._text, self._line, self._groups = text, 0, [_Group("")]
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
                self.asides.append(written.strip(" \t:"))
                self.wordy_lines.add(self._line)
            elif kind == "assign":
                group.is_assigned = bool(group.words)
            elif kind == "open":
                self._open(written)
            elif kind == "close" and (written == ">") == (group.opener == "<"):
                self._close()
            elif kind == "word":
                self._word(written, is_call=self._text.startswith("(", found.end()))
            elif kind == "string":
                self._string(found, is_gloss=previous in ("->", "=>"))
            previous = written

    def _name(self) -> tuple[str, Role]:
        """The name of what comes next. One that says nothing leaves the enclosing one in force."""
        group = self._groups[-1]
        phrase = " ".join(group.words)[-80:].lower()
        role: Role = next((role for role, names in _ROLES.items() if names.search(phrase)), "")
        if group.role == "shape" or (not role and (group.role or not group.words)):
            return group.name, group.role
        return group.words[-1], role

    def _end_words(self) -> None:
        group = self._groups[-1]
        if group.words:
            group.stray = group.stray or ("" if group.is_assigned else group.words[-1])
            group.words, group.is_assigned = [], False

    def _run(self) -> Run:
        group = self._groups[-1]
        if group.run is None:
            name, role = self._name()
            group.run = Run(name, role, len(self._groups) - 1, self._line)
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
        self.wordy_lines.add(self._line)
        if _WRAPPER.fullmatch(word) or (is_call and word.lower() != "torch.size"):
            return
        group.words = [word] if group.is_assigned else [*group.words[-2:], word]
        group.run, group.is_assigned = None, False

    def _string(self, found: re.Match[str], is_gloss: bool) -> None:
        group = self._groups[-1]
        start, end = found.start() + (found[0][0] not in "'\"") + 1, found.end() - 1
        if _KEY_END.match(self._text, found.end()):
            if group.opener != "[":  # llama.cpp lists tokens as [ 'Hello':15496, ... ].
                self._end_words()
                group.words, group.run = [self._text[start:end]], None
        elif not is_gloss and _QUOTED_IDS.match(self._text, start, end):
            self._scan(start, end)
        elif group.is_assigned:
            self._end_words()
        elif group.opener == "[" and not is_gloss:
            group.stray = group.stray or found[0]

    def _open(self, opener: str) -> None:
        if len(self._groups) > _MAX_DEPTH:
            raise TokenizerError(f"the brackets nest past the limit of {_MAX_DEPTH}")
        name, role = self._name()
        group = self._groups[-1]
        group.words, group.is_assigned = [], False
        self._groups.append(_Group(opener, name, role, len(self.runs)))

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
            if group.stray:
                run.problem = f"{group.stray[:30]} stands among the ids, and is not one"
        kept = [run for run in inside if run.role != "shape"]
        if len(kept) > len(own) and any(i.id is None for run in own for i in run.items):
            self._between_rows(own)
        is_scalar = group.opener == "(" and len(kept) == len(own) == 1 == len(own[0].items)
        if is_scalar and outer.opener and not own[0].problem:  # As in [np.int64(1), tensor(2)].
            del self.runs[group.first_run :]
            self._run().items += own[0].items
        elif kept:
            outer.run = None

    def _between_rows(self, own: list[Run]) -> None:
        for run in own:
            if all(item.id is None for item in run.items):
                self.omits_rows, run.role = True, "shape"
