"""`toktrace why`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from toktrace import TokenizerError
from toktrace_app.cli.command import subcommand, typed_text
from toktrace_app.cli.models import ModelFlags, model_argument, model_flags
from toktrace_app.cli.output import Output, format_flag, output_flag

if TYPE_CHECKING:
    from toktrace.pipeline.pipeline import Pipeline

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
    from toktrace.explain.why import explain_token

    if (piece is None) == (id_ is None):
        raise click.UsageError("Name one token: give PIECE or --id N.")
    pipeline = flags.load_one(model)
    ids = [id_] if id_ is not None else _ids_named(pipeline, piece or "", flags)
    found = [explain_token(pipeline, each, flags.encode.parse_special) for each in ids]
    if output.format(format_, _FORMATS) == "json":
        output.json({"model": pipeline.label, "tokens": [each.to_dict() for each in found]})
        return
    from toktrace_app.terminal.lines import Line
    from toktrace_app.terminal.why import explanation_lines

    blocks = [[Line(), *explanation_lines(pipeline, each, output.width)] for each in found]
    output.lines([line for block in blocks for line in block][1:])


def _ids_named(pipeline: Pipeline, typed: str, flags: ModelFlags) -> list[int]:
    from toktrace.explain.why import find_tokens, near_pieces
    from toktrace.export.shell import quoted

    if ids := find_tokens(pipeline, typed):
        return ids
    parts = [f'{pipeline.label} has no token "{typed[:80]}"']
    if typed.isascii() and typed.isdigit():
        parts.append(f"for an id, write --id {typed[:20]}")
    elif tokens := pipeline.tokenize(typed, flags.encode.text_only):
        pieces = "│".join(token.piece for token in tokens[:12]) + "│…" * (len(tokens) > 12)
        parts.append(f"that text encodes as {pieces}, and `toktrace trace` shows why")
    if near := near_pieces(pipeline, typed):
        parts.append(f"near pieces: {' '.join(map(quoted, near))}")
    raise TokenizerError("; ".join(parts))
