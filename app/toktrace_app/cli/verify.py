"""`toktrace verify`: toktrace's results against the real engine's."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from toktrace.base.errors import TokenizerError
from toktrace.base.sequences import first_difference
from toktrace.base.wording import counted
from toktrace.engines.base import Engine, EngineError
from toktrace.engines.reference import open_engine
from toktrace.engines.tokenizers import INSTALL_OLD
from toktrace.engines.verify import Check, Outcome, run_checks
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline
from toktrace_app.cli import stderr
from toktrace_app.cli.command import subcommand
from toktrace_app.cli.inputs import Input, input_flags
from toktrace_app.cli.models import ModelFlags, model_argument, model_flags
from toktrace_app.cli.output import Output, output_flag
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.lines import Line, paragraph

_MAX_SHOWN, _MAX_CHANGES_SHOWN = 10, 3
_TOKENS_BEFORE, _TOKENS_SHOWN = 2, 7
_CHARS_BEFORE, _CHARS_SHOWN = 12, 60
_STDERR = 2


@subcommand(
    "verify",
    "toktrace verify sample:sp-bpe",
    "toktrace verify tokenizer.json -f corpus.txt",
    "toktrace verify gpt2 --set pre_tokenizer.add_prefix_space=true -t 'Hello'",
)
@model_argument()
@input_flags()
@output_flag()
@model_flags()
def command(model: str, input_: Input, output: Output, flags: ModelFlags) -> int:
    """Compare toktrace's ids and decodes with those of the installed home engine.

    Without a text, built-in probes are used. The engines come with `pip install tokenizers
    sentencepiece tiktoken`. Exits with 1 if the engine disagrees or refuses the model, and with 2
    if no engine can be called, or if the installed version is known to read the file otherwise.
    """
    pipeline = flags.load_one(model)
    typed = input_.given()
    typed = (input_.optional() or None) if typed is None else typed
    text = None if typed is None else input_.text_for(pipeline, typed)
    try:
        with _without_native_messages():
            engine = open_engine(pipeline)
            checks = list(run_checks(pipeline, engine, text, flags.encode))
    except EngineError as error:
        output.lines(
            paragraph(f"{pipeline.label}: {error}", output.width, lead=Line("✗ ", "error"))
        )
        return 1
    for note in engine.notes:
        stderr.note(note)
    output.lines(_report(pipeline, engine, checks, text is None, output.width))
    unequal = [check for check in checks if not check.agrees]
    if unequal and all(check.is_version_change for check in unequal):
        return 2
    return 1 if unequal else 0


@contextmanager
def _without_native_messages() -> Iterator[None]:
    """A panic in Rust writes to the process's standard error. The report repeats what it says."""
    if sys.stderr is None:
        yield
        return
    kept = os.dup(_STDERR)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDERR)
        yield
    finally:
        os.dup2(kept, _STDERR)
        os.close(kept)


def _report(
    pipeline: Pipeline, engine: Engine, checks: list[Check], are_probes: bool, width: int
) -> Iterator[Line]:
    changed = [check for check in checks if check.is_version_change]
    wrong = [check for check in checks if not check.agrees and not check.is_version_change]
    for check in wrong[:_MAX_SHOWN] or changed[:_MAX_CHANGES_SHOWN]:
        yield from (line.clipped(width) for line in _disagreement(pipeline, engine, check))
        yield Line()
    encodings = [check for check in checks if check.action == "encode"]
    texts = {check.text for check in encodings}
    tokens = sum(len(check.theirs) for check in encodings if isinstance(check.theirs, list))
    extent = f"{counted(len(texts), 'built-in probe')}" if are_probes else "the text"
    extent += f" ({counted(tokens, 'token')})"
    if wrong:
        cut = f"; the first {_MAX_SHOWN} are shown" if len(wrong) > _MAX_SHOWN else ""
        verdict = f"disagrees with {engine.label} in {len(wrong):,} of {len(checks):,} checks"
        summary, lead = f"{verdict} on {extent}{cut}", Line("✗ ", "error")
    elif changed:
        summary = (
            f"not verified. toktrace reads version 1.0 of tokenizer.json as tokenizers 0.23 does, "
            f"and {engine.label} differs from that in {len(changed):,} of {len(checks):,} checks "
            f"on {extent}, each as toktrace expects of it. To verify this file, run: "
            f"{INSTALL_OLD}. To inspect what {engine.label} does, open a copy that it has saved."
        )
        lead = Line("! ", "warning")
    else:
        summary, lead = f"ids and decodes agree with {engine.label} on {extent}", Line("✓ ", "good")
    yield from paragraph(f"{pipeline.label}: {summary}", width, lead=lead)
    if failed := [c for c in checks if c.agrees and isinstance(c.ours, TokenizerError)]:
        both = f"both fail in {counted(len(failed), 'check')}: {failed[0].ours}"
        yield from paragraph(both, width, lead=Line("! ", "warning"))


def _disagreement(pipeline: Pipeline, engine: Engine, check: Check) -> Iterator[Line]:
    at = _first_difference(check.ours, check.theirs)
    unit = "token" if check.action == "encode" else "character"
    place = "fails on one side" if at is None else f"differs from {unit} {at:,}"
    flags = ", ".join(f"{name} {'on' if on else 'off'}" for name, on in check.flags.items())
    yield Line(f"{check.action} {place}", "bold").add(f" ({flags})", "dim")
    margin = max(len(engine.package), len("toktrace")) + 4
    if check.text is not None:
        start = _source_char(pipeline, check, at)
        yield Line("  text", "dim").pad(margin).add_text(_excerpt(check.text, start))
    for name, outcome in (("toktrace", check.ours), (engine.package, check.theirs)):
        yield Line(f"  {name}", "dim").pad(margin).extend(_shown(pipeline, outcome, at or 0))


def _first_difference(ours: Outcome, theirs: Outcome) -> int | None:
    if isinstance(ours, TokenizerError) or isinstance(theirs, TokenizerError):
        return None
    return first_difference(ours, theirs)


def _source_char(pipeline: Pipeline, check: Check, at: int | None) -> int:
    """The character of the text near which the two sides first differ."""
    if at is None or check.text is None or check.action == "decode":
        return min(at or 0, len(check.text or ""))
    spans = pipeline.tokenize(check.text, EncodeFlags(**check.flags)).byte_spans[:at]
    end = max((span[1] for span in spans if span), default=0)
    return len(check.text.encode()[:end].decode(errors="ignore"))


def _excerpt(text: str, at: int) -> str:
    start = max(0, at - _CHARS_BEFORE)
    end = start + _CHARS_SHOWN
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")


def _shown(pipeline: Pipeline, outcome: Outcome, at: int) -> Line:
    if isinstance(outcome, TokenizerError):
        return Line(terminal_text.message(str(outcome)), "error")
    if isinstance(outcome, str):
        return Line().add_text(_excerpt(outcome, at))
    start = max(0, at - _TOKENS_BEFORE)
    line = Line("… " if start else "", "dim")
    for index, id_ in enumerate(outcome[start : start + _TOKENS_SHOWN], start):
        line.add(f"{id_} ", "warning" if index == at else "")
        line.add_text(pipeline.piece(id_) or "", "accent").add("  ")
    return line.add("…" if start + _TOKENS_SHOWN < len(outcome) else "", "dim")
