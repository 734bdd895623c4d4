"""Jinja's sandbox, set up as `_compile_jinja_template` in transformers sets it up."""

from __future__ import annotations

import json
from datetime import datetime
from types import BuiltinMethodType
from typing import Any, ClassVar, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.exceptions import SecurityError
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.runtime import Context, LoopContext, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace
from jinja2.visitor import NodeTransformer

from toktrace.chat import tracked_str

MAX_PROMPT_CHARS = 64 << 20
_MAX_POWER_BITS = 1 << 16
_DICT_ATTRIBUTES = frozenset(dir(dict))
_CALL_SCOPES = ("_loop_vars", "_block_vars")


class PastLimit(Exception):
    """The message follows "the chat template"."""


class TemplateRefusal(Exception):
    """The template called `raise_exception`."""


class Recording:
    """What one rendering has done so far. Places are counts of the characters written."""

    def __init__(self) -> None:
        self.size = 0
        self.generation_spans: list[tuple[int, int]] = []
        self.loop_marks: list[tuple[int, int, Any]] = []
        """(place, depth, item) at each round of a loop. See turns.py."""


class _Dict:
    """Templates get this for `dict`, and so cannot reach the type's methods."""

    def __call__(self, /, *args: Any, **kwargs: Any) -> dict[Any, Any]:
        return dict(*args, **kwargs)

    def fromkeys(self, *args: Any) -> dict[Any, Any]:
        return dict.fromkeys(*args)


class _Namespace(Namespace):
    def __init__(self, /, *args: Any, **kwargs: Any) -> None:
        values = dict(*args, **kwargs)
        super().__init__({_public(name): value for name, value in values.items()})

    def __setitem__(self, name: str, value: Any) -> None:
        super().__setitem__(_public(name), value)


def _public(name: Any) -> Any:
    if isinstance(name, str) and name.startswith("_"):
        raise SecurityError(f"a namespace may not hold {name!r}, which starts with an underscore")
    return name


class _Generation(Extension):
    """`{% generation %}` marks the assistant's text for training, and changes nothing."""

    tags: ClassVar[set[str]] = {"generation"}  # type: ignore[misc]

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.CallBlock(self.call_method("_body"), [], [], body, lineno=line)

    def _body(self, caller: Macro) -> str:
        """Record the block's span. In a macro or a `set`, it starts where that is written."""
        assert isinstance(self.environment, Sandbox)
        text, recording = caller(), self.environment.recording
        recording.generation_spans.append((recording.size, recording.size + len(text)))
        return text


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "%"})

    def __init__(self) -> None:
        extensions = [_Generation, jinja2.ext.loopcontrols]
        super().__init__(trim_blocks=True, lstrip_blocks=True, extensions=extensions)
        self.filters["tojson"] = _to_json
        self.globals.update(
            raise_exception=_raise_exception,
            strftime_now=_strftime_now,
            dict=_Dict(),
            namespace=_Namespace,
        )
        self.recording = Recording()
        self._safe_attributes: set[tuple[type, str]] = set()

    def getattr(self, obj: Any, attribute: str) -> Any:
        """Look up an attribute as Jinja does, but check each one's safety only once."""
        kind = type(obj)
        if kind is dict and attribute not in _DICT_ATTRIBUTES:
            return obj[attribute] if attribute in obj else self.undefined(obj=obj, name=attribute)
        if (kind, attribute) in self._safe_attributes:
            try:
                return getattr(obj, attribute)
            except AttributeError:
                pass
        return super().getattr(obj, attribute)

    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        is_safe = super().is_safe_attribute(obj, attr, value)
        is_wrapped = attr in ("format", "format_map")  # Jinja must hand out its own versions.
        if is_safe and not is_wrapped and type(obj) in (str, dict, LoopContext, _Namespace):
            self._safe_attributes.add((type(obj), attr))  # For these, the value does not matter.
        return is_safe

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if type(function) is BuiltinMethodType and type(function.__self__) in (str, dict):
            return function(*args, **_own_arguments(kwargs))
        return super().call(context, function, *args, **kwargs)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        """Refuses the two shortest ways to a huge value, even where memory cannot be limited."""
        if operator == "**" and isinstance(left, int) and isinstance(right, int):
            if (abs(left).bit_length() - 1) * right > _MAX_POWER_BITS:
                raise PastLimit(f"computes a number past the limit of {_MAX_POWER_BITS:,} bits")
        elif operator == "*":
            items, count = (right, left) if isinstance(left, int) else (left, right)
            is_repeat = isinstance(items, str | list | tuple) and isinstance(count, int)
            if is_repeat and len(items) * count > MAX_PROMPT_CHARS:
                raise PastLimit(f"builds a value past the limit of {MAX_PROMPT_CHARS >> 20} MB")
        return super().call_binop(context, operator, left, right)


class TrackingSandbox(Sandbox):
    """A sandbox whose filters, string methods and operators keep each character's owner."""

    concat = staticmethod(tracked_str.concat)

    def __init__(self) -> None:
        super().__init__()
        self.finalize = tracked_str.to_text
        self.filters = {name: tracked_str.track_filter(name, f) for name, f in self.filters.items()}
        self.filters["~"] = lambda values: tracked_str.concat(map(tracked_str.to_text, values))

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        method = getattr(function, "__wrapped__", function)  # The sandbox wraps `str.format`.
        text = getattr(method, "__self__", None)
        if not isinstance(text, str):
            return super().call(context, function, *args, **kwargs)
        call, name = super().call, method.__name__

        def run(text: str, /, *args: Any, **kwargs: Any) -> Any:
            return call(context, self.getattr(text, name), *args, **kwargs)

        return tracked_str.tracked_call(name, run, [text, *args], _own_arguments(kwargs))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        call = super().call_binop
        return tracked_str.tracked_call(
            operator, lambda a, b: call(context, operator, a, b), [left, right], {}
        )


class ConcatAsFilter(NodeTransformer):
    """Turns `~` into a filter that can be tracked. Jinja compiles it to a fixed join."""

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        self.generic_visit(node)
        return nodes.Filter(nodes.List(node.nodes), "~", [], [], None, None, lineno=node.lineno)


def _own_arguments(kwargs: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in kwargs.items() if key not in _CALL_SCOPES}


def _to_json(
    value: Any,
    ensure_ascii: bool = False,
    indent: Any = None,
    separators: Any = None,
    sort_keys: bool = False,
) -> str:
    """The `tojson` of transformers, which escapes nothing for HTML and keeps the keys' order."""
    return json.dumps(
        value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )


def _raise_exception(message: object) -> NoReturn:
    raise TemplateRefusal(message)


def _strftime_now(format: str) -> str:
    return datetime.now().strftime(format)


def parse_template(source: str) -> nodes.Template:
    """The syntax tree. Parsing runs nothing, so it needs no worker process."""
    return Sandbox().parse(source)


def is_generation_block(node: nodes.Node) -> bool:
    callee = node.call.node if isinstance(node, nodes.CallBlock) else None
    return isinstance(callee, nodes.ExtensionAttribute)
