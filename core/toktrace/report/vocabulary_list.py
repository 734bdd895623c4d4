"""A vocabulary's entries as a table, and its figures."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from toktrace.base.wording import counted
from toktrace.pipeline.info import model_info
from toktrace.report.blocks import (
    Block,
    Column,
    Entry,
    Fields,
    Joined,
    Paragraph,
    Run,
    Section,
    Table,
    Text,
    dim,
    percent,
    phrase,
)
from toktrace.report.tokens import model_title

if TYPE_CHECKING:
    from toktrace.corpus.vocabulary.selection import Selection
    from toktrace.corpus.vocabulary.usage import VocabularyUsage

OBSTACLES = {
    "unmerged": "no merges build it",
    "outscored": "other pieces outscore it",
    "split": "its text is split first",
    "rewritten": "its text is normalized first",
    "added-token-first": "an added token is matched first",
    "duplicate": "its piece has another id",
    "not-utf8": "no UTF-8 holds it",
    "not-needed": "other pieces cover its text",
    "marked-unused": "it is marked unused",
    "too-long": "it is past the longest word",
    "no-context": "its neighbours always take its bytes",
}
_MAX_SCRIPTS = 8


def vocabulary_title(selection: Selection) -> Paragraph:
    """`gpt2 · byte-level BPE · 13 of 50,257 entries · unreachable`."""
    size = counted(len(selection.listing.ids), "entry", "entries")
    is_whole = len(selection.rows) == len(selection.listing.ids)
    shown = size if is_whole else f"{len(selection.rows):,} of {size}"
    return Paragraph(model_title(model_info(selection.listing.pipeline), shown, *selection.filters))


def entry_table(selection: Selection) -> Table:
    """A text is shown only where it is not the piece itself."""
    columns = selection.columns()
    pairs = zip(columns["text"], columns["piece"], strict=True)
    reaches = {reach: reach.replace("-", " ") for reach in set(columns["reach"])}
    never = {code: Run(f"never: {why}", "warning") for code, why in OBSTACLES.items()}
    kinds = {
        kind: dim(kind) if kind == "normal" else Run(kind, "mark") for kind in set(columns["kind"])
    }
    how = zip(columns["reach"], columns["obstacle"], strict=True)
    scores = ["" if n is None else f"{n:.3f}" for n in columns.get("untrained_score", ())]
    return Table(
        [
            Column("id", list(map(str, columns["id"])), "accent", is_numeric=True),
            Column("count", [f"{n:,}" for n in columns.get("count", ())], "bold", is_numeric=True),
            Column("score", scores, "bold", is_numeric=True),
            Column("piece", [Run(piece, "", True) for piece in columns["piece"]]),
            Column("text", [Run(text, "", True) if text != piece else "" for text, piece in pairs]),
            Column("embedding", [each or "" for each in columns.get("untrained_reason", ())]),
            Column("kind", list(map(kinds.__getitem__, columns["kind"]))),
            Column("script", columns["script"], "dim"),
            Column(
                "reached by", [never[why] if why else reaches[reach] for reach, why in how], "dim"
            ),
        ]
    )


def vocabulary_figures(selection: Selection) -> Iterator[Block]:
    summary = selection.summary()
    scripts = dict(list(summary["scripts"].items())[:_MAX_SCRIPTS])
    if rest := sum(summary["scripts"].values()) - sum(scripts.values()):
        scripts["others"] = rest
    obstacles = {f"({OBSTACLES[code]})": n for code, n in summary["obstacles"].items()}
    rows: list[tuple[Text, Text]] = [
        (dim("kinds"), _tally(summary["kinds"])),
        (dim("scripts"), _tally(scripts)),
        (dim("unreachable"), _tally(obstacles)),
    ]
    if selection.usage:
        rows += usage_rows(selection.usage, selection.renyi_order)
    yield open_section("The whole vocabulary", [Fields(rows)])
    if untrained := selection.untrained:
        count = Run(counted(len(untrained.candidates), "candidate"), "bold")
        rows = [
            (dim("found"), phrase(count, "; the model was not run to confirm any")),
            (dim("weights"), untrained.weights),
            (dim("method"), untrained.method),
        ]
        yield open_section("Untrained tokens", [Fields(rows)])


def open_section(title: str, body: Sequence[Block]) -> Section:
    """A page folds a section that has a title. This one stays in sight."""
    return Section("", [Entry(Run(title, "bold"), body)])


def _tally(counts: Mapping[str, int]) -> Text:
    parts = tuple(phrase(Run(f"{n:,}", "bold"), f" {name}") for name, n in counts.items())
    return Joined(parts, ", ") if parts else dim("none")


def usage_rows(usage: VocabularyUsage, order: float) -> list[tuple[Text, Text]]:
    used = f": {usage.used:,} used and {usage.unused:,} unused"
    rows: list[tuple[Text, Text]] = [
        (dim("corpus"), counted(usage.tokens, "token")),
        (dim("utilisation"), phrase(Run(percent(usage.utilisation), "bold"), used)),
    ]
    whole, of_used = usage.renyi_efficiency(order), usage.renyi_efficiency(order, of_used=True)
    if whole is not None:
        more = "" if of_used is None else f"; {of_used:.4f} over the used entries alone"
        value = phrase(Run(f"{whole:.4f}", "bold"), f" at order {order:g}{more}")
        rows.append((dim("Rényi efficiency"), value))
    return rows
