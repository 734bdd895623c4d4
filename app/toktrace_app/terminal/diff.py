"""A comparison as rows. The rows of a difference have it as their click target."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from toktrace.base.wording import counted
from toktrace.comparison.comparison import Comparison
from toktrace.comparison.differences import Difference
from toktrace.comparison.hunt import Hunt
from toktrace.comparison.inventory import EXAMPLE_COUNT, Inventory, Listing
from toktrace.pipeline.tokens import Token
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.lines import Line, paragraph

_MAX_TOKENS = 24
_MAX_SOURCE_BYTES = 400
_HEADINGS = {
    "tokens": "split differently",
    "post_processor": "added or cut",
    "decoded": "decoded differently",
    "renumbered": "renumbered",
    "refused": "refused by one",
}


def comparison_lines(
    comparison: Comparison, width: int, places_a_cause: int = 10
) -> Iterator[Line]:
    """Differences are grouped by setting, and each group shows its first few places."""
    for side, label in zip("AB", comparison.labels, strict=True):
        yield Line(f"{side} ", "bold").add(terminal_text.message(label))
    if comparison.inventory:
        yield from _inventory(comparison.inventory, width)
    yield Line()
    if comparison.hunt and comparison.text is not None:
        yield (
            Line("Counterexample  ", "bold")
            .add_text(comparison.text)
            .add(_code_points(comparison.text), "dim")
        )
    yield verdict(comparison)
    data = (comparison.text or "").encode()
    groups: dict[tuple[str, str, str], list[Difference]] = {}
    for difference in comparison.differences:
        groups.setdefault((difference.kind, difference.phase, difference.setting), []).append(
            difference
        )
    for (kind, phase, setting), group in groups.items():
        yield Line()
        heading = Line(phase, "accent bold").add(" · ", "dim")
        if setting != phase:
            heading.add(terminal_text.message(setting), "bold").add(" · ", "dim")
        places = f" in {len(group):,} places" if len(group) > 1 else ""
        yield heading.add(_HEADINGS[kind] + places, "dim").clipped(width)
        cause = None
        for difference in group[:places_a_cause]:
            yield from difference_lines(difference, data, width, repeats=difference.cause == cause)
            cause = difference.cause
        if len(group) > places_a_cause:
            yield Line(f"  and {len(group) - places_a_cause:,} more; --format json has all", "dim")
    if comparison.hunt:
        yield from _hunt(comparison.hunt, width)


def verdict(comparison: Comparison) -> Line:
    counts = comparison.token_counts
    if counts is None and not comparison.same:
        return Line("✗ only one of the two can encode it", "error")
    if counts is None:
        return Line("✓ no difference found", "good")
    if comparison.same:
        return Line(f"✓ same: {counted(counts[0], 'token')}, equal ids and equal decodes", "good")
    line = Line(f"✗ {counted(len(comparison.differences), 'difference')}", "error")
    return line.add(f" · {counted(counts[0], 'token')} in A, {counts[1]:,} in B", "dim")


def difference_lines(
    difference: Difference, data: bytes, width: int, *, repeats: bool = False
) -> Iterator[Line]:
    """`data` is the text as UTF-8. `repeats` leaves out a cause that was just given."""
    start, end = difference.byte_span
    lines = []
    if difference.kind != "renumbered":
        place = Line(f"  bytes {start}..{end}  ", "dim")
        lines.append(
            place.add_text(data[start : min(end, start + _MAX_SOURCE_BYTES)], "bold").clipped(width)
        )
        if difference.a_tokens or difference.b_tokens:
            lines += (
                _tokens("A", difference.a_tokens, width),
                _tokens("B", difference.b_tokens, width),
            )
    if not repeats:
        confirmed = " (confirmed by changing it)" if difference.confirmed else ""
        lead = Line("  " if difference.kind == "renumbered" else "    ")
        lines += paragraph(difference.cause + confirmed, width, lead=lead)
    for line in lines:
        line.targets = [(0, width, difference)]
        yield line


def _tokens(side: str, tokens: Sequence[Token], width: int) -> Line:
    line = Line(f"    {side} ", "bold")
    for index, token in enumerate(tokens[:_MAX_TOKENS]):
        line.add("│" if index else "", "dim").add_text(token.piece, "differs")
    ids = " ".join(str(token.id) for token in tokens[:_MAX_TOKENS])
    more = f" and {len(tokens) - _MAX_TOKENS:,} more" if len(tokens) > _MAX_TOKENS else ""
    return line.add(f"  {ids}{more}" if tokens else "no token", "dim").clipped(width)


def _code_points(text: str) -> str:
    if (text.isascii() and text.isprintable()) or len(text) > 8:
        return ""
    return "  " + " ".join(f"U+{ord(char):04X}" for char in text)


def _inventory(inventory: Inventory, width: int) -> Iterator[Line]:
    yield Line()
    settings = inventory.settings
    yield Line("Settings    ", "bold").add(
        f"{counted(len(settings), 'difference')}" if settings else "the same"
    )
    for setting, a, b in settings:
        name, first, second = map(terminal_text.message, (setting, a, b))
        line = (
            Line(f"  {name}", "accent")
            .add("  A ", "bold")
            .add(first)
            .add("  B ", "bold")
            .add(second)
        )
        if line.width <= width:
            yield line
        else:
            yield Line(f"  {name}", "accent").clipped(width)
            yield from paragraph(a, width, lead=Line("    A ", "bold"))
            yield from paragraph(b, width, lead=Line("    B ", "bold"))
    listings = {
        "Vocabulary": inventory.vocabulary,
        "Merges": inventory.merges,
        "Scores": inventory.scores,
    }
    for title, listing in listings.items():
        if listing:
            yield from _listing(title, listing, width)


def _listing(title: str, listing: Listing, width: int) -> Iterator[Line]:
    a, b = listing.counts
    sizes = f"{a:,} in both" if a == b else f"{a:,} in A, {b:,} in B"
    yield (
        Line(title, "bold")
        .pad(12)
        .add(f"the same, {sizes}" if listing.is_same and a == b else sizes)
    )
    rows = [
        (f"{len(only):,} only in {side}", only)
        for side, only in zip("AB", listing.only, strict=True)
    ]
    for label, items in (*rows, (listing.note, listing.changed)):
        if items:
            line = Line(f"  {label}:")
            for item in items[:EXAMPLE_COUNT]:
                line.add("  ").add_text(item, "differs")
            yield line.add("  …" if len(items) > EXAMPLE_COUNT else "", "dim").clipped(width)


def _hunt(hunt: Hunt, width: int) -> Iterator[Line]:
    if hunt.examples[1:]:
        yield Line()
        yield Line("Other counterexamples", "bold")
    for text, difference in hunt.examples[1:]:
        line = Line("  ").add_text(text, "bold").add(_code_points(text), "dim")
        yield line.add("  ").add(difference.phase, "accent").clipped(width)
        yield from paragraph(difference.cause, width, lead=Line("    "))
    yield Line()
    entries = f", with {hunt.entry_count:,} vocabulary entries" if hunt.entry_count else ""
    tried = f"{counted(hunt.text_count, 'text')} ({counted(hunt.size_bytes, 'byte')}{entries})"
    sentences = [f"Tried {tried}: {', '.join(hunt.families)}."]
    if hunt.unencodable_count:
        sentences.append(f"Of those, {hunt.unencodable_count:,} could not be encoded.")
    if not hunt.is_complete and not hunt.examples:
        sentences.append("It stopped at its limit of work, so the entries are a sample.")
    yield from paragraph(" ".join(sentences), width, "dim")
