"""`toktrace vocab MODEL`: list, filter and export a vocabulary."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from toktrace_app.cli import stderr
from toktrace_app.cli.command import typed_text
from toktrace_app.cli.corpus import ManyPathsCommand
from toktrace_app.cli.counting_flags import CountingFlags, counting_flags
from toktrace_app.cli.models import ModelFlags, model_argument, model_flags
from toktrace_app.cli.output import Output, format_flag, output_flag
from toktrace_app.cli.weights import read_untrained, weights_flag

if TYPE_CHECKING:
    from toktrace.services.vocabulary import Selection

_FORMATS = ("table", "json", "csv")
_KINDS = ("normal", "special", "added", "byte", "partial", "unreachable", "unused", "untrained")


@click.command(
    "vocab",
    cls=ManyPathsCommand,
    examples=(
        "toktrace vocab sample:byte-bpe --only unreachable",
        "toktrace vocab sample:wordpiece --search tide",
        "toktrace vocab ./tokenizer.json --script Cyrillic -o cyrillic.csv",
        "toktrace vocab sample:sp-bpe -f README.md docs/ --only unused",
        "toktrace vocab MODEL --only untrained",
    ),
)
@model_argument()
@click.option(
    "--only",
    "kinds",
    multiple=True,
    type=click.Choice(_KINDS, case_sensitive=False),
    metavar="KIND",
    help=f"One of {', '.join(_KINDS)}. Given again, it narrows the list further.",
)
@click.option("--script", metavar="NAME", help="Only entries with letters of this script, as Han.")
@click.option(
    "--search",
    "query",
    type=typed_text,
    metavar="TEXT",
    help="Only entries that hold this text or have this id, the closest first.",
)
@counting_flags()
@click.option(
    "--sort",
    type=click.Choice(["id", "count"]),
    help="The order of the entries. count, the most used first, needs -f.",
)
@click.option(
    "--renyi-order",
    type=click.FloatRange(0, 100),
    default=2.5,
    metavar="X",
    help="The order of the Rényi efficiency; 2.5 by default, and 1 for Shannon's.",
)
@weights_flag
@format_flag(*_FORMATS)
@output_flag()
@model_flags(no_add_special=False)
def command(
    model: str,
    kinds: tuple[str, ...],
    script: str | None,
    query: str | None,
    counting: CountingFlags,
    sort: str | None,
    renyi_order: float,
    weights: str | None,
    format_: str | None,
    output: Output,
    flags: ModelFlags,
) -> int:
    """List the vocabulary, each entry with its kind, its script and how it is reached.

    An entry is unreachable if no text encodes to it; `toktrace why MODEL --id N` says more.
    --only untrained reads the embeddings in the weights, and fetches them for a hub id.

    With -f, a corpus is read as `stats` reads it, and each entry gets its count. Exits with 1 if a
    file or a record had to be skipped.
    """
    from toktrace.services.basics import gc_paused
    from toktrace.services.vocabulary import Selection, usage_of

    _check_flags(counting, kinds, sort, renyi_order)
    corpus = counting.open() if counting.paths else None
    pipeline = flags.load_one(model)
    wants_weights = "untrained" in kinds or weights is not None
    untrained = read_untrained(pipeline, weights) if wants_weights else None
    selection = replace(Selection.whole(pipeline, flags.encode.parse_special), untrained=untrained)
    selection.narrowed(script=script)  # A mistyped name is refused before the corpus is read.
    if corpus:
        report = counting.count(corpus, [pipeline], flags.encode, ids_only=True)
        usage = usage_of(selection, report.total, stderr.warn)
        selection = replace(selection, usage=usage, renyi_order=renyi_order)
    skipped = corpus.skipped if corpus else []
    with gc_paused():
        selection = selection.narrowed(kinds, script, query)
        selection = selection.sorted_by(sort) if sort else selection
        _write(selection, skipped, output.format(format_, _FORMATS), output)
    return 1 if skipped else 0


def _check_flags(
    counting: CountingFlags, kinds: tuple[str, ...], sort: str | None, renyi_order: float
) -> None:
    if math.isnan(renyi_order):
        raise click.UsageError("--renyi-order must be a number from 0 to 100.")
    needs_corpus = {
        "--only unused": "unused" in kinds,
        "--sort count": sort == "count",
        "--field": counting.field is not None,
        "--chat": counting.chat,
    }
    for flag, is_given in needs_corpus.items():
        if is_given and not counting.paths:
            raise click.UsageError(f"{flag} needs a corpus: give -f PATH, or -f - for a pipe.")


def _write(selection: Selection, skipped: list[str], format_: str, output: Output) -> None:
    from toktrace.export.vocabulary import vocabulary_csv, vocabulary_json

    if format_ == "json":
        output.stream(vocabulary_json(selection, skipped))
    elif format_ == "csv":
        output.csv(vocabulary_csv(selection))
    else:
        from toktrace.report.vocabulary_list import (
            entry_table,
            vocabulary_figures,
            vocabulary_title,
        )

        title, figures = vocabulary_title(selection), vocabulary_figures(selection)
        output.listing([title], entry_table(selection), figures)
