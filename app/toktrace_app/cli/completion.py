"""What the shell offers at Tab. Nothing here uses the network or reports an error."""

from __future__ import annotations

import click
from click.shell_completion import CompletionItem


def complete_model(ctx: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="file")]


def complete_preset(ctx: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    return []


def complete_setting(ctx: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    return []
