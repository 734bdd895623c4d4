"""--pair, --max-length and the flags that go with them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click

from toktrace.services.windows import ABOUT, SIDES, STRATEGIES, Side, Strategy, WindowOptions
from toktrace_app.cli.command import grouped, typed_text
from toktrace_app.cli.inputs import Input, read_file

_MAX_NUMBER = (1 << 31) - 1


@dataclass(frozen=True)
class WindowFlags:
    pairs: tuple[str, ...]
    pair_paths: tuple[str, ...]
    max_length: int | None
    stride: int | None
    truncation: Strategy | None
    truncation_side: Side | None

    def __post_init__(self) -> None:
        if len(self.pairs) + len(self.pair_paths) > 1:
            raise click.UsageError("Give one second text: --pair TEXT or --pair-file FILE, once.")
        for name in ("stride", "truncation", "truncation_side"):
            if self.max_length is None and getattr(self, name):
                raise click.UsageError(f"--{name.replace('_', '-')} needs --max-length.")

    def options(self, input_: Input) -> WindowOptions:
        if input_.chat and (self.pairs or self.pair_paths):
            raise click.UsageError("A chat is one text, so --chat takes no --pair.")
        if "-" in self.pair_paths and not input_.texts and input_.paths in ((), ("-",)):
            raise click.UsageError("Standard input holds one text; give the other with -t or -f.")
        read = (read_file(path, input_.encoding) for path in self.pair_paths)
        return WindowOptions(
            self.pairs[0] if self.pairs else next(read, None),
            self.max_length,
            self.stride or 0,
            self.truncation or STRATEGIES[0],
            self.truncation_side,
        )


class _Name(click.Choice):  # type: ignore[type-arg]
    """`only-second` and `Only_Second` are `only_second`."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(value.lower().replace("-", "_"), param, ctx)


def window_flags() -> Callable[[Any], Any]:
    """Passes `windows: WindowFlags`."""

    def limit(name: str, kind: Any, **more: Any) -> Callable[[Any], Any]:
        return click.option(
            f"--{name.replace('_', '-')}", type=kind, help=f"{ABOUT[name]}.", **more
        )

    return grouped(
        "windows",
        WindowFlags,
        pairs=click.option(
            "--pair",
            "pairs",
            multiple=True,
            type=typed_text,
            metavar="TEXT",
            help="A second text, such as the passage that answers a question.",
        ),
        pair_paths=click.option(
            "--pair-file",
            "pair_paths",
            multiple=True,
            type=click.Path(allow_dash=True, readable=False),
            metavar="FILE",
            help="Read the second text from a file, or from standard input with -.",
        ),
        max_length=limit("max_length", click.IntRange(0, _MAX_NUMBER), metavar="N"),
        stride=limit("stride", click.IntRange(0, _MAX_NUMBER), metavar="N"),
        truncation=limit("truncation", _Name(STRATEGIES)),
        truncation_side=limit("truncation_side", _Name(SIDES)),
    )
