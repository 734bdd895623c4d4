"""Everything that a front shows, as one immutable value."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from toktrace.report.wording import model_letter
from toktrace.services.basics import DEFAULT_FLAGS, EncodeFlags, Span
from toktrace.services.encodings import Encoding
from toktrace.services.open_models import LiveModel, Model, SavedModel
from toktrace.services.token_window import TokenPlace, TokenWindow
from toktrace.services.windows import NO_WINDOWS, WindowOptions
from toktrace_app.session.access import Access
from toktrace_app.session.buffer import Buffer, Revision
from toktrace_app.session.jobs import Job
from toktrace_app.session.launch import DatasetSpec, Mode, ModelSpec, Settings, TextMode
from toktrace_app.session.notices import Notice, Remedy, Severity

if TYPE_CHECKING:
    from toktrace.services.dataset_rows import RowEncoding
    from toktrace.services.open_datasets import FindingKey, OpenDataset

T = TypeVar("T")
Question = Job[T] | Notice | None
"""The job that gives an answer, or why there is none, or None while its inputs are awaited."""


class Tab(Enum):
    WHY = "Why"
    PIPELINE = "Pipeline"
    ROUND_TRIP = "Round trip"
    DIFF = "Diff"
    FINDINGS = "Findings"
    OPTIONS = "Options"
    VOCABULARY = "Vocabulary"
    FIGURES = "Figures"
    PAIR = "Pair"


class Seek(NamedTuple):
    """A search for the difference that lies `steps` after a byte, or before it if negative."""

    from_byte: int
    steps: int


class Inputs(NamedTuple):
    """All that a model's tokens depend on."""

    model: Model
    mode: Mode
    flags: EncodeFlags
    revision: Revision


class DatasetView(NamedTuple):
    """The open dataset, and the user's place in it."""

    spec: DatasetSpec
    data: OpenDataset | Notice
    """Or why it can be read no longer."""
    row_number: int = 1
    side: int | None = None
    """Of a preference pair. With None, each model shows the side that its finding is about."""
    chosen: FindingKey | None = None
    """The finding whose rows are stepped through. With None, all flagged rows are."""
    left_mode: TextMode = "text"
    """What the editor was in, and goes back to."""


class Pair(NamedTuple):
    """A second text, a length limit, and the user's place among the windows that they make."""

    other: Buffer | None = None
    """The text that is not the editor's, if there are two."""
    is_second: bool = False
    """Whether the editor's is the second."""
    limits: WindowOptions = NO_WINDOWS
    window_index: int = 0


@dataclass(frozen=True, eq=False)
class Slot:
    """One of the models side by side. Its `model` stays until the `incoming` one has loaded."""

    key: int
    spec: ModelSpec | None = None
    original: Model | None = None
    """The model before any option was changed."""
    model: Model | None = None
    incoming: ModelSpec | None = None
    progress: str = ""
    shared_settings: Settings = ()
    """Settings meant for every model that they fit. Loading leaves those that did not."""
    flags: EncodeFlags = DEFAULT_FLAGS

    # The rest is computed from `inputs`, by encoding.py, and is dropped when they change.
    inputs: Inputs | None = None
    encoding: Encoding | None = None
    data: bytes = b""
    """The text that the tokens' spans count. In a chat it is what the template made."""
    window: TokenWindow | None = None
    token_count: int | None = None
    pending_span: Span | None = None
    """What is being encoded in the background, because it would take too long between keys."""
    problem: Notice | None = None
    """Why the model has no tokens for this input."""
    row: RowEncoding | None = None
    """In a dataset, the encoding again, with its labels."""
    focus: TokenPlace | None = None
    """In a dataset, the token that is selected until the user selects another."""

    @property
    def is_modified(self) -> bool:
        """Whether an option or a flag is not as the original has it."""
        original = self.original
        return original is not None and (
            self.model is not original or self.flags != original.default_flags
        )

    @property
    def live(self) -> LiveModel | None:
        return self.model if isinstance(self.model, LiveModel) else None

    @property
    def saved(self) -> SavedModel | None:
        return self.model if isinstance(self.model, SavedModel) else None


@dataclass(frozen=True, eq=False)
class State:
    buffer: Buffer = field(default_factory=Buffer)
    mode: Mode = "text"
    inactive_buffers: Mapping[Mode, Buffer] = field(default_factory=dict)
    dataset: DatasetView | None = None
    """While it is the mode, `buffer` is empty and every text is an inactive one."""
    pair: Pair = field(default_factory=Pair)
    previous_text: str | None = None
    """The last text that an example or a given text replaced."""
    other_texts: tuple[str, ...] = ()
    """Texts that were typed in other apps, which ran at the same time."""
    slots: tuple[Slot, ...] = ()
    recent_models: tuple[str, ...] = ()
    flags: EncodeFlags = DEFAULT_FLAGS
    """The command line's, which a model starts with. Each slot has its own."""
    shows_marks: bool = True
    access: Access = field(default_factory=Access)
    theme: str | None = None

    active: int = 0
    selected_token: TokenPlace | None = None
    """Of the active model. With none, the selection follows the caret."""
    seek: Seek | None = None
    reach_bytes: int = 512
    """How far on each side of the selection the front can show tokens."""

    tab: Tab = Tab.WHY
    is_hunting: bool = False
    query: str = ""
    """What the vocabularies are searched for."""
    chosen_match: int = 0
    """Which of the active model's matches is explained."""

    needs_a_model: bool = False
    """Whether the session was started for named models, none of which has loaded yet."""
    fatal_error: str | None = None
    """Why none of them could be opened."""
    is_painted: bool = False
    """Until the front's first paint only the models load, so that nothing delays the tokens."""
    results: Mapping[Job[object], object] = field(default_factory=dict)
    progress: Mapping[Job[object], object] = field(default_factory=dict)
    stopped_jobs: frozenset[Job[object]] = frozenset()
    """Those that are needed, but that the user has stopped."""
    notices: tuple[Notice, ...] = ()
    """What the front has yet to tell the user."""

    @property
    def slot(self) -> Slot | None:
        return self.slots[self.active] if self.slots else None

    @property
    def text_mode(self) -> TextMode:
        """The editor's mode, also while a dataset is on show in its place."""
        if self.mode != "dataset":
            return self.mode
        return self.dataset.left_mode if self.dataset else "text"

    @property
    def is_rendered(self) -> bool:
        """Whether each model makes its own text, so that spans do not count the editor's."""
        return self.mode in ("chat", "dataset")

    @property
    def is_tab_per_model(self) -> bool:
        return self.tab is not Tab.DIFF and (self.tab is not Tab.FIGURES or self.mode == "dataset")

    def find_slot(self, key: int) -> Slot | None:
        return next((slot for slot in self.slots if slot.key == key), None)

    def letter(self, slot: Slot) -> str:
        return model_letter(self.slots.index(slot))

    def outcome(self, question: Question[T]) -> T | Notice | None:
        """The answer, or why there is none, or None while it is being worked out."""
        if isinstance(question, Job):
            return cast("T | Notice | None", self.results.get(question))
        return question

    def with_notice(
        self, text: str, severity: Severity = "information", remedy: Remedy | None = None
    ) -> State:
        return replace(self, notices=(*self.notices, Notice(text, severity, remedy)))

    def with_slot(self, key: int, **changes: Any) -> State:
        slots = (replace(slot, **changes) if slot.key == key else slot for slot in self.slots)
        return replace(self, slots=tuple(slots))

    @property
    def cursor_byte(self) -> int:
        """The byte of the models' text that the views are centred on."""
        if self.selected_token:
            return self.selected_token.byte
        if self.slot and self.slot.focus:
            return self.slot.focus.byte
        if self.mode == "chat":
            return self._caret_in_prompt()
        start, end = self.buffer.selected_span
        if start < end:
            return min(self.buffer.caret, end - 1)
        # While typing, what matters is the character just typed, not the one after it.
        return start if self.buffer.has_moved else max(0, start - 1)

    def _caret_in_prompt(self) -> int:
        """A template may rewrite a message, so the words before the caret are searched for."""
        before = self.buffer.data[max(0, self.buffer.caret - 32) : self.buffer.caret]
        words = re.split(rb'"|\\.', before)[-1]
        found = self.slot.data.find(words) if self.slot and words.strip() else -1
        return 0 if found < 0 else found + len(words) - 1


Change = Callable[[State], State]
