"""`toktrace check TRACE.json`: has anything changed since the trace was saved?"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from toktrace import TokenizerError
from toktrace_app.cli import stderr
from toktrace_app.cli.command import subcommand
from toktrace_app.cli.completion import complete_model
from toktrace_app.cli.models import ModelFlags, model_flags, open_model
from toktrace_app.cli.output import Output, output_flag, protect

if TYPE_CHECKING:
    from toktrace.services.models import Pipeline
    from toktrace.services.saved_traces import SavedTrace


@subcommand(
    "check",
    "toktrace trace ./tokenizer.json -f prompts.txt -o trace.json",
    "toktrace check trace.json",
    "toktrace check trace.json --model ./converted.gguf",
)
@click.argument("trace", type=click.Path(path_type=Path, readable=False), metavar="TRACE.json")
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="MODEL",
    shell_complete=complete_model,
    help="Replay against this model. Give it once, or once for each of the trace's models.",
)
@model_flags()
@output_flag()
def command(trace: Path, models: tuple[str, ...], flags: ModelFlags, output: Output) -> int:
    """Replay a saved trace against its models as they are now, with the options that it recorded.

    Exits with 1, naming the first phase that differs, if any id, span or decoded text has changed.
    """
    from toktrace.report.replay import replay_entry
    from toktrace.report.wording import counted
    from toktrace.services.saved_traces import TraceFile, replay, with_recorded_options

    protect(trace, "the trace")
    saved = TraceFile(trace).models
    if len(models) not in (0, 1, len(saved)):
        raise TokenizerError(
            f"{trace} holds {counted(len(saved), 'model')}, but --model is given "
            f"{len(models)} times"
        )
    flags.check_targets(len(saved))
    sources = models * len(saved) if len(models) == 1 else models
    opened = [
        with_recorded_options(each, _open(each, sources[index] if sources else None, flags, index))
        for index, each in enumerate(saved)
    ]
    pipelines = flags.apply_settings([pipeline for pipeline, _ in opened])
    entries, has_changed = [], False
    for then, now, (_, notes) in zip(saved, pipelines, opened, strict=True):
        outcome = replay(then, now, flags.encode)
        name = f"{now.origin.source} against {then.model.label}" if models else now.origin.source
        outcome = outcome._replace(notes=notes + outcome.notes)
        entries.append(replay_entry(name, len(then.tokens), outcome))
        has_changed |= outcome.drift is not None
    output.report(entries)
    return int(has_changed)


def _open(saved: SavedTrace, source: str | None, flags: ModelFlags, index: int) -> Pipeline:
    from toktrace.services.models import is_preset
    from toktrace.services.saved_traces import source_to_load

    try:
        name = source or source_to_load(saved)
    except TokenizerError as error:
        raise TokenizerError(f"{saved.file.path}: {error}; name the model with --model") from None
    origin = saved.model.origin
    # A preset's name, given as the model, says which preset is meant.
    recorded = None if is_preset(source) else origin.preset
    preset = flags.preset_for(index) or flags.preset_for(None) or recorded
    pipeline = open_model(name, preset, flags.pattern or origin.pattern)
    for warning in pipeline.origin.warnings:
        stderr.warn(warning)
    return pipeline
