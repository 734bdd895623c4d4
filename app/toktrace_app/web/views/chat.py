"""A chat as a form. Each change is an edit of its JSON, in which all else stays as it is."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from toktrace import TokenizerError
from toktrace.report.wording import clipped
from toktrace.services.basics import common_prefix_length
from toktrace.services.chats import REASONING_KEYS, read_chat
from toktrace_app.session import selection
from toktrace_app.session.notices import Remedy
from toktrace_app.web.actions import MAX_TEXT_BYTES, LongText, action
from toktrace_app.web.drawing import render
from toktrace_app.web.page import Page
from toktrace_app.web.views import json_places as places
from toktrace_app.web.views.json_places import Place
from toktrace_app.web.views.parts import paging

_ROLES = ("system", "user", "assistant", "tool", "developer")
_PROMPT = "add_generation_prompt"
_MAX_OTHER_CHARS = 300
_CHARACTER = re.compile(r"\r\n|.", re.DOTALL)
_UNSHOWN = re.compile("[\0\ud800-\udfff]")


class _Field(NamedTuple):
    key: str
    text: str
    part: int = -1
    """Its place in a content that is a list."""


@action
def edit_message(page: Page, index: int, key: str, value: LongText, part: int = -1) -> None:
    text = page.state.buffer.text
    message = _message(page, index)
    place = places.members(text, message).get(key)
    if place and part in range(len(place.value) if isinstance(place.value, list) else 0):
        item = places.items(text, place)[part]
        place = places.members(text, item).get("text") if isinstance(item.value, dict) else None
    if place is None or not isinstance(place.value, str):
        raise TokenizerError("The message has no such text any more.")
    _write(page, places.replaced(text, place, places.dumped(_as_edited(place.value, value))))


@action
def add_message(page: Page) -> None:
    text = page.state.buffer.text
    found = _messages(page)
    last = found[-1]
    role = "assistant" if last.value["role"] == "user" else "user"
    added = f"{text[last.start : last.end]},\n  {places.dumped({'role': role, 'content': ''})}"
    is_bare = last.start == places.value_at(text, 0).start
    _write(page, places.replaced(text, last, f"[{added}]" if is_bare else added))
    page.choices["messages"] = f":0:{len(found)}"
    page.send("focus_last_message")


@action
def remove_message(page: Page, index: int) -> None:
    text, message, found = page.state.buffer.text, _message(page, index), _messages(page)
    if len(found) == 1:
        raise TokenizerError("A chat needs at least one message.")
    start, end = (found[index - 1].end, message.end) if index else (message.start, found[1].start)
    _write(page, text[:start] + text[end:])
    page.tell(f"Removed message {index + 1}.", remedy=Remedy.UNDO)


@action
def move_message_up(page: Page, index: int) -> None:
    text, a, b = page.state.buffer.text, _message(page, index - 1), _message(page, index)
    moved = places.replaced(text, b, text[a.start : a.end])
    _write(page, places.replaced(moved, a, text[b.start : b.end]))


@action
def set_generation_prompt(page: Page, is_on: bool) -> None:
    _messages(page)
    text = page.state.buffer.text
    root = places.value_at(text, 0)
    if not _has_arguments(root):
        source = text[root.start : root.end]
        source = source if isinstance(root.value, list) else f"[{source}]"
        text = places.replaced(text, root, f'{{"messages": {source}}}')
        root = places.value_at(text, 0)
    inner = places.members(text, root).get("chat_template_kwargs")
    holder = inner if inner and isinstance(inner.value, dict) and _PROMPT in inner.value else root
    _write(page, places.with_member(text, holder, _PROMPT, is_on))


def _has_arguments(root: Place) -> bool:
    return isinstance(root.value, dict) and "messages" in root.value


def _messages(page: Page) -> list[Place]:
    text = page.state.buffer.text
    if page.state.mode != "chat":
        raise TokenizerError("No chat is on show.")
    read_chat(text)
    root = places.value_at(text, 0)
    if _has_arguments(root):
        found = places.members(text, root)
        inner = found.get("chat_template_kwargs")
        root = (places.members(text, inner) if inner and _has_arguments(inner) else found)[
            "messages"
        ]
    return places.items(text, root) if isinstance(root.value, list) else [root]


def _message(page: Page, index: int) -> Place:
    if index not in range(len(found := _messages(page))):
        raise TokenizerError("The chat has no such message any more.")
    return found[index]


def _shown(text: str) -> str:
    """As a browser's field holds it: with line feeds alone, and without NUL."""
    return _UNSHOWN.sub("\ufffd", re.sub(r"\r\n?", "\n", text))


def _changed_span(old: str, new: str) -> tuple[int, int, int]:
    """`old[start:end]` has become `new[start:new_end]`."""
    start = common_prefix_length(old, new)
    kept = common_prefix_length(old[start:][::-1], new[start:][::-1])
    return start, len(old) - kept, len(new) - kept


def _as_edited(stored: str, typed: str) -> str:
    r"""Only what the user changed: `a\r\nb`, shown as `a\nb` and typed to `a\nbc`, keeps its CR."""
    start, end, new_end = _changed_span(_shown(stored), typed)
    characters = _CHARACTER.findall(stored)
    return "".join([*characters[:start], typed[start:new_end], *characters[end:]])


def _write(page: Page, new: str) -> None:
    """As the smallest edit, so that the caret and the selected token are where it was made."""
    if len(new.encode()) > MAX_TEXT_BYTES:
        raise TokenizerError(f"A text here has at most {MAX_TEXT_BYTES >> 20} MB.")
    old = page.state.buffer.text
    start, end, new_end = _changed_span(old, new)
    span = len(old[:start].encode()), len(old[:end].encode())
    page.change(selection.editing(lambda buffer: buffer.select(*span).insert(new[start:new_end])))


def _fields(message: Any) -> Iterator[_Field]:
    for key in (*REASONING_KEYS, "content"):
        if isinstance(value := message.get(key), str):
            yield _Field(key, _shown(value))
        for index, part in enumerate(value if isinstance(value, list) else ()):
            if isinstance(part, dict) and isinstance(part.get("text"), str):
                yield _Field(key, _shown(part["text"]), index)


def _others(values: Any, shown: tuple[str, ...]) -> list[tuple[str, str]]:
    return [
        (key, clipped(places.dumped(value), _MAX_OTHER_CHARS))
        for key, value in values.items()
        if key not in shown or not isinstance(value, str | bool)
    ]


def draw(page: Page) -> str:
    try:
        chat = read_chat(page.state.buffer.text)
    except TokenizerError:  # The models' cards say why. The JSON stays while it is mended.
        page.choices["chat"] = "json"
        return render("chat.html", is_valid=False, messages=None)
    if page.choices.get("chat") == "json":
        return render("chat.html", is_valid=True, messages=None)
    rows, shown = paging(page, "messages", len(chat.messages)), ("role", "content", *REASONING_KEYS)
    messages = {
        index: (_shown(each["role"]), list(_fields(each)), _others(each, shown))
        for index, each in zip(rows.rows, chat.messages[rows.rows.start :], strict=False)
    }
    return render(
        "chat.html",
        is_valid=True,
        messages=messages,
        roles=_ROLES,
        paging=rows,
        has_prompt=bool(chat.variables.get(_PROMPT)),
        arguments=_others(chat.variables, (_PROMPT,)),
    )
