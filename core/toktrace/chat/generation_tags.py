"""Put `{% generation %}` tags into a template, so that transformers gives the masks we derive.

A turn is often written by one expression, so no place in the source divides it. Instead the body
of the loop over the messages is captured, and then written in three parts:

    {% for m in messages %}{% set turn %} ...the body, unchanged... {% endset %}
      {{ the header }}{% generation %}{{ through the end token }}{% endgeneration %}{{ the rest }}
    {% endfor %}

The result is offered only if it gives the same text and masks on every chat that is tried.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

from jinja2 import nodes

from toktrace.base.wording import quoted
from toktrace.chat.arguments import template_for
from toktrace.chat.editing import with_variables
from toktrace.chat.failure import ChatFailure
from toktrace.chat.messages import Chat, sample_chat
from toktrace.chat.prompt import Prompt
from toktrace.chat.render import ask_worker, has_generation_tags, render_chats
from toktrace.chat.samples import varied_chats
from toktrace.chat.sandbox import parse_template
from toktrace.chat.turn_rules import TurnRules

if TYPE_CHECKING:
    from toktrace.pipeline.pipeline import Pipeline

_INSIDE = r"""(?:"(?>[^"\\]|\\.)*+"|'(?>[^'\\]|\\.)*+'|[^"'])*?"""
_TAG = re.compile(
    rf"\{{#.*?#\}}|\{{\{{{_INSIDE}\}}\}}"
    rf"|\{{%[-+]?\s*(?P<name>\w+){_INSIDE}(?P<close>\s*[-+]?%\}})",
    re.DOTALL,
)
_NOT_SWITCHES = {"messages", "tools", "documents", "add_generation_prompt"}
_MAX_LOOPS, _MAX_SETTINGS = 4, 64

_START = """\
{#- Each message is captured, and the assistant's part of it is put between generation tags. #}
{%- set mask_headers = HEADERS %}
{%- set mask_endings = ENDINGS %}
{%- set mask_stops = STOPS %}
{%- set mask = namespace(start=0, end=0, held="", open=false) %}
"""
# The last answer had no end token, and this text may start with one.
_LATE_END = """
{%- set mask_turn = mask.held ~ mask_turn %}
{%- set mask.held = "" %}
{%- set mask.start = 0 %}
{%- for stop in mask_stops if mask.open and mask_turn.lstrip().startswith(stop) %}
    {%- if loop.first %}
        {%- set mask.start = mask_turn | length - mask_turn.lstrip() | length + stop | length %}
        {%- generation %}{{ mask_turn[:mask.start] }}{% endgeneration %}
    {%- endif %}
{%- endfor %}
{%- if mask.open and not mask.start %}
    {{- mask_turn[:mask.end] }}
    {%- set mask.start = mask.end %}
{%- endif %}
{%- set mask_turn = mask_turn[mask.start:] %}
{%- set mask.open = false %}"""
_ANSWER = """
{%- if ITEM["role"] == "assistant" and mask_turn.strip() %}
    {%- set mask.start = 0 %}
    {%- for header in mask_headers if mask_turn.startswith(header) %}
        {%- if loop.first %}{% set mask.start = header | length %}{% endif %}
    {%- endfor %}
    {{- mask_turn[:mask.start] }}
    {%- set mask_answer = mask_turn[mask.start:] %}RESULTS
    {%- set mask.end = mask_answer.rstrip() | length %}
    {%- for ending in mask_endings if mask_answer.endswith(ending[0]) %}
        {%- if loop.first %}{% set mask.end = mask_answer | length - ending[1] %}{% endif %}
    {%- endfor %}
    {%- generation %}{{ mask_answer[:mask.end] }}{% endgeneration %}
    REST
{%- else %}
    {{- mask_turn }}
{%- endif %}"""
# The turn may hold the results of its tool calls.
_RESULTS = """
    {%- if ITEM["tool_calls"] and OPEN in mask_answer and CLOSE in mask_answer %}
        {%- set mask_call = mask_answer.split(OPEN)[0] ~ OPEN %}
        {%- set mask.start = mask_answer | length - mask_answer.split(CLOSE)[-1] | length %}
        {%- generation %}{{ mask_call }}{% endgeneration %}
        {{- mask_answer[mask_call | length:mask.start] }}
        {%- set mask_answer = mask_answer[mask.start:] %}
    {%- endif %}"""
_WRITE_REST = "{{- mask_answer[mask.end:] }}"
_HOLD_REST = """\
{%- set mask.open = true %}
    {%- for stop in mask_stops if mask_answer[:mask.end].endswith(stop) %}
        {%- set mask.open = false %}
    {%- endfor %}
    {%- set mask.held = mask_answer[mask.end:] if mask.open else "" %}
    {{- "" if mask.open else mask_answer[mask.end:] }}
    {%- set mask.end = mask.held | length %}"""


class TaggedTemplate(NamedTuple):
    source: str | None
    reason: str | None = None
    """Why there is no source."""
    chats_checked: int = 0


class _Loop(NamedTuple):
    item: str
    opening: re.Match[str]
    closing: re.Match[str]


def with_generation_tags(
    pipeline: Pipeline, template: str | None = None, chats: Sequence[Chat] = ()
) -> TaggedTemplate:
    """Add the tags to `template`, a name or a source, and check them on `chats` and our own."""
    source = template_for(pipeline, sample_chat(chat_template=template))
    if has_generation_tags(source):
        return TaggedTemplate(None, "it has generation tags already")
    named = varied_chats() | {f"given chat {at}": chat for at, chat in enumerate(chats, 1)}
    first = render_chats(
        pipeline, [with_variables(chat, chat_template=source) for chat in named.values()]
    )
    if all(isinstance(each, ChatFailure) for each in first) and isinstance(first[0], ChatFailure):
        return TaggedTemplate(None, first[0].description)
    tree = parse_template(source)
    usual, others = _rules_by_setting(pipeline, source, tree)
    if not usual.has_turns:
        return TaggedTemplate(None, "no loop of it writes each message in turn")
    named |= {
        f"{name}, with {key}={value!r}": with_variables(chat, **{key: value})
        for (key, value), _ in others
        for name, chat in named.items()
    }
    expected = render_chats(
        pipeline, [with_variables(chat, chat_template=source) for chat in named.values()]
    )
    best: list[str] | None = None
    for loop in _loops(source, tree):
        for markers, ends_late in product(dict.fromkeys((None, usual.tool_markers)), (False, True)):
            tagged = _start(usual, others) + _captured(source, loop, markers, ends_late=ends_late)
            found = render_chats(
                pipeline, [with_variables(chat, chat_template=tagged) for chat in named.values()]
            )
            faults = list(filter(None, map(_fault, named, expected, found)))
            if not faults:
                return TaggedTemplate(tagged, None, sum(isinstance(p, Prompt) for p in found))
            best = faults if best is None or len(faults) < len(best) else best
    return TaggedTemplate(None, best[0] if best else "no loop of it can be captured safely")


def _rules_by_setting(
    pipeline: Pipeline, source: str, tree: nodes.Template
) -> tuple[TurnRules, list[tuple[tuple[str, Any], TurnRules]]]:
    """The usual rules, and those for each variable's value that changes the generation prompt."""
    settings = list(_settings(pipeline, tree))[:_MAX_SETTINGS]
    chats = [sample_chat(), *(sample_chat(**{name: value}) for name, value in settings)]
    usual, *others = (
        TurnRules() if isinstance(reply, ChatFailure) else TurnRules(**reply["rules"])
        for reply in ask_worker(
            pipeline, [with_variables(chat, chat_template=source) for chat in chats], ["rules"]
        )
    )
    return usual, [
        (setting, rules)
        for setting, rules in zip(settings, others, strict=True)
        if rules.has_turns and rules.prefixes() != usual.prefixes()
    ]


def _settings(pipeline: Pipeline, tree: nodes.Template) -> Iterator[tuple[str, Any]]:
    """Each variable as true and false, then as each string that it is compared with."""
    names = _variables(tree) - _NOT_SWITCHES - set(pipeline.origin.named_tokens)
    yield from ((name, value) for name in sorted(names) for value in (True, False))
    compared = {
        (name.name, constant.value)
        for comparison in tree.find_all(nodes.Compare)
        for name in comparison.find_all(nodes.Name)
        for constant in comparison.find_all(nodes.Const)
        if name.name in names and isinstance(constant.value, str)
    }
    yield from sorted(compared)


def _variables(tree: nodes.Template) -> set[str]:
    """The names that a caller may set. Jinja's own search would run the template's constants."""
    names = list(tree.find_all(nodes.Name))
    bound = {name.name for name in names if name.ctx != "load"}
    optional = {
        test.node.name
        for test in tree.find_all((nodes.Test, nodes.Filter))
        if isinstance(test, nodes.Test | nodes.Filter)
        and isinstance(test.node, nodes.Name)
        and test.name in ("defined", "undefined", "default", "d")
    }
    return {name.name for name in names} - bound | optional


def _loops(source: str, tree: nodes.Template) -> list[_Loop]:
    """The loops that could be the one over the messages, the longest first."""
    found, opened, parsed = [], [], tree.find_all(nodes.For)
    for tag in _TAG.finditer(source):
        if tag["name"] == "for":
            opened.append((tag, next(parsed, None)))
        elif tag["name"] == "endfor" and opened:
            opening, node = opened.pop()
            if not opened and node and isinstance(node.target, nodes.Name) and _is_capturable(node):
                found.append(_Loop(_item(node, node.target.name), opening, tag))
    return sorted(found, key=lambda loop: loop.opening.start() - loop.closing.start())[:_MAX_LOOPS]


def _item(loop: nodes.For, target: str) -> str:
    """The round's message: the loop's variable, or `messages[i]` in a loop over numbers."""
    for lookup in loop.find_all(nodes.Getitem) if isinstance(loop.iter, nodes.Call) else ():
        if isinstance(lookup.node, nodes.Name) and lookup.arg == nodes.Name(target, "load"):
            return f"{lookup.node.name}[{target}]"
    return target


def _is_capturable(loop: nodes.For) -> bool:
    return (
        loop.find(nodes.Output) is not None and not loop.else_ and _written(loop.body) is not None
    )


def _written(body: list[nodes.Node], has_written: bool = False) -> bool | None:
    """Whether the body may write anything. None if `continue` or `break` would lose text."""
    for node in body:
        if isinstance(node, nodes.Continue | nodes.Break):
            return None if has_written else False
        if isinstance(node, nodes.If):
            branches = [node.body, *(each.body for each in node.elif_), node.else_]
            outcomes = [_written(branch, has_written) for branch in branches]
            if None in outcomes:
                return None
            has_written = any(outcomes)
        elif not isinstance(node, nodes.AssignBlock | nodes.Macro):
            has_written |= isinstance(node, nodes.Output) or node.find(nodes.Output) is not None
    return has_written


def _start(usual: TurnRules, others: list[tuple[tuple[str, Any], TurnRules]]) -> str:
    """The tagged template's first lines, which choose the headers before any variable changes."""
    choices = [
        f"{_headers(rules)}\n    if {key} is defined and {key} == {_literal(value)} else "
        for (key, value), rules in others
    ]
    return _filled(
        _START,
        HEADERS="".join(choices) + _headers(usual),
        ENDINGS=_literal(list(usual.endings.items())),
        STOPS=_literal(usual.stops),
    )


def _headers(rules: TurnRules) -> str:
    """The header prefixes as a Jinja list, each also without a stop token at its start."""
    prefixes = set(rules.prefixes())
    prefixes |= {each.removeprefix(stop) for each in prefixes for stop in rules.stops}
    return _literal(sorted(filter(None, prefixes), key=lambda prefix: (-len(prefix), prefix)))


def _filled(snippet: str, **values: str) -> str:
    return re.sub("|".join(values), lambda name: values[name[0]], snippet)


def _literal(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _captured(
    source: str, loop: _Loop, tool_markers: tuple[str, str] | None, *, ends_late: bool
) -> str:
    """The source with the loop's body captured, keeping its tags' control of whitespace."""
    results = ""
    if tool_markers:
        opens, closes = map(_literal, tool_markers)
        results = _filled(_RESULTS, ITEM=loop.item, OPEN=opens, CLOSE=closes)
    ending = _HOLD_REST if ends_late else _WRITE_REST
    answer = _LATE_END if ends_late else ""
    answer += _filled(_ANSWER, ITEM=loop.item, RESULTS=results, REST=ending)
    opened, closing = loop.opening.start("close"), loop.closing
    text = (
        f"{source[:opened]} %}}{{% set mask_turn{source[opened : closing.start('name')]}"
        f"endset %}}{answer}\n{{%- endfor"
    )
    rest = source[closing.start("close") :]
    if not ends_late:
        return text + rest
    rest = re.sub(r"\r?\n\Z", "", rest)  # Jinja drops the file's last newline.
    return f"{text} %}}{{% set mask_turn{rest}{{%+ endset %}}{_LATE_END}\n{{{{- mask_turn }}}}"


def _fault(name: str, expected: Prompt | ChatFailure, found: Prompt | ChatFailure) -> str | None:
    chat = f"the chat {quoted(name)}"
    if isinstance(expected, ChatFailure):
        return f"with tags it would accept {chat}" if isinstance(found, Prompt) else None
    if isinstance(found, ChatFailure):
        return f"with tags it would fail on {chat}"
    if found.text != expected.text:
        return f"with tags it would write other text for {chat}"
    if expected.mask and expected.mask.source == "unknown":
        return f"the mask of {chat} is unknown: {expected.mask.reason}"
    if _trained(found) != _trained(expected):
        return f"tags round its loop would not mark just the assistant's text in {chat}"
    return None


def _trained(prompt: Prompt) -> set[int]:
    spans = prompt.mask.spans if prompt.mask else ()
    return {at for span in spans for at in range(*span.byte_span)}
