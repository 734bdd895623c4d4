"""`toktrace [MODEL ...] [INPUT]`: the app."""

from __future__ import annotations

import difflib
from dataclasses import replace
from pathlib import Path

import click
from click.shell_completion import CompletionItem

from toktrace import TokenizerError, __version__
from toktrace_app.cli.command import COMMANDS, Command
from toktrace_app.cli.completion import complete_command, complete_model
from toktrace_app.cli.dataset_flags import DatasetFlags, dataset_flags
from toktrace_app.cli.inputs import Input, input_flags
from toktrace_app.cli.models import ModelFlags, model_flags
from toktrace_app.session.access import Access
from toktrace_app.session.launch import MAX_MODELS, Launch, ModelSpec
from toktrace_app.tui import launch


class _AppCommand(Command):
    def format_usage(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_usage("toktrace", "[MODEL ...] [OPTIONS]")
        formatter.write_usage("toktrace", "TRACE.json", prefix="       ")
        formatter.write_usage("toktrace", "COMMAND [--help] ...", prefix="       ")

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))
        super().format_options(ctx, formatter)


def _complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    commands = [] if ctx.params.get("models") else complete_command(typed)
    return commands + complete_model(ctx, param, typed)


@click.command(
    "toktrace",
    cls=_AppCommand,
    examples=(
        "toktrace",
        "toktrace openai-community/gpt2 google-bert/bert-base-uncased",
        "toktrace ./model.gguf ./tokenizer.json -f prompt.txt",
        "toktrace sample:byte-bpe -f train.jsonl --max-length 1024",
        "toktrace encode sample:byte-bpe -t 'Hello world'",
        "toktrace doctor sample:suffix-lost",
        'eval "$(_TOKTRACE_COMPLETE=bash_source toktrace)"    # or zsh_source, fish_source',
    ),
)
@click.argument("models", nargs=-1, shell_complete=_complete)
@input_flags()
@dataset_flags()
@model_flags()
@click.version_option(__version__, message="toktrace %(version)s")
def command(
    models: tuple[str, ...], input_: Input, dataset: DatasetFlags, flags: ModelFlags
) -> int:
    """A debugger for tokenizers: what happened to this text, why, and which setting is to blame.

    With no command, this opens the app on up to four models, on a saved trace, or on the samples.
    """
    traces = [Access().path(model) for model in models if Access().is_saved_trace(model)]
    if traces and len(models) > 1:
        raise TokenizerError(f"{traces[0]} is a saved trace, which opens alone")
    models = () if traces else models
    spec = dataset.spec(input_)
    text = None if spec else input_.given()
    if text is None and spec is None:
        text = input_.optional() or None  # An empty pipe must not replace the stored text.
    try:
        asked = launch_for(models, flags, text, input_.chat, next(iter(traces), None))
        return launch.run(replace(asked, dataset=spec, input_files=input_.paths))
    except TokenizerError as error:
        raise TokenizerError(f"{error}{_command_hint(models)}") from None


def launch_for(
    models: tuple[str, ...],
    flags: ModelFlags,
    text: str | None = None,
    chat: bool = False,
    saved_trace: Path | None = None,
) -> Launch:
    """What the app is to open. It loads the models itself, so that its screen comes up at once."""
    if len(models) > MAX_MODELS:
        raise TokenizerError(f"the app shows up to {MAX_MODELS} models, not {len(models)}")
    flags.check_targets(len(models))
    return Launch(
        models=tuple(
            ModelSpec(source, flags.preset_for(index), None, flags.settings_for(index))
            for index, source in enumerate(models)
        ),
        text=text,
        flags=flags.encode,
        settings=flags.settings_for(None),
        preset=flags.preset_for(None),
        pattern=flags.pattern,
        mode="chat" if chat else "text",
        saved_trace=saved_trace,
    )


def _command_hint(models: tuple[str, ...]) -> str:
    if misplaced := [model for model in models if model in COMMANDS]:
        return f" (a command's name comes first: `toktrace {misplaced[0]} ...`)"
    close = difflib.get_close_matches(models[0], COMMANDS, 1, 0.7) if models else []
    return f" (did you mean `toktrace {close[0]}`?)" if close else ""
