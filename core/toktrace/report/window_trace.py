"""A trace of a pair or of a truncated text: each model's windows, then each text's own trace."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from toktrace.base.wording import model_letter
from toktrace.report import trace as plain
from toktrace.report.blocks import Block, Entry, Paragraph, Part, Run, Section, Table, dim, phrase
from toktrace.report.limits import left_out
from toktrace.report.tokens import distinct_labels, model_title
from toktrace.report.windows import (
    TEXT_NAMES,
    window_blocks,
    window_cautions,
    window_sections,
    window_title,
    windows_facts,
)
from toktrace.tracefile.trace import ModelWindows, TextTrace


def full_report(trace: TextTrace) -> Iterator[Block]:
    """`trace.full_report`, after every window."""
    for found in trace.windows:
        found.windows.all()  # Past the limit, this refuses before anything is shown.
    for index, found in enumerate(trace.windows):
        letter = Run(f"{model_letter(index)} ", "bold") if len(trace.models) > 1 else None
        title = model_title(found.model, *windows_facts(found.windows))
        yield Part(phrase(letter, title), window_sections(found.model, found.windows))
    for name, alone in _each_text(trace):
        yield from _named(plain.full_report(alone), name)


def page_report(trace: TextTrace, limits: plain.Limits) -> Iterator[Block]:
    """`trace.page_report`, with as many windows as fit the limits after its first line."""
    (name, first), *others = _each_text(trace)
    blocks = _named(plain.page_report(first, limits), name)
    yield next(blocks)
    labels = distinct_labels([found.model.label for found in trace.windows])
    for found, label in zip(trace.windows, labels, strict=True):
        title = model_title(found.model, *windows_facts(found.windows), label=label)
        yield Part(title, _window_entries(found, limits))
    yield from blocks
    for name, alone in others:
        yield from _named(plain.page_report(alone, limits), name)


def _window_entries(found: ModelWindows, limits: plain.Limits) -> Iterator[Block]:
    windows = found.windows
    yield from window_cautions(windows)
    shown = min(windows.count, max(1, limits.tokens // max(1, len(windows[0].tokens))), limits.rows)
    for index in range(shown):
        blocks = list(window_blocks(found.model, windows, index, limits.rows, limits.tokens))
        at = next((n for n, it in enumerate(blocks) if isinstance(it, Table)), len(blocks))
        table = [Section("Tokens, type ids and words", blocks[at:])] if blocks[at:] else []
        yield Entry(Run(window_title(windows, index), "bold"), [*blocks[:at], *table])
    yield from left_out(windows.count - shown, "window")


def _each_text(trace: TextTrace) -> list[tuple[str, TextTrace]]:
    """Each text's trace without windows, and what to call it."""
    first = trace._replace(windows=())
    if not trace.windows or (pair := trace.window_options.pair) is None:
        return [("", first)]
    second = first._replace(text=pair, models=[it.texts[1] for it in trace.windows], left_out=())
    return [(f"{name} alone", it) for name, it in zip(TEXT_NAMES, (first, second), strict=True)]


def _named(blocks: Iterable[Block], name: str) -> Iterator[Block]:
    for index, block in enumerate(blocks):
        if name and isinstance(block, Part):
            yield block._replace(title=phrase(block.title, dim(f" · {name}")))
        elif name and isinstance(block, Paragraph) and not index:
            yield Paragraph(phrase(dim(f"{name.removesuffix(' alone')} · "), block.text))
        else:
            yield block
