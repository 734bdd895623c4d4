"""`toktrace trace`."""

from __future__ import annotations

from toktrace_app.cli.command import subcommand
from toktrace_app.cli.encode import warn_of_chat_traps
from toktrace_app.cli.inputs import Input, input_flags
from toktrace_app.cli.models import ModelFlags, model_argument, model_flags
from toktrace_app.cli.output import Output, format_flag, output_flag

_FORMATS = ("text", "json", "csv", "markdown", "html")


@subcommand(
    "trace",
    "toktrace trace sample:byte-bpe -t 'Tokenizers love 🤗'",
    "toktrace trace sample:sp-bpe sample:wordpiece -t 'Hello  World' -o report.html",
    "toktrace trace sample:suffix-bpe -t 'one two' --set decoder.suffix=@@ -o trace.json",
    "toktrace trace HuggingFaceTB/SmolLM2-135M-Instruct --chat -f messages.json",
)
@model_argument("models", nargs=-1, required=True, metavar="MODEL ...")
@input_flags()
@format_flag(*_FORMATS)
@output_flag()
@model_flags()
def command(
    models: tuple[str, ...], input_: Input, format_: str | None, output: Output, flags: ModelFlags
) -> None:
    """Show every phase, each word's steps, the tokens and the round trip.

    A trace saved as JSON opens with `toktrace TRACE.json`, and `toktrace check` replays it.
    """
    from toktrace.base.gc_control import gc_paused
    from toktrace.export.render import export_text
    from toktrace.pipeline.trace import PipelineTrace

    text = input_.read()
    pipelines = flags.load(models)
    traces = []
    for pipeline in pipelines:
        prompt = input_.prompt(pipeline, text)
        traces.append(
            (PipelineTrace(pipeline, prompt.text if prompt else text, flags.encode), prompt)
        )
    format_ = output.format(format_, _FORMATS)
    if format_ == "text":
        from toktrace_app.terminal.trace import trace_lines

        with gc_paused():
            output.lines(trace_lines(traces, output.width))
    else:
        output.write(
            export_text(
                pipelines, text, format_, chat=input_.chat, saved_as=output.path, flags=flags.encode
            )
        )
    for tracing, prompt in traces:
        if prompt:
            warn_of_chat_traps(tracing.pipeline, prompt, tracing.tokens)
