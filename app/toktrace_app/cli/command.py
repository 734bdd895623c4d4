"""A command whose help ends with examples."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import click

from toktrace.report.wording import clipped

COMMANDS = {
    "encode": "Show a text's tokens.",
    "decode": "Turn ids, as pasted from a log, back into text.",
    "trace": "Show every phase and every merge, or save them.",
    "why": "Show how a token is reached, or why it never is.",
    "vocab": "List, filter and export the vocabulary, and count its use in a corpus.",
    "diff": "Find where two models differ, and which setting is to blame.",
    "doctor": "Check a model, and a text, for faults and traps.",
    "audit": "Check a fine-tuning dataset: its masks, truncation and template.",
    "stats": "Compare what a corpus costs under several models.",
    "check": "Replay a saved trace, and fail if anything has changed.",
    "verify": "Compare toktrace's results with the real engine's.",
    "train": "Train a small BPE tokenizer.",
    "serve": "Open the app in a browser.",
}
MODEL_HELP = (
    "MODEL is a file, a folder, sample:NAME, ollama:NAME, transformers:MODEL, a preset's name "
    "such as cl100k_base, or a hub id (org/name[@revision][:file or :Q4_K_M]) or its URL."
)
_MAX_EXTRA_CHARS = 100


class Command(click.Command):
    def __init__(self, *args: Any, examples: tuple[str, ...] = (), **kwargs: Any) -> None:
        settings = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
        kwargs["context_settings"] = settings | (kwargs.get("context_settings") or {})
        super().__init__(*args, **kwargs)
        self.examples = examples

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """As click's, but an argument too many gets a hint on where a text goes."""
        is_strict = not ctx.allow_extra_args and not ctx.resilient_parsing
        ctx.allow_extra_args = True
        extra = super().parse_args(ctx, args)
        if extra and is_strict:
            noun = "argument" if len(extra) == 1 else "arguments"
            takes_text = any(param.name == "texts" for param in self.params)
            hint = "; a text goes after -t, and a file after -f" if takes_text else ""
            shown = clipped(" ".join(extra), _MAX_EXTRA_CHARS)
            ctx.fail(f"Got unexpected extra {noun} ({shown}){hint}.")
        return extra

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_help_text(ctx, formatter)
        if any(param.name in ("model", "models", "a") for param in self.params):
            formatter.write_paragraph()
            with formatter.indentation():
                formatter.write_text(MODEL_HELP)

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        super().format_epilog(ctx, formatter)
        if self.examples:
            with formatter.section("Examples"):
                formatter.write("".join(f"  {example}\n" for example in self.examples))


def typed_text(argument: str) -> str:
    """A click type for text: what the locale could not decode is read as UTF-8."""
    try:
        return argument.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise click.BadParameter("it is not valid UTF-8.") from None


def subcommand(name: str, *examples: str, **settings: Any) -> Callable[[Any], Command]:
    """Like `click.command`. The function returns the exit status, or None for 0."""
    return click.command(name, cls=Command, examples=examples, **settings)


def grouped(
    argument: str, build: Callable[..., object], **options: Callable[[Any], Any]
) -> Callable[[Any], Any]:
    """A decorator that adds `options`, and passes their values on as one `argument`."""

    def decorate(function: Any) -> Any:
        def collect(**values: Any) -> Any:
            own = {name: values.pop(name) for name in options}
            return function(**values, **{argument: build(**own)})

        collect.__doc__ = function.__doc__
        collect.__dict__.update(function.__dict__)
        for option in reversed(options.values()):
            collect = option(collect)
        return collect

    return decorate
