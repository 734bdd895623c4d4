"""Choosing the command, importing it alone, and turning what it raises into an exit status."""

from __future__ import annotations

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

import click
from click.shell_completion import CompletionItem

from toktrace import TokenizerError, TokenizerWarning
from toktrace.services.basics import os_cause
from toktrace_app.cli import stderr

# Each is the `command` of the module with its name.
COMMANDS = {
    "encode": "Show a text's tokens.",
    "decode": "Turn ids, as pasted from a log, back into text.",
    "trace": "Show every phase and every merge, or save them.",
    "why": "Show how a token is reached, or why it never is.",
    "diff": "Find where two models differ, and which setting is to blame.",
    "doctor": "Check a model, and a text, for faults and traps.",
    "stats": "Compare what a corpus costs under several models.",
    "check": "Replay a saved trace, and fail if anything has changed.",
    "verify": "Compare toktrace's results with the real engine's.",
    "train": "Train a small BPE tokenizer.",
    "serve": "Open the app in a browser.",
}
CANNOT_RUN = 2
# As a shell reports a command that SIGINT or SIGPIPE ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def load_command(name: str) -> click.Command:
    command: click.Command = import_module(f"toktrace_app.cli.{name}").command
    return command


class Root(click.Group):
    """A first argument that names a command runs it. Any other arguments are the app's."""

    def make_context(
        self,
        info_name: str | None,
        args: list[str],
        parent: click.Context | None = None,
        **extra: Any,
    ) -> click.Context:
        if args and args[0] in COMMANDS:
            return load_command(args[0]).make_context(f"{info_name} {args[0]}", args[1:], **extra)
        return load_command("app").make_context(info_name, args, **extra)

    def invoke(self, ctx: click.Context) -> Any:
        return ctx.command.invoke(ctx)


def complete_command(incomplete: str) -> list[CompletionItem]:
    return [
        CompletionItem(name, help=about)
        for name, about in COMMANDS.items()
        if name.startswith(incomplete)
    ]


def run(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    stderr.ignore_write_failures()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("default", TokenizerWarning)
            warnings.showwarning = lambda message, *_, **__: stderr.warn(str(message))
            return _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except BrokenPipeError:
        _abandon_output()
        return _PIPE_CLOSED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except click.UsageError as error:
        hint = f" See `{error.ctx.command_path} --help`." if error.ctx else ""
        problem = " ".join(error.format_message().split("\n"))
        if problem.startswith("Got unexpected extra argument"):
            takes_text = error.ctx and any(p.name == "texts" for p in error.ctx.command.params)
            problem += "; a text goes after -t, and a file after -f." if takes_text else "."
        stderr.error(problem + hint)
    except click.ClickException as error:
        stderr.error(error.format_message())
    except TokenizerError as error:
        stderr.error(str(error))
    except OSError as error:
        stderr.error(f"{error.filename}: {os_cause(error)}" if error.filename else os_cause(error))
        _abandon_output()
    except MemoryError:
        stderr.error("out of memory; try a shorter text")
    except Exception as error:
        # Status 1 means "a difference", so a fault of ours must not end with Python's 1.
        if os.environ.get("TOKTRACE_DEBUG"):
            raise
        stderr.error(
            f"a fault in toktrace: {type(error).__name__}: {error} "
            "(set TOKTRACE_DEBUG=1 for the traceback)"
        )
    return CANNOT_RUN


def _dispatch(arguments: list[str]) -> int:
    root = Root("toktrace")
    if instruction := os.environ.get("_TOKTRACE_COMPLETE"):
        from click.shell_completion import shell_complete

        import_module("toktrace_app.cli.completion")  # It registers our script for bash.
        return shell_complete(root, {}, "toktrace", "_TOKTRACE_COMPLETE", instruction)
    try:
        with root.make_context("toktrace", arguments) as ctx:
            status = root.invoke(ctx)
    except click.exceptions.Exit as stop:
        status = stop.exit_code
    if sys.stdout:
        sys.stdout.flush()
    return int(status or 0)


def _abandon_output() -> None:
    """Python flushes standard output as it exits, and would complain of the same failure."""
    try:
        sys.stdout.flush()
    except (OSError, AttributeError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
