"""A pair of texts, and the windows that a length limit makes."""

from __future__ import annotations

from toktrace.pipeline.window_options import (
    NO_WINDOWS,
    SIDES,
    STRATEGIES,
    Side,
    Strategy,
    WindowOptions,
)

__all__ = ["ABOUT", "NO_WINDOWS", "SIDES", "STRATEGIES", "Side", "Strategy", "WindowOptions"]

ABOUT = {
    "max_length": "The most tokens in a window, added ones included",
    "stride": "How many tokens each window repeats from the one before",
    "truncation": "Which text of a pair is cut",
    "truncation_side": "The end that is cut; by default the model's own",
}
