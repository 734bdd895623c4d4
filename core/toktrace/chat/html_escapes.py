"""Finding text that a template escaped for HTML, so that the model reads `&lt;` for `<`.

Jinja does that under `|e`, and also to any string that `+` joins to one marked `|safe`.
"""

from __future__ import annotations

import re
from typing import NamedTuple

from toktrace.chat.prompt import Prompt

FIX = "Take `|safe`, `|e` and `|escape` out of the template, or join with ~ in place of +."
_CHARACTERS = {"&lt;": "<", "&gt;": ">", "&amp;": "&", "&#34;": '"', "&#39;": "'"}
_ESCAPE = re.compile("|".join(_CHARACTERS).encode())


class HtmlEscape(NamedTuple):
    written: str
    character: str
    byte: int


def html_escape(prompt: Prompt) -> HtmlEscape | None:
    """The first escape in a prompt that neither its chat nor its template spells out."""
    if not _ESCAPE.search(prompt.data):
        return None
    given = repr(prompt.chat) + prompt.template
    places = [
        HtmlEscape(written, character, prompt.data.index(written.encode()))
        for written, character in _CHARACTERS.items()
        if written in prompt.text and written not in given
    ]
    return min(places, key=lambda place: place.byte, default=None)
