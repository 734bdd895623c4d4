"""Findings: what is wrong with a model, or with what it does to this text, and the fix."""

from __future__ import annotations

from functools import partial
from zlib import crc32

from toktrace.report.findings import finding_entry, scope_blocks, verdict
from toktrace.services.findings import Finding
from toktrace_app.session import findings
from toktrace_app.session.state import Slot
from toktrace_app.web.actions import action
from toktrace_app.web.drawing import render
from toktrace_app.web.page import Page


def _key(finding: Finding) -> int:
    """A finding's place in the list may change between a drawing and a click. This does not."""
    return crc32(repr((finding.code, finding.options, finding.arguments)).encode())


@action
def apply_fix(page: Page, slot: Slot, key: int) -> None:
    found = findings.examination(page.state, slot).findings
    if finding := next((each for each in found if _key(each) == key), None):
        page.change(partial(findings.apply_fix, slot_key=slot.key, finding=finding))


def draw(page: Page, slot: Slot) -> str:
    assert slot.model is not None
    found, gaps, is_complete = findings.examination(page.state, slot)
    severities = [finding.severity for finding in found]
    has_text = bool(slot.encoding and slot.data)
    scope = slot.live.examined_scope(has_text=has_text) if is_complete and slot.live else None
    return render(
        "findings.html",
        slot=slot,
        gaps=gaps,
        verdict=[verdict(slot.model.info.label, severities)] if is_complete else [],
        findings=[(finding, finding_entry(finding), _key(finding)) for finding in found],
        scope=list(scope_blocks(scope)) if scope else [],
    )
