"""A pair of texts and the windows that truncation makes: what each holds, and what was cut."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from toktrace.base.wording import counted, span_label
from toktrace.report.blocks import (
    CAUTION,
    ELLIPSIS,
    Block,
    Chip,
    Column,
    Fields,
    Paragraph,
    Run,
    Section,
    Table,
    Text,
    TokenStrip,
    literal,
    phrase,
)
from toktrace.report.limits import DisplayLimits, left_out
from toktrace.report.tokens import model_title, text_size, token_label, token_role

if TYPE_CHECKING:
    from toktrace.pipeline.info import ModelInfo
    from toktrace.pipeline.window_options import WindowOptions
    from toktrace.pipeline.windows import WindowsView, WindowView

TEXT_NAMES = ("first text", "second text")
_MAX_TOKENS_IN_STRIP = 1000
_CUT_CHARS = 40


def option_facts(options: WindowOptions) -> list[str]:
    """`max length 128`, `stride 32`, `only_second`."""
    if options.max_length is None:
        return []
    facts = [f"max length {options.max_length:,}"]
    facts += [f"stride {options.stride:,}"] if options.stride else []
    facts += [options.truncation] if options.pair is not None else []
    return facts + ([f"cut on the {options.truncation_side}"] if options.truncation_side else [])


def windows_facts(windows: WindowsView) -> list[str]:
    """`4 + 120 tokens of text`, `3 windows`, and the options."""
    counts = windows.token_counts
    size = f"{counts[0]:,} + {counts[1]:,} tokens" if counts[1:] else counted(counts[0], "token")
    return [f"{size} of text", counted(windows.count, "window"), *option_facts(windows.options)]


def window_title(windows: WindowsView, index: int) -> str:
    size = counted(len(windows[index].ids), "token")
    return f"Window {index + 1:,} of {windows.count:,} · {size}"


def windows_report(model: ModelInfo, windows: WindowsView) -> Iterator[Block]:
    """What `encode` shows: every window with its table."""
    windows.all()  # Past the limit, this refuses before anything is shown.
    yield Paragraph(model_title(model, *windows_facts(windows)))
    yield from window_sections(model, windows)


def window_sections(model: ModelInfo, windows: WindowsView) -> Iterator[Block]:
    yield from window_cautions(windows)
    for index in range(windows.count):
        body = window_blocks(model, windows, index, has_details=False)
        yield Section(window_title(windows, index), body)


def window_blocks(
    model: ModelInfo,
    windows: WindowsView,
    index: int,
    rows: int | None = None,
    chips: int = _MAX_TOKENS_IN_STRIP,
    *,
    has_details: bool = True,
) -> Iterator[Block]:
    """One window: its tokens in a row, how much of each text it holds, and its table."""
    window = windows[index]
    indexes = range(len(window.ids))
    yield from _strip(model, windows, window, indexes, chips, has_details)
    yield held_fields(windows, window)
    if indexes[:rows]:
        yield window_table(model, windows, window, indexes[:rows])
        yield from left_out(len(indexes) - len(indexes[:rows]), "token")


def tokens_report(
    model: ModelInfo, windows: WindowsView, index: int, sliced: range | None, limits: DisplayLimits
) -> Iterator[Block]:
    """How the result of `tokenize` shows itself. `sliced` are the tokens that a slice kept."""
    window = windows[index]
    indexes = range(len(window.ids)) if sliced is None else sliced
    is_plain = windows.options.is_plain and windows.count == 1
    facts = [] if sliced is not None else text_size(windows.texts[0]) if is_plain else []
    if sliced is None and not is_plain:
        facts = [f"window {index + 1:,} of {windows.count:,}", *option_facts(windows.options)]
    yield Paragraph(model_title(model, counted(len(indexes), "token"), *facts))
    yield from _strip(model, windows, window, indexes, limits.tokens, limits.is_page)
    if sliced is None and not is_plain:
        yield held_fields(windows, window)
        yield from window_cautions(windows)
    if indexes:
        yield window_table(model, windows, window, indexes[: limits.rows])
        yield from left_out(len(indexes) - limits.rows, "token")


def _columns(
    model: ModelInfo, windows: WindowsView, window: WindowView, indexes: range
) -> list[Column]:
    tokens, numbers, spans = window.tokens, window.text_numbers, window.char_spans

    def numeric(title: str, values: Sequence[int | None]) -> Column:
        cells = ["–" if values[at] is None else str(values[at]) for at in indexes]
        return Column(title, cells, is_numeric=True)

    def piece(id_: int) -> Run:
        role = token_role(model, id_)
        return literal(model.piece(id_) or "", "bold" if role == "token" else role)

    def source(at: int) -> Text:
        span = spans[at]
        return literal(windows.texts[numbers[at] or 0][slice(*span)]) if span else ""

    type_ids, is_pair = window.type_ids, len(windows.texts) > 1
    return [
        Column("#", list(map(str, indexes)), "dim", is_numeric=True),
        numeric("id", tokens.ids)._replace(role="accent"),
        Column("piece", [piece(tokens.ids[at]) for at in indexes]),
        *([numeric("type", type_ids)] if is_pair or any(type_ids) else []),
        *([numeric("sequence", window.sequence_ids)] if is_pair else []),
        numeric("word", window.word_ids),
        Column("chars", [span_label(spans[at]) for at in indexes], "dim", is_numeric=True),
        Column("bytes", [span_label(tokens.byte_spans[at]) for at in indexes], "dim", True),
        Column("text", list(map(source, indexes))),
    ]


def window_table(
    model: ModelInfo, windows: WindowsView, window: WindowView, indexes: range
) -> Table:
    return Table(_columns(model, windows, window, indexes))


def _strip(
    model: ModelInfo,
    windows: WindowsView,
    window: WindowView,
    indexes: range,
    limit: int,
    has_details: bool,
) -> list[Block]:
    """On a page the second text starts a line of its own, and a token has details to point at."""
    shown, ids, numbers = indexes[:limit], window.ids, window.text_numbers
    columns = _columns(model, windows, window, shown) if has_details else []
    second = numbers.index(1) if 1 in numbers else None
    chips = []
    for row, at in enumerate(shown):
        label = token_label(model, ids[at])
        details = [(column.title, cell) for column in columns[1:] if (cell := column.cells[row])]
        label = label._replace(role="special") if numbers[at] is None else label
        chips.append(Chip(label, details, ends_line=at + 1 == second))  # type: ignore[arg-type]
    return [TokenStrip(chips), *left_out(len(indexes) - len(shown), "token")] if chips else []


def held_fields(windows: WindowsView, window: WindowView) -> Fields:
    """For each text, `tokens 6..12 of 20`, and what is cut off at each end; then the type ids."""
    rows: list[tuple[Text, Text]] = []
    placed = list(zip(window.text_numbers, window.char_spans, strict=True))
    for number, (text, held) in enumerate(zip(windows.texts, window.ranges, strict=True)):
        name = Run(TEXT_NAMES[number] if len(windows.texts) > 1 else "text", "bold")
        total = windows.token_counts[number]
        spans = [span for own, span in placed if span and own == number]
        if len(held) == total:
            rows.append((name, f"whole, {counted(total, 'token')}"))
        elif not spans:
            rows.append((name, Run(f"✂ none of its {counted(total, 'token')}", "warning")))
        else:
            rows.append((name, f"tokens {held.start:,}..{held.stop:,} of {total:,}"))
            start, end = spans[0][0], spans[-1][1]
            before = literal(text[max(0, start - _CUT_CHARS) : start])
            after = literal(text[end : end + _CUT_CHARS])
            if held.start:
                cut = phrase(ELLIPSIS if start > _CUT_CHARS else None, before)
                rows.append((Run(f"✂ {held.start:,} before", "warning"), cut))
            if held.stop < total:
                cut = phrase(after, ELLIPSIS if end + _CUT_CHARS < len(text) else None)
                rows.append((Run(f"✂ {total - held.stop:,} after", "warning"), cut))
    if len(windows.texts) > 1 and window.ids:
        runs = (f"{id_} × {len(list(run)):,}" for id_, run in groupby(window.type_ids))
        rows.append((Run("type ids", "bold"), ", ".join(runs)))
    return Fields(rows)


def window_cautions(windows: WindowsView) -> Iterator[Block]:
    """Where the engine's answer is not what its user would expect."""
    ends = [windows[index] for index in sorted({0, min(1, windows.count - 1), windows.count - 1})]
    notes = []
    if windows.max_length is not None and any(
        sum(map(len, window.ranges)) > windows.max_length or not any(window.ranges)
        for window in ends
        if any(windows.token_counts)
    ):
        notes.append(
            f"Max length {windows.max_length:,} leaves a text no room, so tokenizers leaves it "
            "out or does not cut it."
        )
    types = [set(zip(it.text_numbers, it.type_ids, strict=True)) for it in ends]
    for number, name in enumerate(TEXT_NAMES):
        first, *later = ([id_ for own, id_ in each if own == number] for each in types)
        if other := next((ids for ids in later if first and ids and ids != first), None):
            notes.append(
                f"The {name} has type id {first[0]} in the first window and {other[0]} in later "
                "ones: tokenizers does not give those the template's."
            )
    if any(window.sequence_ids != window.text_numbers for window in ends):
        notes.append(
            "Some sequence ids do not name the token's text. They are those of tokenizers, which "
            "gets them right only under one template or BERT or RoBERTa post-processor."
        )
    yield from (Paragraph(note, CAUTION) for note in notes)
