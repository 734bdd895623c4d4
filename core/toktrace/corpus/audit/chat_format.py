"""How a template lays out a chat, learned from fixed short chats so that every process agrees."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from toktrace.base.errors import TokenizerError
from toktrace.base.sequences import common_prefix_length
from toktrace.chat import Chat, Prompt, try_render
from toktrace.corpus.audit.controls import ControlIds
from toktrace.corpus.labels.encoded import TrainingEncoder
from toktrace.corpus.labels.markers import Marker

_QUESTION, _ANSWER, _THOUGHT = "Where is the harbour", "Past the bridge", "Look at the map"
_USER, _ASSISTANT = (
    {"role": "user", "content": _QUESTION},
    {"role": "assistant", "content": _ANSWER},
)
_SYSTEM = {"role": "system", "content": "Be brief"}
_PER_CHAT = ("tools", "documents", "add_generation_prompt", "continue_final_message")
_MAX_FORMATS = 64


class ChatFormat:
    """The headers and separators of one template. Each is empty if it renders none of our chats."""

    def __init__(
        self, encoder: TrainingEncoder, controls: ControlIds, variables: Mapping[str, Any]
    ) -> None:
        self._encoder, self._controls, self._variables = encoder, controls, variables
        self._keeps: dict[str, bool] = {}

    def _render(self, *messages: Mapping[str, Any], is_open: bool = False) -> Prompt | None:
        if not self._encoder.pipeline.origin.chat_templates:
            return None
        chat = Chat(messages, {**self._variables, "add_generation_prompt": is_open})
        return try_render(self._encoder.pipeline, chat, masks=True)

    def text_of(self, chat: Chat) -> str:
        """The chat's prompt, or nothing if the template fails."""
        return prompt.text if (prompt := try_render(self._encoder.pipeline, chat)) else ""

    def _text(self, *messages: Mapping[str, Any], is_open: bool = False) -> str:
        return prompt.text if (prompt := self._render(*messages, is_open=is_open)) else ""

    def _ids(self, text: str, start: int, end: int) -> list[int]:
        """The ids of the tokens that lie wholly between two characters of a text."""
        try:
            encoded = self._encoder.encode(text)
        except TokenizerError:
            return []
        first, last = len(text[:start].encode()), len(text[:end].encode())
        spans = zip(encoded.ids, *encoded.edges, strict=True)
        return [id_ for id_, a, b in spans if first <= a and b <= last]

    @cached_property
    def _asked(self) -> str:
        return self._text(_USER, is_open=True)

    @cached_property
    def two_turns(self) -> str:
        return self._text(_USER, _ASSISTANT, _USER, _ASSISTANT)

    @cached_property
    def prompt_tail(self) -> tuple[bytes, list[int]]:
        """What follows the question at inference: `<|im_end|>\\n<|im_start|>assistant\\n`."""
        _, found, tail = self._asked.rpartition(_QUESTION)
        start = len(self._asked) - len(tail)
        return (
            (tail.encode(), self._ids(self._asked, start, len(self._asked))) if found else (b"", [])
        )

    @cached_property
    def generation_prompt(self) -> str:
        """What `add_generation_prompt` adds: `<|im_start|>assistant\\n`."""
        closed = self._text(_USER)
        is_added = closed and self._asked.startswith(closed)
        return self._asked[len(closed) :] if is_added else ""

    @cached_property
    def opener(self) -> Marker | None:
        """The generation prompt's ids, less whitespace at its ends."""
        end = len(self._asked)
        ids = self._controls.stripped(
            self._ids(self._asked, end - len(self.generation_prompt), end)
        )
        return Marker(ids) if ids else None

    @cached_property
    def separator(self) -> Marker | None:
        """The ids that stand between every question and its answer."""
        text = self.two_turns
        if text.count(_QUESTION) < 2 or text.count(_ANSWER) < 2:
            return None
        first, last = (
            self._ids(text, find(_QUESTION) + len(_QUESTION), find(_ANSWER))
            for find in (text.find, text.rfind)
        )
        ids = self._controls.stripped(first[: common_prefix_length(first, last)])
        return Marker(ids) if ids else None

    @cached_property
    def headers(self) -> tuple[str, str]:
        """All the text before a later question, and before a first answer."""
        after_question = self.two_turns.partition(_QUESTION)[2]
        before_answer, _, rest = after_question.partition(_ANSWER)
        return (rest.partition(_QUESTION)[0], before_answer) if _QUESTION in rest else ("", "")

    def keeps_reasoning(self, key: str) -> bool:
        """Whether a last answer's reasoning is written, from this key or from within `content`."""
        if key not in self._keeps:
            thought = (
                f"<think>\n{_THOUGHT}\n</think>\n\n{_ANSWER}" if key == "content" else _THOUGHT
            )
            self._keeps[key] = _THOUGHT in self._text(_USER, {**_ASSISTANT, key: thought})
        return self._keeps[key]

    @cached_property
    def rewrites_history(self) -> tuple[bool, bool]:
        """Whether a finished turn changes as the chat goes on: with no system message, and with."""
        return self._rewrites([]), self._rewrites([_SYSTEM])

    def _rewrites(self, start: Sequence[Mapping[str, Any]]) -> bool:
        short = self._render(*start, _USER, _ASSISTANT)
        long = self._render(*start, _USER, _ASSISTANT, _USER, _ASSISTANT)
        return bool(short and long) and history_change(short, long) is not None


def history_change(short: Prompt | None, long: Prompt | None) -> int | None:
    """The first byte, up to the end of the short chat's last answer, that the long one changes."""
    if short is None or long is None or short.mask is None or not short.mask.spans:
        return None
    same = common_prefix_length(short.data, long.data)
    return same if same < short.mask.spans[-1].byte_span[1] else None


class ChatFormats:
    """One format for each set of a row's template variables, such as `enable_thinking`."""

    def __init__(self, encoder: TrainingEncoder, controls: ControlIds) -> None:
        self._encoder, self._controls = encoder, controls
        self._known: dict[str, ChatFormat] = {}

    def of(self, prompt: Prompt | None) -> ChatFormat:
        """The format for a prompt's template and variables, or else for the default template."""
        given = prompt.chat.variables.items() if prompt else ()
        variables = {
            k: v for k, v in given if k not in _PER_CHAT and prompt and k in prompt.template
        }
        if prompt:
            variables["chat_template"] = prompt.template
        key = repr([hash(v) if k == "chat_template" else (k, v) for k, v in variables.items()])
        if key not in self._known:
            if len(self._known) >= _MAX_FORMATS:
                self._known.clear()
            self._known[key] = ChatFormat(self._encoder, self._controls, variables)
        return self._known[key]
