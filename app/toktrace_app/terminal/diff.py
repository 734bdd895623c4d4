"""A comparison as rows. The rows of a difference have it as their click target."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain

from toktrace.base.wording import counted, listed
from toktrace.comparison.comparison import Comparison
from toktrace.comparison.declared.declarations import Status
from toktrace.comparison.differences import Difference
from toktrace.comparison.hunt import Hunt
from toktrace.comparison.inventory import EXAMPLE_COUNT, Inventory, ListComparison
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
    "prompt": "rendered differently",
    "declared": "declared differently",
}
_SCOPE_TITLES = {
    Status.SAME: ("Declared alike", "dim"),
    Status.NOT_COMPARED: ("Not compared", "warning"),
}
KINDS_WITHOUT_A_PLACE = ("renumbered", "declared")


def comparison_lines(comparison: Comparison, width: int, max_places: int = 10) -> Iterator[Line]:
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
        for difference in group[:max_places]:
            yield from difference_lines(difference, data, width, repeats=difference.cause == cause)
            cause = difference.cause
        if len(group) > max_places:
            yield Line(f"  and {len(group) - max_places:,} more; --format json has all", "dim")
    if comparison.hunt:
        yield from _hunt(comparison.hunt, width)
    yield from scope_lines(comparison, width)


def verdict(comparison: Comparison) -> Line:
    counts = comparison.token_counts
    if not comparison.same:
        line = Line(f"✗ {counted(len(comparison.differences), 'difference')}", "error")
        if counts:
            line.add(f" · {counted(counts[0], 'token')} in A, {counts[1]:,} in B", "dim")
        if all(difference.kind == "decoded" for difference in comparison.differences):
            line.add(" · the ids are equal", "dim")
        return line
    if counts:
        equal = listed(f"equal {name}" for name in comparison.checked)
        return Line(f"✓ same: {counted(counts[0], 'token')}, {equal}", "good")
    if comparison.inventory and comparison.inventory.difference_count:
        return Line("✓ no difference found on the texts tried, despite those above", "good")
    return Line("✓ no difference found on the texts tried", "good")


def scope_lines(comparison: Comparison, width: int) -> Iterator[Line]:
    """What the verdict does and does not cover."""
    groups: dict[Status, dict[str, list[str]]] = {status: {} for status in Status}
    for found in comparison.declared:
        groups[found.status].setdefault(found.note, []).append(found.setting)
    sentences = [(note, "warning") for note in comparison.notes]
    if comparison.hunt:
        for status, (title, role) in _SCOPE_TITLES.items():
            parts = [
                listed(names, len(names)) + (f" ({note})" if note else "")
                for note, names in groups[status].items()
            ]
            if parts:
                sentences.append((f"{title}: {'; '.join(parts)}.", role))
    else:
        blamed = {difference.setting for difference in comparison.differences}
        differing = chain.from_iterable(groups[Status.DIFFERENT].values())
        if others := [name for name in differing if name not in blamed]:
            also = f"Beyond this input, the models differ in {listed(others)}"
            sentences.append((f"{also}: compare them with no input to see how.", "warning"))
    if sentences and not comparison.hunt:
        yield Line()
    for sentence, role in sentences:
        yield from paragraph(sentence, width, role)


def difference_lines(
    difference: Difference, data: bytes, width: int, *, repeats: bool = False
) -> Iterator[Line]:
    """`data` is the text as UTF-8. `repeats` leaves out a cause that was just given."""
    start, end = difference.byte_span
    lines = []
    has_place = difference.kind not in KINDS_WITHOUT_A_PLACE
    if has_place:
        whose = " of A's prompt" if difference.kind == "prompt" else ""
        place = Line(f"  bytes {start}..{end}{whose}  ", "dim")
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
        lead = Line("    " if has_place else "  ")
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
        counted(len(settings), "difference") if settings else "no difference among those compared"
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


def _listing(title: str, listing: ListComparison, width: int) -> Iterator[Line]:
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
    effort = hunt.effort
    entries = f", with {effort.entry_count:,} vocabulary entries" if effort.entry_count else ""
    tried = f"{counted(effort.text_count, 'text')} ({counted(effort.size_bytes, 'byte')}{entries})"
    sentences = [f"Tried {tried}: {', '.join(effort.families)}."]
    if effort.unencodable_count:
        sentences.append(f"Of those, {effort.unencodable_count:,} could not be encoded.")
    if not effort.is_complete and not hunt.examples:
        sentences.append("It stopped at its limit of work, so the entries are a sample.")
    if not hunt.examples:
        sentences.append("None of them differs, which is no proof that no other text does.")
    yield from paragraph(" ".join(sentences), width, "dim")
