"""The worker process: it reads batches of chats, and answers each chat as soon as it is done."""

from __future__ import annotations

import marshal
import signal
import sys
from contextlib import suppress
from functools import lru_cache
from typing import Any

from toktrace.chat.assistant_spans import SpanFinder
from toktrace.chat.blame import MAX_MEMORY_BYTES, blamed, failure_of
from toktrace.chat.failure import ChatFailure
from toktrace.chat.sandbox import MAX_PROMPT_CHARS
from toktrace.chat.template import TEMPLATE_ERRORS, Template
from toktrace.chat.turn_rules import EndTokens
from toktrace.chat.worker import framed, read_frame

# What a template may write besides a multiple of what it is given.
_BASE_CHARS, _GROWTH = 1 << 20, 16


def _compile(source: str) -> Template | ChatFailure:
    try:
        return Template(source)
    except TEMPLATE_ERRORS as error:
        return failure_of(error)


def _answer(
    template: Template, finder: SpanFinder | None, wanted: list[str], chat: bytes
) -> dict[str, Any]:
    """The `rules` for masks; or the `text` with the rest of `wanted`; or else a `failure`."""
    size = len(chat) + len(template.source)
    template.max_chars = min(_BASE_CHARS + _GROWTH * size, MAX_PROMPT_CHARS)
    messages, variables = marshal.loads(chat)
    if finder and "rules" in wanted:
        return {"rules": vars(finder.rules(variables)[0])}
    try:
        rendering = template.render(messages, variables)
    except TEMPLATE_ERRORS as error:
        if (failure := failure_of(error)).kind != "limit":
            failure = blamed(failure, template, messages, variables)
        return {"failure": tuple(failure)}
    reply: dict[str, Any] = {"text": rendering.text}
    if "origins" in wanted:
        reply["origins"] = template.origins(rendering.text, messages, variables)
    if "lines" in wanted:
        reply["lines"] = template.lines(rendering.text, messages, variables)
    if finder and "mask" in wanted:
        reply["mask"] = tuple(finder.mask(rendering, variables))
    return reply


def _end_after(cpu_seconds: float) -> None:
    """End this process after so much CPU time, even inside C. Zero means never."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)


def serve() -> None:
    """Answer the batches on standard input, until it closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent to act on.
    if sys.platform == "linux":  # Elsewhere this limit is missing, or is not enforced.
        import resource

        with suppress(OSError, ValueError):
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    compiled, finder_of = lru_cache(maxsize=8)(_compile), lru_cache(maxsize=8)(SpanFinder)
    while request := read_frame(sys.stdin.buffer):
        wanted, end_tokens, jobs = marshal.loads(request)
        tokens = end_tokens and EndTokens(*end_tokens)
        finders: dict[Template, SpanFinder] = {}
        for source, chat, seconds in jobs:
            try:
                _end_after(seconds)
                template = compiled(source)
                if isinstance(template, ChatFailure):
                    reply = marshal.dumps({"failure": tuple(template)})
                else:
                    if tokens and template not in finders:
                        finders = {template: finder_of(template, tokens)}
                    reply = marshal.dumps(_answer(template, finders.get(template), wanted, chat))
            except Exception as error:  # A template can raise anything. The parent reports it.
                reply = marshal.dumps({"failure": tuple(failure_of(error))})
            sys.stdout.buffer.write(framed(reply))
            sys.stdout.buffer.flush()
        _end_after(0)
