"""INPUT: -t, -f or standard input, byte for byte."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click

from toktrace import TokenizerError
from toktrace.services.basics import (
    TEXT_LIMIT,
    DecodedText,
    SizeLimit,
    check_encoding,
    decode_text,
    read_stream,
    read_text,
)
from toktrace_app.cli import stderr
from toktrace_app.cli.command import grouped
from toktrace_app.cli.output import protect


@dataclass(frozen=True)
class Input:
    texts: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    encoding: str | None = None
    chat: bool = False
    limit: SizeLimit = TEXT_LIMIT
    field: str | None = None
    """Makes the path a dataset, and the text that field of all its records."""

    def __post_init__(self) -> None:
        if len(self.texts) + len(self.paths) > 1:
            raise click.UsageError("Give one input: -t TEXT or -f FILE, once.")
        if self.encoding is not None:
            check_encoding(self.encoding)

    def given(self) -> str | None:
        """The text of -t or -f, if either is there. Only `-f -` reads standard input."""
        if self.texts:
            # Python passes on an argument's invalid bytes as surrogates; this finds their offset.
            return _told(decode_text(_argument_bytes(self.texts[0]), "-t", self.encoding))
        if self.paths and self.field is not None:
            from toktrace.services.stats import Corpus
            from toktrace_app.cli.corpus import protect_files

            corpus = Corpus(self.paths, stderr.warn, field=self.field, encoding=self.encoding)
            protect_files(corpus.file_names, "corpus")
            for note in corpus.notes:
                stderr.note(note)
            return corpus.text()
        return read_file(self.paths[0], self.encoding, self.limit) if self.paths else None

    def optional(self) -> str | None:
        """The given text, else standard input's unless that is a terminal."""
        text = self.given()
        if text is None and sys.stdin is not None and not stderr.is_terminal(sys.stdin):
            return read_file("-", self.encoding, self.limit)
        return text

    def read(self) -> str:
        text = self.optional()
        if text is None:
            raise click.UsageError("There is no input: give -t TEXT or -f FILE, or pipe it in.")
        return text


def read_file(path: str, encoding: str | None = None, limit: SizeLimit = TEXT_LIMIT) -> str:
    """A file's text, or standard input's for `-`. -o may not name it."""
    if path != "-":
        protect(path, "the input")
        return _told(read_text(path, encoding, limit))
    if sys.stdin is None:
        raise TokenizerError("standard input is closed")
    protect(0, "the input")
    with stderr.using(sys.stdin):
        return _told(read_stream(sys.stdin.buffer, "standard input", encoding, limit))


def _argument_bytes(argument: str) -> bytes:
    try:
        return os.fsencode(argument) if os.name == "posix" else argument.encode()
    except UnicodeEncodeError:
        return argument.encode(errors="surrogatepass")


def _told(decoded: DecodedText) -> str:
    if decoded.notice:
        stderr.note(decoded.notice)
    return decoded.text


encoding_flag = click.option(
    "--encoding", metavar="NAME", help="The input's encoding, if it is not UTF-8."
)


def input_flags(*, chat: bool = True, noun: str = "text") -> Callable[[Any], Any]:
    """Adds -t, -f, --encoding and --chat, and passes `input_: Input`."""
    options = {
        "texts": click.option(
            "-t", "--text", "texts", multiple=True, metavar="TEXT", help=f"The {noun}."
        ),
        "paths": click.option(
            "-f",
            "--file",
            "paths",
            multiple=True,
            type=click.Path(allow_dash=True, readable=False),
            metavar="FILE",
            help=f"Read the {noun} from a file, or from standard input with -.",
        ),
        "encoding": encoding_flag,
    }
    if chat:
        options["chat"] = click.option(
            "--chat",
            is_flag=True,
            help="Read the input as JSON messages, and render the model's chat template.",
        )
    return grouped("input_", Input, **options)
