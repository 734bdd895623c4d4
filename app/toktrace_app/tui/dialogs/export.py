"""Export the trace, or a changed model: to a file, the clipboard or a browser's downloads."""

from __future__ import annotations

import io
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.base.writing import write_atomically
from toktrace.export.render import FORMATS, export_text
from toktrace.formats.json_writer import tokenizer_text
from toktrace_app.tui.dialogs.chooser import Choice, Chooser, matching
from toktrace_app.tui.dialogs.text import MAX_LISTED
from toktrace_app.tui.screen import Inspector
from toktrace_app.tui.state import State

_PURPOSES = {
    "json": ("JSON", "the whole trace: reopen it, or guard it with toktrace check"),
    "markdown": ("Markdown", "for a bug report, with the command that reproduces it"),
    "html": ("HTML", "one page with coloured tokens and merge steps"),
    "csv": ("CSV", "a row for each token, for a spreadsheet"),
}


class _Export(NamedTuple):
    file_name: str
    media_type: str
    make: Callable[[Path | None], str]


def choose_format(screen: Inspector) -> None:
    state = screen.state
    if state.slot is None or state.slot.pipeline is None:
        raise TokenizerError("There is nothing to export until a model is open.")
    choices = []
    if state.mode != "ids":
        for name, (title, purpose) in _PURPOSES.items():
            choices.append(Choice(title, purpose, partial(_deliver, screen, _trace(state, name))))
        markdown = _trace(state, "markdown")
        choices.append(
            Choice("Copy Markdown", "to the clipboard", partial(_copy, screen, markdown))
        )
    pipeline = state.slot.pipeline
    model = _Export(
        "tokenizer-changed.json", "application/json", lambda _: tokenizer_text(pipeline)
    )
    note = f"a copy of {state.letter(state.slot)}, {pipeline.label}"
    if not state.slot.saved_from:
        choices.append(Choice("tokenizer.json", note, partial(_deliver, screen, model)))
    hint = "A trace is of a text or a chat; F3 goes back to those." * (state.mode == "ids")
    screen.app.push_screen(Chooser("Export", partial(matching, choices), hint=hint))


def _trace(state: State, format_: str) -> _Export:
    def make(path: Path | None) -> str:
        return export_text(
            [slot.pipeline for slot in state.slots if slot.pipeline],
            state.buffer.text,
            format_,
            flags=state.flags,
            chat=state.mode == "chat",
            saved_as=path,
        )

    ending, media_type = FORMATS[format_]
    return _Export(f"toktrace-trace{ending}", media_type, make)


def _copy(screen: Inspector, export: _Export) -> None:
    def copy(text: str) -> None:
        screen.app.copy_to_clipboard(text)
        screen.say("Copied the trace as Markdown.")

    screen.in_background(lambda: export.make(None), copy)


def _deliver(screen: Inspector, export: _Export) -> None:
    def download(text: str) -> None:
        screen.app.deliver_binary(
            io.BytesIO(text.encode()),
            save_filename=export.file_name,
            mime_type=export.media_type,
            open_method="download",
        )

    if screen.state.access.browser is None:
        _ask_name(screen, export, export.file_name)
    else:
        screen.in_background(lambda: export.make(None), download)


def _ask_name(screen: Inspector, export: _Export, name: str) -> None:
    access = screen.state.access

    def choices(typed: str) -> list[Choice]:
        entries = access.entries(typed)[:MAX_LISTED]
        folders = [Choice(each, "folder", None, each) for each, is_folder in entries if is_folder]
        if not typed or os.path.isdir(access.path(typed)):  # noqa: PTH112 (Path's can raise)
            return folders
        note = "exists" if os.path.lexists(access.path(typed)) else "new file"
        return [Choice(typed, note, partial(_confirm, screen, export, typed)), *folders]

    screen.app.push_screen(Chooser("Save as", choices, value=name, placeholder="A path"))


def _confirm(screen: Inspector, export: _Export, name: str) -> None:
    path = screen.state.access.path(name)

    def write() -> None:
        screen.say(f"Writing {name}…")
        screen.in_background(
            lambda: write_atomically(path, export.make(path)),
            lambda _: screen.say(f"Saved {name}."),
        )

    origins = [slot.pipeline.origin for slot in screen.state.slots if slot.pipeline]
    if os.path.realpath(path) in {os.path.realpath(each.path) for each in origins if each.path}:
        screen.say(f"{name} is the file of an open model, which is never written over.", "error")
    elif os.path.lexists(path):
        choices = [
            Choice("No, choose another name", "", partial(_ask_name, screen, export, name)),
            Choice("Yes, overwrite it", "", write),
        ]
        screen.app.push_screen(Chooser(f"Overwrite {name}?", partial(matching, choices)))
    else:
        write()
