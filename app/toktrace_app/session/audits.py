"""The jobs that audit the open dataset for each model, and that label the row on show.

An auditor is the result of a job on the model, the file and the options. Every other job here
takes the auditor, so a change to any of those leaves no finding and no row behind.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, TypeVar, cast

from toktrace.services.basics import EncodeFlags
from toktrace.services.open_models import LiveModel
from toktrace_app.session.jobs import Job, Lane, job, publish_partial
from toktrace_app.session.models import NEEDS_LIVE_MODEL
from toktrace_app.session.notices import Notice, Remedy
from toktrace_app.session.state import Question, Slot, State

if TYPE_CHECKING:
    from toktrace.services.dataset_rows import OpenRow
    from toktrace.services.open_datasets import Auditor, AuditProgress, Findings, OpenDataset
    from toktrace.services.training import Training

T = TypeVar("T")


def questions(state: State) -> Iterator[Question[object]]:
    """The audit goes on while the user is back in the editor."""
    if state.dataset is None:
        return
    for slot in sorted(state.slots, key=lambda slot: slot is not state.slot):
        yield from (_auditor(state, slot), row(state, slot), _audit(state, slot))


def _auditor(state: State, slot: Slot) -> Question[Auditor]:
    view = state.dataset
    if view is None or slot.model is None:
        return None
    if isinstance(view.data, Notice):
        return view.data
    if slot.live is None:
        return NEEDS_LIVE_MODEL
    return job(_make_auditor, slot.live, view.data, view.spec.training, slot.flags)


def _make_auditor(
    model: LiveModel, data: OpenDataset, training: Training, flags: EncodeFlags
) -> Auditor:
    from toktrace.services.open_datasets import Auditor

    return Auditor(model, data, training, flags)


def _answer(outcome: T | Notice | None) -> T | None:
    return None if isinstance(outcome, Notice) else outcome


def auditor(state: State, slot: Slot) -> Auditor | None:
    return _answer(state.outcome(_auditor(state, slot)))


def _refusal(state: State, slot: Slot) -> Notice | None:
    """Why there is no auditor, if there will be none."""
    question = _auditor(state, slot)
    outcome = state.outcome(question)
    if not isinstance(outcome, Notice):
        return None
    return outcome if outcome is question else outcome._replace(remedy=Remedy.AUDIT_OPTIONS)


def row(state: State, slot: Slot) -> Question[OpenRow]:
    if state.dataset and (ready := auditor(state, slot)):
        return job(ready.row, state.dataset.row_number)
    return _refusal(state, slot)


def shown_row(state: State, slot: Slot) -> OpenRow | None:
    return _answer(state.outcome(row(state, slot))) if state.mode == "dataset" else None


def _audit(state: State, slot: Slot) -> Question[Findings]:
    ready = auditor(state, slot)
    return job(ready.run, publish_partial, lane=Lane.LONG) if ready else _refusal(state, slot)


def unfinished_job(state: State, slot: Slot) -> Job[object] | None:
    question = _audit(state, slot)
    return question if isinstance(question, Job) and question not in state.results else None


def failure(state: State, slot: Slot) -> Notice | None:
    outcome = state.outcome(_audit(state, slot))
    return outcome if isinstance(outcome, Notice) else None


def progress(state: State, slot: Slot) -> AuditProgress | None:
    """Of an audit that has not ended."""
    unfinished = unfinished_job(state, slot)
    return cast("AuditProgress | None", state.progress.get(unfinished)) if unfinished else None


def findings(state: State, slot: Slot) -> Findings | None:
    """Of all rows, or of those so far, which `audit.is_partial` then says."""
    if latest := progress(state, slot):
        return latest.so_far
    return _answer(state.outcome(_audit(state, slot)))


def is_stopped(state: State, slot: Slot) -> bool:
    return unfinished_job(state, slot) in state.stopped_jobs


def row_count(state: State) -> int | None:
    """It is known once any model's audit has ended."""
    ended = (_answer(state.outcome(_audit(state, slot))) for slot in state.slots)
    return next((found.audit.rows for found in ended if found), None)


def fault_count(state: State) -> int:
    found = filter(None, (findings(state, slot) for slot in state.slots))
    return sum(finding.is_fault for each in found for finding in each.audit.findings)


def why_no_findings(state: State, slot: Slot) -> Notice | None:
    """The audit's failure, or that it was stopped. None while it runs."""
    stopped = Notice("The audit was stopped.", remedy=Remedy.RESTART_AUDIT)
    return failure(state, slot) or (stopped if is_stopped(state, slot) else None)
