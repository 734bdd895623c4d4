"""`toktrace verify`: toktrace's results against the real engine's."""

from __future__ import annotations

from toktrace.report.blocks import FAIL, Paragraph
from toktrace.report.verify import verification_report
from toktrace.services.traces import chat_warnings, trace_model
from toktrace.services.verify import EngineError, verify
from toktrace_app.cli import stderr
from toktrace_app.cli.command import subcommand
from toktrace_app.cli.inputs import Input, input_flags
from toktrace_app.cli.models import ModelFlags, model_argument, model_flags
from toktrace_app.cli.output import Output, output_flag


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
    sentencepiece tiktoken llama-cpp-python`; llama.cpp is also found on PATH, or by LIBLLAMA.
    Exits with 1 if the engine disagrees or refuses the model, and with 2
    if no engine can be called, or if the installed version is known to read the file otherwise.
    """
    pipeline = flags.load_one(model)
    text = input_.given()
    text = (input_.optional() or None) if text is None else text
    if text is not None and input_.chat:
        trace = trace_model(pipeline, text, flags.encode, is_chat=True)
        text = trace.text
        for warning in chat_warnings(trace):
            (stderr.warn if warning.is_fault else stderr.note)(warning.text)
    try:
        found = verify(pipeline, text, flags.encode)
    except EngineError as error:
        output.report([Paragraph(f"{pipeline.label}: {error}", FAIL)])
        return 1
    for note in found.engine.notes:
        stderr.note(note)
    output.report(verification_report(found))
    return 1 if found.disagreements else 2 if found.is_undecided else 0
