"""A compiled chat template, and the ways to render it. Only worker processes run one."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import jinja2
from jinja2 import nodes
from jinja2.visitor import NodeTransformer

from toktrace.chat import tracked_str
from toktrace.chat.sandbox import (
    ConcatAsFilter,
    PastLimit,
    Recording,
    Sandbox,
    TemplateRefusal,
    TrackingSandbox,
    is_generation_block,
)
from toktrace.chat.turns import Turn, report_rounds, turns_of

Messages = list[dict[str, Any]]
Variables = dict[str, Any]
Runs = list[tuple[int, int, int]]
TEMPLATE_ERRORS = (
    *(
        TemplateRefusal,
        PastLimit,
        jinja2.TemplateError,
        ArithmeticError,
        AttributeError,
        LookupError,
    ),
    *(TypeError, ValueError, MemoryError, RecursionError),
)
"""How a template fails on input that it was not written for."""


class Rendering(NamedTuple):
    text: str
    messages: Messages
    recording: Recording

    def turns(self) -> list[Turn]:
        return turns_of(self.recording, self.text, self.messages)


class Template:
    def __init__(self, source: str) -> None:
        self.source = source
        self.max_chars = 1 << 20
        """The most that one rendering may write. Each job sets it."""
        self._sandbox = Sandbox()
        tree = self._sandbox.parse(source)
        self.has_tags = any(map(is_generation_block, tree.find_all(nodes.CallBlock)))
        self.names = frozenset(name.name for name in tree.find_all(nodes.Name))
        report_rounds(self._sandbox, tree)
        tree.set_environment(self._sandbox)
        self._plain = self._sandbox.from_string(tree)

    def render(self, messages: Messages, variables: Variables) -> Rendering:
        chunks = self._chunks(self._plain, messages, variables)
        return Rendering("".join(chunks), messages, self._sandbox.recording)

    def attempt(self, messages: Messages, variables: Variables) -> Rendering | None:
        """Like `render`, but None if the template fails on this chat."""
        try:
            return self.render(messages, variables)
        except TEMPLATE_ERRORS:
            return None

    def origins(self, text: str, messages: Messages, variables: Variables) -> tuple[Runs, bool]:
        """(start, end, message index) for the messages' own text, and whether that is exact."""
        tracked = [tracked_str.track_message(message, at) for at, message in enumerate(messages)]
        if (again := self._tracked(self._tracking, text, tracked, variables)) is None:
            return tracked_str.by_search(text, messages), False
        return tracked_str.runs(again), tracked_str.is_exact(again)

    def lines(self, text: str, messages: Messages, variables: Variables) -> Runs:
        """(start, end, line) for what each line of the template wrote. Empty if untraceable."""
        return tracked_str.runs(self._tracked(self._by_line, text, messages, variables) or "")

    def _tracked(
        self, compiled: jinja2.Template, text: str, messages: Messages, variables: Variables
    ) -> str | None:
        """Render again with tracked strings. None if that gives another text, or fails."""
        try:
            again = tracked_str.concat(self._chunks(compiled, messages, variables))
        except TEMPLATE_ERRORS:
            return None
        return again if again == text else None

    def _chunks(
        self, compiled: jinja2.Template, messages: Messages, variables: Variables
    ) -> list[str]:
        assert isinstance(compiled.environment, Sandbox)
        recording = compiled.environment.recording = Recording()
        chunks, limit = [], self.max_chars
        for chunk in compiled.generate(variables, messages=messages):
            chunks.append(chunk)
            recording.size += len(chunk)
            if recording.size > limit:
                raise PastLimit(f"writes more than the limit of {limit:,} characters for this chat")
        return chunks

    @cached_property
    def _tracking(self) -> jinja2.Template:
        return self._compile_tracking(ConcatAsFilter())

    @cached_property
    def _by_line(self) -> jinja2.Template:
        return self._compile_tracking(ConcatAsFilter(), _OwnedByLine())

    def _compile_tracking(self, *changes: NodeTransformer) -> jinja2.Template:
        sandbox = TrackingSandbox()
        sandbox.filters["at line"] = jinja2.pass_context(
            lambda _, value, line: tracked_str.with_owner(value, line)
        )
        tree = sandbox.parse(self.source)
        for change in changes:
            change.visit(tree)
        tree.set_environment(sandbox)
        return sandbox.from_string(tree)


class _OwnedByLine(NodeTransformer):
    """Marks each output with the number of the line that first wrote it, even in a macro."""

    def visit_Output(self, output: nodes.Output) -> nodes.Node:
        parts: list[tuple[nodes.Expr, int]] = []
        for node in output.nodes:
            if isinstance(node, nodes.TemplateData):
                *lines, rest = node.data.split("\n")
                texts = [*(f"{line}\n" for line in lines), rest]
                parts += [(nodes.Const(text), at) for at, text in enumerate(texts, node.lineno)]
            else:
                parts.append(
                    (node, min(n.lineno for n in (node, *node.find_all(nodes.Expr)) if n.lineno))
                )
        output.nodes = [
            nodes.Filter(node, "at line", [nodes.Const(line)], [], None, None, lineno=line)
            for node, line in parts
        ]
        return output
