"""What the session tells the user, and how an error becomes such a notice."""

from __future__ import annotations

import os
from enum import Enum, auto
from typing import Literal, NamedTuple

from toktrace import TokenizerError
from toktrace.services.basics import bounded

Severity = Literal["information", "warning", "error"]


class Remedy(Enum):
    """What the user could do next. Each front offers it in its own way, as a key or a button."""

    UNDO = auto()
    TEXT_MODE = auto()
    OPEN_MODEL = auto()
    CLOSE_MODEL = auto()
    RESET_OPTIONS = auto()
    LOAD_SAVED = auto()
    OPEN_DATASET = auto()
    AUDIT_OPTIONS = auto()
    RESTART_AUDIT = auto()


class Notice(NamedTuple):
    text: str
    severity: Severity = "information"
    remedy: Remedy | None = None


def error_notice(error: Exception) -> Notice:
    """A bug is shown where it happened, so that the text survives. TOKTRACE_DEBUG raises it."""
    if isinstance(error, TokenizerError):
        return Notice(str(error), "error")
    if os.environ.get("TOKTRACE_DEBUG"):
        raise error
    cause = bounded(f"{type(error).__name__}: {error}")
    return Notice(f"toktrace has a bug here ({cause}); please report it", "error")
