"""`toktrace diff`."""

from __future__ import annotations

from dataclasses import replace
from itertools import chain

import click

from toktrace_app.cli import stderr
from toktrace_app.cli.black_boxes import diff_black_box
from toktrace_app.cli.command import subcommand
from toktrace_app.cli.inputs import Input, input_flags
from toktrace_app.cli.models import ModelFlags, model_argument, model_flags
from toktrace_app.cli.output import Output, format_flag, output_flag
from toktrace_app.cli.repair import mend

_FORMATS = ("text", "json")


@subcommand(
    "diff",
    "toktrace diff sample:byte-bpe sample:split-sequence -t 'Tide at 1045000'",
    "toktrace diff tokenizer.json model.gguf",
    "toktrace diff tokenizer.json model.gguf --fix -o mended.gguf",
    "toktrace diff ./my-model http://localhost:8080",
    "toktrace diff sample:wordpiece sample:wordpiece --set B:normalizer.lowercase=false",
)
@model_argument("a")
@model_argument("b")
@input_flags()
@click.option(
    "--field", metavar="NAME", help="Read -f as a dataset, and compare on this field's texts."
)
@format_flag(*_FORMATS)
@click.option("--fix", is_flag=True, help="Save B, mended to agree with A, where -o says.")
@output_flag("Write the report to this file or, with --fix, the new file or folder.")
@model_flags()
def command(
    a: str,
    b: str,
    input_: Input,
    field: str | None,
    format_: str | None,
    fix: bool,
    output: Output,
    flags: ModelFlags,
) -> int:
    """Show where two models differ, and which setting is to blame.

    With no text, compare their settings, vocabularies, merges, chat templates, special tokens and
    stop ids, and prove their ids equal for every text or hunt for the smallest text on which they
    differ. With --chat, each renders its own template. Standard input is read only with -f -. The
    exit status is 1 if they differ.

    If B is A with more tokens, -f CORPUS also shows which of them save tokens, which damage
    ordinary text, and which are never used.

    --fix saves a copy of B in its own format, with A's settings, and compares that with A.

    A or B may be a black box: http://HOST:PORT (llama-server, vLLM, SGLang, TGI or TEI, with any
    key in TOKTRACE_API_KEY), exec:COMMAND, or ids:IDS for the text.
    """
    from toktrace.report.diff import comparison_report
    from toktrace.report.new_tokens import new_tokens_report
    from toktrace.services.black_boxes import is_black_box
    from toktrace.services.diff import ModelPair, compare

    if field is not None:
        if not input_.paths or input_.chat:
            raise click.UsageError("--field needs -f PATH, and does not go with --chat.")
        input_ = replace(input_, field=field)
    if is_black_box(a) or is_black_box(b):
        if fix:
            raise click.UsageError("--fix needs two models that can be opened, not a black box.")
        as_json = output.format(format_, _FORMATS) == "json"
        return diff_black_box((a, b), input_, flags, output, as_json=as_json)
    if fix:
        return mend([a, b], input_, format_, output, flags)
    text = input_.given()
    comparison = compare(ModelPair(*flags.load([a, b])), text, flags.encode, is_chat=input_.chat)
    if comparison.new_tokens and field is None:
        from toktrace.services.stats import first_structured

        if name := first_structured(input_.paths):
            stderr.warn(f"{name} is compared as raw text; to compare its records, give --field")
    if output.format(format_, _FORMATS) == "json":
        output.json(comparison.to_dict())
    else:
        found = comparison.new_tokens  # They come last, so that they stay on the screen.
        more = new_tokens_report(found) if found and (found.used or input_.paths) else ()
        output.report(chain(comparison_report(comparison), more))
    return 0 if comparison.same else 1
