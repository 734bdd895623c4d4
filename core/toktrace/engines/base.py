"""The interface of a real engine, and turning its import errors, errors and panics into ours."""

from __future__ import annotations

import importlib
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import metadata
from operator import attrgetter
from pathlib import Path
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline

END_OPTIONS = ("post_processor.add_bos_token", "post_processor.add_eos_token")
_LONGEST_CAUSE = 300


class NoEngineError(TokenizerError):
    """No real engine can be called for this tokenizer."""


class EngineError(TokenizerError):
    """The real engine refused a file or a text, or panicked."""


class Engine:
    """A real engine, loaded with one tokenizer. Nothing in a subclass tokenizes."""

    package: str
    """The name that it is installed under."""
    notes: tuple[str, ...] = ()
    """What toktrace set up for the engine, which agreement therefore does not check."""
    converted: Pipeline | None = None
    """If this is a later version than the home engine: the tokenizer as that version reads it."""
    older_builds: tuple[Pipeline, ...] = ()
    """If this may be an older build of the home engine: the ways in which those read the file."""
    can_decode = True

    @property
    def label(self) -> str:
        return label_of(self.package)

    def encode(self, text: str, flags: EncodeFlags) -> list[int]:
        raise NotImplementedError

    def decode(self, ids: list[int], skip_special: bool) -> str:
        raise NotImplementedError

    def close(self) -> None:
        """End its process, if it has one."""


def label_of(package: str) -> str:
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return package


def require(module: str, install: str = "") -> Any:
    """Import an engine. `install` is its name for pip, if that is not the module's."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        state = "is not installed" if error.name == package else f"cannot be imported ({error})"
        raise NoEngineError(f"{package} {state}; run: pip install {install or package}") from None


def require_names(package: str, module: Any, *dotted_names: str) -> None:
    """Refuse a version of an engine that lacks part of the interface that is called."""
    for name in dotted_names:
        try:
            attrgetter(name)(module)
        except AttributeError:
            raise NoEngineError(
                f"{label_of(package)} has no {name}; run: pip install --upgrade {package}"
            ) from None


@contextmanager
def engine_errors(context: str = "") -> Iterator[None]:
    """Whatever an engine raises becomes an EngineError. A panic in Rust is not an Exception."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit, TokenizerError):
        raise
    except BaseException as error:
        cause = " ".join(str(error).split())[:_LONGEST_CAUSE] or type(error).__name__
        panicked = "it panicked: " if type(error).__name__ == "PanicException" else ""
        raise EngineError(context + panicked + cause) from None


def load_errors(package: str) -> AbstractContextManager[None]:
    """As `engine_errors`, while the engine loads a tokenizer."""
    return engine_errors(f"{label_of(package)} refuses this tokenizer: ")


def file_of(pipeline: Pipeline) -> Path:
    path = pipeline.origin.path
    if path is None or not Path(path).is_file():
        raise NoEngineError(f"it has no file that {pipeline.origin.engine} could read")
    return Path(path)


def check_changes(pipeline: Pipeline, possible: Collection[str]) -> None:
    """Refuse a changed option that the engine cannot be given. Indexes in names are ignored."""
    for name, _ in pipeline.changes:
        if ".".join(part for part in name.split(".") if not part.isdigit()) not in possible:
            raise NoEngineError(f"{pipeline.origin.engine} has no way to set {name}")


def bos_eos_flags(pipeline: Pipeline) -> tuple[bool, bool]:
    """Whether BOS and EOS are asked for, in the formats that leave that to the caller."""
    settings = pipeline.post_processor[0].settings() if pipeline.post_processor else {}
    return bool(settings.get("add_bos_token")), bool(settings.get("add_eos_token"))
