"""`toktrace serve [MODEL ...]`: the app in a browser."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import click

from toktrace_app.cli import stderr
from toktrace_app.cli.app import launch_for
from toktrace_app.cli.command import subcommand
from toktrace_app.cli.dataset_flags import DatasetFlags, dataset_flags
from toktrace_app.cli.inputs import Input, input_flags
from toktrace_app.cli.models import ModelFlags, model_argument, model_flags
from toktrace_app.cli.output import Output
from toktrace_app.session.access import Access
from toktrace_app.session.launch import BrowserPolicy


@subcommand(
    "serve",
    "toktrace serve",
    "toktrace serve gpt2 ./tokenizer.json --port 8000 --root ./models",
)
@model_argument("models", nargs=-1)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="Listen on this port; any free one by default.",
)
@click.option(
    "--root",
    type=click.Path(exists=True, file_okay=False),
    metavar="FOLDER",
    help="Let the browser open the models, texts and datasets under this folder.",
)
@click.option(
    "--terminal",
    "is_terminal",
    is_flag=True,
    help="Show the terminal app in the tab, in place of the page.",
)
@input_flags()
@dataset_flags()
@model_flags()
def command(
    models: tuple[str, ...],
    port: int,
    root: str | None,
    is_terminal: bool,
    input_: Input,
    dataset: DatasetFlags,
    flags: ModelFlags,
) -> None:
    """Serve the app as a page for a browser on this machine, and print its address.

    The address holds a secret. Whoever has it can open these models, the samples, hub ids and
    what lies under --root, and no other file.
    """
    from toktrace_app.web.server import serve

    spec = dataset.spec(input_)
    launch = launch_for(models, flags, None if spec else input_.given(), input_.chat)
    # A mistake belongs on this terminal, not in each tab.
    if models:
        flags.load(models)
    if spec:
        Access().open_dataset(spec)

    def announce(address: str) -> None:
        Output().write(address + "\n")
        stderr.note("open that address in a browser; Ctrl+C stops the server")

    policy = BrowserPolicy(Path(root).resolve(), root) if root else BrowserPolicy()
    launch = replace(launch, dataset=spec, browser=policy)
    serve(launch, port, announce, is_terminal=is_terminal)
