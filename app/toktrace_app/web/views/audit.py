"""Findings and Figures for a dataset: the audit's findings with their rows, and its summary."""

from __future__ import annotations

from functools import partial

from toktrace.report.audit import audit_verdict, finding_entry, summary_blocks
from toktrace.report.findings import scope_blocks
from toktrace.services.training import Training
from toktrace_app.session import audits, datasets
from toktrace_app.session.state import Slot, State
from toktrace_app.web.actions import action
from toktrace_app.web.drawing import render
from toktrace_app.web.page import Page
from toktrace_app.web.text_actions import activate
from toktrace_app.web.views.parts import without_answer


@action
def follow_finding(page: Page, slot: Slot, code: str, first_row: int) -> None:
    activate(page, slot)
    page.change(partial(datasets.choose_finding, key=(code, first_row)))
    page.send("reveal_input")


@action
def try_audit_fix(page: Page, slot: Slot, code: str, message: str) -> None:
    found = audits.findings(page.state, slot)
    for finding in found.audit.findings if found else ():
        if (finding.code, finding.message) == (code, message):
            page.change(partial(datasets.set_training, **finding.options))
            return


def draw_findings(page: Page, slot: Slot) -> str | None:
    state = page.state
    if (found := audits.findings(state, slot)) is None or state.dataset is None:
        return _without_findings(state, slot)
    audit = found.audit
    findings = [
        (each, finding_entry(audit.model, each, audit.rows), Training(**each.options).changes)
        for each in audit.findings
    ]
    return render(
        "audit.html",
        slot=slot,
        audit=audit,
        verdict=[] if audit.is_partial else [audit_verdict(audit)],
        findings=findings,
        chosen=found.find(state.dataset.chosen),
        scope=[] if audit.is_partial else list(scope_blocks(audit.scope)),
    )


def draw_figures(page: Page, slot: Slot) -> str | None:
    if (found := audits.findings(page.state, slot)) is None:
        return _without_findings(page.state, slot)
    return render("audit_figures.html", audit=found.audit, report=summary_blocks(found.audit))


def _without_findings(state: State, slot: Slot) -> str | None:
    return without_answer(audits.why_no_findings(state, slot), "Auditing…")
