"""Corpus statistics as tables with bars, for the command and for the app."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from toktrace.base.wording import counted
from toktrace.corpus.figures import ByScript, Stats
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.lines import Line, paragraph

Group = tuple[str, Sequence[Stats]]
"""A file's or a script's name, and each model's figures for it."""

_HEADS = ("tokens", "bytes/tok", "tok/word", "unknown", "fallback", "lost")
_EIGHTHS = " ▏▎▍▌▋▊▉"
_MIN_NAME_CELLS, _MIN_BAR_CELLS, _MAX_BAR_CELLS = 12, 6, 30


def figure_lines(
    labels: Sequence[str],
    models: Sequence[ByScript],
    width: int,
    files: Sequence[Group] = (),
    *,
    add_special: bool = False,
    field: str | None = None,
) -> Iterator[Line]:
    """The totals and what they come to, then the figures by script and by file."""
    totals = [model.total for model in models]
    if not totals or not totals[0].bytes:
        yield Line("There is no text to count.", "dim")
        return
    table = _Table(labels, totals, width)
    yield table.head()
    yield from table.rows(totals)
    yield Line()
    yield from _verdict(labels, totals, width)
    scripts = [(name, [model[name] for model in models]) for name, _ in models[0].largest_first()]
    for title, groups in (("By script", scripts), ("By file", files)):
        if groups:
            yield Line()
            yield table.head(title)
        for name, figures in groups:
            size = f"  {counted(figures[0].bytes, 'byte')}"
            yield Line(terminal_text.message(name), "accent").add(size, "dim")
            yield from table.rows(figures)
    yield Line()
    total = totals[0]
    unit = "Each line is encoded alone, with its line end,"
    if field is not None:
        unit = f"Each record's {field!r} counts as one line, and is encoded whole"
    yield from paragraph(
        f"{counted(total.lines, 'line')}, {counted(total.words, 'word')}, "
        f"{counted(total.bytes, 'byte')}. "
        f"{unit} and {'with' if add_special else 'without'} BOS, EOS and the like. "
        "Lost is the share of bytes that do not come back as they were.",
        width,
        "dim",
    )


class _Table:
    def __init__(self, labels: Sequence[str], totals: Sequence[Stats], width: int) -> None:
        self._labels = list(map(terminal_text.message, labels))
        longest = max(len(f"{figures.tokens:,}") for figures in totals)
        self._widths = [max(len(_HEADS[0]), longest), *map(len, _HEADS[1:-1]), 8]
        room = width - sum(self._widths) - 2 * len(_HEADS) - 2
        wanted = max(len("By script"), *map(terminal_text.cell_width, self._labels))
        self._name_cells = min(wanted, max(_MIN_NAME_CELLS, room - _MIN_BAR_CELLS - 1))
        self._bar_cells = max(0, min(_MAX_BAR_CELLS, room - self._name_cells - 1))

    def head(self, title: str = "Total") -> Line:
        line = Line(title, "bold").pad(2 + self._name_cells)
        for index, (head, cells) in enumerate(zip(_HEADS, self._widths, strict=True)):
            line.add(head.rjust(cells + 2), "dim")
            line.add(" " * (self._bar_cells + 1) * (index == 0))
        return line

    def rows(self, group: Sequence[Stats]) -> Iterator[Line]:
        most = max(figures.tokens for figures in group)
        for label, figures in zip(self._labels, group, strict=True):
            line = Line("  " + terminal_text.fit(label, self._name_cells))
            line.add(f"{figures.tokens:,}".rjust(self._widths[0] + 2), "bold").add(" ")
            bar = _bar(figures.tokens / (most or 1), self._bar_cells, figures.is_lossy)
            line.add(bar.ljust(self._bar_cells), "warning" if figures.is_lossy else "accent")
            cells = (
                (_number(figures.bytes_per_token), ""),
                (_number(figures.tokens_per_word), ""),
                (_percent(figures.unknown_share), "error" if figures.unknown_tokens else "dim"),
                (
                    _percent(figures.byte_fallback_share),
                    "" if figures.byte_fallback_tokens else "dim",
                ),
                (_lost(figures), "error" if figures.is_lossy else "dim"),
            )
            for (shown, role), size in zip(cells, self._widths[1:], strict=True):
                line.add(shown.rjust(size + 2), role)
            yield line


def _bar(share: float, cells: int, is_lossy: bool) -> str:
    """A lossy model's bar is hatched, so that it is not read as a price even without colour."""
    if is_lossy:
        return "░" * min(cells, max(1, round(share * cells)))
    whole, eighths = divmod(round(share * cells * 8), 8)
    return ("█" * whole + _EIGHTHS[eighths]).rstrip()


def _number(value: float | None) -> str:
    return "–" if value is None else f"{value:.2f}"


def _percent(share: float | None) -> str:
    if not share:
        return "–" if share is None else "0%"
    return "<0.1%" if share < 0.001 else f"{share:.1%}"


def _lost(figures: Stats) -> str:
    if figures.is_lossy and not figures.lost_bytes:
        return "✗ adds"
    return "✗ " * figures.is_lossy + _percent(figures.lost_share)


def _verdict(labels: Sequence[str], totals: Sequence[Stats], width: int) -> Iterator[Line]:
    pairs = list(zip(labels, totals, strict=True))
    exact = [(label, figures) for label, figures in pairs if not figures.is_lossy]
    if exact:
        fewest = min(figures.tokens for _, figures in exact)
        names = ", ".join(label for label, figures in exact if figures.tokens == fewest)
        text = f"Fewest tokens with nothing lost: {names}." if pairs[1:] else "Nothing is lost."
        yield from paragraph(text, width, lead=Line("✓ ", "good"))
    for label, figures in pairs:
        if figures.is_lossy:
            yield from paragraph(_loss(label, figures), width, lead=Line("✗ ", "error"))
        if figures.unproved_cuts:
            text = (
                f"{label}: very long lines were cut in {counted(figures.unproved_cuts, 'place')}, "
                "each of which may change its count by a few tokens."
            )
            yield from paragraph(text, width, lead=Line("≈ ", "warning"))


def _loss(label: str, figures: Stats) -> str:
    if not figures.lost_bytes:
        return f"{label} adds text to {counted(figures.changed_lines, 'line')} in a round trip."
    causes = [counted(figures.unknown_tokens, "unknown token")] * bool(figures.unknown_tokens)
    causes += [f"{counted(figures.failed_lines, 'line')} refused"] * bool(figures.failed_lines)
    detail = f" ({', '.join(causes)})" if causes else ""
    return (
        f"{label} loses {_percent(figures.lost_share)} of the text{detail}, "
        "so its count is not the price of the whole text."
    )


def difference_lines(
    labels: Sequence[str], differences: Sequence[Mapping[str, Any]]
) -> Iterator[Line]:
    """A command is never wrapped or cut, so that it can be pasted."""
    if differences:
        yield Line()
        yield Line("Lines where the models differ most", "bold")
    for each in differences:
        line = Line(terminal_text.message(f"{each['file']}:{each['line']}"), "accent")
        for label, tokens in zip(labels, each["tokens"], strict=True):
            line.add(f"  {terminal_text.message(label)} ", "dim").add(f"{tokens:,}", "bold")
        yield line.add("  (opens an excerpt)" * each["is_excerpt"], "dim")
        yield Line("  " + terminal_text.message(each["command"]))
