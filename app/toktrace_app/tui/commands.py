"""Every command, once. The keys, the command palette and the help are all made from this."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from toktrace_app.tui import clipboard, models, modes, selection, themes
from toktrace_app.tui.buffer import Buffer
from toktrace_app.tui.details.tabs import TABS
from toktrace_app.tui.intents import Effect, Intent, dialog, setting
from toktrace_app.tui.launch import Mode
from toktrace_app.tui.selection import editing
from toktrace_app.tui.state import Change, State


class Command(NamedTuple):
    """A key that types something belongs to the editor while the editor has the focus."""

    name: str
    keys: str
    title: str
    intent: Intent


def _toggle(field: str, title: str = "") -> Change:
    def change(state: State) -> State:
        value = not getattr(state, field)
        told = f"{title or field} is {'on' if value else 'off'}."
        return setting(**{field: value})(state).saying(told)

    return change


def _tab(name: str) -> Change:
    return lambda state: replace(
        state,
        tab=name,
        focus="details",
        cursor=state.cursor if state.tab == name else None,
    )


def _mode(mode: Mode | None) -> Change:
    return partial(modes.switch, mode=mode)


def _step(steps: int) -> Change:
    return partial(selection.step_token, steps=steps)


def _seek(steps: int) -> Change:
    return partial(selection.seek_difference, steps=steps)


def _toggle_flag(name: str) -> Change:
    def change(state: State) -> State:
        flags = state.flags.flipped(name)
        told = f"{name} is {'on' if getattr(flags, name) else 'off'}."
        return replace(state, flags=flags).saying(told)

    return change


def _next_model(steps: int) -> Change:
    return lambda state: selection.activate(state, state.active + steps)


def _merge_step(steps: int) -> Intent:
    return (
        lambda state: state if state.tab == "why" else replace(state, tab="why", cursor=None),
        Effect(lambda screen: screen.perform(screen.details.move(steps))),
    )


def _hunt(state: State) -> State:
    is_hunting = not (state.is_hunting and state.tab == "diff")
    return replace(state, is_hunting=is_hunting, tab="diff", focus="details", cursor=None)


def _close(state: State) -> State:
    return models.close(state, state.slot.key) if state.slot else state


def _restore(state: State) -> State:
    if (text := state.previous_text) is None:
        return state.saying("No text has been displaced.")
    return modes.try_text(state, text)


_SEARCH = _tab("vocabulary"), setting(is_searching=True, query="", cursor=None)
_SELECT_ALL = editing(lambda buffer: buffer.select(0, len(buffer.data)))

GROUPS: dict[str, list[Command]] = {
    "Anywhere": [
        Command("help", "f1 ?", "Help", dialog("help.show")),
        Command("palette", "ctrl+p :", "Search all commands", dialog("palette.commands")),
        Command("browse", "escape", "Browse the tokens", setting(focus="models")),
        Command("edit", "i", "Edit the text", setting(focus="editor")),
        Command("models", "f2 m", "Open a model: sample, file or hub id", dialog("picker.pick")),
        Command("export", "ctrl+s e", "Export the trace", dialog("export.choose_format")),
        Command("zoom", "f4 z", "Zoom the pane in use", _toggle("is_zoomed", "Zoom")),
        Command("light", "t", "Switch between light and dark", themes.toggle_light),
        Command("theme", "", "Choose a theme", dialog("palette.themes")),
        Command("quit", "ctrl+q q", "Quit", Effect(lambda screen: screen.app.exit())),
    ],
    "Text": [
        Command("open", "ctrl+o", "Open a text file", dialog("text.open_file")),
        Command("code-point", "ctrl+k", "Type any code point", dialog("text.code_point")),
        Command("undo", "ctrl+z", "Undo", editing(Buffer.undo)),
        Command("redo", "ctrl+y ctrl+shift+z", "Redo", editing(Buffer.redo)),
        Command("select-all", "ctrl+a", "Select all", _SELECT_ALL),
        Command("copy", "ctrl+c", "Copy the selection; with none, quit", Effect(clipboard.copy)),
        Command("cut", "ctrl+x", "Cut", Effect(clipboard.cut)),
        Command("paste", "ctrl+v", "Paste what was copied here", Effect(clipboard.paste_own)),
        Command("next-mode", "f3", "Switch between text, ids and chat", _mode(None)),
        Command("mode-text", "", "Tokenize text", _mode("text")),
        Command("mode-ids", "", "Read pasted ids", _mode("ids")),
        Command("mode-chat", "", "Render a chat with the model's template", _mode("chat")),
        Command("restore", "", "Restore the text that was last displaced", _restore),
    ],
    "Tokens": [
        Command("next-token", "right down l j", "Next token", _step(1)),
        Command("previous-token", "left up h k", "Previous token", _step(-1)),
        Command("page-down", "pagedown", "Twenty tokens on", _step(20)),
        Command("page-up", "pageup", "Twenty tokens back", _step(-20)),
        Command("first", "home g", "First token", partial(selection.go_to_end, direction=-1)),
        Command("last", "end G", "Last token", partial(selection.go_to_end, direction=1)),
        Command("explain", "enter", "Explain this word", _tab("why")),
        Command("next-step", "]", "Next merge", _merge_step(1)),
        Command("previous-step", "[", "Previous merge", _merge_step(-1)),
        Command("next-difference", "n", "Next difference", _seek(1)),
        Command("previous-difference", "N", "Previous difference", _seek(-1)),
        Command("search", "/", "Search the vocabulary", _SEARCH),
        Command("copy-ids", "y", "Copy the selected ids", clipboard.copying("selected ids")),
        Command("copy-all-ids", "Y", "Copy all ids", clipboard.copying("ids")),
        Command("copy-pieces", "", "Copy all pieces, as JSON", clipboard.copying("pieces")),
    ],
    "Models": [
        Command("next-model", "tab", "Next model", _next_model(1)),
        Command("previous-model", "shift+tab", "Previous model", _next_model(-1)),
        Command("close", "x", "Close this model, or cancel its loading", _close),
        Command("add-special", "s", "Toggle add_special (BOS, [CLS])", _toggle_flag("add_special")),
        Command("parse-special", "S", "Toggle parse_special", _toggle_flag("parse_special")),
        Command("marks", "M", "Toggle the marks of settings", _toggle("shows_marks", "Marking")),
        Command("hunt", "H", "Hunt for a text on which they differ", _hunt),
        Command("load-saved", "L", "Load the models of a saved trace", models.load_saved),
        Command("set", "o", "Change an option by name", dialog("option.choose")),
        Command("beside", "b", "Put a copy beside the original", models.put_beside_original),
        Command("reset", "r", "Reset this model's options", models.reset_options),
    ],
    "Tabs": [
        Command(f"tab-{tab.name}", str(number), f"Show {tab.title}", _tab(tab.name))
        for number, tab in enumerate(TABS.values(), 1)
    ],
}

COMMANDS = {command.name: command for group in GROUPS.values() for command in group}
BY_KEY = {key: command for command in COMMANDS.values() for key in command.keys.split()}

_KEY_NAMES = {
    "escape": "Esc", "pagedown": "PgDn", "pageup": "PgUp",
    "left": "←", "right": "→", "up": "↑", "down": "↓",
}  # fmt: skip


def shown_keys(command: Command) -> list[str]:
    keys = command.keys.split()
    return [key if len(key) == 1 else _KEY_NAMES.get(key, key.title()) for key in keys]
