"""Ways to get text into the editor besides typing it."""

from __future__ import annotations

from functools import partial

from toktrace.report.wording import clipped, counted
from toktrace.services.basics import DecodedText
from toktrace_app.session import code_points, modes
from toktrace_app.session.choices import Choice, file_choices
from toktrace_app.session.notices import Remedy
from toktrace_app.session.selection import editing
from toktrace_app.terminal import terminal_text
from toktrace_app.tui.clipboard import inserting
from toktrace_app.tui.intents import Effect, Host, Intent, Prompt, focusing, menu, notice


def choose_code_point(host: Host) -> None:
    texts: dict[Choice, str] = {}

    def choices(query: str) -> list[Choice]:
        texts.clear()
        for text in code_points.search(query):
            shown = terminal_text.fit(terminal_text.visible(text), 9)
            name = code_points.name(text) if len(text) == 1 else ""
            texts[Choice(f"{shown} {name}", code_points.number(text))] = text
        return list(texts)

    def accept(choice: Choice) -> Intent:
        return focusing("editor"), inserting(texts[choice])

    placeholder = "U+200B, or several: 65 301, or a name: zwj, snowman"
    host.ask(Prompt("Type any code point", choices, accept, "", placeholder))


def choose_file(host: Host) -> None:
    access = host.state.access
    access.path(".")  # A browser user with no shared folder is told so here.

    def show(name: str, found: DecodedText) -> None:
        told = (
            notice(found.notice) if found.notice else notice(f"Opened {name}.", remedy=Remedy.UNDO)
        )
        host.perform((focusing("editor"), editing(lambda b: b.replace_all(found.text)), told))

    def accept(choice: Choice) -> Intent:
        read = partial(access.read_text, choice.label)
        return Effect(lambda host: host.store.run_task(read, partial(show, choice.label)))

    choices = partial(file_choices, access)
    host.ask(Prompt("Open a text file", choices, accept, "", "A path; Tab completes"))


def restore(host: Host) -> None:
    intents: dict[Choice, Intent] = {
        Choice(f"{number}  {clipped(text, 48)}", counted(len(text), "character")): partial(
            modes.try_text, text=text
        )
        for number, text in enumerate(modes.earlier_texts(host.state), 1)
    }
    if len(intents) > 1:
        host.ask(menu("Restore a text", intents))
    else:
        host.perform(next(iter(intents.values()), notice("There is no earlier text to restore.")))
