"""`toktrace check TRACE.json`: has anything changed since the trace was saved?"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from toktrace import TokenizerError
from toktrace_app.cli import stderr
from toktrace_app.cli.command import subcommand
from toktrace_app.cli.completion import complete_model
from toktrace_app.cli.models import ModelFlags, model_flags, protect_model
from toktrace_app.cli.output import Output, output_flag, protect

if TYPE_CHECKING:
    from toktrace.pipeline.pipeline import Pipeline
    from toktrace.tracefile.saved import SavedPipeline
    from toktrace_app.terminal.lines import Line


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
    from toktrace.tracefile.replay import replay, with_recorded_options
    from toktrace.tracefile.saved import open_trace
    from toktrace_app.terminal.replay import replay_lines

    protect(trace, "the trace")
    saved = open_trace(trace).pipelines
    if len(models) not in (0, 1, len(saved)):
        raise TokenizerError(
            f"{trace} holds {len(saved)} model{'s' * (len(saved) > 1)}, but --model is given "
            f"{len(models)} times"
        )
    flags.check_targets(len(saved))
    sources = models * len(saved) if len(models) == 1 else models
    opened = [
        with_recorded_options(each, _open(each, trace, sources[i] if sources else None, flags, i))
        for i, each in enumerate(saved)
    ]
    pipelines = flags.apply_settings([pipeline for pipeline, _ in opened])
    lines: list[Line] = []
    status = 0
    for then, now, (_, notes) in zip(saved, pipelines, opened, strict=True):
        outcome = replay(then, now, flags.encode)
        name = now.origin.source if not models else f"{now.origin.source} against {then.label}"
        outcome = outcome._replace(notes=notes + outcome.notes)
        lines += replay_lines(name, len(then.record["tokens"]), outcome, output.width)
        status |= outcome.drift is not None
    output.lines(lines)
    return status


def _open(
    saved: SavedPipeline, trace: Path, source: str | None, flags: ModelFlags, index: int
) -> Pipeline:
    from toktrace.formats.presets import PRESETS
    from toktrace.sources.resolve import open_source
    from toktrace.tracefile.replay import recorded_source

    try:
        name = source or recorded_source(saved, trace)
    except TokenizerError as error:
        raise TokenizerError(f"{trace}: {error}; name the model with --model") from None
    # A preset's name, given as the model, says which preset is meant.
    recorded = None if source in PRESETS else saved.origin.preset
    with stderr.progress() as progress:
        pipeline = open_source(
            name,
            preset=flags.preset_for(index) or flags.preset_for(None) or recorded,
            pattern=flags.pattern or saved.origin.pattern,
            progress=progress,
        )
    protect_model(pipeline)
    for warning in pipeline.origin.warnings:
        stderr.warn(warning)
    return pipeline
