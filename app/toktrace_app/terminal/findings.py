"""Findings as rows: the message, the fix and what it changes, the evidence, and the verdict."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from toktrace.base.wording import counted, listed, span_label
from toktrace_app.terminal.lines import Line, paragraph

if TYPE_CHECKING:
    from toktrace.doctor.finding import Effect, Encoded, Finding
    from toktrace.doctor.scope import Scope

SYMBOLS = {"error": "✗", "warning": "!", "note": "·"}
ROLES = {"error": "error", "warning": "warning", "note": "dim"}
_MAX_PLACES = 6
_LABEL_WIDTH = 11
_TOKENS_BEFORE_CHANGE = 4


def heading(finding: Finding) -> Line:
    role = ROLES[finding.severity]
    line = Line(f"{SYMBOLS[finding.severity]} {finding.severity}", role)
    return line.add("  ").add(finding.code, "bold" if finding.is_fault else "")


def finding_lines(finding: Finding, width: int) -> Iterator[Line]:
    yield heading(finding)
    yield from paragraph(finding.message, width, lead=Line("  "))
    if finding.byte_spans:
        places = listed(map(span_label, finding.byte_spans), _MAX_PLACES)
        yield from paragraph(places, width, lead=label("bytes"))
    is_shown_below = any(effect.text == finding.example for effect in finding.effects)
    if finding.example is not None and finding.is_fault and not is_shown_below:
        yield label("example").add_text(finding.example[: 4 * width]).clipped(width)
    lead = label("guess", "warning") if finding.fix_kind == "guess" else label("fix", "good")
    yield from paragraph(finding.fix, width, lead=lead)
    yield from effect_lines(finding.effects, width)


def effect_lines(effects: Iterable[Effect], width: int) -> Iterator[Line]:
    """For each text its tokens before and after, and its decoding where that changes."""
    for effect in effects:
        before, after = effect.before, effect.after
        if not effect.is_change:
            line = label("changes").add("no ordinary text that was tried")
            if before:
                line.add(", such as ").extend(_tokens(before, 0))
            yield line.clipped(width)
            continue
        start = _first_shown(before, after)
        are_ids_same = before and after and before.ids == after.ids
        is_decoding_same = before and after and before.decoded == after.decoded
        title = label("changes").add_text(effect.text[: 4 * width])
        yield title.add("  but not its ids" if are_ids_same else "", "dim").clipped(width)
        for name, side in (("  before", before), ("  after", after)):
            line = label(name)
            if side is None:
                line.add("cannot be encoded", "error")
            elif are_ids_same:
                line.add("decoded as ", "dim").add_text(side.decoded)
            else:
                line.extend(_tokens(side, start))
                if not is_decoding_same:
                    line.add("  decoded as ", "dim").add_text(side.decoded)
            yield line.clipped(width)


def _first_shown(before: Encoded | None, after: Encoded | None) -> int:
    """The index of a token shortly before the first that differs."""
    if before is None or after is None:
        return 0
    pairs = enumerate(zip(before.ids, after.ids, strict=False))
    first = next((i for i, (a, b) in pairs if a != b), min(len(before.ids), len(after.ids)))
    return first - _TOKENS_BEFORE_CHANGE if first > 3 * _TOKENS_BEFORE_CHANGE else 0


def _tokens(encoded: Encoded, start: int) -> Line:
    line = Line("…" if start else "", "dim")
    for index, piece in enumerate(encoded.tokens[start:], start):
        line.add("│" if index else "", "dim").add_text(piece)
    return line


def label(name: str, role: str = "dim") -> Line:
    return Line("  ").add(name, role).pad(_LABEL_WIDTH)


def tally(findings: Sequence[Finding]) -> str:
    """Such as `1 error, 2 notes`."""
    counts = Counter(finding.severity for finding in findings)
    return ", ".join(counted(number, severity) for severity, number in counts.items())


def scope_lines(scope: Scope, width: int) -> Iterator[Line]:
    for name, items in (("Checked", scope.checked), ("Not checked", scope.not_checked)):
        yield from paragraph(f"{name}: {listed(items, len(items))}.", width, "dim", lead=Line("  "))


def report_lines(
    name: str, findings: Sequence[Finding], scope: Scope, width: int
) -> Iterator[Line]:
    """Every finding, then the verdict, which is what stays in view at the end."""
    for finding in findings:
        yield from finding_lines(finding, width)
        yield Line()
    worst = findings[0].severity if findings else "note"
    if worst == "note":
        notes = f"; {tally(findings)}" if findings else ""
        yield from paragraph(f"{name}: no faults found{notes}.", width, lead=Line("✓ ", "good"))
    else:
        lead = Line(f"{SYMBOLS[worst]} ", ROLES[worst])
        yield from paragraph(f"{name}: {tally(findings)}.", width, lead=lead)
    yield from scope_lines(scope, width)
