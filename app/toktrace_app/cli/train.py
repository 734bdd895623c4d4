"""`toktrace train`."""

from __future__ import annotations

import json
from typing import Any

import click

import toktrace
from toktrace_app.cli import stderr
from toktrace_app.cli.command import subcommand, typed_text
from toktrace_app.cli.inputs import encoding_flag, read_file
from toktrace_app.cli.output import Output, output_flag, protect

# The names that --set has for these in the other commands.
_FLAGS_BY_SETTING = {
    "model.end_of_word_suffix": "--end-of-word-suffix",
    "model.continuing_subword_prefix": "--continuing-subword-prefix",
    "model.unk_token": "--unknown-token",
    "normalizer": "--normalizer",
    "pre_tokenizer": "--pre-tokenizer",
}


def _read_settings(ctx: click.Context, _: click.Parameter, settings: tuple[str, ...]) -> None:
    """Each becomes the default of its own flag, and so is read and checked as that flag is."""
    names = {param.opts[0]: param.name for param in ctx.command.params}
    ctx.default_map = {}
    for name, equals, value in (setting.partition("=") for setting in settings):
        if not equals or name not in _FLAGS_BY_SETTING:
            known = ", ".join(_FLAGS_BY_SETTING)
            raise click.BadParameter(f"training takes NAME=VALUE for {known}; not {name!r}.")
        ctx.default_map[str(names[_FLAGS_BY_SETTING[name]])] = value


def _component(_: click.Context, __: click.Parameter, typed: str | None) -> Any:
    if typed is None or not typed.lstrip().startswith("{"):
        return typed and {"type": typed}
    try:
        return json.loads(typed)
    except (ValueError, RecursionError) as error:
        raise click.BadParameter(f"it is not valid JSON: {error}.") from None


@subcommand(
    "train",
    "toktrace train corpus.txt -o tokenizer.json --vocab-size 2000 --byte-level",
    "echo 'low lower lowest' | toktrace train - -o words.json --end-of-word-suffix '</w>'",
    "toktrace train *.txt -o uncased.json --normalizer Lowercase --unknown-token '[UNK]'",
)
@click.argument(
    "files", nargs=-1, required=True, metavar="FILE ...", type=click.Path(readable=False)
)
@output_flag("Where to write the tokenizer.json.", required=True)
@click.option(
    "--vocab-size",
    type=click.IntRange(min=1),
    default=1000,
    metavar="N",
    help="The most tokens to learn; 1000 by default.",
)
@click.option("--byte-level", is_flag=True, help="Start from the 256 bytes, as GPT-2 does.")
@click.option(
    "--end-of-word-suffix",
    type=typed_text,
    metavar="TEXT",
    help="Marks a word's last piece, as </w>.",
)
@click.option(
    "--continuing-subword-prefix",
    type=typed_text,
    metavar="TEXT",
    help="Marks a word's later pieces, as ##.",
)
@click.option(
    "--special-token",
    "special_tokens",
    multiple=True,
    type=typed_text,
    metavar="TEXT",
    help="Add one; repeatable.",
)
@click.option(
    "--unknown-token", type=typed_text, metavar="TEXT", help="Stands for a character with no piece."
)
@click.option("--fuse-unknown-tokens", is_flag=True, help="Give one such token for a run of them.")
@click.option(
    "--bos-token",
    "beginning_of_sentence_token",
    type=typed_text,
    metavar="TEXT",
    help="Added before every text.",
)
@click.option(
    "--eos-token", "end_of_sentence_token", type=typed_text, metavar="TEXT", help="Added after it."
)
@click.option(
    "--normalizer",
    callback=_component,
    type=typed_text,
    metavar="TYPE|JSON",
    help="A normalizer of tokenizer.json, such as NFKC.",
)
@click.option(
    "--pre-tokenizer",
    callback=_component,
    type=typed_text,
    metavar="TYPE|JSON",
    help="A pre-tokenizer of tokenizer.json, such as WhitespaceSplit.",
)
@click.option(
    "--pattern",
    "patterns",
    multiple=True,
    type=typed_text,
    metavar="REGEX",
    help="Take this pattern's matches as the words. A further one splits what is left.",
)
@click.option(
    "--set",
    multiple=True,
    is_eager=True,
    expose_value=False,
    callback=_read_settings,
    type=typed_text,
    metavar="NAME=VALUE",
    help="One of the above by its name in tokenizer.json, as model.end_of_word_suffix.",
)
@encoding_flag
def command(
    files: tuple[str, ...],
    output: Output,
    patterns: tuple[str, ...],
    encoding: str | None,
    **options: Any,
) -> None:
    """Train a small BPE tokenizer on text files, or on standard input with -.

    The prefix and the suffix are honoured by training, encoding and decoding alike.
    """
    from toktrace.services.models import tokenizer_json

    if patterns and options["pre_tokenizer"]:
        raise click.UsageError("Give --pattern or --pre-tokenizer, not both.")
    if patterns:
        splitters = [toktrace.RegexPreTokenizer(pattern) for pattern in patterns]
        is_one = len(splitters) == 1
        options["pre_tokenizer"] = (
            splitters[0] if is_one else toktrace.CompositePreTokenizer(splitters)
        )
    for path in files:
        protect(path, "the input")
    texts = (read_file(path, encoding) for path in files)
    pipeline = toktrace.train_bpe(texts, **options)._pipeline
    output.write(tokenizer_json(pipeline))
    stderr.note(f"wrote {pipeline.size:,} tokens to {output.path or 'standard output'}")
