"""Choosing the command, importing it alone, and turning what it raises into an exit status."""

from __future__ import annotations

import io
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import click

from toktrace import TokenizerError, TokenizerWarning
from toktrace.services.basics import os_cause, remembering_timeouts
from toktrace_app.cli import stderr
from toktrace_app.cli.command import COMMANDS

CANNOT_RUN = 2
# As a shell reports a command that SIGINT or SIGPIPE ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def load_command(name: str) -> click.Command:
    """One of `COMMANDS`, or else the app. The other commands are not imported."""
    match name:
        case "encode":
            from toktrace_app.cli.encode import command
        case "decode":
            from toktrace_app.cli.decode import command
        case "trace":
            from toktrace_app.cli.trace import command
        case "why":
            from toktrace_app.cli.why import command
        case "vocab":
            from toktrace_app.cli.vocab import command
        case "diff":
            from toktrace_app.cli.diff import command
        case "doctor":
            from toktrace_app.cli.doctor import command
        case "audit":
            from toktrace_app.cli.audit import command
        case "stats":
            from toktrace_app.cli.stats import command
        case "check":
            from toktrace_app.cli.check import command
        case "verify":
            from toktrace_app.cli.verify import command
        case "train":
            from toktrace_app.cli.train import command
        case "serve":
            from toktrace_app.cli.serve import command
        case _:
            from toktrace_app.cli.app import command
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
        from click.shell_completion import add_completion_class, shell_complete

        from toktrace_app.cli.completion import BashCompletion

        add_completion_class(BashCompletion)
        return shell_complete(root, {}, "toktrace", "_TOKTRACE_COMPLETE", instruction)
    try:
        with root.make_context("toktrace", arguments) as ctx, ExitStack() as scopes:
            if ctx.command.name in COMMANDS.keys() - {"serve"}:  # The apps have their own ways.
                scopes.enter_context(stderr.showing_progress())
                scopes.enter_context(remembering_timeouts())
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
