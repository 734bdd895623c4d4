"""The job that reads the editor's text as pasted ids."""

from __future__ import annotations

from typing import TYPE_CHECKING

from toktrace.services.open_models import LiveModel
from toktrace_app.session.buffer import Revision
from toktrace_app.session.jobs import job
from toktrace_app.session.models import NEEDS_LIVE_MODEL
from toktrace_app.session.state import Question, Slot, State

if TYPE_CHECKING:
    from toktrace.services.id_tokens import IdsReading


def reading(state: State, slot: Slot) -> Question[IdsReading]:
    if state.mode != "ids" or slot.model is None:
        return None
    return job(_read, slot.live, state.buffer.revision) if slot.live else NEEDS_LIVE_MODEL


def _read(model: LiveModel, revision: Revision) -> IdsReading:
    from toktrace.services.id_tokens import read_pasted

    return read_pasted(model, revision.data)
