"""What is said of the tokens on show: where models differ, what settings would change, a verdict.

Each function that gives annotations gives None while they are being worked out.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

from toktrace.report.blocks import Role, Run, Text, phrase
from toktrace.report.tokens import origin_label, piece_list
from toktrace.report.wording import listed
from toktrace.services.encodings import EffectsResult, Encoding, RoundTripResult
from toktrace.services.token_window import Annotation, TokenKey, TokenWindow, differing_spans
from toktrace_app.session import findings, ids_mode
from toktrace_app.session.jobs import job
from toktrace_app.session.notices import Notice
from toktrace_app.session.state import Question, Slot, State, Tab

T = TypeVar("T")
_MAX_PIECES = 8
_ORIGIN_ROLES: dict[str, Role] = {"template": "dim", "post-processor": "special"}
_CHAT_FAULTS = {
    "bos-doubled": "BOS twice",
    "eos-doubled": "EOS twice",
    "control-in-message": "a control token in a message",
    "content-dropped": "content left out",
    "content-as-repr": "content as Python prints it",
    "content-escaped": "text escaped as for HTML",
    "history-rewritten": "earlier turns rewritten",
    "arguments-as-text": "tool arguments as JSON text",
}
_CHAT_NOTES = {
    "argument-not-applied": "an argument is not applied",
    "bos-doubled": "a second BOS only if encoded again with special tokens",
    "eos-doubled": "a second EOS only if encoded again with special tokens",
}


class TokenAnnotations(NamedTuple, Generic[T]):
    """Something for each token that has it, in a text of `size_bytes`."""

    size_bytes: int
    by_token: Mapping[TokenKey, T]


class Dependencies(NamedTuple):
    result: EffectsResult
    annotations: TokenAnnotations[dict[str, Text]]


class Verdict(NamedTuple):
    text: Text
    brief: Text
    tab: Tab
    """Where the details are."""


class CheckedRoundTrip(NamedTuple):
    result: RoundTripResult
    verdict: Verdict


NO_ANNOTATIONS: TokenAnnotations[Any] = TokenAnnotations(0, {})


def questions(state: State) -> Iterator[Question[object]]:
    yield _differences(state)
    for slot in state.slots:
        yield from _questions_of(state, slot)


def _questions_of(state: State, slot: Slot) -> list[Question[object]]:
    return [round_trip(slot), effects(state, slot), _labels(state, slot)]


def round_trip(slot: Slot) -> Question[CheckedRoundTrip]:
    if slot.encoding and slot.window:
        return job(_check_round_trip, slot.encoding, slot.window)
    return None


def effects(state: State, slot: Slot) -> Question[Dependencies]:
    if state.shows_marks and slot.encoding and slot.window:
        return job(_find_dependencies, slot.encoding, slot.window)
    return None


def differing(state: State, slot: Slot) -> TokenAnnotations[bool] | None:
    """The tokens in stretches that another model splits differently."""
    question = _differences(state)
    found = state.outcome(question)
    if question is None or isinstance(found, Notice) or slot.window is None:
        return NO_ANNOTATIONS
    return found[slot.window] if found else None


def dependencies(state: State, slot: Slot) -> TokenAnnotations[dict[str, Text]] | None:
    """The settings that each token depends on, with the pieces that would take its place."""
    question = effects(state, slot)
    found = state.outcome(question)
    if question is None or isinstance(found, Notice):
        return NO_ANNOTATIONS
    return found and found.annotations


def labels(state: State, slot: Slot) -> TokenAnnotations[Annotation] | None:
    reading = state.outcome(ids_mode.reading(state, slot))
    if reading and not isinstance(reading, Notice):
        return TokenAnnotations(len(slot.data), reading.annotations)
    question = _labels(state, slot)
    found = state.outcome(question)
    return NO_ANNOTATIONS if question is None or isinstance(found, Notice) else found


def verdict(state: State, slot: Slot) -> Verdict | None:
    """Whether the text comes back, or whether the pasted ids are sound, or which job failed."""
    if slot.problem or not state.buffer.data:
        return Verdict("", "", Tab.ROUND_TRIP)
    trip = state.outcome(round_trip(slot))
    others = (state.outcome(each) for each in (*_questions_of(state, slot), _differences(state)))
    if failure := next((each for each in others if isinstance(each, Notice)), None):
        return _verdict(Run(f"✗ {failure.text}", "error"), Tab.ROUND_TRIP)
    if (reading := state.outcome(ids_mode.reading(state, slot))) and not isinstance(
        reading, Notice
    ):
        return _verdict(reading.verdict, Tab.ROUND_TRIP)
    plain = trip.verdict if isinstance(trip, CheckedRoundTrip) else None
    if state.mode != "chat":
        return plain
    found = findings.of_input(state, slot)
    if faults := [_CHAT_FAULTS[f.code] for f in found if f.is_fault and f.code in _CHAT_FAULTS]:
        return _verdict(Run(f"! {listed(faults)}: see Findings", "warning"), Tab.FINDINGS)
    notes = [_CHAT_NOTES[each.code] for each in found if each.code in _CHAT_NOTES]
    if notes and isinstance(trip, CheckedRoundTrip) and trip.result.round_trip.is_exact:
        return Verdict(Run(f"· {listed(notes)}", "dim"), trip.verdict.brief, Tab.FINDINGS)
    return plain


def _check_round_trip(encoding: Encoding, window: TokenWindow) -> CheckedRoundTrip:
    from toktrace.report.round_trip import round_trip_verdict

    result = encoding.round_trip(window)
    here = "" if result.window.is_whole else " here"

    def worded(subject: str) -> Text:
        if result.round_trip.is_exact:
            text, mark = round_trip_verdict(result.round_trip, subject)
            return phrase(mark, text, Run(here, "good"))
        text, mark = round_trip_verdict(result.round_trip, subject and subject + here)
        return phrase(mark, text)

    return CheckedRoundTrip(result, Verdict(worded("round trip"), worded(""), Tab.ROUND_TRIP))


def _verdict(text: Text, tab: Tab) -> Verdict:
    return Verdict(text, text, tab)


def _differences(state: State) -> Question[dict[TokenWindow, TokenAnnotations[bool]]]:
    windows = tuple(slot.window for slot in state.slots if slot.window)
    return job(_find_differences, windows) if state.mode == "text" and len(windows) > 1 else None


def _find_differences(
    windows: tuple[TokenWindow, ...],
) -> dict[TokenWindow, TokenAnnotations[bool]]:
    spans, found = differing_spans(windows), {}
    for window in windows:
        keys = (window.key(index) for span in spans for index in window.overlapping(span))
        found[window] = TokenAnnotations(len(window.data), dict.fromkeys(keys, True))
    return found


def _find_dependencies(encoding: Encoding, window: TokenWindow) -> Dependencies:
    result = encoding.effects(window)
    by_token: dict[TokenKey, dict[str, Text]] = {}
    for effect in result.effects:
        for change in effect.tokens:
            instead = piece_list(change.instead, limit=_MAX_PIECES) if change.instead else ""
            for index in change.indexes:
                by_token.setdefault(result.window.key(index), {})[effect.setting] = instead
    return Dependencies(result, TokenAnnotations(len(window.data), by_token))


def _labels(state: State, slot: Slot) -> Question[TokenAnnotations[Annotation]]:
    if state.mode == "chat" and slot.encoding and slot.window:
        return job(_find_origins, slot.encoding, slot.window)
    return None


def _find_origins(encoding: Encoding, window: TokenWindow) -> TokenAnnotations[Annotation]:
    by_token = {
        key: Annotation(origin_label(origin), _ORIGIN_ROLES.get(origin.kind, "token"))
        for key, origin in encoding.origins(window).items()
    }
    return TokenAnnotations(len(window.data), by_token)
