"""What each command of keys.py does. Those that belong to one pane are in that pane's module."""

from __future__ import annotations

from functools import partial

from toktrace_app.session import (
    datasets,
    exports,
    find_difference,
    models,
    modes,
    pairs,
    selection,
    tabs,
)
from toktrace_app.session.buffer import Buffer
from toktrace_app.session.choices import Choice
from toktrace_app.session.launch import Mode
from toktrace_app.session.selection import editing
from toktrace_app.session.state import Tab
from toktrace_app.tui import clipboard, themes
from toktrace_app.tui.dialogs import dataset, export, pair, palette, picker, text
from toktrace_app.tui.intents import Effect, Host, Intent, focusing, menu, notice
from toktrace_app.tui.keys import TAB_COMMANDS, Command

_PAGE_TOKENS = 20


def _toggle_zoom(host: Host) -> None:
    host.view.is_zoomed = not host.view.is_zoomed
    host.perform(notice(f"Zoom is {'on' if host.view.is_zoomed else 'off'}."))


def _quit(host: Host) -> None:
    """A browser tab's app stores nothing, so it asks before it throws a text away."""
    state, leave = host.state, Effect(lambda host: host.app.exit())
    buffers = (state.buffer, *state.inactive_buffers.values())
    if state.access.browser is None or not any(each.last_edit for each in buffers):
        host.perform(leave)
    else:
        intents: dict[Choice, Intent] = {Choice("Stay"): (), Choice("Quit", "and lose it"): leave}
        host.ask(menu("This tab's text is not kept", intents))


def _start_search(host: Host) -> None:
    host.view.focus, host.view.is_searching = "tabs", True


def _choose_option(host: Host) -> None:
    from toktrace_app.tui.dialogs.option import choose_option  # It imports every kind of stage.

    choose_option(host)


def _mode(mode: Mode) -> Intent:
    return partial(modes.switch, mode=mode), focusing("editor")


def _tab(tab: Tab) -> Intent:
    return partial(tabs.show, tab=tab), focusing("tabs")


INTENTS: dict[Command, Intent] = {
    Command.PALETTE: Effect(palette.choose_command),
    Command.BROWSE: focusing("models"),
    Command.EDIT: (selection.leave_dataset, focusing("editor")),
    Command.OPEN_MODEL: Effect(picker.choose_model),
    Command.EXPORT: Effect(export.choose_format),
    Command.ZOOM: Effect(_toggle_zoom),
    Command.TOGGLE_LIGHT: themes.toggle_light,
    Command.THEME: Effect(palette.choose_theme),
    Command.QUIT: Effect(_quit),
    Command.OPEN_TEXT: Effect(text.choose_file),
    Command.CODE_POINT: Effect(text.choose_code_point),
    Command.UNDO: editing(Buffer.undo),
    Command.REDO: editing(Buffer.redo),
    Command.SELECT_ALL: editing(lambda buffer: buffer.select(0, len(buffer.data))),
    Command.COPY: Effect(clipboard.copy),
    Command.CUT: Effect(clipboard.cut),
    Command.PASTE: Effect(clipboard.paste_own),
    Command.NEXT_MODE: (modes.switch_to_next, focusing("editor")),
    Command.TEXT_MODE: _mode("text"),
    Command.IDS_MODE: _mode("ids"),
    Command.CHAT_MODE: _mode("chat"),
    Command.RESTORE: Effect(text.restore),
    Command.PREVIOUS_TOKEN: partial(selection.step_token, steps=-1),
    Command.NEXT_TOKEN: partial(selection.step_token, steps=1),
    Command.TOKENS_BACK: partial(selection.step_token, steps=-_PAGE_TOKENS),
    Command.TOKENS_ON: partial(selection.step_token, steps=_PAGE_TOKENS),
    Command.FIRST_TOKEN: selection.go_to_first,
    Command.LAST_TOKEN: selection.go_to_last,
    Command.EXPLAIN: _tab(Tab.WHY),
    Command.NEXT_DIFFERENCE: partial(find_difference.step, steps=1),
    Command.PREVIOUS_DIFFERENCE: partial(find_difference.step, steps=-1),
    Command.SEARCH: (partial(tabs.search, query=""), Effect(_start_search)),
    Command.COPY_SELECTED_IDS: clipboard.copying(exports.copy_selected_ids),
    Command.COPY_IDS: clipboard.copying(exports.copy_ids),
    Command.COPY_PIECES: clipboard.copying(exports.copy_pieces),
    Command.NEXT_MODEL: lambda state: selection.activate(state, state.active + 1),
    Command.PREVIOUS_MODEL: lambda state: selection.activate(state, state.active - 1),
    Command.CLOSE_MODEL: models.close_active,
    Command.ADD_SPECIAL: partial(models.toggle_flag, name="add_special"),
    Command.PARSE_SPECIAL: partial(models.toggle_flag, name="parse_special"),
    Command.MARKS: models.toggle_marks,
    Command.HUNT: (tabs.toggle_hunt, focusing("tabs")),
    Command.LOAD_SAVED: models.load_saved,
    Command.SET_OPTION: Effect(_choose_option),
    Command.BESIDE_ORIGINAL: models.put_beside_original,
    Command.RESET_OPTIONS: models.reset_options,
    Command.OTHER_TEXT: (pairs.swap_texts, focusing("editor")),
    Command.REMOVE_SECOND_TEXT: pairs.remove_second_text,
    Command.SET_LIMIT: Effect(pair.choose_limit),
    Command.PREVIOUS_WINDOW: partial(pairs.step_window, steps=-1),
    Command.NEXT_WINDOW: partial(pairs.step_window, steps=1),
    Command.OPEN_DATASET: Effect(dataset.choose_dataset),
    Command.PREVIOUS_FLAGGED: partial(datasets.step_flagged, is_forwards=False),
    Command.NEXT_FLAGGED: partial(datasets.step_flagged, is_forwards=True),
    Command.PREVIOUS_DATA_ROW: partial(datasets.step_row, steps=-1),
    Command.NEXT_DATA_ROW: partial(datasets.step_row, steps=1),
    Command.GO_TO_ROW: Effect(dataset.choose_row),
    Command.SWITCH_SIDE: datasets.switch_side,
    Command.AUDIT_OPTION: Effect(dataset.choose_audit_option),
    Command.TOGGLE_AUDIT: datasets.toggle_audit,
    Command.DATASET_MODE: datasets.show_again,
    Command.EDIT_ROW: (datasets.edit_row_text, focusing("editor")),
    Command.CLOSE_DATASET: (datasets.close, focusing("editor")),
    **{command: _tab(tab) for tab, command in TAB_COMMANDS.items()},
}
