"""Everything that the screen shows, as one immutable value."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast

from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.incremental import IncrementalEncoding
from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.alignment import Span
from toktrace_app.tui.access import Access
from toktrace_app.tui.buffer import Buffer
from toktrace_app.tui.jobs import JobName, Result
from toktrace_app.tui.launch import Mode, ModelSpec
from toktrace_app.tui.sight import Pick, Sight

if TYPE_CHECKING:
    from toktrace.pipeline.trace import PipelineTrace
    from toktrace.tracefile.saved import SavedPipeline

LETTERS = "ABCD"
Focus = Literal["editor", "models", "details"]
Severity = Literal["information", "warning", "error"]


class Notice(NamedTuple):
    text: str
    severity: Severity = "information"


class Seek(NamedTuple):
    """A search for the difference that lies `steps` after a byte, or before it if negative."""

    from_byte: int
    steps: int


@dataclass(frozen=True, eq=False)
class Slot:
    """One model's place on the screen. Its model stays until the `incoming` one has loaded."""

    key: int
    spec: ModelSpec | None = None
    original: Pipeline | None = None
    pipeline: Pipeline | None = None
    incoming: ModelSpec | None = None
    progress: str = ""
    saved_from: Path | None = None
    """The trace file, if this model is only what a trace recorded of it."""
    shared_settings: tuple[tuple[str, str], ...] = ()
    """Settings meant for every model that they fit. Loading leaves those that did not."""

    # The rest follows from the above and the text; see `settle`.
    inputs: Hashable = None
    document: IncrementalEncoding | None = None
    data: bytes = b""
    """The text that the model is given. In a chat it is what the template made."""
    whole: Sight | None = None
    """Every token, where they cannot be had a part at a time."""
    sight: Sight | None = None
    token_count: int | None = None
    awaited: Span | None = None
    """What would take too long between two keys. Until it is encoded, `sight` is provisional."""
    is_behind: bool = False
    """Whether `sight` is of an older text, while pasted ids or a chat are read again."""
    problem: str | None = None

    @property
    def saved(self) -> SavedPipeline | None:
        return cast("SavedPipeline", self.pipeline) if self.saved_from else None

    def tracing(self, text: str, parse_special: bool) -> PipelineTrace:
        from toktrace.pipeline.trace import PipelineTrace

        assert self.pipeline is not None
        return (
            self.saved.tracing
            if self.saved
            else PipelineTrace(self.pipeline, text, EncodeFlags(False, parse_special))
        )


@dataclass(frozen=True, eq=False)
class State:
    buffer: Buffer = field(default_factory=Buffer)
    mode: Mode = "text"
    parked: Mapping[Mode, Buffer] = field(default_factory=dict)
    """The texts of the other modes."""
    previous_text: str | None = None
    slots: tuple[Slot, ...] = ()
    recent_models: tuple[str, ...] = ()
    flags: EncodeFlags = DEFAULT_FLAGS
    shows_marks: bool = True
    access: Access = field(default_factory=Access)
    theme: str | None = None
    needs_a_model: bool = False
    """Whether the app was started for models, none of which has loaded yet."""

    active: int = 0
    pick: Pick | None = None
    """The selected token of the active model. With none, the selection follows the caret."""
    seek: Seek | None = None
    reach_bytes: int = 512
    """How far on each side of the selection the panes can show."""

    focus: Focus = "editor"
    is_zoomed: bool = False
    tab: str = "why"
    cursor: int | None = None
    """The chosen row of the details. With none, the tab chooses."""
    is_hunting: bool = False
    query: str = ""
    is_searching: bool = False

    is_painted: bool = False
    """Until the first paint only the models load, so that nothing delays the first tokens."""
    results: Mapping[JobName, Result] = field(default_factory=dict)
    """The latest answer of each job, which may be to an older question."""
    fatal_error: str | None = None
    """Why none of the models named at the start could be opened."""
    notices: tuple[Notice, ...] = ()
    """What this change has to tell the user. The next state starts with none."""

    @property
    def slot(self) -> Slot | None:
        return self.slots[self.active] if self.slots else None

    def letter(self, slot: Slot) -> str:
        return LETTERS[self.slots.index(slot)]

    def answer(self, kind: str, slot: Slot | None = None) -> Any:
        result = self.results.get((kind, slot.key if slot else None))
        return result and result.value

    def saying(self, text: str, severity: Severity = "information") -> State:
        return replace(self, notices=(*self.notices, Notice(text, severity)))

    def with_slot(self, key: int, **changes: Any) -> State:
        slots = (replace(slot, **changes) if slot.key == key else slot for slot in self.slots)
        return replace(self, slots=tuple(slots))

    @property
    def spot(self) -> int:
        """The byte of the models' text that the panes are centred on."""
        if self.pick:
            return self.pick[0]
        if self.mode == "chat":
            return self._caret_in_prompt()
        start, end = self.buffer.selected_span
        if start < end:
            return min(self.buffer.caret, end - 1)
        # While typing, what matters is the character just typed, not the one after it.
        return start if self.buffer.has_moved else max(0, start - 1)

    def _caret_in_prompt(self) -> int:
        """A template may rewrite a message, so the words before the caret are looked for."""
        before = self.buffer.data[max(0, self.buffer.caret - 32) : self.buffer.caret]
        words = re.split(rb'"|\\.', before)[-1]
        found = self.slot.data.find(words) if self.slot and words.strip() else -1
        return 0 if found < 0 else found + len(words) - 1

    def window(self, slot: Slot) -> Span:
        """What to encode for a slot. It moves in strides, so that results outlast a small move."""
        stride = self.reach_bytes // 4
        middle = min(self.spot, len(slot.data)) // stride * stride
        start, end = middle - self.reach_bytes, middle + stride + self.reach_bytes
        return max(0, start), min(len(slot.data), end)


Change = Callable[[State], State]
