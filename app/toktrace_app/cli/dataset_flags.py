"""Whether the app's -f names a dataset, and the flags that describe its training run."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from toktrace import TokenizerError
from toktrace.services.training import Training
from toktrace_app.cli.audit import training_flags
from toktrace_app.cli.command import grouped
from toktrace_app.cli.inputs import Input
from toktrace_app.session.access import Access
from toktrace_app.session.launch import DatasetSpec

_BINARY_ENDINGS = {".parquet", ".pq", ".arrow", ".arrows", ".feather"}
_JSON_LINES_ENDINGS = {".jsonl", ".ndjson"}


@dataclass(frozen=True)
class DatasetFlags:
    is_dataset: bool | None
    training: dict[str, Any]

    def spec(self, input_: Input) -> DatasetSpec | None:
        """The dataset that -f names, or None if the input is a text."""
        given = [name for name, value in self.training.items() if value is not None]
        path = input_.paths[0] if input_.paths else None
        can_be = path is not None and path != "-" and not input_.chat
        if (given or self.is_dataset) and (not can_be or self.is_dataset is False):
            flag = f"--{given[0].replace('_', '-')}" if given else "--dataset"
            raise click.UsageError(
                f"{flag} needs -f with a dataset's file or folder, and no --chat."
            )
        if path is None or not can_be or self.is_dataset is False:
            return None
        training = Training(**self.training)
        if training.chat_template is not None:
            training = training._replace(
                chat_template=Access().read_template(training.chat_template)
            )
        spec = DatasetSpec(path, input_.encoding, training)
        return spec if given or self.is_dataset or _is_plainly_dataset(spec) else None


def _is_plainly_dataset(spec: DatasetSpec) -> bool:
    """A folder, Parquet or Arrow, which are no text; or JSON Lines that a trainer could read."""
    path = Path(spec.source)
    endings = {ending.lower() for ending in path.suffixes[-2:]}
    if os.path.isdir(path) or path.suffix.lower() in _BINARY_ENDINGS:  # noqa: PTH112 (never raises)
        return True
    if endings.isdisjoint(_JSON_LINES_ENDINGS):
        return False
    try:
        Access().open_dataset(spec)
    except TokenizerError:  # Such as a log, which is then read as a text.
        return False
    return True


def dataset_flags() -> Callable[[Any], Any]:
    """Adds --dataset and the flags of `audit`, and passes `dataset: DatasetFlags`."""
    is_dataset = click.option(
        "--dataset/--no-dataset",
        "is_dataset",
        default=None,
        help="Audit -f as a dataset, or read it as a text. By default a folder, Parquet, Arrow "
        "and JSON Lines of training rows are datasets.",
    )
    return grouped("dataset", DatasetFlags, is_dataset=is_dataset, training=training_flags())
