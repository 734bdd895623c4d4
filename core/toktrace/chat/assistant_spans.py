"""Find what the model itself would have to write of a prompt, for a template with no tags.

turns.py gives each assistant's turn, and turn_rules.py what to leave out at its two ends.
"""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from toktrace.chat.template import Rendering, Template, Variables
from toktrace.chat.turn_rules import EndTokens, TurnRules, as_written, learn_rules
from toktrace.chat.turns import Turn

Spans = list[tuple[int, int, int | None]]
"""(start, end, message index), in characters."""
_MAX_CACHED_RULES = 256
_MAX_RERENDERED_MESSAGES = 200
_NO_TURNS = "the template does not write each message by itself in a loop"
_PER_CHAT = ("tools", "documents", "add_generation_prompt")
_SPACE = re.compile(r"\s*")


class FoundMask(NamedTuple):
    source: str
    spans: Spans
    reason: str | None = None


class SpanFinder:
    """Finds one template's masks, and keeps the rules that it learns for each set of variables."""

    def __init__(self, template: Template, tokens: EndTokens) -> None:
        self._template, self._tokens = template, tokens
        self._known: dict[Any, tuple[TurnRules, list[str]]] = {}

    def mask(self, rendering: Rendering, variables: Variables) -> FoundMask:
        if self._template.has_tags:
            return FoundMask("tags", _tagged_spans(rendering))
        answers = [each for each in rendering.messages if each.get("role") == "assistant"]
        if not answers:
            return FoundMask("derived", [])
        if any(each.get("tool_responses") for each in answers):
            return _unknown("an assistant's message holds tool_responses, which it did not write")
        rules, prefixes = self.rules(variables)
        text = rendering.text
        turns = [turn for turn in rendering.turns() if turn.role == "assistant"]
        if not _tells_answers_apart(rendering, turns, rules):
            return self._by_shorter_chats(rendering, variables, rules)
        starts = self._starts(rendering, variables, turns, rules, prefixes)
        spans: Spans = []
        for turn, start in zip(turns, starts, strict=True):
            start = max(start, spans[-1][1]) if spans else start
            if start < (end := _end(text, start, turn.end, rules)):
                spans.append((start, end, turn.message_index))
        return FoundMask("derived", spans, rules.caveat)

    def rules(self, variables: Variables) -> tuple[TurnRules, list[str]]:
        """The turn rules for these variables, and their header prefixes. Both are cached."""
        names = self._template.names
        read = [item for item in variables.items() if item[0] in names and item[0] not in _PER_CHAT]
        key = repr(read), bool(variables["tools"])
        if key not in self._known:
            if len(self._known) >= _MAX_CACHED_RULES:
                self._known.clear()
            rules = learn_rules(self._template, variables, self._tokens)
            self._known[key] = rules, rules.prefixes()
        return self._known[key]

    def _starts(
        self,
        rendering: Rendering,
        variables: Variables,
        turns: list[Turn],
        rules: TurnRules,
        prefixes: list[str],
    ) -> list[int]:
        """Find where the model's own text starts in each turn.

        The learned headers serve unless this chat's generation prompts differ from them, as when a
        message's `/no_think` changes them or the template numbers its turns.
        """
        text = rendering.text
        starts = [_start(text, turn, prefixes) for turn in turns]
        unsure = [
            at for at, turn in enumerate(turns) if not _is_at_content(rendering, turn, starts[at])
        ]
        if not unsure:
            return starts
        first = self._own_header(rendering, variables, turns[0])
        is_usual = first in (None, rules.header)
        is_short = len(rendering.messages) <= _MAX_RERENDERED_MESSAGES
        for at in unsure:
            turn, header = turns[at], first
            if (
                at
                and is_short
                and not (is_usual and text.startswith(rules.common_start, turn.start))
            ):
                header = self._own_header(rendering, variables, turn)
            if header not in (None, rules.header):
                starts[at] = _start(text, turn, rules.prefixes(header))
        return starts

    def _own_header(self, rendering: Rendering, variables: Variables, turn: Turn) -> str | None:
        """What the real generation prompt supplies of a turn that follows the user's."""
        earlier = rendering.messages[: turn.message_index or 0]
        if not earlier or earlier[-1].get("role") != "user":
            return None
        asked = self._template.attempt(earlier, {**variables, "add_generation_prompt": True})
        if asked is None or not asked.text.startswith(rendering.text[: turn.start]):
            return None
        return "".join(as_written(asked.text[turn.start :], rendering.text[turn.start : turn.end]))

    def _by_shorter_chats(
        self, rendering: Rendering, variables: Variables, rules: TurnRules
    ) -> FoundMask:
        """Render the chat up to each answer, and through it. The time grows as the length squared.

        This serves templates that gather their text in a macro or a variable.
        """
        text, messages = rendering.text, rendering.messages
        if len(messages) > _MAX_RERENDERED_MESSAGES:
            limit = _MAX_RERENDERED_MESSAGES
            return _unknown(f"{_NO_TURNS}, and the chat has more than {limit} messages")
        spans: Spans = []
        for index, message in enumerate(messages):
            if message.get("role") != "assistant":
                continue
            asked, answered = (
                self._template.attempt(messages[:end], {**variables, "add_generation_prompt": asks})
                for end, asks in ((index, True), (index + 1, False))
            )
            if asked is None or answered is None:
                return _unknown(f"the template fails on the chat as far as message {index + 1}")
            if not text.startswith(answered.text) or not answered.text.startswith(asked.text):
                return _unknown(
                    f"{_NO_TURNS}, and its text as far as message {index + 1} changes "
                    "as the chat goes on"
                )
            start = len(asked.text)
            if start < (end := _end(text, start, len(answered.text), rules)):
                spans.append((start, end, index))
        return FoundMask("derived", spans)


def _unknown(reason: str) -> FoundMask:
    return FoundMask("unknown", [], reason)


def _tagged_spans(rendering: Rendering) -> Spans:
    """The `{% generation %}` spans, each with the last answer whose turn starts no later."""
    turns = [turn for turn in reversed(rendering.turns()) if turn.role == "assistant"]
    spans: Spans = []
    index = None
    for start, end in rendering.recording.generation_spans:
        while turns and turns[-1].start <= start:
            index = turns.pop().message_index
        spans.append((start, end, index))
    return spans


def _tells_answers_apart(rendering: Rendering, turns: list[Turn], rules: TurnRules) -> bool:
    """Whether these turns hold every answer that was written, and no other role's text."""
    found = {turn.message_index for turn in turns}
    for index, message in enumerate(rendering.messages):
        role, content = message.get("role"), message.get("content")
        if role != "assistant":
            if isinstance(role, str) and role in rules.mixed_roles:
                return False
        elif index not in found and None not in found and isinstance(content, str):
            words = content.strip()
            if words and words in rendering.text:
                return False
    return rules.has_turns


def _start(text: str, turn: Turn, prefixes: list[str]) -> int:
    for prefix in prefixes:
        if text.startswith(prefix, turn.start, turn.end):
            return turn.start + len(prefix)
    return turn.start


def _is_at_content(rendering: Rendering, turn: Turn, start: int) -> bool:
    """Whether the message's own words come next, so that no prompt could supply more."""
    content = turn.message_index is not None and rendering.messages[turn.message_index].get(
        "content"
    )
    opening = content.strip()[:32] if isinstance(content, str) else ""
    return opening[:1].isalnum() and rendering.text[start : start + 64].lstrip().startswith(opening)


def _end(text: str, start: int, end: int, rules: TurnRules) -> int:
    """Where training ends: after the end token, which in GLM is the next role's marker."""
    for ending, untrained in rules.endings.items():
        if text.endswith(ending, start, end):
            return end - untrained
    last = start + len(text[start:end].rstrip())
    if not text.endswith(rules.stops, start, last) and (space := _SPACE.match(text, end)):
        for stop in rules.stops:
            if text.startswith(stop, space.end()):
                return space.end() + len(stop)
    return last
