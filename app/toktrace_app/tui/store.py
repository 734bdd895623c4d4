"""The one place where the state is replaced. Keys and background results both come here."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from queue import SimpleQueue

from toktrace_app.tui import models, notes, seeking
from toktrace_app.tui.details.tabs import detail_jobs
from toktrace_app.tui.encoding import encoding_jobs, follow_text
from toktrace_app.tui.faults import describe
from toktrace_app.tui.jobs import Job, Jobs, Result
from toktrace_app.tui.state import Change, Notice, State


class Store:
    """It knows nothing of Textual, so that models can load while Textual is being imported."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.jobs = Jobs(self._deliver)
        self.wake: Callable[[], object] = lambda: None
        """Called from any thread, when there is something for `take_posted`."""
        self._posted: SimpleQueue[Change] = SimpleQueue()
        self.change(lambda state: state)

    def change(self, change: Change) -> None:
        old = self.state
        try:
            new = change(old)
        except Exception as error:
            new = old.saying(describe(error), "error")
        self.state = _settle(old, new)
        self.jobs.want(job for job in self._questions() if not _is_answered(self.state, job))

    def post(self, change: Change) -> None:
        self._posted.put(change)
        self.wake()

    def take_posted(self) -> bool:
        was_any = not self._posted.empty()
        while not self._posted.empty():
            self.change(self._posted.get())
        return was_any

    def wait_for_posted(self) -> None:
        self.change(self._posted.get())

    def take_notices(self) -> tuple[Notice, ...]:
        notices = self.state.notices
        if notices:
            self.state = replace(self.state, notices=())
        return notices

    def _questions(self) -> Iterator[Job]:
        state = self.state
        for slot in state.slots:
            if slot.incoming:
                yield models.load_job(slot, state.access, self.post)
        if state.is_painted:
            for slot in state.slots:
                yield from encoding_jobs(state, slot)
            yield from seeking.seek_jobs(state)
            yield from detail_jobs(state)
            yield from notes.note_jobs(state)

    def _deliver(self, job: Job, result: Result) -> None:
        def keep(state: State) -> State:
            if not self.jobs.is_wanted(job):
                return state
            return replace(state, results={**state.results, job.name: result})

        self.post(keep)


def _is_answered(state: State, job: Job) -> bool:
    return job.name in state.results and state.results[job.name].key == job.key


def _settle(old: State, new: State) -> State:
    """Bring everything that follows from a change up to date."""
    for slot in new.slots:
        result = new.results.get(("load", slot.key))
        if result and result.key == slot.incoming:
            new = models.arrive(new, slot, result)
    new = seeking.arrive(new)
    edit = new.buffer.edit_since(old.buffer)
    slots = tuple(follow_text(new, slot, edit) for slot in new.slots)
    live = {None, *(slot.key for slot in slots)}
    results = {name: result for name, result in new.results.items() if name[1] in live}
    is_searching = new.is_searching and new.focus == "details" and new.tab == "vocabulary"
    return replace(new, slots=slots, results=results, is_searching=is_searching)
