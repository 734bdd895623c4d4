"""Find which stretch of a prompt the template wrote for each message, in one rendering.

Every loop that writes text reports each round, with its item and the length of the text so far:

    {% for m in messages %}[{{ m.role }}]{{ m.content }}.{% endfor %}!

    [user]Hi.[assistant]Yes.!
    ^ 0      ^ 9            ^ 24, the loop's end

So the assistant's turn is 9..24. The reports write nothing, and cannot change the text. A round of
a loop over numbers belongs to the first message that it looks up: `{% set m = messages[i] %}`.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from jinja2 import nodes, pass_context
from jinja2.runtime import Context

from toktrace.chat.sandbox import Recording, Sandbox

_LOOP_END = object()


class Turn(NamedTuple):
    """Characters written for one message. A turn that encloses another comes as two."""

    start: int
    end: int
    role: str
    message_index: int | None


def report_rounds(sandbox: Sandbox, tree: nodes.Template) -> None:
    """Add the reports to the tree. They are filters, which are the cheapest calls in Jinja."""

    @pass_context  # Or Jinja would call it while compiling, if its arguments are constants.
    def start(_: Context, depth: int, item: Any = _LOOP_END) -> None:
        sandbox.recording.loop_marks.append((sandbox.recording.size, depth, item))

    @pass_context
    def look_up(_: Context, depth: int, value: Any) -> None:
        marks = sandbox.recording.loop_marks
        if marks[-1][1] == depth and type(marks[-1][2]) is int and _is_message(value):
            marks[-1] = (marks[-1][0], depth, value)

    sandbox.filters |= {"start round": start, "look up": look_up}
    tree.body = list(_reporting(tree.body, 0))


def _reporting(body: list[nodes.Node], depth: int) -> Iterator[nodes.Node]:
    """Add the reports to a body, but not in macros or `set` blocks, whose text has no place yet."""
    for node in body:
        yield node
        if isinstance(node, nodes.For) and not node.recursive and node.find(nodes.Output):
            item = node.target.name if isinstance(node.target, nodes.Name) else None
            first = _report("start round", depth, node, item or "")
            node.body = [first, *_reporting(node.body, depth + 1)]
            yield _report("start round", depth, node, None)
        elif isinstance(node, nodes.If):
            for branch in (node, *node.elif_):
                branch.body = list(_reporting(branch.body, depth))
            node.else_ = list(_reporting(node.else_, depth))
        elif isinstance(node, nodes.With):
            node.body = list(_reporting(node.body, depth))
        elif depth and isinstance(node, nodes.Assign) and isinstance(node.target, nodes.Name):
            index = node.node.arg if isinstance(node.node, nodes.Getitem) else None
            if index is not None and not isinstance(index, nodes.Const):
                yield _report("look up", depth - 1, node, node.target.name)


def _report(name: str, depth: int, at: nodes.Node, variable: str | None) -> nodes.Node:
    """A statement that calls a reporting filter with a variable's value, or None for no name."""
    value = nodes.Name(variable, "load") if variable else nodes.Const(None)
    call = nodes.Filter(
        nodes.Const(depth), name, [] if variable is None else [value], [], None, None
    )
    return nodes.ExprStmt(call).set_lineno(at.lineno)


def _is_message(item: Any) -> bool:
    return type(item) is dict and type(item.get("role")) is str


def turns_of(recording: Recording, text: str, messages: list[dict[str, Any]]) -> list[Turn]:
    """The turns of a rendering, in order, without those that are blank.

    Inside one message's round, a loop may write later ones, as the results of a tool call.
    """
    indexes = {id(message): index for index, message in enumerate(messages)}
    stretches: list[list[Any]] = []
    owners: list[Any] = [None]
    position = 0
    for place, depth, item in recording.loop_marks:
        owner = owners[-1]
        if place > position and owner is not None:
            last = stretches[-1] if stretches and stretches[-1][1] == position else None
            if last and (last[2] is owner or (len(owners) > 2 and text[position:place].isspace())):
                last[1] = place
            else:
                stretches.append([position, place, owner])
        position = place
        del owners[depth + 1 :]
        if item is not _LOOP_END:
            outer = owners[-1]
            is_own = _is_message(item) and (
                outer is None or (id(item) in indexes and item["role"] != "assistant")
            )
            owners.append(item if is_own else outer)
    turns = [
        Turn(start, end, message["role"], indexes.get(id(message)))
        for start, end, message in stretches
        if not text[start:end].isspace()
    ]
    return _numbered(turns, messages)


def _numbered(turns: list[Turn], messages: list[dict[str, Any]]) -> list[Turn]:
    """Number the assistant's turns in order, if the template wrote each from a copy."""
    unknown = [
        at for at, t in enumerate(turns) if t.message_index is None and t.role == "assistant"
    ]
    if unknown:
        indexes = [at for at, message in enumerate(messages) if message.get("role") == "assistant"]
        if len(unknown) == len(indexes):
            for at, index in zip(unknown, indexes, strict=True):
                turns[at] = turns[at]._replace(message_index=index)
    return turns
