"""A fault's first row, with the means to trace its cause and to try a fix on it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import counted, quoted, quoted_list
from toktrace.chat import Chat, Prompt, template_line, try_render
from toktrace.corpus.audit.checker import CheckedRow, Checker
from toktrace.corpus.audit.faults import Fault, Symptom
from toktrace.corpus.audit.sequence import CheckedSequence
from toktrace.corpus.audit.tally import Group
from toktrace.corpus.labels import TRAINER_VERSIONS
from toktrace.corpus.rows import Row
from toktrace.doctor.finding import Severity
from toktrace.models.word_steps import MergeSteps
from toktrace.pipeline.trace import PipelineTrace

EXCERPT_CHARS = 32
_MAX_PIECES = 8
_LINE_CHARS = 110
_WRONG_MASK = Fault.ANSWER_UNTRAINED, Fault.PROMPT_TRAINED, Fault.STOP_MASKED, Fault.MASK_UNKNOWN


class TemplateLine(NamedTuple):
    number: int
    text: str
    """Of a long line, the part that matters."""


class Explanation(NamedTuple):
    message: str
    fix: str
    tokens: range | None = None
    """Where to look, if that is known better than the symptom has it."""
    line: TemplateLine | None = None
    options: Mapping[str, Any] = {}
    """Arguments of the audit that were tried, and that remove the fault."""
    severity: Severity | None = None


class Case:
    def __init__(
        self, checker: Checker, group: Group, checked: CheckedRow, symptom: Symptom, row_count: int
    ) -> None:
        self.checker, self.group, self.checked, self.symptom = checker, group, checked, symptom
        self.options, self.controls = checker.options, checker.controls
        self.row = f"row {checked.row.number}"
        self.is_every_row = group.count == row_count > 1
        some = counted(group.count, "row") if group.count > 1 else self.row
        self.rows = "every row" if self.is_every_row else some
        """`3 rows`, `row 7` or `every row`."""
        self.it = self.row if group.count > 1 else "it"
        """The row that is shown, once `rows` has been said."""
        self.subjects = quoted_list(group.subjects)
        self.trainer = TRAINER_VERSIONS[name] if (name := self.options.trainer) else "The trainer"

    @property
    def seq(self) -> CheckedSequence:
        return self.checked.sequences[self.symptom.side]

    @property
    def at(self) -> int:
        return self.symptom.tokens.start if self.symptom.tokens else 0

    @property
    def message(self) -> str:
        """`message 2 (user)` and, if the finding has several rows, `of row 7`."""
        if (index := self.symptom.message_index) is None:
            return self.row
        name = f"message {index + 1} ({self.seq.messages[index].get('role')})"
        return f"{name} of {self.row}" if self.group.count > 1 else name

    def piece(self, index: int) -> str:
        return quoted(self.controls.piece(self.seq.ids[index]))

    def pieces(self, ids: Iterable[int]) -> str:
        """`Ġa│b`, as the vocabulary spells them."""
        names = list(map(self.controls.piece, ids))
        return "│".join([*names[:_MAX_PIECES], "…"] if names[_MAX_PIECES:] else names) or "nothing"

    def byte_at(self, index: int) -> int:
        encoded = self.seq.labelled.encoded
        return encoded.byte_span(range(index, index + 1))[0] if encoded else 0

    def token_start(self, byte_index: int) -> int:
        tokens = self.seq.tokens_at(byte_index, byte_index)
        return min(byte_index, self.byte_at(tokens.start)) if tokens else byte_index

    def render(self, chat: Chat) -> Prompt | None:
        return try_render(self.checker.pipeline, chat, masks=True)

    def line_at(self, byte_index: int, prompt: Prompt | None = None) -> TemplateLine | None:
        """The line of the template that wrote this byte of the row, or of another prompt."""
        if (prompt := prompt or self.seq.prompt) is None:
            return None
        number = template_line(self.checker.pipeline, prompt, byte_index)
        written = prompt.data[byte_index : byte_index + 8].decode(errors="ignore")
        return line_of(prompt.template, number, written.strip().partition("\n")[0])

    def message_span(self, index: int | None) -> tuple[int, int] | None:
        """The bytes that come from a message or, if none do, the place where they would be."""
        if index is None or self.seq.prompt is None:
            return None
        prompt = try_render(self.checker.pipeline, self.seq.prompt.chat, origins=True)
        parts = prompt.parts if prompt else ()
        if own := [part.byte_span for part in parts if part.message_index == index]:
            return own[0][0], own[-1][1]
        end = max((part.byte_span[1] for part in parts if part.message_index < index), default=0)
        return end, end

    def find(self, text: str, message_index: int | None = None) -> range | None:
        """The tokens of a text's first occurrence, from a message's start on."""
        if (encoded := self.seq.labelled.encoded) is None:
            return None
        start, _ = self.message_span(message_index) or (0, 0)
        at = encoded.text.encode().find(text.encode(), start)
        return self.seq.tokens_at(*((at, at + len(text.encode())) if at >= 0 else (start, start)))

    def merge_across(self, byte_index: int) -> str | None:
        """What makes one token of the text on both sides of this byte, if anything does."""
        if (encoded := self.seq.labelled.encoded) is None:
            return None
        trace = PipelineTrace(self.checker.pipeline, encoded.text)
        for word in trace.words_in(byte_index, byte_index):
            for token in word.tokens:
                if token.byte_span and token.byte_span[0] < byte_index < token.byte_span[1]:
                    before = byte_index - token.byte_span[0]
                    if isinstance(word.account, MergeSteps) and word.account.steps:
                        return _merge(word.account, token.piece, before)
                    return f"the vocabulary's entry {quoted(token.piece)} spans the two"
        return None

    def is_cured(self, row: Row | None = None, /, **changes: Any) -> bool:
        """Whether the fault goes, and the mask stays sound, with other options or a changed row."""
        checker, fault = self.checker, self.symptom.fault
        try:
            if changes:
                checker = Checker(
                    checker.model,
                    replace(self.options, **changes),
                    checker.first_row,
                    checker.weights,
                )
        except TokenizerError:
            return False
        (after,) = checker.check([row or self.checked.row])
        (before,) = self.checker.check([row]) if row and changes else (self.checked,)
        new = {each.fault for each in after.symptoms} - {each.fault for each in before.symptoms}
        return not (
            any(note.kind == "trainer-raises" for note in checker.labeller.notes)
            or any(each.fault.code == fault.code for each in after.symptoms)
            or any(each.severity == "error" or each in _WRONG_MASK for each in new)
        )


def _merge(account: MergeSteps, piece: str, length_before: int) -> str:
    """The step that joins a token's two parts, found by undoing its merges from the last."""
    steps = {step.result: step.merged for step in account.steps}
    found = None
    while merged := steps.get(piece):
        found = merged
        if len(merged.left) == length_before:
            break
        is_left = len(merged.left) > length_before
        piece = merged.left if is_left else merged.right
        length_before -= 0 if is_left else len(merged.left)
    if found is None:
        return f"the vocabulary's entry {quoted(piece)} spans the two"
    return (
        f"the merge {quoted(found.left)} + {quoted(found.right)} ({account.by} "
        f"{found.priority:.7g}) joins the two"
    )


def line_of(template: str, number: int | None, sought: str = "") -> TemplateLine | None:
    lines = template.split("\n")
    if number is None or not 0 < number <= len(lines):
        return None
    text = lines[number - 1].strip()
    if len(text) > _LINE_CHARS:
        start = max(0, min(text.find(sought) - _LINE_CHARS // 2, len(text) - _LINE_CHARS))
        end = start + _LINE_CHARS
        text = ("…" if start else "") + text[start:end] + ("…" if text[end:] else "")
    return TemplateLine(number, text)


def excerpt(data: bytes, at: int) -> str:
    return quoted(data[at : at + 4 * EXCERPT_CHARS].decode(errors="ignore"), EXCERPT_CHARS)


def writer(line: TemplateLine | None) -> str:
    return f"line {line.number} of the chat template" if line else "the chat template"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]
