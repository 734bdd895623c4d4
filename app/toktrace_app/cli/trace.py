"""`toktrace trace`."""

from __future__ import annotations

from toktrace_app.cli import stderr
from toktrace_app.cli.command import subcommand
from toktrace_app.cli.inputs import Input, input_flags
from toktrace_app.cli.models import ModelFlags, model_argument, model_flags
from toktrace_app.cli.output import Output, format_flag, output_flag
from toktrace_app.cli.window_flags import WindowFlags, window_flags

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
@window_flags()
@format_flag(*_FORMATS)
@output_flag()
@model_flags()
def command(
    models: tuple[str, ...],
    input_: Input,
    windows: WindowFlags,
    format_: str | None,
    output: Output,
    flags: ModelFlags,
) -> None:
    """Show every phase, each word's steps, the tokens and the round trip.

    A trace saved as JSON opens with `toktrace TRACE.json`, and `toktrace check` replays it.
    """
    from toktrace.export.traces import export_text
    from toktrace.report.window_trace import full_report
    from toktrace.services.basics import gc_paused
    from toktrace.services.traces import chat_warnings, trace_model, whole_trace

    options, text = windows.options(input_), input_.read()
    traces = [trace_model(m, text, flags.encode, is_chat=input_.chat) for m in flags.load(models)]
    trace = whole_trace(text, traces, options)
    format_ = output.format(format_, _FORMATS)
    if format_ == "text":
        with gc_paused():
            output.report(full_report(trace))
    else:
        output.write(export_text(trace, format_, output.path))
    for warning in (warning for each in traces for warning in chat_warnings(each)):
        (stderr.warn if warning.is_fault else stderr.note)(warning.text)
