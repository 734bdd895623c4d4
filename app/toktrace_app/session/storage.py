"""session.json: the texts, the models and the theme, kept from one run to the next.

Several apps may share the file, so each writes only what it has changed since it last did:

    this app had   text "a", dark
    it now has     text "a", light      and writes   text "b", light
    the file has   text "b", dark

Where both changed a text, this app's is written and the other goes into `other_texts`.
"""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, TypeVar, get_args

from toktrace import TokenizerError
from toktrace.services.basics import EncodeFlags, write_atomically
from toktrace.services.windows import NO_WINDOWS, WindowOptions
from toktrace_app.session.launch import ModelSpec, TextMode

FORMAT = "toktrace-session"
VERSION = 1
MAX_RECENT_MODELS = 12
MAX_OTHER_TEXTS = 20
_LOCK_SECONDS = 5
T = TypeVar("T")


@dataclass(frozen=True)
class StoredSession:
    """The fields of `State` that are kept. Each mode has its own text."""

    texts: dict[TextMode, str] = field(default_factory=dict)
    previous_text: str | None = None
    mode: TextMode = "text"
    models: tuple[ModelSpec, ...] = ()
    recent_models: tuple[str, ...] = ()
    theme: str | None = None
    other_texts: tuple[str, ...] = ()
    paired_text: str | None = None
    """Of a pair, the one that is not in `texts`."""
    is_paired_first: bool = False
    limits: WindowOptions = NO_WINDOWS


class _NewerVersionError(Exception):
    pass


class SessionFile:
    """Never writes over a file that it could not read. `problem` says what it did instead."""

    def __init__(self, path: Path | None = None) -> None:
        if path is None:
            from platformdirs import user_state_path

            path = user_state_path("toktrace", appauthor=False) / "session.json"
        self.path: Path | None = path
        self.problem: str | None = None
        self._base = StoredSession()
        """What this app had when it last loaded or saved."""
        self._written: tuple[bytes, StoredSession] | None = None

    def load(self) -> StoredSession:
        self._base = self._read()
        return self._base

    def save(self, ours: StoredSession) -> StoredSession:
        """Gives what the file now holds. Raises TokenizerError."""
        from filelock import FileLock

        if self.path is None:
            return ours
        try:
            # A text may be private, so the folder and the file are their owner's alone.
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with FileLock(self.path.with_name("session.lock"), _LOCK_SECONDS):
                merged = _merged(self._base, ours, self._read())
                if self.path is None:
                    raise TokenizerError(self.problem)
                data = json.dumps({"format": FORMAT, "version": VERSION, **asdict(merged)}).encode()
                write_atomically(self.path, data, private=True)
        except OSError as error:
            cause = error.strerror or "another toktrace holds its lock"
            raise TokenizerError(f"{self.path}: cannot be written: {cause}") from None
        self._base, self._written = ours, (data, merged)
        return merged

    def _read(self) -> StoredSession:
        path = self.path
        if path is None:
            return StoredSession()
        try:
            data = path.read_bytes()
            if self._written and self._written[0] == data:
                return self._written[1]
            try:
                return parse_session(json.loads(data))
            except _NewerVersionError:
                self.problem = f"{path} is from a newer toktrace, and is left as it is."
                self.path = path.with_stem(f"{path.stem}-v{VERSION}")
                return self._read()
            except (ValueError, TypeError, KeyError, RecursionError):
                names = (path.with_stem(f"{path.stem}-damaged-{n}") for n in count(1))
                kept = path.rename(next(name for name in names if not name.exists()))
                self.problem = f"The stored session was damaged. It is kept as {kept}."
        except FileNotFoundError:
            pass
        except OSError as error:
            self.problem = f"Cannot use {path} ({error.strerror}), so nothing will be kept."
            self.path = None
        return self._base


def _merged(base: StoredSession, ours: StoredSession, theirs: StoredSession) -> StoredSession:
    """`theirs` with the changes that lead from `base` to `ours`."""
    others = list(theirs.other_texts)

    def value(old: T, our: T, their: T) -> T:
        return their if our == old else our

    def text(old: str | None, our: str | None, their: str | None) -> str | None:
        if our != old and old in others:  # This app has edited it since another set it aside.
            others.remove(old)
        if their and our != old != their:
            others.insert(0, their)
        return value(old, our, their)

    texts = {
        mode: kept
        for mode in get_args(TextMode)
        if (kept := text(*(each.texts.get(mode) for each in (base, ours, theirs)))) is not None
    }
    previous_text = text(base.previous_text, ours.previous_text, theirs.previous_text)
    paired_text = text(base.paired_text, ours.paired_text, theirs.paired_text)
    others = [each for each in others if each not in (*texts.values(), previous_text, paired_text)]
    recent = value(base.recent_models, ours.recent_models, theirs.recent_models)
    return StoredSession(
        texts,
        previous_text,
        value(base.mode, ours.mode, theirs.mode),
        value(base.models, ours.models, theirs.models),
        tuple(dict.fromkeys(recent + theirs.recent_models))[:MAX_RECENT_MODELS],
        value(base.theme, ours.theme, theirs.theme),
        tuple(dict.fromkeys(others))[:MAX_OTHER_TEXTS],
        paired_text,
        value(base.is_paired_first, ours.is_paired_first, theirs.is_paired_first),
        value(base.limits, ours.limits, theirs.limits),
    )


def parse_session(stored: Any) -> StoredSession:
    if stored["format"] != FORMAT:
        raise ValueError("not a session")
    if stored["version"] > VERSION:
        raise _NewerVersionError
    if stored["mode"] not in get_args(TextMode):
        raise ValueError("unknown mode")
    texts = _checked(stored["texts"], dict)
    limits = WindowOptions(*_checked(stored.get("limits", []), list))._replace(pair=None)
    limits.check()
    return StoredSession(
        texts={mode: _text(texts[mode]) for mode in get_args(TextMode) if mode in texts},
        previous_text=_optional_text(stored["previous_text"]),
        mode=stored["mode"],
        models=tuple(map(_parse_model, _checked(stored["models"], list))),
        recent_models=tuple(
            _checked(name, str) for name in _checked(stored["recent_models"], list)
        ),
        theme=_optional_text(stored["theme"]),
        other_texts=tuple(map(_text, _checked(stored.get("other_texts", []), list))),
        paired_text=_optional_text(stored.get("paired_text")),
        is_paired_first=_checked(stored.get("is_paired_first", False), bool),
        limits=limits,
    )


def _parse_model(stored: Any) -> ModelSpec:
    flags = stored.get("flags")
    return ModelSpec(
        source=_checked(stored["source"], str),
        preset=_optional_text(stored["preset"]),
        pattern=_optional_text(stored["pattern"]),
        settings=tuple((_checked(k, str), _checked(v, str)) for k, v in stored["settings"]),
        flags=None if flags is None else EncodeFlags(*(_checked(on, bool) for on in flags)),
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
