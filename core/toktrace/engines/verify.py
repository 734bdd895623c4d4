"""Running texts through toktrace and through the real engine, and keeping what differs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from toktrace.base.errors import TokenizerError
from toktrace.engines.base import Engine, engine_errors
from toktrace.engines.probes import probe_ids, probe_texts
from toktrace.pipeline.flags import DEFAULT_FLAGS, PLAIN_TEXT, EncodeFlags
from toktrace.pipeline.pipeline import Pipeline, check_text

Outcome = list[int] | str | TokenizerError


@dataclass(frozen=True)
class Check:
    """One call made of both sides."""

    action: Literal["encode", "decode"]
    text: str | None
    """What was encoded, or what the decoded ids came from."""
    flags: dict[str, bool]
    ours: Outcome
    theirs: Outcome

    @property
    def agrees(self) -> bool:
        """Two failures agree, in whatever words."""
        both_fail = all(isinstance(each, TokenizerError) for each in (self.ours, self.theirs))
        return both_fail or self.ours == self.theirs


def run_checks(
    pipeline: Pipeline,
    engine: Engine,
    text: str | None = None,
    flags: EncodeFlags = DEFAULT_FLAGS,
) -> Iterator[Check]:
    """On a text with these flags; without one, on the probes, with the flags off as well."""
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
    ours, theirs = (_outcome(s.encode, text, flags) for s in (pipeline, engine))
    yield Check("encode", text, flags._asdict(), ours, theirs)
    if isinstance(theirs, list):
        yield from _decoding_checks(pipeline, engine, theirs, text)


def _decoding_checks(
    pipeline: Pipeline, engine: Engine, ids: list[int], text: str | None
) -> Iterator[Check]:
    if pipeline.origin.engine == "tokenizers":  # It skips an id that has no token.
        ids = [id_ for id_ in ids if pipeline.piece(id_) is not None]
    for skip_special in (False, True):
        # With no token to decode, there is nothing to compare, and some decoders panic.
        if set(ids) - (pipeline.special_ids if skip_special else set()):
            ours, theirs = (_outcome(side.decode, ids, skip_special) for side in (pipeline, engine))
            yield Check("decode", text, {"skip_special": skip_special}, ours, theirs)


def _outcome(call: Callable[..., list[int] | str], *arguments: object) -> Outcome:
    try:
        with engine_errors():
            return call(*arguments)
    except TokenizerError as error:
        return error
