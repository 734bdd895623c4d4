"""A second text and a length limit: what a call may add to its text."""

from __future__ import annotations

import operator
from typing import Literal, NamedTuple, get_args

from toktrace.base.errors import TokenizerError

Strategy = Literal["longest_first", "only_first", "only_second"]
Side = Literal["right", "left"]
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)
SIDES: tuple[Side, ...] = get_args(Side)


class WindowOptions(NamedTuple):
    pair: str | None = None
    """The second text. An empty one still gets the pair's template."""
    max_length: int | None = None
    """The most tokens in a window, added ones included. The rest have no effect without it."""
    stride: int = 0
    """How many tokens of a text each window repeats from the one before."""
    truncation: Strategy = "longest_first"
    truncation_side: Side | None = None
    """None takes the model's own."""

    @property
    def is_plain(self) -> bool:
        return self.pair is None and self.max_length is None

    def check(self) -> None:
        if self.pair is not None and not isinstance(self.pair, str):
            raise TypeError(f"the pair must be a str, not {type(self.pair).__name__}")
        for name, number in (("max_length", self.max_length or 0), ("stride", self.stride)):
            if operator.index(number) < 0:
                raise TokenizerError(f"{name} must be 0 or more, not {number}")
        for name, value, choices in (
            ("truncation", self.truncation, STRATEGIES),
            ("truncation_side", self.truncation_side or SIDES[0], SIDES),
        ):
            if value not in choices:
                raise TokenizerError(f"{name} must be one of {', '.join(choices)}, not {value!r}")


NO_WINDOWS = WindowOptions()
