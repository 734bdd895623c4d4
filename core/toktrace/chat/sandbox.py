"""Render chat templates in Jinja's sandbox. This runs in the process that worker.py starts.

The environment matches `_compile_jinja_template` in transformers. Each chat is rendered twice:
plainly for the text, and with `TrackedStr` values to find which parts come from which message.
"""

from __future__ import annotations

import json
import signal
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import Any, ClassVar, NoReturn

import jinja2
from jinja2 import nodes
from jinja2.ext import Extension
from jinja2.parser import Parser
from jinja2.runtime import Context, Macro
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from toktrace.chat import tracked_str

MAX_PROMPT_CHARS = 64 << 20
MAX_MEMORY_BYTES = 1 << 30
# What a template may write besides a multiple of what it is given.
_BASE_CHARS, _GROWTH = 1 << 20, 16
_MAX_POWER_BITS = 1 << 16


class _Refusal(Exception):
    """A limit was passed, or the template raised. The message follows "the chat template"."""


_Templates = tuple[jinja2.Template, jinja2.Template]
"""One source, compiled for the plain sandbox and for the tracking one."""
# How a template that has just rendered plainly can fail on tracked values.
_TRACKING_ERRORS = (
    _Refusal,
    jinja2.TemplateError,
    TypeError,
    ValueError,
    MemoryError,
    RecursionError,
)


class _Generation(Extension):
    """`{% generation %}` marks the assistant's text for training, and changes nothing."""

    tags: ClassVar[set[str]] = {"generation"}  # type: ignore[misc]

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        body = parser.parse_statements(("name:endgeneration",), drop_needle=True)
        return nodes.CallBlock(self.call_method("_body"), [], [], body, lineno=line)

    def _body(self, caller: Macro) -> str:
        return caller()


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**", "%"})

    def __init__(self) -> None:
        extensions = [_Generation, jinja2.ext.loopcontrols]
        super().__init__(trim_blocks=True, lstrip_blocks=True, extensions=extensions)
        self.filters["tojson"] = _to_json
        self.globals["raise_exception"] = _raise_exception

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        """Refuses the two shortest ways to a huge value, even where memory cannot be limited."""
        if operator == "**" and isinstance(left, int) and isinstance(right, int):
            if (abs(left).bit_length() - 1) * right > _MAX_POWER_BITS:
                raise _Refusal(f"computes a number past the limit of {_MAX_POWER_BITS:,} bits")
        elif operator == "*":
            items, count = (right, left) if isinstance(left, int) else (left, right)
            is_repeat = isinstance(items, str | list | tuple) and isinstance(count, int)
            if is_repeat and len(items) * count > MAX_PROMPT_CHARS:
                raise _Refusal(f"builds a value past the limit of {MAX_PROMPT_CHARS >> 20} MB")
        return super().call_binop(context, operator, left, right)


class _TrackingSandbox(_Sandbox):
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

        own = {
            key: value for key, value in kwargs.items() if key not in ("_loop_vars", "_block_vars")
        }
        return tracked_str.tracked_call(name, run, [text, *args], own)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        call = super().call_binop
        return tracked_str.tracked_call(
            operator, lambda a, b: call(context, operator, a, b), [left, right], {}
        )


class _ConcatAsFilter(NodeTransformer):
    """Jinja compiles `~` to a join that an environment cannot replace."""

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        self.generic_visit(node)
        return nodes.Filter(nodes.List(node.nodes), "~", [], [], None, None, lineno=node.lineno)


def _to_json(
    value: Any,
    ensure_ascii: bool = False,
    indent: Any = None,
    separators: Any = None,
    sort_keys: bool = False,
) -> str:
    """Unlike Jinja's own filter, it escapes nothing for HTML and keeps the keys' order."""
    return json.dumps(
        value, ensure_ascii=ensure_ascii, indent=indent, separators=separators, sort_keys=sort_keys
    )


def _raise_exception(message: object) -> NoReturn:
    raise _Refusal(f"refuses this chat: {message}")


def parse_template(source: str) -> nodes.Template:
    """The syntax tree. Parsing runs nothing, so it needs no worker process."""
    return _Sandbox().parse(source)


def _compile(source: str) -> _Templates:
    tracking = _TrackingSandbox()
    tree = _ConcatAsFilter().visit(tracking.parse(source)).set_environment(tracking)
    return _Sandbox().from_string(source), tracking.from_string(tree)


def _limited(chunks: Iterable[str], max_chars: int) -> Iterator[str]:
    count = 0
    for chunk in chunks:
        if (count := count + len(chunk)) > max_chars:
            raise _Refusal(f"writes more than the limit of {max_chars:,} characters for this chat")
        yield chunk


def _render(
    templates: _Templates, messages: list[Any], variables: dict[str, Any], max_chars: int
) -> dict[str, Any]:
    plain, tracking = templates
    variables = {"strftime_now": datetime.now().strftime, **variables}
    text = "".join(_limited(plain.generate(variables, messages=messages), max_chars))
    tracked = [tracked_str.track_message(message, index) for index, message in enumerate(messages)]
    try:
        chunks = tracking.generate(variables, messages=tracked)
        again = tracked_str.concat(_limited(chunks, max_chars))
    except _TRACKING_ERRORS:
        again = None
    if again is not None and again == text:
        return {"text": text, "runs": tracked_str.runs(again), "exact": tracked_str.is_exact(again)}
    # The template draws at random, or relies on a value's exact type, as HTML-safe text does.
    return {"text": text, "runs": tracked_str.by_search(text, messages), "exact": False}


def _failure(error: Exception) -> str:
    """Describe an error in words that follow "the chat template"."""
    if isinstance(error, _Refusal):
        return str(error)[:1000]
    if isinstance(error, MemoryError):
        return f"needs more than the limit of {MAX_MEMORY_BYTES >> 20} MB of memory"
    if isinstance(error, RecursionError):
        return "nests or recurses past the limit"
    if isinstance(error, jinja2.TemplateSyntaxError):
        return f"has a syntax error at line {error.lineno}: {error.message}"[:1000]
    frames = traceback.extract_tb(error.__traceback__)
    place = "".join([f" at line {f.lineno}" for f in frames if f.filename == "<template>"][-1:])
    return f"fails{place}: {error}"[:1000]


def _end_after(cpu_seconds: float) -> None:
    """End this process after so much CPU time, even inside C. Zero means never."""
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)


def serve() -> None:
    """Answer each line of standard input with a line, until it closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent to act on.
    with suppress(ImportError, OSError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    compiled = lru_cache(maxsize=8)(_compile)
    for line in sys.stdin.buffer:
        try:
            seconds, (source, messages, variables) = json.loads(line)
            _end_after(seconds)
            max_chars = min(_BASE_CHARS + _GROWTH * len(line), MAX_PROMPT_CHARS)
            reply = json.dumps(_render(compiled(source), messages, variables, max_chars))
        except Exception as error:  # A template can raise anything. The parent reports it.
            reply = json.dumps({"error": _failure(error)})
        _end_after(0)
        print(reply, flush=True)
