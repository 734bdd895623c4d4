"""Whether Ollama would render a chat with the GGUF's template, as its server/images.go decides.

A model may have Go code named in its config, a Go template, and the GGUF's Jinja template. Between
the last two, Ollama takes the one that can do more. It tells thinking by parsing a template, which
is not done here, so where thinking decides the warning says "may".
"""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from itertools import product
from typing import Any

from toktrace.base.wording import quoted

_TOOL_RESULT = re.compile(
    r"""tool_response|tool_results|ipython|(?:role['"]\]|message\.role) == ['"]tool['"]"""
)
_GO_TOOL_RESULT = re.compile(r'eq \.Role "tool"|tool_response|TOOL_RESULTS')
_OFF = ("0", "f", "false")


def template_warning(config: Mapping[str, Any], go: str | None, jinja: str | None) -> str | None:
    """None if Ollama runs the GGUF's own template, or has none at all."""
    verb, switch = "renders", os.environ.get("OLLAMA_GO_TEMPLATE", "").strip().lower()
    is_harmony = config.get("model_family") in ("gptoss", "gpt-oss") and "<|start|>" in (go or "")
    if renderer := config.get("renderer"):
        other = f"its built-in renderer {quoted(str(renderer))}"
    elif go is None:
        return None
    else:
        other = "the model's Go template"
        if not (config.get("parser") or is_harmony):
            outcomes = {switch in _OFF} if switch else _prefers_jinja(go, jinja or "")
            if outcomes == {True}:
                return None
            verb = "may render" if True in outcomes else verb
    if jinja is None:
        return f"Ollama {verb} chats with {other}, which is not run here; the GGUF has no template"
    return f"Ollama {verb} chats with {other}, not with the GGUF's chat template that is used here"


def _prefers_jinja(go: str, jinja: str) -> set[bool]:
    """`shouldPreferChatTemplate`, for each way in which the two might support thinking."""

    def has(variable: str) -> bool:
        return re.search(rf"(?i)\{{\{{[^}}]*\.{variable}\b", go) is not None

    go_tools, jinja_tools = has("tools"), "tools" in jinja or "tool_call" in jinja
    go_results = go_tools and has("toolcalls") and bool(_GO_TOOL_RESULT.search(go))
    jinja_results = bool(
        re.search("tool_calls|assistant_tool_call", jinja) and _TOOL_RESULT.search(jinja)
    )
    outcomes = set()
    for go_thinks, jinja_thinks in product({False, has("thinking")}, {False, "think" in jinja}):
        go_can, jinja_can = (go_tools, go_thinks, has("suffix")), (jinja_tools, jinja_thinks, False)
        if sum(jinja_can) > sum(go_can):
            outcomes.add(jinja_results or not go_results)
        else:
            outcomes.add(go_can == jinja_can and go_tools and jinja_results and not go_results)
    return outcomes
