"""Telling a black box's name from a model's. Nothing here opens one."""

from __future__ import annotations

import os
import re

_MODEL_FILE = re.compile(r"://[^/]+/.*\.(?:json|gguf|model|txt|tiktoken|spm)(?:$|[?#])", re.I)


def is_black_box(name: str) -> bool:
    """A file of that name comes first, so a shell's `*` cannot turn a file's name into a command.

    The hub's URLs are models, and the URL of a model's file elsewhere is not taken for a server.
    """
    if name.startswith(("exec:", "ids:")):
        return not os.path.lexists(name)
    if not name.lower().startswith(("http://", "https://")):
        return False
    from toktrace.sources.hub_urls import is_hub_url

    return not (is_hub_url(name) or _MODEL_FILE.search(name) or os.path.lexists(name))
