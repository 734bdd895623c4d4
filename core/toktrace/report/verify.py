"""Where toktrace and the real engine disagree, or that they do not."""

from __future__ import annotations

from collections.abc import Iterator

from toktrace.base.errors import TokenizerError
from toktrace.base.sequences import first_difference
from toktrace.base.wording import counted
from toktrace.engines.tokenizers import INSTALL_OLD
from toktrace.engines.verify import Check, Outcome, Verification
from toktrace.formats.gguf.keys import COMMIT
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline
from toktrace.report.blocks import (
    CAUTION,
    ELLIPSIS,
    FAIL,
    PASS,
    Block,
    Entry,
    Fields,
    Joined,
    Paragraph,
    Run,
    Section,
    Text,
    dim,
    literal,
    phrase,
)

_MAX_SHOWN, _MAX_CHANGES_SHOWN = 10, 3
_TOKENS_BEFORE, _TOKENS_SHOWN = 2, 7
_CHARS_BEFORE, _CHARS_SHOWN = 12, 60


def verification_report(found: Verification) -> Iterator[Block]:
    shown = found.disagreements[:_MAX_SHOWN] or found.version_changes[:_MAX_CHANGES_SHOWN]
    yield from (Section("", [_disagreement(found, check)]) for check in shown)
    closing = [_verdict(found)]
    if failed := [c for c in found.checks if c.agrees and isinstance(c.ours, TokenizerError)]:
        both = f"both fail in {counted(len(failed), 'check')}: {failed[0].ours}"
        closing.append(Paragraph(both, CAUTION))
    yield Section("", closing)


def _verdict(found: Verification) -> Paragraph:
    name, engine, checks = found.pipeline.label, found.engine.label, found.checks
    encodings = [check for check in checks if check.action == "encode"]
    tokens = sum(len(check.theirs) for check in encodings if isinstance(check.theirs, list))
    probes = counted(len({check.text for check in encodings}), "built-in probe")
    extent = f"{probes if found.on_probes else 'the text'} ({counted(tokens, 'token')})"
    if wrong := len(found.disagreements):
        cut = f"; the first {_MAX_SHOWN} are shown" if wrong > _MAX_SHOWN else ""
        share = f"{wrong:,} of {len(checks):,} checks"
        return Paragraph(f"{name}: disagrees with {engine} in {share} on {extent}{cut}", FAIL)
    changed, checked = (
        len(found.version_changes),
        "ids and decodes" if found.engine.can_decode else "ids",
    )
    if found.is_undecided:
        summary = (
            f"{name}: not verified. toktrace reads version 1.0 of tokenizer.json as tokenizers "
            "0.23 "
            f"does, and {engine} differs from that in {changed:,} of {len(checks):,} checks "
            f"on {extent}, each as toktrace expects of it. To verify this file, run: "
            f"{INSTALL_OLD}. To inspect what {engine} does, open a copy that it has saved."
        )
        return Paragraph(summary, CAUTION)
    agreement = f"{name}: {checked} agree with {engine} on {extent}"
    if changed:
        known = (
            f", but for {changed:,} of {len(checks):,} checks. There it gives what toktrace "
            f"expects of an older build such as b9222, and not of {COMMIT}, which toktrace follows."
        )
        return Paragraph(agreement + known, CAUTION)
    return Paragraph(agreement, PASS)


def _disagreement(found: Verification, check: Check) -> Entry:
    ours, theirs, at = check.ours, check.theirs, None
    if not isinstance(ours, TokenizerError) and not isinstance(theirs, TokenizerError):
        at = first_difference(ours, theirs)
    unit = "token" if check.action == "encode" else "character"
    place = "fails on one side" if at is None else f"differs from {unit} {at:,}"
    flags = ", ".join(f"{name} {'on' if on else 'off'}" for name, on in check.flags.items())
    rows: list[tuple[Text, Text]] = []
    if check.text is not None:
        rows.append((dim("text"), _excerpt(check.text, _source_char(found.pipeline, check, at))))
    for name, outcome in (("toktrace", ours), (found.engine.package, theirs)):
        rows.append((dim(name), _outcome(found.pipeline, outcome, at or 0)))
    return Entry(phrase(Run(f"{check.action} {place}", "bold"), dim(f" ({flags})")), [Fields(rows)])


def _source_char(pipeline: Pipeline, check: Check, at: int | None) -> int:
    """The character of the text near which the two sides first differ."""
    if at is None or check.text is None or check.action == "decode":
        return min(at or 0, len(check.text or ""))
    spans = pipeline.tokenize(check.text, EncodeFlags(**check.flags)).byte_spans[:at]
    end = max((span[1] for span in spans if span), default=0)
    return len(check.text.encode()[:end].decode(errors="ignore"))


def _excerpt(text: str, at: int) -> Text:
    start = max(0, at - _CHARS_BEFORE)
    end = start + _CHARS_SHOWN
    return phrase(
        ELLIPSIS if start else None, literal(text[start:end]), ELLIPSIS if text[end:] else None
    )


def _outcome(pipeline: Pipeline, outcome: Outcome, at: int) -> Text:
    if isinstance(outcome, TokenizerError):
        return Run(str(outcome), "error")
    if isinstance(outcome, str):
        return _excerpt(outcome, at)
    start = max(0, at - _TOKENS_BEFORE)
    end = start + _TOKENS_SHOWN
    tokens = [
        phrase(
            Run(f"{id_} ", "warning" if i == at else ""),
            literal(pipeline.piece(id_) or "", "accent"),
        )
        for i, id_ in enumerate(outcome[start:end], start)
    ]
    before, after = [ELLIPSIS] if start else [], [ELLIPSIS] if end < len(outcome) else []
    return Joined((*before, *tokens, *after), "  ")
