"""The flag that names a model's weights."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from toktrace_app.cli import stderr
from toktrace_app.cli.completion import complete_model
from toktrace_app.cli.output import protect

if TYPE_CHECKING:
    from toktrace.services.models import Pipeline
    from toktrace.services.weights import UntrainedTokens

weights_flag = click.option(
    "--weights",
    metavar="MODEL",
    shell_complete=complete_model,
    help="The folder, file or hub id whose embeddings show which tokens are untrained.",
)


def read_untrained(pipeline: Pipeline, weights: str | None) -> UntrainedTokens:
    from toktrace.services.weights import untrained_tokens

    with stderr.progress() as progress:
        untrained = untrained_tokens(pipeline, weights, progress)
    protect_weights(untrained)
    if not untrained.reference_ids:
        stderr.warn(
            f"{untrained.weights}: has no group of unseen tokens' rows to go by, so rarely seen "
            "tokens may be missed"
        )
    return untrained


def protect_weights(untrained: UntrainedTokens | None) -> None:
    for path in (untrained.weights, *untrained.files) if untrained else ():
        protect(path, "the model's weights")
