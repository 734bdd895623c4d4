"""Corpus statistics as tables with bars."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from toktrace.base.wording import counted
from toktrace.report.blocks import (
    FAIL,
    PASS,
    Bar,
    Block,
    Cell,
    Column,
    Command,
    Entry,
    Paragraph,
    Run,
    Section,
    Table,
    Text,
    dim,
    phrase,
)

if TYPE_CHECKING:
    from toktrace.corpus.batch_stats import Counted
    from toktrace.corpus.stats import Stats, StatsByScript

Group = tuple[str, Sequence["Stats"]]
"""A file's or a script's name, and each model's figures for it."""

_FIGURES = ("bytes/tok", "tok/word", "unknown", "fallback", "lost")


def stats_report(
    labels: Sequence[str],
    models: Sequence[StatsByScript],
    files: Sequence[Group] = (),
    *,
    add_special: bool = False,
    field: str | None = None,
    kinds: Collection[Counted] = frozenset(["lines"]),
) -> Iterator[Block]:
    """The totals and what they come to, then the figures by script and by file."""
    totals = [model.total for model in models]
    if not totals or not totals[0].bytes:
        yield Paragraph(dim("There is no text to count."))
        return
    yield _table("Total", labels, [("", totals)])
    yield Section("", _verdicts(labels, totals))
    names = dict.fromkeys(name for model in models for name, _ in model.largest_first())
    scripts = [(name, [model[name] for model in models]) for name in names]
    for title, groups in (("By script", scripts), ("By file", files)):
        if groups:
            yield Section("", [_table(title, labels, groups)])
    units = {
        "lines": "Each line is encoded alone, with its line end,",
        "fields": f"Each record's {field or 'text'!r} counts as one line, and is encoded whole",
        "chats": "Each chat counts as one line, in each model's own template",
    }
    special = f"{'with' if add_special else 'without'} {'further ' if 'chats' in kinds else ''}BOS"
    sizes = (_size(totals, unit) for unit in ("line", "word", "byte"))
    method = (
        f"{', '.join(sizes)}. "
        + "".join(f"{units[kind]} and {special}, EOS and the like. " for kind in sorted(kinds))
        + "Lost is the share of bytes that do not come back as they were."
    )
    yield Section("", [Paragraph(dim(method))])


def engine_notes(labels: Sequence[str], models: Sequence[StatsByScript]) -> Iterator[Block]:
    """Which engine counted: one sentence if that is the same for all, else one for each model."""
    notes = [_engine_note(model) for model in models]
    if len(set(notes)) > 1:
        notes = [f"{label}: {note}" for label, note in zip(labels, notes, strict=True)]
    if any(model.total.bytes for model in models):
        yield from (Paragraph(dim(note)) for note in dict.fromkeys(notes))


def _engine_note(model: StatsByScript) -> str:
    use = model.engine
    if not use.lines:
        reason = f", without tokenizers 1.0: {use.reason}" if use.reason else ""
        return f"Counted by toktrace{reason}."
    own_count = model.total.lines - use.lines
    rest = f"; {counted(own_count, 'line')} by toktrace" if own_count else ""
    reason = f" Then {use.reason}." if use.reason else ""
    return f"Counted by {use.label}, which agreed with toktrace on a sample{rest}.{reason}"


def _size(group: Sequence[Stats], unit: str) -> str:
    """`12 bytes`, or `12 to 15 bytes` where the models' templates write different texts."""
    sizes = [getattr(stats, f"{unit}s") for stats in group]
    return (f"{min(sizes):,} to " if min(sizes) < max(sizes) else "") + counted(max(sizes), unit)


def _table(title: str, labels: Sequence[str], groups: Sequence[Group]) -> Table:
    rows: list[tuple[Cell, ...]] = []
    headings: dict[int, Text] = {}
    for name, group in groups:
        if name:
            size = dim(f"  {_size(group, 'byte')}")
            headings[len(rows)] = phrase(Run(name, "accent"), size)
        most_tokens = max(stats.tokens for stats in group) or 1
        for label, stats in zip(labels, group, strict=True):
            # A lossy model's bar is hatched, so that it is not read as a cost even without colour.
            bar = Bar(stats.tokens / most_tokens, is_hatched=stats.is_lossy)
            rows.append((f"  {label}", f"{stats.tokens:,}", bar, *_figures(stats)))
    names, tokens, bars, *figures = zip(*rows, strict=True)
    columns = [Column(title, names), Column("tokens", tokens, "bold", True), Column("", bars)]
    columns += (Column(*pair, is_numeric=True) for pair in zip(_FIGURES, figures, strict=True))
    return Table(columns, headings)


def _figures(stats: Stats) -> tuple[Text, ...]:
    lost = "adds" if stats.is_lossy and not stats.lost_bytes else _percent(stats.lost_share)
    return (
        _number(stats.bytes_per_token),
        _number(stats.tokens_per_word),
        Run(_percent(stats.unknown_share), "error" if stats.unknown_tokens else "dim"),
        Run(_percent(stats.byte_fallback_share), "" if stats.byte_fallback_tokens else "dim"),
        Run(f"✗ {lost}", "error") if stats.is_lossy else dim(lost),
    )


def _number(value: float | None) -> str:
    return "–" if value is None else f"{value:.2f}"


def _percent(share: float | None) -> str:
    if not share:
        return "–" if share is None else "0%"
    return "<0.1%" if share < 0.001 else f"{share:.1%}"


def _verdicts(labels: Sequence[str], totals: Sequence[Stats]) -> Iterator[Block]:
    pairs = list(zip(labels, totals, strict=True))
    if exact := [(label, stats) for label, stats in pairs if not stats.is_lossy]:
        fewest = min(stats.tokens for _, stats in exact)
        names = ", ".join(label for label, stats in exact if stats.tokens == fewest)
        best = f"Fewest tokens with nothing lost: {names}." if pairs[1:] else "Nothing is lost."
        yield Paragraph(best, PASS)
    for label, stats in pairs:
        if stats.is_lossy:
            yield Paragraph(_loss(label, stats), FAIL)
        if stats.unproved_cuts:
            text = (
                f"{label}: very long lines were cut in {counted(stats.unproved_cuts, 'place')}, "
                "each of which may change its count by a few tokens."
            )
            yield Paragraph(text, Run("≈ ", "warning"))


def _loss(label: str, stats: Stats) -> str:
    if not stats.lost_bytes:
        return f"{label} adds text to {counted(stats.changed_lines, 'line')} in a round trip."
    causes = [counted(stats.unknown_tokens, "unknown token")] if stats.unknown_tokens else []
    causes += [f"{counted(stats.failed_lines, 'line')} refused"] if stats.failed_lines else []
    detail = f" ({', '.join(causes)})" if causes else ""
    return (
        f"{label} loses {_percent(stats.lost_share)} of the text{detail}, "
        "so its count covers only the rest."
    )


def divergent_lines(labels: Sequence[str], lines: Sequence[Mapping[str, Any]]) -> Iterator[Block]:
    """Each line with its counts, and the command that opens it in the app."""
    entries = []
    for line in lines:
        parts: list[Text] = [Run(f"{line['file']}:{line['line']}", "accent")]
        for label, count in zip(labels, line["tokens"], strict=True):
            parts += dim(f"  {label} "), Run(f"{count:,}", "bold")
        excerpt = dim("  (opens an excerpt)") if line["is_excerpt"] else None
        entries.append(Entry(phrase(*parts, excerpt), [Command(line["command"])]))
    if entries:
        yield Section("Lines where the models differ most", entries)
