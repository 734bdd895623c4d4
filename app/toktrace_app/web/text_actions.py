"""What the page may do to the text and the selection."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from toktrace import TokenizerError
from toktrace.services.basics import DecodedText
from toktrace_app.session import datasets, find_difference, modes, selection
from toktrace_app.session.buffer import Buffer
from toktrace_app.session.launch import TextMode
from toktrace_app.session.notices import Remedy
from toktrace_app.session.state import Slot
from toktrace_app.web.actions import MAX_TEXT_BYTES, LongText, action
from toktrace_app.web.page import Page


@action
def edit(page: Page, version: int, start: int, end: int, text: LongText) -> None:
    _follow(page, version, lambda buffer: buffer.select(start, end).insert(text, typed=False))


@action
def move_caret(page: Page, version: int, anchor: int, caret: int) -> None:
    _follow(page, version, lambda buffer: buffer.select(anchor, caret))


def _follow(page: Page, version: int, change: Callable[[Buffer], Buffer]) -> None:
    """Do what the browser has done to its own copy."""
    editor = page.editor
    editor.message_count += 1
    if version == editor.version and editor.has_text_of(page.state):
        page.change(selection.editing(lambda buffer: _bounded(change(buffer), buffer)))
        editor.take(page.state)


def _bounded(new: Buffer, old: Buffer) -> Buffer:
    if len(new.data) > max(len(old.data), MAX_TEXT_BYTES):
        raise TokenizerError(f"A text here has at most {MAX_TEXT_BYTES >> 20} MB.")
    return new


@action
def set_text(page: Page, mode: TextMode, text: LongText, caret: int) -> None:
    page.editor.message_count += 1
    page.change(partial(modes.switch, mode=mode))
    page.change(selection.editing(lambda buffer: buffer.replace_all(text).move(caret)))
    page.editor.take(page.state)


@action
def try_text(page: Page, text: LongText) -> None:
    page.change(partial(modes.try_text, text=text))


@action
def restore_text(page: Page) -> None:
    if earlier := modes.earlier_texts(page.state):
        try_text(page, earlier[0])


def show_file(page: Page, name: str, found: DecodedText) -> None:
    if len(found.text.encode()) > MAX_TEXT_BYTES:
        page.tell(f"{name}: a text here has at most {MAX_TEXT_BYTES >> 20} MB", "error")
        return
    page.change(selection.editing(lambda buffer: buffer.replace_all(found.text)))
    page.tell(found.notice or f"Opened {name}.", remedy=Remedy.UNDO)


@action
def switch_mode(page: Page, mode: TextMode) -> None:
    page.change(partial(modes.switch, mode=mode))


@action
def switch_to_dataset(page: Page) -> None:
    page.change(datasets.show_again)


@action
def select_span(page: Page, start: int, end: int) -> None:
    page.change(partial(selection.go_to, span=(max(0, start), max(0, end))))


@action
def go_to_byte(page: Page, slot: Slot, byte: int) -> None:
    activate(page, slot)
    select_span(page, byte, byte)


@action
def activate(page: Page, slot: Slot) -> None:
    index = [each.key for each in page.state.slots].index(slot.key)
    page.change(partial(selection.activate, index=index))


@action
def select_token(page: Page, slot: Slot, index: int) -> None:
    page.change(partial(selection.select_token, slot_key=slot.key, index=max(0, index)))


@action
def step_token(page: Page, slot: Slot, steps: int) -> None:
    activate(page, slot)
    page.change(partial(selection.step_token, steps=steps))


@action
def go_to_end(page: Page, slot: Slot, is_last: bool) -> None:
    activate(page, slot)
    page.change(selection.go_to_last if is_last else selection.go_to_first)


@action
def step_difference(page: Page, is_forwards: bool) -> None:
    page.change(partial(find_difference.step, steps=1 if is_forwards else -1))
