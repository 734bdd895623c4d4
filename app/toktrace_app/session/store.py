"""The one place where the state is replaced, by an action or by a job's result."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from toktrace_app.session import (
    audits,
    encoding,
    find_difference,
    findings,
    loading,
    tabs,
    token_annotations,
)
from toktrace_app.session.jobs import Job, JobRunner, Lane, Progress, job
from toktrace_app.session.notices import Notice, error_notice
from toktrace_app.session.state import Change, Question, State, Tab

T = TypeVar("T")


class Store:
    """Only `post` may be called from another thread than the front's."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.runner = JobRunner(self._deliver)
        self.wake: Callable[[], object] = lambda: None
        """The front's hook. It is called from any thread, when `take_posted` has work to do."""
        self._posted: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._tasks: dict[Job[object], Callable[[Any], object]] = {}
        self._tab_questions: dict[Tab, list[Question[object]]] = {}
        """What each tab last asked, so that coming back to a tab does not repeat a hunt."""
        self.change(lambda state: state)

    def change(self, change: Change) -> None:
        """Apply an action, update the tokens, and run the jobs that the new state needs."""
        old = self.state
        try:
            state = change(old)
        except Exception as error:
            state = old.with_notice(*error_notice(error))
        state = find_difference.apply_result(loading.apply_results(state, self.post))
        edit = state.buffer.edit_since(old.buffer)
        slots = tuple(encoding.updated(state, slot, edit) for slot in state.slots)
        if [slot.model for slot in slots] != [slot.model for slot in old.slots]:
            self._tab_questions.clear()
        state = replace(state, slots=slots)
        needed = [each for each in self._questions(state) if isinstance(each, Job)]
        kept = {*needed}.union(*self._tab_questions.values())
        results = {each: result for each, result in state.results.items() if each in kept}
        progress = {each: latest for each, latest in state.progress.items() if each in kept}
        stopped = state.stopped_jobs & kept
        self.state = replace(state, results=results, progress=progress, stopped_jobs=stopped)
        self.runner.run_only(each for each in needed if each not in results and each not in stopped)

    def run_task(self, work: Callable[[], T], then: Callable[[T], object]) -> None:
        """Do `work` once in the background, such as an export. A failure becomes a notice."""
        self._tasks[job(partial(work), lane=Lane.OWN)] = then
        self.change(lambda state: state)

    def post(self, change: Change) -> None:
        self._enqueue(partial(self.change, change))

    def take_posted(self) -> bool:
        """Apply what has come from the background, and say whether anything had."""
        was_any = not self._posted.empty()
        while not self._posted.empty():
            self._posted.get()()
        return was_any

    def wait_for_posted(self) -> None:
        self._posted.get()()

    def take_notices(self) -> tuple[Notice, ...]:
        notices = self.state.notices
        if notices:
            self.state = replace(self.state, notices=())
        return notices

    def close(self) -> None:
        self.runner.run_only(())

    def _questions(self, state: State) -> Iterator[Question[object]]:
        """In order of urgency."""
        yield from self._tasks
        yield from (loading.question(state, slot, self.post) for slot in state.slots)
        if state.is_painted:
            yield from audits.questions(state)
            yield from encoding.questions(state)
            yield find_difference.question(state)
            self._tab_questions[state.tab] = list(tabs.questions(state))
            yield from self._tab_questions[state.tab]
            yield from token_annotations.questions(state)
            if state.mode != "dataset":
                yield from findings.questions(state)

    def _enqueue(self, call: Callable[[], object]) -> None:
        self._posted.put(call)
        self.wake()

    def _deliver(self, finished: Job[object], outcome: object) -> None:
        if isinstance(outcome, Progress):
            latest = {finished: outcome.value}
            self.post(lambda state: replace(state, progress={**state.progress, **latest}))
        else:
            self._enqueue(partial(self._finish, finished, outcome))

    def _finish(self, finished: Job[object], outcome: object) -> None:
        result = error_notice(outcome) if isinstance(outcome, Exception) else outcome
        if (then := self._tasks.pop(finished, None)) is None:
            self.change(lambda state: replace(state, results={**state.results, finished: result}))
        elif isinstance(result, Notice):
            self.change(lambda state: state.with_notice(*result))
        else:
            self.change(lambda state: state)
            then(result)
