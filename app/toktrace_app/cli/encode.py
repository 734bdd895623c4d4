"""`toktrace encode`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from toktrace.services.basics import batches
from toktrace_app.cli import stderr
from toktrace_app.cli.command import subcommand
from toktrace_app.cli.inputs import Input, input_flags
from toktrace_app.cli.models import ModelFlags, model_argument, model_flags
from toktrace_app.cli.output import Output, format_flag, output_flag
from toktrace_app.cli.window_flags import WindowFlags, window_flags

if TYPE_CHECKING:
    from toktrace.services.traces import ModelWindows

_FORMATS = ("table", "ids", "json", "csv")


@subcommand(
    "encode",
    "toktrace encode sample:byte-bpe -t 'Tokenizers love 🤗'",
    "echo 'Hello world' | toktrace encode sample:sp-bpe --format ids",
    """toktrace encode sample:byte-bpe --chat -t '[{"role": "user", "content": "Hi"}]'""",
    "toktrace encode sample:wordpiece -t 'Who sails?' --pair 'The ferry does.' --max-length 12",
    "toktrace encode openai-community/gpt2 -f prompt.txt --format csv -o tokens.csv",
)
@model_argument()
@input_flags()
@window_flags()
@format_flag(*_FORMATS)
@output_flag()
@model_flags()
def command(
    model: str,
    input_: Input,
    windows: WindowFlags,
    format_: str | None,
    output: Output,
    flags: ModelFlags,
) -> None:
    """Show a text's tokens: each one's id, piece, and the bytes that it came from.

    The text comes from -t, -f or standard input, byte for byte.
    """
    from toktrace.services.traces import chat_warnings, trace_model, whole_trace

    format_ = output.format(format_, _FORMATS)
    options, text = windows.options(input_), input_.read()
    trace = trace_model(flags.load_one(model), text, flags.encode, is_chat=input_.chat)
    if not options.is_plain:
        _write_windows(whole_trace(text, [trace], options).windows[0], format_, output)
    elif format_ == "ids":
        output.stream(_spaced(trace.ids))
    elif format_ == "table":
        from toktrace.report.tokens import encoding_report
        from toktrace.services.basics import gc_paused

        with gc_paused():
            output.report(encoding_report(trace))
    else:
        from toktrace.export.traces import tokens_csv, tokens_document

        if format_ == "json":
            output.json(tokens_document(trace))
        else:
            output.csv(tokens_csv(trace))
    for warning in chat_warnings(trace):
        (stderr.warn if warning.is_fault else stderr.note)(warning.text)


def _write_windows(found: ModelWindows, format_: str, output: Output) -> None:
    from toktrace.export.windows import window_ids, windows_csv, windows_document
    from toktrace.report.windows import windows_report

    if format_ == "ids":
        output.stream(window_ids(found.windows))
    elif format_ == "table":
        output.report(windows_report(found.model, found.windows))
    elif format_ == "json":
        output.json(windows_document(found))
    else:
        output.csv(windows_csv(found.windows))


def _spaced(ids: list[int]) -> Iterator[str]:
    for some in batches(len(ids), size=1 << 16):
        yield (" " if some.start else "") + " ".join(map(str, ids[some]))
    yield "\n"
