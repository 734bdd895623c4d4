"""Whether two chat templates are one program, however each is written.

Both are parsed, never run, and their trees are brought to one form. These two are then equal:

    {# turns #}{%- for m in messages %}{{ "[" }}{{ m.content }}{% endfor %}
    {% for message in messages -%} [{{ message['content'] }}{% endfor %}

Comments, quotes, spaces inside tags and whitespace that a tag strips are gone after parsing. The
rest is done here. Equal trees write equal prompts; unequal ones may or may not.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import Any

from jinja2 import TemplateSyntaxError, nodes
from jinja2.visitor import NodeTransformer

from toktrace.base.sequences import first_difference
from toktrace.chat.sandbox import parse_template

_ATTRIBUTES = frozenset(name for type_ in (dict, list, str, int, float) for name in dir(type_))
"""For these names, `value.name` and `value['name']` may find different things."""


def first_other_lines(a: str, b: str) -> tuple[int, int] | None:
    """The line of each template, from 1, at which they first differ. None if they never do."""
    try:
        mine, theirs = (list(_flattened(_NormalForm().visit(parse_template(t)))) for t in (a, b))
    except (TemplateSyntaxError, RecursionError, ValueError):
        # What cannot be parsed can only be compared as text.
        at = first_difference(a.split("\n"), b.split("\n"))
        return None if at is None else (at + 1, at + 1)
    at = first_difference([item for item, _ in mine], [item for item, _ in theirs])
    if at is None:
        return None
    (_, line_a), (_, line_b) = (side[min(at, len(side) - 1)] for side in (mine, theirs))
    return line_a, line_b


def _flattened(value: Any, line: int = 1) -> Iterator[tuple[str, int]]:
    """A tree as a list of items, each with its line."""
    if isinstance(value, nodes.Node):
        line = value.lineno or line
        yield type(value).__name__, line
        for _, inner in value.iter_fields():
            yield from _flattened(inner, line)
    elif isinstance(value, list):
        for inner in value:
            yield from _flattened(inner, line)
        yield "end of list", line
    else:
        yield repr(value), line


class _NormalForm(NodeTransformer):
    def __init__(self) -> None:
        self._loop_numbers = count()

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        super().generic_visit(node)
        for name, value in node.iter_fields():
            if isinstance(value, list):
                setattr(node, name, _with_text_joined(value))
        return node

    def visit_Output(self, node: nodes.Output) -> list[nodes.Node]:
        """One statement for each thing written, and `{{ 'text' }}` as plain text."""
        written: list[nodes.Node] = []
        for part in map(self.visit, node.nodes):
            if isinstance(part, nodes.Const) and isinstance(part.value, str):
                part = nodes.TemplateData(part.value, lineno=part.lineno)
            is_text = isinstance(part, nodes.TemplateData)
            written.append(part if is_text else nodes.Output([part], lineno=part.lineno))
        return written

    def visit_Getattr(self, node: nodes.Getattr) -> nodes.Node:
        self.generic_visit(node)
        if node.attr in _ATTRIBUTES:
            return node
        return nodes.Getitem(node.node, nodes.Const(node.attr), node.ctx, lineno=node.lineno)

    def visit_For(self, node: nodes.For) -> nodes.Node:
        """Loop variables are numbered. A macro inside could take one by name, as a keyword."""
        if node.find(nodes.Macro) is None:
            scope = nodes.Tuple([node.target, *node.body, *filter(None, [node.test])], "load")
            targets = nodes.Tuple([node.target], "load").find_all(nodes.Name)
            numbered = {it.name: f"loop variable {next(self._loop_numbers)}" for it in targets}
            for name in scope.find_all((nodes.Name, nodes.NSRef)):
                assert isinstance(name, nodes.Name | nodes.NSRef)
                name.name = numbered.get(name.name, name.name)
        return self.generic_visit(node)


def _with_text_joined(items: list[Any]) -> list[Any]:
    joined: list[Any] = []
    for item in items:
        if not isinstance(item, nodes.TemplateData):
            joined.append(item)
        elif joined and isinstance(joined[-1], nodes.TemplateData):
            joined[-1].data += item.data
        elif item.data:
            joined.append(item)
    return joined
