"""Export the trace, or a changed model: to a file, the clipboard or a browser's downloads."""

from __future__ import annotations

import io
import os
from functools import partial

from toktrace.services.basics import write_atomically
from toktrace_app.session import exports
from toktrace_app.session.choices import MAX_LISTED, Choice
from toktrace_app.session.exports import Copied, Export
from toktrace_app.tui import clipboard
from toktrace_app.tui.intents import Effect, Host, Intent, Prompt, menu, notice


def choose_format(host: Host) -> None:
    available = exports.available(host.state, host.store.post)
    deliver = _ask_name if host.state.access.browser is None else _download
    intents: dict[Choice, Intent] = {
        Choice(export.title, export.purpose): Effect(partial(deliver, export=export))
        for export in available.values()
    }
    if markdown := available.get("markdown"):
        copy = clipboard.copying(lambda _: Copied(markdown.make(None), "the trace as Markdown"))
        intents[Choice("Copy Markdown", "to the clipboard")] = copy
    hint = "Only a text or a chat has a trace to export." if host.state.mode == "ids" else ""
    host.ask(menu("Export", intents, hint))


def _download(host: Host, export: Export) -> None:
    def send(text: str) -> None:
        host.app.deliver_binary(
            io.BytesIO(text.encode()),
            save_filename=export.file_name,
            mime_type=export.media_type,
            open_method="download",
        )

    host.store.run_task(partial(export.make, None), send)


def _ask_name(host: Host, export: Export, name: str = "") -> None:
    access = host.state.access

    def choices(typed: str) -> list[Choice]:
        entries = access.entries(typed)[:MAX_LISTED]
        folders = [Choice(each, "folder", False) for each, is_folder in entries if is_folder]
        if not typed or access.is_folder(typed):
            return folders
        note = "exists" if os.path.lexists(access.path(typed)) else "new file"
        return [Choice(typed, note), *folders]

    def accept(choice: Choice) -> Intent:
        return Effect(partial(_confirm, export=export, name=choice.label))

    host.ask(Prompt("Save as", choices, accept, "", "A path", name or export.file_name))


def _confirm(host: Host, export: Export, name: str) -> None:
    path = exports.writable_path(host.state, name)

    def write(host: Host) -> None:
        host.perform(notice(f"Writing {name}…"))
        host.store.run_task(
            lambda: write_atomically(path, export.make(path)),
            lambda _: host.perform(notice(f"Saved {name}.")),
        )

    if os.path.lexists(path):
        again = Effect(partial(_ask_name, export=export, name=name))
        answers = {
            Choice("No, choose another name"): again,
            Choice("Yes, overwrite it"): Effect(write),
        }
        host.ask(menu(f"Overwrite {name}?", answers))
    else:
        write(host)
