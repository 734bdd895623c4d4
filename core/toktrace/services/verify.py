"""Comparing toktrace's ids and decodes with those of the installed home engine."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from toktrace.base.reading import ENGINE_LIMIT
from toktrace.engines.base import EngineError
from toktrace.engines.reference import open_engine
from toktrace.engines.verify import Verification, run_checks
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.patterns.timeouts import remembering_timeouts

__all__ = ["EngineError", "verify"]

_STDERR = 2


@remembering_timeouts()
def verify(pipeline: Pipeline, text: str | None, flags: EncodeFlags) -> Verification:
    """Without a text, built-in probes are used. Raises EngineError if the model is refused."""
    ENGINE_LIMIT.check(text, instead="split the text, and verify each part")
    with _without_native_messages(), closing(open_engine(pipeline)) as engine:
        checks = list(run_checks(pipeline, engine, text, flags))
    return Verification(pipeline, engine, checks, on_probes=text is None)


@contextmanager
def _without_native_messages() -> Iterator[None]:
    """A panic in Rust writes to the process's standard error. The report repeats what it says."""
    if sys.stderr is None:
        yield
        return
    kept = os.dup(_STDERR)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), _STDERR)
        yield
    finally:
        os.dup2(kept, _STDERR)
        os.close(kept)
