"""What the real engines have in common, and how they are called without trusting them."""

from __future__ import annotations

import importlib
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib import metadata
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
    """What it was not left to work out for itself, and so what agreement does not prove."""

    @property
    def label(self) -> str:
        return label_of(self.package)

    def encode(self, text: str, flags: EncodeFlags) -> list[int]:
        raise NotImplementedError

    def decode(self, ids: list[int], skip_special: bool) -> str:
        raise NotImplementedError


def label_of(package: str) -> str:
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return package


def require(module: str, install: str = "toktrace[engines]") -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        state = "is not installed" if error.name == package else f"cannot be imported ({error})"
        raise NoEngineError(f"{package} {state}; run: pip install '{install}'") from None


@contextmanager
def engine_errors(context: str = "") -> Iterator[None]:
    """Whatever an engine raises becomes an EngineError. A panic in Rust is not an Exception."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit, TokenizerError):
        raise
    except BaseException as error:
        cause = " ".join(str(error).split())[:_LONGEST_CAUSE] or type(error).__name__
        panicked = "it panicked: " * (type(error).__name__ == "PanicException")
        raise EngineError(context + panicked + cause) from None


def refusals(package: str) -> AbstractContextManager[None]:
    """Guards the loading of a tokenizer."""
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


def wanted_ends(pipeline: Pipeline) -> tuple[bool, bool]:
    """Whether BOS and EOS are asked for, in the formats that leave that to the caller."""
    settings = pipeline.post_processor[0].settings() if pipeline.post_processor else {}
    return bool(settings.get("add_bos_token")), bool(settings.get("add_eos_token"))
