"""The text being edited, as immutable UTF-8. Every position is a byte offset, like a token's."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from toktrace.services.token_window import char_start as char_start

MAX_UNDO_STEPS = 500
MAX_UNDO_BYTES = 32 << 20
# A longer word is crossed in several moves, so that no key reads the whole text.
_WORD_REACH_BYTES = 1024


class Edit(NamedTuple):
    byte_start: int
    removed: bytes
    inserted: bytes

    @property
    def old_end(self) -> int:
        return self.byte_start + len(self.removed)

    @property
    def new_end(self) -> int:
        return self.byte_start + len(self.inserted)

    def inverse(self) -> Edit:
        return Edit(self.byte_start, self.inserted, self.removed)


class Revision:
    """One version of the text. It equals only itself, so a job on a megabyte is quick to find."""

    def __init__(self, data: bytes = b"") -> None:
        self.data = data

    @property
    def text(self) -> str:
        return self.data.decode()


@dataclass(frozen=True, eq=False)
class Buffer:
    """A text, its selection and its history. `last_edit` made it from `previous_revision`."""

    revision: Revision = field(default_factory=Revision)
    char_count: int = 0
    caret: int = 0
    anchor: int = 0
    previous_revision: Revision | None = None
    last_edit: Edit | None = None
    undo_steps: tuple[Edit, ...] = ()
    redo_steps: tuple[Edit, ...] = ()
    is_typing: bool = False
    has_moved: bool = True
    """Whether the caret has moved since the last edit."""

    @classmethod
    def of(cls, text: str) -> Buffer:
        return cls(Revision(text.encode()), len(text))

    @property
    def data(self) -> bytes:
        return self.revision.data

    @property
    def text(self) -> str:
        return self.revision.text

    @property
    def selected_span(self) -> tuple[int, int]:
        return min(self.caret, self.anchor), max(self.caret, self.anchor)

    @property
    def selected_text(self) -> str:
        return self.data[slice(*self.selected_span)].decode()

    def edit_since(self, older: Buffer) -> Edit | None:
        """The edit that made this from `older`, if it took just one."""
        return self.last_edit if self.previous_revision is older.revision else None

    def move(self, offset: int, *, extend: bool = False) -> Buffer:
        caret = char_start(self.data, offset)
        anchor = self.anchor if extend else caret
        return replace(self, caret=caret, anchor=anchor, is_typing=False, has_moved=True)

    def select(self, start: int, end: int) -> Buffer:
        return self.move(start).move(end, extend=True)

    def insert(self, text: str, *, typed: bool = False) -> Buffer:
        """Replace the selection. The letters of one typed word are undone together."""
        start, end = self.selected_span
        edit = Edit(start, self.data[start:end], text.encode())
        if not edit.removed and not edit.inserted:
            return self
        steps = self.undo_steps
        if typed and self.is_typing and not text.isspace():
            steps = (*steps[:-1], steps[-1]._replace(inserted=steps[-1].inserted + edit.inserted))
        else:
            steps = _bounded((*steps, edit))
        return replace(self._apply(edit), undo_steps=steps, redo_steps=(), is_typing=typed)

    def delete_to(self, offset: int) -> Buffer:
        """Delete the selection, or else from the caret to `offset`."""
        return (self if self.caret != self.anchor else self.move(offset, extend=True)).insert("")

    def replace_all(self, text: str) -> Buffer:
        return self.select(0, len(self.data)).insert(text).move(0)

    def undo(self) -> Buffer:
        if not self.undo_steps:
            return self
        *rest, edit = self.undo_steps
        undone = self._apply(edit.inverse())
        return replace(undone, undo_steps=tuple(rest), redo_steps=(*self.redo_steps, edit))

    def redo(self) -> Buffer:
        if not self.redo_steps:
            return self
        *rest, edit = self.redo_steps
        redone = self._apply(edit)
        return replace(redone, undo_steps=(*self.undo_steps, edit), redo_steps=tuple(rest))

    def _apply(self, edit: Edit) -> Buffer:
        old = memoryview(self.data)
        return replace(
            self,
            revision=Revision(
                b"".join((old[: edit.byte_start], edit.inserted, old[edit.old_end :]))
            ),
            char_count=self.char_count + len(edit.inserted.decode()) - len(edit.removed.decode()),
            caret=edit.new_end,
            anchor=edit.new_end,
            previous_revision=self.revision,
            last_edit=edit,
            is_typing=False,
            has_moved=False,
        )


def _bounded(steps: tuple[Edit, ...]) -> tuple[Edit, ...]:
    steps = steps[-MAX_UNDO_STEPS:]
    size = sum(len(step.removed) + len(step.inserted) for step in steps)
    while size > MAX_UNDO_BYTES and len(steps) > 1:
        size -= len(steps[0].removed) + len(steps[0].inserted)
        steps = steps[1:]
    return steps


def previous_char(data: bytes, offset: int) -> int:
    return char_start(data, offset - 1)


def next_char(data: bytes, offset: int) -> int:
    offset = min(offset + 1, len(data))
    while offset < len(data) and data[offset] & 0xC0 == 0x80:
        offset += 1
    return offset


def next_word(data: bytes, offset: int) -> int:
    ahead = data[offset : char_start(data, offset + _WORD_REACH_BYTES)].decode()
    return offset + _word_bytes(ahead)


def previous_word(data: bytes, offset: int) -> int:
    behind = data[char_start(data, offset - _WORD_REACH_BYTES) : offset].decode()
    return offset - _word_bytes(behind[::-1])


def line_start(data: bytes, offset: int) -> int:
    return data.rfind(b"\n", 0, offset) + 1


def line_end(data: bytes, offset: int) -> int:
    end = data.find(b"\n", offset)
    return len(data) if end < 0 else end


def _word_bytes(text: str) -> int:
    """The size of any leading whitespace and the run of letters or of symbols after it."""
    start = end = len(text) - len(text.lstrip())
    while (
        end < len(text)
        and not text[end].isspace()
        and _is_letter(text[end]) == _is_letter(text[start])
    ):
        end += 1
    return len(text[:end].encode())


def _is_letter(char: str) -> bool:
    return char == "_" or unicodedata.category(char)[0] in "LNM"
