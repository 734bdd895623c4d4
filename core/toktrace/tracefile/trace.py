"""What one model did to one text, whether it is computed now or was read from a trace file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from toktrace.base.component import Frozen
from toktrace.pipeline.window_options import NO_WINDOWS, WindowOptions

if TYPE_CHECKING:
    from toktrace.chat import TokenOrigin
    from toktrace.doctor.finding import Finding
    from toktrace.explain.round_trip import RoundTrip
    from toktrace.explain.setting_effects import SettingEffect
    from toktrace.pipeline.flags import EncodeFlags
    from toktrace.pipeline.info import ModelInfo
    from toktrace.pipeline.pipeline import Phase
    from toktrace.pipeline.record import StageOutput
    from toktrace.pipeline.tokens import Token, Tokens
    from toktrace.pipeline.trace import DecoderOutput, Word
    from toktrace.pipeline.windows import WindowsView


class StageInfo(NamedTuple):
    phase: Phase
    name: str
    kind: str | None
    """None stands for a phase that has no stage, whose absence is often the fault."""
    settings: Mapping[str, Any] = {}


class ModelTrace(Protocol):
    """`LiveTrace` works each member out when it is first read. `SavedTrace` has them recorded."""

    @property
    def model(self) -> ModelInfo: ...

    @property
    def text(self) -> str:
        """What the model encoded: in a chat, the prompt that its template made."""

    @property
    def flags(self) -> EncodeFlags: ...

    @property
    def tokens(self) -> Tokens: ...

    @property
    def origins(self) -> Sequence[TokenOrigin] | None:
        """In a chat, where each token came from."""

    @property
    def has_exact_origins(self) -> bool:
        """False if the template rewrites messages so that their text cannot be followed."""

    @property
    def stages(self) -> Sequence[StageInfo]:
        """Every stage, in the order in which they run."""

    @property
    def text_stages(self) -> Sequence[StageOutput]:
        """The output of each stage before the model."""

    @property
    def model_tokens(self) -> Sequence[Token]:
        """The tokens before the post-processor."""

    @property
    def words(self) -> Sequence[Word]: ...

    @property
    def first_words(self) -> Sequence[Word]:
        """`words`, perhaps without some that come again."""

    @property
    def opening(self) -> ModelTrace:
        """What to show in depth: this, or the trace of the start of a long text, on its own."""

    def words_in(self, start: int, end: int) -> Sequence[Word]:
        """The words that overlap a byte span or, if it is empty, that touch it."""

    def decoding(self, ids: list[int]) -> Sequence[DecoderOutput]:
        """The pieces after each decoder. Empty if these ids were not recorded."""

    @property
    def decoded(self) -> str: ...

    @property
    def round_trip(self) -> RoundTrip: ...

    @property
    def effects(self) -> Sequence[SettingEffect]:
        """What flipping each prefix, suffix or special-token setting would change."""

    @property
    def findings(self) -> Sequence[Finding]: ...

    @property
    def record(self) -> dict[str, Any]:
        """This model's part of a trace file."""


class ModelWindows(Frozen):
    """What one model is given for a pair or a truncated text."""

    model: ModelInfo
    windows: WindowsView
    texts: Sequence[ModelTrace]
    """Each text of a pair alone, or the one text with its first window for its tokens."""
    same_cut: Mapping[str, Any] = field(default_factory=dict)
    """For one text, the model's options that would cut it as the call's max_length did."""


class TextTrace(NamedTuple):
    """One input under several models: the content of a trace file."""

    text: str
    """In a chat, the messages as JSON."""
    flags: EncodeFlags
    """The first model's. Each of the others may have its own."""
    is_chat: bool
    models: Sequence[ModelTrace]
    left_out: Sequence[str] = ()
    """For each model that was meant to be here, its name and why it is not."""
    shared_folder: str | None = None
    """The `--root` of the server that made it, as that was typed."""
    windows: Sequence[ModelWindows] = ()
    """With a pair or a max length, each model's. `text` and `models` are then of the first text."""

    @property
    def window_options(self) -> WindowOptions:
        return self.windows[0].windows.options if self.windows else NO_WINDOWS
