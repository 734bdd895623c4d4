"""What is kept from one run to the next: the text, the models and the theme."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, TypeVar, get_args

from toktrace_app.tui.launch import Mode, ModelSpec

FORMAT = "toktrace-session"
VERSION = 1
T = TypeVar("T")


@dataclass(frozen=True)
class Session:
    """Each mode has its own text. `previous_text` is the last that a given text displaced."""

    texts: dict[Mode, str] = field(default_factory=dict)
    previous_text: str | None = None
    mode: Mode = "text"
    models: tuple[ModelSpec, ...] = ()
    recent_models: tuple[str, ...] = ()
    theme: str | None = None


class _NewerVersionError(Exception):
    pass


class SessionStore:
    """Never writes over a file that it could not read. `problem` says what it did instead."""

    def __init__(self, path: Path | None = None) -> None:
        if path is None:
            from platformdirs import user_state_path

            path = user_state_path("toktrace", appauthor=False) / "session.json"
        self.path: Path | None = path
        self.problem: str | None = None

    def load(self) -> Session:
        path = self.path
        if path is None:
            return Session()
        try:
            try:
                return _parse(json.loads(path.read_bytes()))
            except _NewerVersionError:
                self.problem = f"{path} is from a newer toktrace, and is left as it is."
                self.path = path.with_stem(f"{path.stem}-v{VERSION}")
                return self.load()
            except (ValueError, TypeError, KeyError, RecursionError):
                names = (path.with_stem(f"{path.stem}-damaged-{n}") for n in count(1))
                kept = path.rename(next(name for name in names if not name.exists()))
                self.problem = f"The stored session was damaged. It is kept as {kept}."
        except FileNotFoundError:
            pass
        except OSError as error:
            self.problem = f"Cannot use {path} ({error.strerror}), so nothing will be kept."
            self.path = None
        return Session()

    def save(self, session: Session) -> None:
        """Raises TokenizerError. The folder is its owner's alone, as a text may be private."""
        from toktrace.base.writing import write_atomically

        if self.path is None:
            return
        with suppress(OSError):  # Writing then fails too, and says why.
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
        stored = {"format": FORMAT, "version": VERSION, **asdict(session)}
        write_atomically(self.path, json.dumps(stored))


def _parse(stored: Any) -> Session:
    if stored["format"] != FORMAT:
        raise ValueError("not a session")
    if stored["version"] > VERSION:
        raise _NewerVersionError
    if stored["mode"] not in get_args(Mode):
        raise ValueError("unknown mode")
    texts = _checked(stored["texts"], dict)
    return Session(
        texts={mode: _text(texts[mode]) for mode in get_args(Mode) if mode in texts},
        previous_text=_optional_text(stored["previous_text"]),
        mode=stored["mode"],
        models=tuple(map(_parse_model, _checked(stored["models"], list))),
        recent_models=tuple(
            _checked(name, str) for name in _checked(stored["recent_models"], list)
        ),
        theme=_optional_text(stored["theme"]),
    )


def _parse_model(stored: Any) -> ModelSpec:
    return ModelSpec(
        source=_checked(stored["source"], str),
        preset=_optional_text(stored["preset"]),
        pattern=_optional_text(stored["pattern"]),
        settings=tuple((_checked(k, str), _checked(v, str)) for k, v in stored["settings"]),
    )


def _optional_text(value: object) -> str | None:
    return None if value is None else _text(value)


def _text(value: object) -> str:
    # JSON can spell a lone surrogate, which is not text; encoding it raises ValueError.
    return _checked(value, str).encode().decode()


def _checked(value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}")
    return value
