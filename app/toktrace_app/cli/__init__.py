"""The command line."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import NoReturn


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run `toktrace`, and exit with its status."""
    try:
        from toktrace_app.cli.group import run

        sys.exit(run(arguments))
    except KeyboardInterrupt:
        sys.exit(130)
