"""`toktrace encode`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from toktrace_app.cli import stderr
from toktrace_app.cli.command import subcommand
from toktrace_app.cli.inputs import Input, input_flags
from toktrace_app.cli.models import ModelFlags, model_argument, model_flags
from toktrace_app.cli.output import Output, format_flag, output_flag

if TYPE_CHECKING:
    from toktrace.chat import Prompt
    from toktrace.pipeline.pipeline import Pipeline
    from toktrace.pipeline.tokens import Tokens

_FORMATS = ("table", "ids", "json", "csv")


@subcommand(
    "encode",
    "toktrace encode sample:byte-bpe -t 'Tokenizers love 🤗'",
    "echo 'Hello world' | toktrace encode sample:sp-bpe --format ids",
    """toktrace encode sample:byte-bpe --chat -t '[{"role": "user", "content": "Hi"}]'""",
    "toktrace encode openai-community/gpt2 -f prompt.txt --format csv -o tokens.csv",
)
@model_argument()
@input_flags()
@format_flag(*_FORMATS)
@output_flag()
@model_flags()
def command(
    model: str, input_: Input, format_: str | None, output: Output, flags: ModelFlags
) -> None:
    """Show a text's tokens: each one's id, piece, and the bytes that it came from.

    The text comes from -t, -f or standard input, byte for byte.
    """
    format_ = output.format(format_, _FORMATS)
    text = input_.read()
    pipeline = flags.load_one(model)
    prompt = input_.prompt(pipeline, text)
    text = prompt.text if prompt else text
    if format_ == "ids" and prompt is None:
        output.write(_id_line(pipeline.encode(text, flags.encode)))
        return
    tokens = pipeline.tokenize(text, flags.encode)
    if format_ == "ids":
        output.write(_id_line(tokens.ids))
    elif format_ == "json":
        output.json(_record(pipeline, tokens, prompt))
    elif format_ == "csv":
        output.csv(_csv(text, tokens, prompt))
    else:
        from toktrace_app.terminal.token_table import encoding_lines

        output.lines(encoding_lines(pipeline, text, tokens, output.width, prompt))
    if prompt:
        warn_of_chat_traps(pipeline, prompt, tokens)


def _id_line(ids: list[int]) -> str:
    return " ".join(map(str, ids)) + "\n"


def _record(pipeline: Pipeline, tokens: Tokens, prompt: Prompt | None) -> dict[str, Any]:
    def rows() -> Iterator[dict[str, Any]]:
        for id_, piece, byte_span in tokens:
            row: dict[str, Any] = {"id": id_, "piece": piece, "byte_span": byte_span}
            if prompt:
                kind, index, role = prompt.origin(byte_span)
                row |= {"origin": kind} | ({"message": index, "role": role} if role else {})
            yield row

    head = {"model": pipeline.label} | ({"prompt": prompt.text} if prompt else {})
    return {**head, "ids": tokens.ids, "tokens": rows()}


def _csv(text: str, tokens: Tokens, prompt: Prompt | None) -> str:
    from toktrace.export.csv_table import csv_text

    data = text.encode()

    def rows() -> Iterator[list[Any]]:
        for index, (id_, piece, span) in enumerate(tokens):
            source = data[span[0] : span[1]] if span else ""
            row = [index, id_, piece, *(span or (None, None)), source]
            yield [*row, prompt.origin(span).label] if prompt else row

    header = ["index", "id", "piece", "byte_start", "byte_end", "text"]
    return csv_text(header + ["origin"] * bool(prompt), rows())


def warn_of_chat_traps(pipeline: Pipeline, prompt: Prompt, tokens: Tokens) -> None:
    from toktrace.chat import doubled_bos, typed_controls

    if (id_ := doubled_bos(pipeline, prompt, tokens)) is not None:
        cause = (
            "the template writes one and the post-processor adds another; "
            "encode a chat with --no-add-special (add_special_tokens=False)"
            if tokens.byte_spans[0] is None
            else "the template writes it twice"
        )
        stderr.warn(f"{pipeline.label}: BOS {pipeline.piece(id_)} is doubled: {cause}")
    typed = {f"{t.piece} in {at.label}": 0 for t, at in typed_controls(pipeline, prompt, tokens)}
    if typed:
        places = ", ".join(list(typed)[:5]) + (", …" if len(typed) > 5 else "")
        stderr.warn(
            f"{pipeline.label}: a message's text was parsed as a control token, "
            f"so it can pose as the template: {places}"
        )
