"""The models that a session holds: loaded ones, and those that a saved trace recorded."""

from __future__ import annotations

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING

from toktrace.base.errors import TokenizerError
from toktrace.pipeline.config_keys import setting_text
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.incremental import IncrementalEncoding
from toktrace.pipeline.info import ModelInfo, model_info
from toktrace.pipeline.pipeline import Pipeline
from toktrace.pipeline.window_options import WindowOptions
from toktrace.services.encodings import Encoding, LiveEncoding, SavedEncoding
from toktrace.sources.resolve import Confinement, Progress, open_source

if TYPE_CHECKING:
    from toktrace.doctor.finding import Finding
    from toktrace.doctor.scope import Scope
    from toktrace.tracefile.saved_trace import SavedTrace, TraceFile
    from toktrace.tracefile.trace import ModelTrace, ModelWindows


class Model(ABC):
    """Each method raises TokenizerError for an input that the model has no answer to."""

    info: ModelInfo
    files: tuple[str, ...]
    """The files that it was read from."""
    default_flags = DEFAULT_FLAGS
    """For a saved model, those that it was recorded with."""

    @property
    def typed_changes(self) -> tuple[tuple[str, str], ...]:
        """The `--set` names and values that make this model from its file."""
        return tuple((name, setting_text(name, value)) for name, value in self.info.changes)

    @abstractmethod
    def encoding(self, data: bytes, flags: EncodeFlags) -> Encoding:
        """This encodes nothing yet, so it is quick."""

    @abstractmethod
    def chat_encoding(self, messages: str, flags: EncodeFlags) -> Encoding:
        """Of the prompt that the model's template makes of messages in JSON."""

    @abstractmethod
    def trace(self, text: str, flags: EncodeFlags, *, is_chat: bool) -> ModelTrace: ...

    @abstractmethod
    def windows(
        self, text: str, flags: EncodeFlags, options: WindowOptions, *, is_chat: bool
    ) -> ModelWindows: ...

    @abstractmethod
    def file_findings(self) -> list[Finding]: ...


class LiveModel(Model):
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, self.info, self.files = pipeline, model_info(pipeline), pipeline.origin.files

    def encoding(self, data: bytes, flags: EncodeFlags) -> Encoding:
        return LiveEncoding(IncrementalEncoding(self.pipeline, data.decode(), flags), data)

    def chat_encoding(self, messages: str, flags: EncodeFlags) -> Encoding:
        from toktrace.services.traces import chat_prompt

        prompt = chat_prompt(self.pipeline, messages)
        incremental = IncrementalEncoding(self.pipeline, prompt.text, flags)
        return LiveEncoding(incremental, prompt.data, prompt)

    def trace(self, text: str, flags: EncodeFlags, *, is_chat: bool) -> ModelTrace:
        from toktrace.services.traces import trace_model

        return trace_model(self.pipeline, text, flags, is_chat=is_chat)

    def windows(
        self, text: str, flags: EncodeFlags, options: WindowOptions, *, is_chat: bool
    ) -> ModelWindows:
        from toktrace.services.traces import model_windows, trace_model

        return model_windows(trace_model(self.pipeline, text, flags, is_chat=is_chat), options)

    def file_findings(self) -> list[Finding]:
        from toktrace.doctor.examine import file_findings

        return file_findings(self.pipeline)

    def examined_scope(self, *, has_text: bool) -> Scope:
        from toktrace.doctor.scope import scope

        return scope(self.pipeline, has_text=has_text)


class SavedModel(Model):
    def __init__(self, trace: SavedTrace) -> None:
        self._trace, self.info, self.files = trace, trace.model, (str(trace.file.path),)
        self.default_flags = trace.flags

    def encoding(self, data: bytes, flags: EncodeFlags) -> Encoding:
        return SavedEncoding(self.trace(data.decode(), flags, is_chat=False))

    def chat_encoding(self, messages: str, flags: EncodeFlags) -> Encoding:
        return SavedEncoding(self.trace(messages, flags, is_chat=True))

    def trace(self, text: str, flags: EncodeFlags, *, is_chat: bool) -> SavedTrace:
        file = self._trace.file
        if (flags, is_chat) == (self._trace.flags, file.is_chat):
            if text == file.text:
                return self._trace
            if self._trace.second and text == file.window_options.pair:
                return self._trace.second
        raise self._other_input()

    def windows(
        self, text: str, flags: EncodeFlags, options: WindowOptions, *, is_chat: bool
    ) -> ModelWindows:
        trace = self.trace(text, flags, is_chat=is_chat)
        if trace.windows is None or options != trace.file.window_options:
            raise self._other_input()
        return trace.windows

    def _other_input(self) -> TokenizerError:
        name = self.info.origin.name
        return TokenizerError(f"{name} comes from a saved trace, which holds only its own input.")

    def file_findings(self) -> list[Finding]:
        """A trace lists them with those of its text, where its encoding gives them."""
        return []

    def source(self, confined: Confinement | None) -> str:
        """What loads the model itself."""
        from toktrace.tracefile.replay import source_to_load

        return source_to_load(self._trace, confined)


def open_model(
    source: str,
    preset: str | None = None,
    pattern: str | None = None,
    progress: Progress | None = None,
    confined: Confinement | None = None,
) -> LiveModel:
    return LiveModel(
        open_source(source, preset=preset, pattern=pattern, progress=progress, confined=confined)
    )


def is_rank_file(path: Path) -> bool:
    """Whether it is tiktoken's kind, which does not say how to split text. Reads only its start."""
    from toktrace.formats.detection import kind_of
    from toktrace.formats.file import ModelFile

    return kind_of(ModelFile(path)) == "ranks"


def open_saved(path: Path) -> tuple[TraceFile, list[SavedModel]]:
    """Reads this one file, and loads no model."""
    from toktrace.tracefile.saved_trace import TraceFile

    file = TraceFile(path)
    return file, list(map(SavedModel, file.models))


def combined_findings(*parts: list[Finding]) -> list[Finding]:
    """Those of a file and then of a text, as one list with the worst first."""
    filled = [part for part in parts if part]
    if len(filled) < 2:
        return filled[0] if filled else []
    from toktrace.doctor.examine import combined

    return combined(*filled)
