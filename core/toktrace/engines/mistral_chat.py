"""Calling mistral-common's own chat encoding, which uses no template."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from toktrace.engines.base import (
    EngineError,
    check_changes,
    engine_errors,
    file_of,
    label_of,
    load_errors,
    require,
    require_names,
)
from toktrace.engines.quiet import quietly
from toktrace.pipeline.pipeline import Pipeline

PACKAGE = "mistral-common"
_VERSIONED_NAME = re.compile(r"\.model\.v\d+(m\d+)?$")


def is_mistral_file(pipeline: Pipeline) -> bool:
    """A tekken.json, or a tokenizer.model.vN, whose name gives the version of its chat format."""
    origin = pipeline.origin
    return origin.format == "tekken" or bool(_VERSIONED_NAME.search(Path(origin.path or "").name))


class MistralChatEngine:
    def __init__(self, pipeline: Pipeline) -> None:
        """Raises NoEngineError or EngineError if mistral-common is absent or refuses the file."""
        check_changes(pipeline, ())
        with quietly():
            mistral = require("mistral_common.tokens.tokenizers.mistral", PACKAGE)
            self._requests = require("mistral_common.protocol.instruct.request", PACKAGE)
            require_names(PACKAGE, mistral, "ValidationMode.agnostic")
            with load_errors(PACKAGE):
                mode = mistral.ValidationMode.agnostic  # It lets any role end a chat.
                self._engine = mistral.MistralTokenizer.from_file(file_of(pipeline), mode)
        self.label = label_of(PACKAGE)

    def encode(
        self, messages: Sequence[Mapping[str, Any]], arguments: Mapping[str, Any]
    ) -> list[int]:
        """Raises EngineError for a chat that it refuses."""
        contents = (each["content"] for each in messages if isinstance(each.get("content"), list))
        for part in (part for content in contents for part in content):
            if isinstance(part, Mapping) and part.get("type") not in ("text", "thinking"):
                raise EngineError(f"{PACKAGE} is given no images or audio, which it would download")
        names = ("tools", "continue_final_message", "reasoning_effort")
        with quietly(), engine_errors(f"{self.label} refuses this chat: "):
            request = self._requests.ChatCompletionRequest.from_openai(
                [dict(message) for message in messages],
                **{name: arguments[name] for name in names if arguments.get(name)},
            )
            return list(self._engine.encode_chat_completion(request).tokens)
