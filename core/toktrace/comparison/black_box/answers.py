"""What a black box has answered, and the texts that it is asked about."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from typing import TypeVar

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.base.wording import quoted
from toktrace.comparison.inventory import Inventory, ListComparison
from toktrace.comparison.model_probes import probes_for
from toktrace.comparison.pair import ModelPair
from toktrace.comparison.search.probes import (
    Probe,
    batches,
    character_probes,
    mixture_probes,
    tricky_probes,
)
from toktrace.comparison.search.shrinking import shrink
from toktrace.engines.black_boxes.base import BlackBox, RefusedError
from toktrace.engines.process import NoAnswerError
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline

_Answer = TypeVar("_Answer")

PLAIN_TEXT = "the"
MAX_CALLS = 1500
"""Shrinking stops at this many calls in all. The probes take at most 1,000."""
_MAX_PROBES = 950
_ADDED_TOKEN_TEXTS = 30
_MAX_SHRINKING_CHARS = 300_000
_MOST_OF_A_FAMILY = 150
_LAST_FAMILIES = ("vocabulary entries", "characters")
_FOREIGN_MARKERS = (
    *("<|endoftext|>", "<|im_start|>", "<|im_end|>", "<|eot_id|>", "<think>", "<tool_call>"),
    *("<pad>", "[PAD]", "<mask>", "[MASK]", "[INST]", "<image>"),
)
_LONG_TEXTS = ("1234567890" * 30, " ".join(f"The tide of {n} is in." for n in range(1200)))


class BoxAnswers:
    """A black box's ids for each text, asked for once. Its failure raises a TokenizerError."""

    def __init__(self, box: BlackBox, flags: EncodeFlags) -> None:
        self.box = box
        self.flags = flags
        self.answers: dict[str, list[int]] = {}
        self.refusals: dict[str, str] = {}
        self.call_count = self._sent_chars = 0

    def ids(self, text: str) -> list[int] | None:
        """The black box's ids for a text, or None if it refuses the text."""
        if text not in self.answers and text not in self.refusals:
            try:
                self.answers[text] = self._encode(text)
            except RefusedError:
                self._ask_again(text)
        return self.answers.get(text)

    def _ask_again(self, text: str) -> None:
        """Retry a refused text after a plain one, to tell a refusal from a broken black box."""
        try:
            self._encode(PLAIN_TEXT)
        except RefusedError as error:
            raise TokenizerError(
                f"{self.box.label} fails even on {quoted(PLAIN_TEXT)}: {error}"
            ) from error.__cause__
        try:
            self.answers[text] = self._encode(text)
        except RefusedError as error:
            self.refusals[text] = str(error)

    def is_repeatable(self, text: str) -> bool:
        """Whether a text that it has answered gets the same ids again."""
        try:
            return self._encode(text) == self.answers[text]
        except RefusedError:
            return False

    def shrunk(self, text: str, still_differs: Callable[[str], bool]) -> str:
        """Shrink a text by a test that asks the black box, until the budget of calls is spent."""
        limit_chars = self._sent_chars + _MAX_SHRINKING_CHARS

        def may_ask() -> bool:
            return self.call_count < MAX_CALLS and self._sent_chars < limit_chars

        return shrink(text, lambda each: may_ask() and still_differs(each))

    def call(self, about: str, ask: Callable[[], _Answer]) -> _Answer:
        """Make one counted call. An error after the first call names its input by `about`."""
        checkpoint()
        self.call_count += 1
        try:
            return ask()
        except NoAnswerError as error:
            where = f" (on {about})" if self.call_count > 1 else ""
            raise TokenizerError(f"{self.box.label}{where} {error}") from None

    def _encode(self, text: str) -> list[int]:
        self._sent_chars += len(text)
        return self.call(f"the text {quoted(text)}", lambda: self.box.encode(text, self.flags))


def hunting_probes(known: Pipeline | None) -> Iterator[Probe]:
    """A part of each family of `diff`'s probes, since each one is a call."""
    others = [
        *(Probe("common special tokens", f"a {marker} b") for marker in _FOREIGN_MARKERS),
        *(Probe("long texts", text) for text in _LONG_TEXTS),
    ]
    if known is None:
        probes = chain(tricky_probes(), mixture_probes(), character_probes())
    else:
        contents = [token.content for token in known.added_tokens.tokens]
        size = len(contents) // _ADDED_TOKEN_TEXTS + 1
        others += (Probe("special tokens", " a ".join(each)) for each in batches(contents, size))
        nothing = Inventory((), ListComparison((0, 0), ((), ())), None, None)
        probes = chain(probes_for(ModelPair(known, known), nothing))
    counts: Counter[str] = Counter()
    seen = {""}
    for probe in probes:
        if probe.text not in seen and counts[probe.family] < _MOST_OF_A_FAMILY:
            seen.add(probe.text)
            counts[probe.family] += 1
            yield probe
        is_full = all(counts[family] == _MOST_OF_A_FAMILY for family in _LAST_FAMILIES)
        if is_full or len(seen) > _MAX_PROBES:
            break
    yield from (probe for probe in others if probe.text not in seen)
