"""A fault in one pane or job is shown there. The rest of the app, and the text, carry on."""

from __future__ import annotations

import os

from toktrace.base.errors import TokenizerError


def describe(error: Exception) -> str:
    """With TOKTRACE_DEBUG set, what is not the user's input's fault is raised instead."""
    if isinstance(error, TokenizerError):
        return str(error)
    if os.environ.get("TOKTRACE_DEBUG"):
        raise error
    return f"toktrace has a bug here ({type(error).__name__}: {error}); please report it"
