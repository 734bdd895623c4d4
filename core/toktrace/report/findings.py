"""The doctor's findings: each with its evidence, its fix and what that changes; and the verdict."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from toktrace.base.sequences import common_prefix_length
from toktrace.base.wording import clipped, counted, listed, span_label
from toktrace.report.blocks import (
    CAUTION,
    ELLIPSIS,
    FAIL,
    PASS,
    Block,
    Entry,
    Fields,
    Paragraph,
    Run,
    Section,
    Text,
    dim,
    literal,
    phrase,
    pieces,
)
from toktrace.report.chats import chat_summary
from toktrace.text.spans import PackedSpans

if TYPE_CHECKING:
    from toktrace.doctor.finding import Effect, Encoded, Finding, Severity
    from toktrace.doctor.scope import Scope

SEVERITY_MARKS: dict[Severity, Run] = {"error": FAIL, "warning": CAUTION, "note": dim("· ")}
_MAX_PLACES = 6
_MAX_TEXT_CHARS = 160
_MAX_CODE_CHARS = 84
_MAX_TOKENS = 32
_TOKENS_BEFORE_CHANGE = 4


def finding_head(severity: Severity, code: str) -> Text:
    """`✗ error  no-decoder`."""
    mark = SEVERITY_MARKS[severity]
    name = Run(code, "" if severity == "note" else "bold")
    return phrase(mark, Run(severity, mark.role), "  ", name)


def finding_entry(finding: Finding) -> Entry:
    rows: list[tuple[Text, Text]] = []
    if finding.byte_spans:
        rows.append((dim("bytes"), _places(finding.byte_spans)))
    is_shown_below = any(effect.text == finding.example for effect in finding.effects)
    if finding.example is not None and finding.is_fault and not is_shown_below:
        rows.append((dim("example"), _text(finding.example)))
    if finding.chat is not None:
        rows.append((dim("chat"), chat_summary(finding.chat)))
        code = clipped(finding.template_line or "", _MAX_CODE_CHARS)
        rows += [(dim(f"line {line}"), dim(code)) for line in finding.lines]
    label = Run("guess", "warning") if finding.fix_kind == "guess" else Run("fix", "good")
    rows += [(label, finding.fix), *effect_rows(finding.effects)]
    head = finding_head(finding.severity, finding.code)
    return Entry(head, [Paragraph(finding.message), Fields(rows)], finding)


def _places(spans: Sequence[tuple[int, int]]) -> str:
    if not isinstance(spans, PackedSpans):
        return listed(map(span_label, spans), _MAX_PLACES)
    first = ", ".join(map(span_label, spans[:_MAX_PLACES]))
    return f"{first} and {len(spans) - _MAX_PLACES:,} more"


def effect_rows(effects: Iterable[Effect]) -> Iterator[tuple[Text, Text]]:
    """For each text, its tokens before and after a fix, and its decoding where that changes."""
    for effect in effects:
        before, after = effect.before, effect.after
        if not effect.is_change:
            example = phrase(", such as ", _tokens(before, 0)) if before else None
            yield dim("keeps"), phrase("all ordinary text that was tried", example)
            continue
        are_ids_same = before and after and before.ids == after.ids
        is_decoding_same = before and after and before.decoded == after.decoded
        same = common_prefix_length(before.ids, after.ids) if before and after else 0
        start = same - _TOKENS_BEFORE_CHANGE if same > 3 * _TOKENS_BEFORE_CHANGE else 0
        remark = dim("  but not its ids") if are_ids_same else None
        yield dim("changes"), phrase(_text(effect.text), remark)
        for name, side in (("  before", before), ("  after", after)):
            if side is None:
                yield dim(name), Run("cannot be encoded", "error")
                continue
            tokens = None if are_ids_same else phrase(_tokens(side, start), "  ")
            decoded = None if is_decoding_same else phrase(dim("decoded as "), _text(side.decoded))
            yield dim(name), phrase(tokens, decoded)


def _text(text: str) -> Text:
    return literal(clipped(text, _MAX_TEXT_CHARS))


def _tokens(encoded: Encoded, start: int) -> Text:
    end = start + _MAX_TOKENS
    before, after = [ELLIPSIS] if start else [], [ELLIPSIS] if end < len(encoded.tokens) else []
    return pieces([*before, *map(literal, encoded.tokens[start:end]), *after])


def verdict(name: str, severities: Sequence[Severity]) -> Paragraph:
    """`✗ gpt2: 1 error, 2 notes.` The severities come worst first."""
    counts = ", ".join(counted(number, each) for each, number in Counter(severities).items())
    if severities and severities[0] != "note":
        return Paragraph(f"{name}: {counts}.", SEVERITY_MARKS[severities[0]])
    return Paragraph(f"{name}: no faults found{f'; {counts}' if counts else ''}.", PASS)


def scope_blocks(scope: Scope) -> Iterator[Block]:
    for name, items in (("Checked", scope.checked), ("Not checked", scope.not_checked)):
        if items:
            yield Paragraph(dim(f"{name}: {listed(items, len(items))}."), "  ")


def doctor_report(name: str, findings: Sequence[Finding], scope: Scope) -> Iterator[Block]:
    """Every finding, then the verdict, which is what stays in view at the end."""
    yield from (Section("", [finding_entry(finding)]) for finding in findings)
    yield Section("", [verdict(name, [each.severity for each in findings]), *scope_blocks(scope)])
