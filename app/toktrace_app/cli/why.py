"""`toktrace why`."""

from __future__ import annotations

import click

from toktrace_app.cli.command import subcommand, typed_text
from toktrace_app.cli.models import ModelFlags, model_argument, model_flags
from toktrace_app.cli.output import Output, format_flag, output_flag

_FORMATS = ("text", "json")


@subcommand(
    "why",
    "toktrace why sample:byte-bpe ' token'",
    "toktrace why sample:wordpiece '##ing'",
    "toktrace why sample:sp-unigram --id 100",
    "toktrace why google-bert/bert-base-uncased ...",
    "toktrace why openai-community/gpt2 -- --",
)
@model_argument()
@click.argument("piece", type=typed_text, required=False)
@click.option("--id", "id_", type=int, metavar="N", help="The token's id, in place of PIECE.")
@format_flag(*_FORMATS)
@output_flag()
@model_flags()
def command(
    model: str,
    piece: str | None,
    id_: int | None,
    format_: str | None,
    output: Output,
    flags: ModelFlags,
) -> None:
    """Show the merges that build a token, or why its own text does not produce it.

    PIECE is spelled as in the vocabulary (Ġlove, ▁love, ##izer) or is plain text (' love'). Put --
    before one that starts with a dash.
    """
    from toktrace.report.blocks import Section
    from toktrace.report.why import explanation_report
    from toktrace.services.why import explain_token, ids_named

    if (piece is None) == (id_ is None):
        raise click.UsageError("Name one token: give PIECE or --id N.")
    pipeline = flags.load_one(model)
    ids = [id_] if id_ is not None else ids_named(pipeline, piece or "", flags.encode)
    found = [explain_token(pipeline, each, flags.encode.parse_special) for each in ids]
    if output.format(format_, _FORMATS) == "json":
        output.json({"model": pipeline.label, "tokens": [each.to_dict() for each in found]})
    else:
        output.report(Section("", explanation_report(pipeline, each)) for each in found)
