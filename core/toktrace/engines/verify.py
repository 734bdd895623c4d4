"""Running texts through toktrace and through the real engine, and keeping what differs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from toktrace.base.errors import PatternTimeoutError, TokenizerError
from toktrace.engines.base import Engine, NoEngineError, engine_errors
from toktrace.engines.probes import probe_ids, probe_texts
from toktrace.pipeline.flags import DEFAULT_FLAGS, PLAIN_TEXT, EncodeFlags
from toktrace.pipeline.pipeline import Pipeline, check_text

Action = Literal["encode", "decode"]
Outcome = list[int] | str | TokenizerError


@dataclass(frozen=True)
class Check:
    """One call made of both sides."""

    action: Action
    text: str | None
    """What was encoded, or what the decoded ids came from."""
    flags: dict[str, bool]
    ours: Outcome
    theirs: Outcome
    is_version_change: bool = False
    """The sides differ, but toktrace gives the engine's result for that version or build."""

    @property
    def agrees(self) -> bool:
        return _agree(self.ours, self.theirs)


def _agree(ours: Outcome, theirs: Outcome) -> bool:
    """Two failures agree, in whatever words."""
    return ours == theirs or all(isinstance(each, TokenizerError) for each in (ours, theirs))


class Verification(NamedTuple):
    pipeline: Pipeline
    engine: Engine
    checks: list[Check]
    on_probes: bool

    @property
    def version_changes(self) -> list[Check]:
        """Where this version of the engine is known to read the file otherwise."""
        return [check for check in self.checks if check.is_version_change]

    @property
    def is_undecided(self) -> bool:
        """Whether a later version of the engine gave other results, which verify nothing."""
        return bool(self.version_changes) and self.engine.converted is not None

    @property
    def disagreements(self) -> list[Check]:
        return [check for check in self.checks if not check.agrees and not check.is_version_change]


def run_checks(
    pipeline: Pipeline,
    engine: Engine,
    text: str | None = None,
    flags: EncodeFlags = DEFAULT_FLAGS,
) -> Iterator[Check]:
    """Check a text with these flags or, without one, the probes with the flags on and off."""
    if text is not None:
        check_text(text)
        yield from _text_checks(pipeline, engine, text, flags)
        return
    for probe in probe_texts(pipeline):
        for each in dict.fromkeys([flags, PLAIN_TEXT]):
            yield from _text_checks(pipeline, engine, probe, each)
    yield from _decoding_checks(pipeline, engine, probe_ids(pipeline), None)


def _text_checks(
    pipeline: Pipeline, engine: Engine, text: str, flags: EncodeFlags
) -> Iterator[Check]:
    check = Check(
        "encode", text, flags._asdict(), *_outcomes(pipeline, engine, "encode", text, flags)
    )
    yield check
    if isinstance(check.theirs, list):
        yield from _decoding_checks(pipeline, engine, check.theirs, text)


def _decoding_checks(
    pipeline: Pipeline, engine: Engine, ids: list[int], text: str | None
) -> Iterator[Check]:
    if pipeline.origin.engine == "tokenizers":  # It skips an id that has no token.
        ids = [id_ for id_ in ids if pipeline.piece(id_) is not None]
    for skip_special in (False, True) if engine.can_decode else ():
        # With no token to decode, there is nothing to compare, and some decoders panic.
        if set(ids) - (pipeline.special_ids if skip_special else set()):
            outcomes = _outcomes(pipeline, engine, "decode", ids, skip_special)
            yield Check("decode", text, {"skip_special": skip_special}, *outcomes)


def _outcomes(
    pipeline: Pipeline, engine: Engine, action: Action, *arguments: object
) -> tuple[Outcome, Outcome, bool]:
    ours, theirs = (_outcome(getattr(side, action), *arguments) for side in (pipeline, engine))
    others = () if _agree(ours, theirs) else filter(None, (engine.converted, *engine.older_builds))
    outcomes = (_outcome(getattr(other, action), *arguments) for other in others)
    return ours, theirs, any(_agree(each, theirs) for each in outcomes)


def _outcome(call: Callable[..., list[int] | str], *arguments: object) -> Outcome:
    try:
        with engine_errors():
            return call(*arguments)
    except (NoEngineError, PatternTimeoutError):
        raise
    except TokenizerError as error:
        return error
