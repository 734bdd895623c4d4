"""What can be exported or copied from the current state."""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from toktrace import TokenizerError
from toktrace.report.wording import counted
from toktrace.services.basics import Span, would_overwrite
from toktrace.services.models import tokenizer_json
from toktrace.services.open_models import Model
from toktrace_app.session import audits, ids_mode, pairs, selection
from toktrace_app.session.notices import Notice
from toktrace_app.session.state import Change, Slot, State

_PURPOSES = {
    "json": ("JSON", "the whole trace: reopen it, or guard it with toktrace check"),
    "markdown": ("Markdown", "for a bug report, with the command that reproduces it"),
    "html": ("HTML", "one page with coloured tokens and merge steps"),
    "csv": ("CSV", "a row for each token, for a spreadsheet"),
}
_MAX_NAMED_IDS = 5


class Export(NamedTuple):
    title: str
    purpose: str
    file_name: str
    media_type: str
    make: Callable[[Path | None], str]
    """It is slow, and is given the path where its text will be saved."""


class Copied(NamedTuple):
    text: str
    description: str


def available(state: State, post: Callable[[Change], None] | None = None) -> dict[str, Export]:
    """The trace in each format, or a dataset's finished audit, and the active model.

    `post` is the store's. Through it, making a trace tells the user of any model that is left out.
    """
    from toktrace.export.traces import FORMATS

    if state.slot is None or not any(slot.model for slot in state.slots):
        raise TokenizerError("There is nothing to export until a model is open.")
    found: dict[str, Export] = {}
    if state.mode == "dataset":
        found |= _audit_exports(state, state.slot)
    elif state.mode != "ids":
        for name, (ending, media_type) in FORMATS.items():
            make = partial(_trace_text, state, post, name)
            found[name] = Export(*_PURPOSES[name], f"toktrace-trace{ending}", media_type, make)
    if model := state.slot.live:
        found["model"] = Export(
            "tokenizer.json",
            f"a copy of {state.letter(state.slot)}, {model.info.label}",
            "tokenizer-changed.json",
            "application/json",
            lambda _: tokenizer_json(model.pipeline),
        )
    return found


def _audit_exports(state: State, slot: Slot) -> dict[str, Export]:
    from toktrace.export.audits import audit_html

    found = audits.findings(state, slot)
    if found is None or found.audit.is_partial:
        return {}
    purpose = f"{state.letter(slot)}'s audit: one page with its findings and plots"
    name = "toktrace-audit.html"
    return {"html": Export("HTML", purpose, name, "text/html", lambda _: audit_html(found.audit))}


def _trace_text(
    state: State, post: Callable[[Change], None] | None, format_: str, saved_as: Path | None
) -> str:
    from toktrace.export.csv_table import SPREADSHEET_MARK
    from toktrace.export.traces import check_size, export_text
    from toktrace.services.traces import TextTrace

    (text, options), is_chat = pairs.whole_input(state), state.mode == "chat"
    model_count = sum(slot.model is not None for slot in state.slots)
    check_size(text + (options.pair or ""), model_count, format_)
    traces, windows, left_out = [], [], []
    for slot in state.slots:
        try:
            if slot.model is None:
                raise TokenizerError("it is still loading")
            if options.is_plain:
                trace, found = slot.model.trace(text, slot.flags, is_chat=is_chat), []
            else:
                found = [slot.model.windows(text, slot.flags, options, is_chat=is_chat)]
                trace = found[0].texts[0]
            _ = trace.decoded  # A trace is worked out when it is read, and only then can fail.
            traces.append(trace)
            windows += found
        except TokenizerError as error:
            name = f" {slot.model.info.label}" if slot.model else ""
            left_out.append(f"{state.letter(slot)}{name}: {error}")
    if not traces:
        raise TokenizerError(f"No model has tokens to export. {'; '.join(left_out)}")
    if left_out and post:
        told = f"The export leaves out {'; '.join(left_out)}"
        post(lambda state: state.with_notice(told, "warning"))
    root = state.access.browser.typed_root if state.access.browser else None
    whole = TextTrace(text, traces[0].flags, is_chat, traces, left_out, root, windows)
    # A CSV from the app is always a file, also when it is downloaded and so has no path.
    mark = SPREADSHEET_MARK if format_ == "csv" and saved_as is None else ""
    return mark + export_text(whole, format_, saved_as)


def writable_path(state: State, name: str) -> Path:
    """Raises TokenizerError for the input file, and for any file that an open model read."""
    path = state.access.path(name)
    files = [file for slot in state.slots if slot.original for file in slot.original.files]
    if would_overwrite(path, files):
        raise TokenizerError(f"{name} is a file of an open model, which is never written over.")
    if would_overwrite(path, state.access.input_files):
        raise TokenizerError(f"{name} is the input file, which is never written over.")
    data = state.dataset.data if state.dataset else None
    if data and not isinstance(data, Notice) and would_overwrite(path, data.files):
        raise TokenizerError(f"{name} is a file of the open dataset, which is never written over.")
    return path


def copy_selected_ids(state: State) -> Copied:
    """This and the next two may have to encode the whole text."""
    slot, _ = _active(state)
    assert slot.window is not None
    if slot.window.is_provisional:
        raise TokenizerError("These ids are provisional; copy them when the model has caught up.")
    start, end = state.buffer.selected_span
    if start == end or state.is_rendered:
        return _copied_ids([slot.window.ids[selection.token_index(state, slot)]])
    tokens = zip(*_all_tokens(state, slot), strict=True)
    return _copied_ids([id_ for id_, span in tokens if span and span[0] < end and start < span[1]])


def copy_ids(state: State) -> Copied:
    return _copied_ids(_all_tokens(state, _active(state)[0])[0])


def copy_pieces(state: State) -> Copied:
    slot, model = _active(state)
    pieces = list(map(model.info.piece, _all_tokens(state, slot)[0]))
    return Copied(json.dumps(pieces, ensure_ascii=False), counted(len(pieces), "piece"))


def _active(state: State) -> tuple[Slot, Model]:
    slot = state.slot
    if slot is None or slot.model is None or slot.window is None or not slot.window.ids:
        raise TokenizerError("There are no tokens to copy.")
    return slot, slot.model


def _all_tokens(state: State, slot: Slot) -> tuple[list[int], Sequence[Span | None]]:
    if slot.encoding:
        tokens = slot.encoding.tokens()
        return tokens.ids, tokens.byte_spans
    reading = state.outcome(ids_mode.reading(state, slot))
    assert reading and not isinstance(reading, Notice)
    return reading.all_tokens.ids, reading.all_tokens.spans


def _copied_ids(ids: list[int]) -> Copied:
    return Copied(str(ids), str(ids) if len(ids) <= _MAX_NAMED_IDS else counted(len(ids), "id"))
