"""Learn where the model's own text starts and ends in an assistant's turn, from a few short chats.

    asked     <|user|>Question<|end|>\\n<|bot|>\\n<think>
    answered  <|user|>Question<|end|>\\n<|bot|>\\nAnswer<|end|>\\n
                                       ^ the assistant's turn starts

From the turn's start, the generation prompt supplies the *header* `<|bot|>\\n<think>`, and a turn
is trained from where it stops agreeing with that. After the answer comes the *ending* `<|end|>\\n`,
which is trained through its end token. The header is also learned after a tool's result, after
another answer and at the start of a chat, where some templates write another.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, product
from typing import NamedTuple

from toktrace.base.wording import quoted
from toktrace.chat.template import Messages, Rendering, Template, Variables

# A header is matched by whole markers and words, so that `<think>` shares nothing with `<tool>`.
_UNIT = re.compile(r"<[^<>\s]*>|\[[^\[\]\s]*\]|\w+|.", re.DOTALL)
_CALL_ID = "call12345"
_TOOL = {
    "type": "function",
    "function": {
        "name": "probe",
        "description": "A probe.",
        "parameters": {"type": "object", "properties": {}, "required": []},
    },
}


class EndTokens(NamedTuple):
    stops: tuple[str, ...]
    """The pieces at which the model's configs stop a generation."""
    specials: tuple[str, ...]


@dataclass
class TurnRules:
    header: str = ""
    """What the generation prompt supplies of a turn that follows the user's."""
    common_start: str = ""
    """The part of it that an answer has even in the history."""
    other_headers: list[str] = field(default_factory=list)
    endings: dict[str, int] = field(default_factory=dict)
    """The texts that end a turn, longest first, each with how much of its end is not trained."""
    stops: tuple[str, ...] = ()
    """Tokens that end a turn, even if they are written after it."""
    has_turns: bool = False
    """Whether the template's loops tell the assistant's turns from the rest."""
    mixed_roles: set[str] = field(default_factory=set)
    """Roles whose text is written as part of an assistant's turn."""
    tool_markers: tuple[str, str] | None = None
    """The stop token that opens a tool's result, and the marker that closes it."""
    caveat: str | None = None

    def prefixes(self, header: str | None = None) -> list[str]:
        """Every way in which a turn can start with a header's first units, longest first."""
        headers = self.header if header is None else header, *self.other_headers
        found = {prefix for each in headers for prefix in accumulate(_UNIT.findall(each))}
        return sorted(found, key=lambda prefix: (-len(prefix), prefix))


def as_written(prompt: str, turn: str) -> tuple[str, str]:
    """The part of a turn that a generation prompt supplies, and what is left of that prompt.

    Whitespace may differ: `("\\n<a> <b>", "<a>\\nHi")` gives `("<a>", " <b>")`.
    """
    written = used = 0
    for unit in _UNIT.finditer(prompt):
        if not unit[0].isspace():
            at = len(turn) - len(turn[written:].lstrip())
            if not turn.startswith(unit[0], at):
                break
            written, used = at + len(unit[0]), unit.end()
    return turn[:written], prompt[used:]


def learn_rules(template: Template, variables: Variables, tokens: EndTokens) -> TurnRules:
    """Learn the rules from probe chats: as text, in parts, and with a system message if needed."""
    variables = {**variables, "tools": [_TOOL] if variables["tools"] else None, "documents": None}
    for in_parts, first in product((False, True), ((), ("system",))):
        if rules := _Probes(template, variables, in_parts, first).rules(tokens):
            return rules
    return TurnRules(stops=tokens.stops)


class _Answer(NamedTuple):
    """An assistant's turn in a probe: `lead`, the message's text, then `trailer`."""

    before: str
    lead: str
    trailer: str
    after: str


class _Probes:
    def __init__(
        self, template: Template, variables: Variables, has_parts: bool, first: tuple[str, ...]
    ) -> None:
        self._template, self._variables = template, variables
        self._has_parts, self._first = has_parts, first

    def rules(self, tokens: EndTokens) -> TurnRules | None:
        """The rules, or None if the template refuses the simplest chat or hides its turns."""
        once = self._chat("user", "assistant")
        answered, asked = self._render(once), self._render(once[:-1], asks=True)
        if answered is None or asked is None:
            return None
        twice = self._render(self._chat("user", "assistant", "user", "assistant"))
        answers = [
            _answer(rendering, index)
            for rendering in filter(None, (answered, twice, self._render(once, asks=True)))
            for index, message in enumerate(rendering.messages)
            if message["role"] == "assistant" and _text(index) in rendering.text
        ]
        if not answers or None in answers or (first := _answer(answered, len(once) - 1)) is None:
            return None
        rules = TurnRules(stops=tokens.stops, has_turns=True)
        _learn_endings(rules, filter(None, answers), tokens.specials, asked.text)
        written, rest = as_written(_supplied(asked, first), first.lead)
        rules.header = written + rest
        starts = (as_written(written, each.lead)[0] for each in answers if each)
        rules.common_start = min(filter(None, starts), key=len, default="")
        for other in self._other_answers():
            rules.other_headers.append(self._other_header(other, first, written, rest))
            _learn_other_roles(rules, other)
        unasked, unsupplied = self._render(once[:-1]), first.lead[len(written) :].strip()
        if unsupplied and unasked and unasked.text == asked.text and not written:
            rules.caveat = (
                f"the template has no generation prompt, so {quoted(unsupplied)} is trained"
            )
        elif unsupplied and rest.strip():
            rules.caveat = (
                f"the generation prompt ends in {quoted(rest.strip())} where an answer has "
                f"{quoted(unsupplied)}, so a turn is trained from where they part"
            )
        return rules

    def _other_answers(self) -> Iterator[Rendering]:
        """Chats whose last answer does not follow the user's first message."""
        shapes = ("user", "assistant"), (), ("system",), ("system", "user")
        chats = [self._chat(*roles, "assistant") for roles in shapes]
        for arguments in {"a": 1}, '{"a": 1}':
            chats.append(chat := self._chat("user", "assistant", "tool", "assistant"))
            function = {"name": "probe", "arguments": arguments}
            chat[-3]["tool_calls"] = [{"id": _CALL_ID, "type": "function", "function": function}]
            chat[-2] |= {"name": "probe", "tool_call_id": _CALL_ID}
        return filter(None, map(self._render, chats))

    def _other_header(self, answered: Rendering, usual: _Answer, written: str, rest: str) -> str:
        """The header of an answer that follows no user. `written + rest` is the usual one."""
        answer = _answer(answered, len(answered.messages) - 1)
        if answer is None or (written and answer.lead.startswith(written)):
            return ""
        if written and written in answer.lead:  # The turn first closes the one before it.
            return answer.lead[: answer.lead.index(written)] + written + rest
        if len(answered.messages) == 1:  # It opens the chat, which the model never does.
            return answer.lead.removesuffix(usual.lead[len(written) :].removeprefix(rest))
        asked = self._render(answered.messages[:-1], asks=True)
        return "".join(as_written(_supplied(asked, answer), answer.lead)) if asked else ""

    def _chat(self, *roles: str) -> Messages:
        return [
            {"role": role, "content": [{"type": "text", "text": text}] if is_list else text}
            for index, role in enumerate((*self._first, *roles))
            for text, is_list in [(_text(index), self._has_parts and role != "tool")]
        ]

    def _render(self, messages: Messages, *, asks: bool = False) -> Rendering | None:
        return self._template.attempt(messages, {**self._variables, "add_generation_prompt": asks})


def _text(index: int) -> str:
    return f"Zq{index}qz"


def _answer(rendering: Rendering, index: int) -> _Answer | None:
    """Cut a rendering around one answer. None unless that has a turn without the user's text."""
    text, messages = rendering.text, rendering.messages
    others = [_text(at) for at, message in enumerate(messages) if message["role"] == "user"]
    for start, end, role, _ in rendering.turns():
        lead, found, trailer = text[start:end].partition(_text(index))
        if found and role == "assistant" and not any(each in lead + trailer for each in others):
            return _Answer(text[:start], lead, trailer, text[end:])
    return None


def _supplied(asked: Rendering, answer: _Answer) -> str:
    """The generation prompt from the turn's start on.

    The two are lined up at the message before, since earlier text may be written differently.
    """
    anchor = _text(len(asked.messages) - 1)
    between, prompt = answer.before.rpartition(anchor)[2], asked.text.rpartition(anchor)[2]
    return prompt[len(between) :] if prompt.startswith(between) else ""


def _learn_other_roles(rules: TurnRules, rendering: Rendering) -> None:
    for start, end, role, _ in rendering.turns():
        text = rendering.text[start:end]
        if role == "assistant":
            roles = (m["role"] for at, m in enumerate(rendering.messages) if _text(at) in text)
            rules.mixed_roles |= set(roles) - {role}
        elif role == "tool" and (stop := re.match(_any_of(rules.stops), text)):
            rules.tool_markers = stop[0], _UNIT.findall(text)[-1]


def _learn_endings(
    rules: TurnRules, answers: Iterable[_Answer], specials: Sequence[str], prompt: str
) -> None:
    """Find each turn's end token: the first stop token, or the last of a run of special ones."""
    stops, endings = list(rules.stops), {}
    for answer in answers:
        written = [piece for piece in specials if piece in answer.trailer]
        run = f"(?:{_any_of(written)})*({_any_of(written)})"
        found = re.search(f"({_any_of(stops)})", answer.trailer) or re.search(run, answer.trailer)
        if found:
            stops.append(found[1])
            endings[answer.trailer[found.start(1) :]] = len(answer.trailer) - found.end()
        elif (last := answer.after.strip()) in specials and not prompt.rstrip().endswith(last):
            stops.append(last)  # The whole chat ends with it, and it is no generation prompt.
    rules.stops = tuple(dict.fromkeys(stops))
    rules.endings = dict(sorted(endings.items(), key=lambda ending: -len(ending[0])))


def _any_of(pieces: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(pieces, key=len, reverse=True))) or "(?!)"
