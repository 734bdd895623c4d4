"""Ways to get text into the editor besides typing it."""

from __future__ import annotations

from functools import partial

from toktrace.base.errors import TokenizerError
from toktrace.base.reading import DecodedText, read_text
from toktrace_app.terminal import terminal_text
from toktrace_app.tui import code_points
from toktrace_app.tui.dialogs.chooser import Choice, Chooser
from toktrace_app.tui.intents import setting
from toktrace_app.tui.screen import Inspector
from toktrace_app.tui.selection import editing

MAX_LISTED = 200


def code_point(screen: Inspector) -> None:
    def insert(text: str) -> None:
        screen.perform((setting(focus="editor"), editing(lambda buffer: buffer.insert(text))))

    def choices(query: str) -> list[Choice]:
        return [
            Choice(
                f"{terminal_text.fit(terminal_text.visible(text), 9)} "
                f"{code_points.name(text[0]) * (len(text) == 1)}",
                code_points.number(text),
                partial(insert, text),
            )
            for text in code_points.search(query)
        ]

    placeholder = "U+200B, or several: 65 301, or a name: zwj, snowman"
    screen.app.push_screen(Chooser("Type any code point", choices, placeholder=placeholder))


def open_file(screen: Inspector) -> None:
    access = screen.state.access
    access.path(".")  # A browser user with no shared folder is told so here.

    def read(name: str) -> DecodedText:
        path = access.path(name)
        if path.exists() and not path.is_file():
            raise TokenizerError(f"{name}: is not an ordinary file")
        return read_text(path)

    def show(name: str, found: DecodedText) -> None:
        opened = editing(lambda buffer: buffer.replace_all(found.text))
        screen.perform((setting(focus="editor"), opened))
        screen.say(found.notice or f"Opened {name}. ^Z brings the old text back.")

    def choice(name: str, is_folder: bool = False) -> Choice:
        action = partial(screen.in_background, partial(read, name), partial(show, name))
        return Choice(name, "folder" * is_folder, None if is_folder else action, name)

    def choices(typed: str) -> list[Choice]:
        found = [choice(*entry) for entry in access.entries(typed)[:MAX_LISTED]]
        return found or [choice(typed)] * bool(typed)

    screen.app.push_screen(
        Chooser("Open a text file", choices, placeholder="A path; Tab completes")
    )
