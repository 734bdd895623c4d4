"""Finding the model that a trace names, and running the trace's text through it again."""

from __future__ import annotations

import calendar
import os
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from toktrace.base.errors import TokenizerError
from toktrace.chat import read_chat, render_chat
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.options import UnknownOptionError, with_options
from toktrace.pipeline.pipeline import Pipeline
from toktrace.sources.resolve import Confinement
from toktrace.tracefile.drift import (
    Drift,
    changed_settings,
    first_drift,
    prompt_drift,
    window_drift,
)
from toktrace.tracefile.live_trace import LiveTrace
from toktrace.tracefile.live_windows import live_windows
from toktrace.tracefile.saved_trace import SavedTrace
from toktrace.tracefile.trace import ModelWindows


class Replay(NamedTuple):
    drift: Drift | None
    """None if every id, span and decoded text is as it was."""
    settings: list[str]
    """What has changed in the stages of the drift's phase."""
    notes: list[str]


def source_to_load(saved: SavedTrace, confined: Confinement | None = None) -> str:
    """What to load. A trace may come from anyone, so it cannot ask for more than a plain load."""
    source, name = saved.model.origin.source, saved.model.origin.name
    if not source:
        raise TokenizerError(f"{name} was built in code, so the trace cannot name it")
    if source.startswith("transformers:"):
        raise TokenizerError(f"a trace may not start transformers, as {source} would")
    if not saved.record["source_is_path"] or confined is not None:
        return source
    file = saved.file
    names = [os.path.join(file.shared_folder, source)] if file.shared_folder else []  # noqa: PTH118
    places = (_places(name, file.path, file.recorded_in) for name in (*names, source))
    for path in chain.from_iterable(places):
        if os.path.isfile(path) or os.path.isdir(path):  # noqa: PTH112, PTH113 (Path's may raise)
            return source if path == Path(source) else str(path)
    raise TokenizerError(
        f"{source}: no such file or folder, here or from the trace's folder upward"
    )


def _places(source: str, trace_path: Path, recorded_in: str | None) -> Iterator[Path]:
    folder = trace_path.resolve().parent
    if recorded_in is not None:
        yield Path(os.path.normpath(folder / recorded_in)) / source
    yield Path(source)
    yield Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises on ~nobody)
    for start in (folder, *folder.parents):
        yield start / source
    yield folder / Path(source).name  # The two were moved together.


def with_recorded_options(saved: SavedTrace, pipeline: Pipeline) -> tuple[Pipeline, list[str]]:
    """Another model may lack an option. That is a note, and the tokens decide the outcome."""
    notes = []
    for name, value in saved.model.changes:
        try:
            pipeline = with_options(pipeline, {name: value})
        except UnknownOptionError:
            notes.append(f"the trace sets {name}, which this model does not have")
    return pipeline, notes


def replay(saved: SavedTrace, pipeline: Pipeline, flags: EncodeFlags = DEFAULT_FLAGS) -> Replay:
    """A flag that is off here is off in the replay, whatever the trace recorded."""
    notes = []
    if saved.model.origin.sha256 != pipeline.origin.sha256:
        notes.append("the model's file is not the one that was recorded")
    if saved.file.is_chat and (drift := _replay_template(saved, pipeline, notes)):
        return Replay(drift, [], notes)
    # The prompt is as it was, so a chat is from here on a text like any other.
    now = LiveTrace(pipeline, saved.text, flags.shared_with(saved.flags))
    try:
        if saved.windows:
            return _replay_windows(saved.windows, now, notes)
        drift = first_drift(saved, now)
        return Replay(drift, changed_settings(saved, now, drift.phase) if drift else [], notes)
    except TokenizerError as error:
        return Replay(Drift("model", f"the text can no longer be traced: {error}"), [], notes)


def _replay_windows(was: ModelWindows, first: LiveTrace, notes: list[str]) -> Replay:
    """Each whole text is compared first, since only that can name a phase before the model."""
    now = live_windows(first, was.windows.options)
    names = ("in the first text, ", "in the second text, ") if was.texts[1:] else ("",)
    texts = list(zip(names, was.texts, now.texts, strict=True))
    drifts = chain(
        ((name, first_drift(old, new, is_whole=True)) for name, old, new in texts),
        [("", window_drift(was.windows, now.windows))],
        ((name, first_drift(old, new)) for name, old, new in texts),
    )
    for name, drift in drifts:
        if drift:
            settings = changed_settings(was.texts[0], now.texts[0], drift.phase)
            return Replay(drift._replace(summary=name + drift.summary), settings, notes)
    return Replay(None, [], notes)


def _replay_template(saved: SavedTrace, pipeline: Pipeline, notes: list[str]) -> Drift | None:
    chat = read_chat(saved.file.text)
    if chat.variables.get("chat_template") not in (None, *pipeline.origin.chat_templates):
        notes.append("the trace brings its own chat template, which is not run; its prompt is used")
        return None
    try:
        prompt = render_chat(pipeline, chat)
    except TokenizerError as error:
        return Drift("chat_template", str(error))
    drift = prompt_drift(saved.text, prompt.text)
    if (
        drift
        and "strftime_now" in prompt.template
        and _dateless(saved.text) == _dateless(prompt.text)
    ):
        notes.append("the chat template writes today's date; the recorded date is used")
        return None
    return drift


def _dateless(prompt: str) -> str:
    """Templates format dates in many ways, but all of them with numbers, months and weekdays."""
    names = (*calendar.month_name, *calendar.day_name, *calendar.month_abbr, *calendar.day_abbr)
    return re.sub(rf"\d+|\b(?:{'|'.join(filter(None, names))}|AM|PM)\b", "0", prompt)
