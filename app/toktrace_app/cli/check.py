"""`toktrace check TRACE.json`: has anything changed since the trace was saved?"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from toktrace import TokenizerError
from toktrace_app.cli import stderr
from toktrace_app.cli.black_boxes import for_models
from toktrace_app.cli.command import subcommand
from toktrace_app.cli.completion import complete_model
from toktrace_app.cli.models import ModelFlags, model_flags, open_model
from toktrace_app.cli.output import Output, orderly_exit, output_flag, protect

if TYPE_CHECKING:
    from toktrace.services.models import Pipeline
    from toktrace.services.saved_traces import SavedTrace


@subcommand(
    "check",
    "toktrace trace ./tokenizer.json -f prompts.txt -o trace.json",
    "toktrace check trace.json",
    "toktrace check trace.json --model ./converted.gguf",
    "toktrace check trace.json --model http://localhost:8080",
)
@click.argument("trace", type=click.Path(path_type=Path, readable=False), metavar="TRACE.json")
@click.option(
    "--model",
    "models",
    multiple=True,
    metavar="MODEL",
    shell_complete=complete_model,
    help="Replay against this model, or against http://HOST:PORT, exec:COMMAND or ids:IDS. "
    "Give it once, or once for each of the trace's models.",
)
@model_flags()
@output_flag()
def command(trace: Path, models: tuple[str, ...], flags: ModelFlags, output: Output) -> int:
    """Replay a saved trace against its models as they are now, with the options that it recorded.

    Exits with 1, naming the first phase that differs, if any id, span or decoded text has changed.
    """
    from toktrace.report.replay import replay_entry
    from toktrace.report.wording import counted
    from toktrace.services.black_boxes import is_black_box, replay_on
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
    # Only what was typed is looked at here: a trace's own source is never a black box.
    boxes = {index: name for index, name in enumerate(sources) if is_black_box(name)}
    opened = {
        at: with_recorded_options(each, _open(each, sources[at] if sources else None, flags, at))
        for at, each in enumerate(saved)
        if at not in boxes
    }
    changed = for_models(flags, list(opened)).apply_settings([it for it, _ in opened.values()])
    pipelines = dict(zip(opened, changed, strict=True))
    entries, has_changed = [], False
    for index, then in enumerate(saved):
        if index in boxes:
            with orderly_exit():
                source, outcome = replay_on(then, boxes[index], flags.encode)
        else:
            source, outcome = (
                pipelines[index].origin.source,
                replay(then, pipelines[index], flags.encode),
            )
            outcome = outcome._replace(notes=opened[index][1] + outcome.notes)
        name = f"{source} against {then.model.label}" if models else source
        windows = then.windows.windows.all() if then.windows else []
        token_count = sum(len(each.tokens) for each in windows) or len(then.tokens)
        entries.append(replay_entry(name, token_count, outcome, len(windows)))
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
