"""The one table of keys. The key bar, the help, the palette and docs/keys.md are made from it."""

from __future__ import annotations

from enum import Enum

from textual import events

from toktrace_app.session.notices import Notice, Remedy
from toktrace_app.session.state import Tab


class Group(Enum):
    """The keys of the last three belong to one pane, and there they come before all others."""

    GENERAL = "General"
    TEXT = "Text"
    TOKENS = "Tokens"
    MODELS = "Models"
    PAIR = "Pairs and windows"
    DATASET = "Datasets"
    TABS = "Tabs"
    EDITOR = "In the editor; with Shift, a move selects"
    LIST = "In a tab"
    SEARCH = "In the search field"

    @property
    def is_local(self) -> bool:
        return self in (Group.EDITOR, Group.LIST, Group.SEARCH)


_GENERAL, _TEXT, _TOKENS, _MODELS, _PAIR, _DATASET, _TABS, _EDITOR, _LIST, _SEARCH = Group
_KEY_NAMES = {
    "escape": "Esc", "pagedown": "PgDn", "pageup": "PgUp",
    "left": "←", "right": "→", "up": "↑", "down": "↓",
}  # fmt: skip


class Command(Enum):
    """Each has a group, keys as Textual names them, a title and perhaps a word for the key bar."""

    HELP = _GENERAL, "f1 ?", "Help", "help"
    PALETTE = _GENERAL, "ctrl+p :", "Search all commands", "commands"
    BROWSE = _GENERAL, "escape", "Browse the tokens", "browse"
    EDIT = _GENERAL, "i", "Edit the text", "edit"
    OPEN_MODEL = (
        _GENERAL,
        "f2 m",
        "Open a model (file, preset, hub id or sample) or a saved trace",
        "models",
    )
    EXPORT = _GENERAL, "ctrl+s e", "Export the trace, or a changed model", "export"
    ZOOM = _GENERAL, "f4 z", "Zoom the pane in use", "zoom"
    TOGGLE_LIGHT = _GENERAL, "t", "Switch between light and dark"
    THEME = _GENERAL, "", "Choose a theme"
    QUIT = _GENERAL, "ctrl+q q", "Quit", "quit"

    OPEN_TEXT = _TEXT, "ctrl+o", "Open a text file", "open text"
    CODE_POINT = _TEXT, "ctrl+k", "Type any code point, by number or by name", "any character"
    UNDO = _TEXT, "ctrl+z", "Undo", "undo"
    REDO = _TEXT, "ctrl+y ctrl+shift+z", "Redo"
    SELECT_ALL = _TEXT, "ctrl+a", "Select all"
    COPY = _TEXT, "ctrl+c", "Copy the selection; with none, quit"
    CUT = _TEXT, "ctrl+x", "Cut"
    PASTE = _TEXT, "ctrl+v", "Paste what was copied here"
    NEXT_MODE = _TEXT, "f3", "Switch between text, ids, chat and an open dataset", "ids/chat"
    TEXT_MODE = _TEXT, "", "Tokenize text"
    IDS_MODE = _TEXT, "", "Read pasted ids"
    CHAT_MODE = _TEXT, "", "Render a chat with the model's template"
    RESTORE = _TEXT, "", "Restore a text that was replaced"

    PREVIOUS_TOKEN = _TOKENS, "left up h k", "Previous token"
    NEXT_TOKEN = _TOKENS, "right down l j", "Next token", "token"
    TOKENS_BACK = _TOKENS, "pageup", "Twenty tokens back"
    TOKENS_ON = _TOKENS, "pagedown", "Twenty tokens on"
    FIRST_TOKEN = _TOKENS, "home g", "First token"
    LAST_TOKEN = _TOKENS, "end G", "Last token"
    EXPLAIN = _TOKENS, "enter", "Explain this word", "why"
    PREVIOUS_MERGE = _TOKENS, "[", "Previous merge"
    NEXT_MERGE = _TOKENS, "]", "Next merge", "step"
    NEXT_DIFFERENCE = _TOKENS, "n", "Next difference", "next difference"
    PREVIOUS_DIFFERENCE = _TOKENS, "N", "Previous difference"
    SEARCH = _TOKENS, "/", "Search the vocabulary", "search"
    COPY_SELECTED_IDS = _TOKENS, "y", "Copy the selected ids", "copy"
    COPY_IDS = _TOKENS, "Y", "Copy all ids"
    COPY_PIECES = _TOKENS, "", "Copy all pieces, as JSON"

    NEXT_MODEL = _MODELS, "tab", "Next model", "model"
    PREVIOUS_MODEL = _MODELS, "shift+tab", "Previous model"
    CLOSE_MODEL = _MODELS, "x", "Cancel a model's loading, or else close this model"
    ADD_SPECIAL = _MODELS, "s", "Toggle this model's add_special (BOS, [CLS])"
    PARSE_SPECIAL = _MODELS, "S", "Toggle this model's parse_special"
    MARKS = _MODELS, "M", "Toggle the marks of settings"
    HUNT = _MODELS, "H", "Hunt for a text on which two models differ", "hunt"
    LOAD_SAVED = _MODELS, "L", "Load the models of a saved trace"
    SET_OPTION = _MODELS, "o", "Change an option by name"
    BESIDE_ORIGINAL = _MODELS, "b", "Put a copy beside the original", "beside original"
    RESET_OPTIONS = _MODELS, "r", "Reset this model's options and flags", "reset"

    OTHER_TEXT = _PAIR, "ctrl+t p", "Add a second text, or edit the other one", "second text"
    REMOVE_SECOND_TEXT = _PAIR, "P", "Remove the second text"
    SET_LIMIT = _PAIR, "w", "Set the max length, the stride or what is cut", "max length"
    PREVIOUS_WINDOW = _PAIR, "<", "Previous window"
    NEXT_WINDOW = _PAIR, ">", "Next window", "window"

    OPEN_DATASET = _DATASET, "ctrl+d d", "Open a dataset, and audit it", "dataset"
    PREVIOUS_FLAGGED = _DATASET, "F", "Previous flagged row"
    NEXT_FLAGGED = _DATASET, "f", "Next flagged row", "flagged"
    PREVIOUS_DATA_ROW = _DATASET, ",", "Previous row of the dataset"
    NEXT_DATA_ROW = _DATASET, ".", "Next row of the dataset", "row"
    GO_TO_ROW = _DATASET, "#", "Go to a row by its number", "go to"
    SWITCH_SIDE = _DATASET, "c", "Switch between chosen and rejected", "other side"
    AUDIT_OPTION = _DATASET, "a", "Change an option of the audit", "options"
    TOGGLE_AUDIT = _DATASET, "X", "Stop the audit, or start it again", "stop/start"
    DATASET_MODE = _DATASET, "", "Show the open dataset"
    EDIT_ROW = _DATASET, "", "Edit a copy of this row's text"
    CLOSE_DATASET = _DATASET, "", "Close the dataset"

    SHOW_WHY = _TABS, "1", "Show Why"
    SHOW_PIPELINE = _TABS, "2", "Show Pipeline"
    SHOW_ROUND_TRIP = _TABS, "3", "Show Round trip"
    SHOW_DIFF = _TABS, "4", "Show Diff"
    SHOW_FINDINGS = _TABS, "5", "Show Findings"
    SHOW_OPTIONS = _TABS, "6", "Show Options"
    SHOW_VOCABULARY = _TABS, "7", "Show Vocabulary"
    SHOW_FIGURES = _TABS, "8", "Show Figures"
    SHOW_PAIR = _TABS, "9", "Show Pair", "tabs"

    CHAR_LEFT = _EDITOR, "left", "A character left"
    CHAR_RIGHT = _EDITOR, "right", "A character right"
    WORD_LEFT = _EDITOR, "ctrl+left alt+left", "A word left"
    WORD_RIGHT = _EDITOR, "ctrl+right alt+right", "A word right"
    LINE_UP = _EDITOR, "up", "A row up"
    LINE_DOWN = _EDITOR, "down", "A row down"
    PAGE_UP = _EDITOR, "pageup", "A page up"
    PAGE_DOWN = _EDITOR, "pagedown", "A page down"
    LINE_START = _EDITOR, "home", "To the start of the line"
    LINE_END = _EDITOR, "end", "To the end of the line"
    TEXT_START = _EDITOR, "ctrl+home", "To the start of the text"
    TEXT_END = _EDITOR, "ctrl+end", "To the end of the text"
    DELETE_LEFT = _EDITOR, "backspace", "Delete a character on the left"
    DELETE_RIGHT = _EDITOR, "delete", "Delete a character on the right"
    DELETE_WORD_LEFT = _EDITOR, "ctrl+backspace alt+backspace ctrl+w", "Delete a word on the left"
    DELETE_WORD_RIGHT = _EDITOR, "ctrl+delete", "Delete a word on the right"
    DELETE_TO_LINE_START = _EDITOR, "ctrl+u", "Delete to the start of the line"

    PREVIOUS_ROW = _LIST, "up k", "Previous row"
    NEXT_ROW = _LIST, "down j", "Next row", "choose"
    ROWS_BACK = _LIST, "pageup", "A page of rows back"
    ROWS_ON = _LIST, "pagedown", "A page of rows on"
    FIRST_ROW = _LIST, "home", "First row"
    LAST_ROW = _LIST, "end", "Last row"
    PREVIOUS_TAB = _LIST, "left h", "Previous tab"
    NEXT_TAB = _LIST, "right l", "Next tab", "tabs"
    USE_ROW = _LIST, "enter space", "Apply the fix, change the option or open the example", "use"

    END_SEARCH = _SEARCH, "enter escape", "Stop typing", "done"
    DELETE_FROM_SEARCH = _SEARCH, "backspace", "Delete a character"
    CLEAR_SEARCH = _SEARCH, "ctrl+u", "Clear the search", "clear"

    def __init__(self, group: Group, keys: str, title: str, hint: str = "") -> None:
        self.group, self.keys, self.title, self.hint = group, keys.split(), title, hint

    @property
    def shown_keys(self) -> list[str]:
        """`Ctrl+←`, `Esc`, `g`."""
        return [
            key if len(key) == 1 else "+".join(_KEY_NAMES.get(p, p.title()) for p in key.split("+"))
            for key in self.keys
        ]

    @property
    def from_anywhere(self) -> str:
        """What to press whichever pane has the focus. In the editor a letter would be typed."""
        key = self.shown_keys[0]
        return f"Esc, {key}" if len(key) == 1 or key == "Enter" else key


TAB_COMMANDS = dict(zip(Tab, (each for each in Command if each.group is _TABS), strict=True))
_BY_KEY = {
    (each.group if each.group.is_local else None, key): each
    for each in Command
    for key in each.keys
}
_REMEDIES = {
    Remedy.UNDO: (Command.UNDO, "brings your text back"),
    Remedy.TEXT_MODE: (Command.NEXT_MODE, "leads back to the text"),
    Remedy.OPEN_MODEL: (Command.OPEN_MODEL, "opens one"),
    Remedy.CLOSE_MODEL: (Command.CLOSE_MODEL, "closes one"),
    Remedy.RESET_OPTIONS: (Command.RESET_OPTIONS, "resets it"),
    Remedy.LOAD_SAVED: (Command.LOAD_SAVED, "loads the trace's models"),
    Remedy.OPEN_DATASET: (Command.OPEN_DATASET, "opens one"),
    Remedy.AUDIT_OPTIONS: (Command.AUDIT_OPTION, "changes the audit's options"),
    Remedy.RESTART_AUDIT: (Command.TOGGLE_AUDIT, "starts it again"),
}


def find_command(key: str, local_group: Group | None = None) -> Command | None:
    return _BY_KEY.get((local_group, key))


def typed_character(event: events.Key) -> str | None:
    """Unlike `Key.is_printable`, this lets a keyboard's no-break spaces and joiners through."""
    text = event.character
    if not text or min(text) < " " or text == "\x7f" or event.key.startswith(("alt+", "ctrl+")):
        return None
    return text


def worded(notice: Notice) -> str:
    """A notice's text, and the key for its remedy."""
    if notice.remedy is None:
        return notice.text
    command, effect = _REMEDIES[notice.remedy]
    return f"{notice.text} {command.from_anywhere} {effect}."
