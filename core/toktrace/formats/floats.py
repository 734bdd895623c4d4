"""JSON numbers as `tokenizers` reads them, which is not always the nearest float.

serde_json makes a float of the digits and then scales it by a power of ten, rounding twice.
That is enough to change which of two Unigram paths wins.
"""

from __future__ import annotations

import math

_POWERS = [float(f"1e{exponent}") for exponent in range(309)]


def parse_float(literal: str) -> float:
    whole, _, fraction = literal.partition(".")
    if len(literal) < 21 and fraction.isdigit():
        return float(whole + fraction) / _POWERS[len(fraction)]
    return _parse_any(literal)


def _parse_any(literal: str) -> float:
    digits, _, power = literal.lower().lstrip("-").partition("e")
    whole, _, fraction = digits.partition(".")
    significand, exponent = 0, len(whole) + int(power[:12] or 0)
    for digit in whole + fraction:
        if significand * 10 + int(digit) >= 1 << 64:
            break
        significand, exponent = significand * 10 + int(digit), exponent - 1
    value = float(significand)
    while value and exponent < -308:
        value, exponent = value / 1e308, exponent + 308
    if value and exponent > 308:
        value = math.inf
    elif value:
        value = value * _POWERS[exponent] if exponent >= 0 else value / _POWERS[-exponent]
    return -value if literal.startswith("-") else value


def write_float(value: float) -> str:
    """A literal that `parse_float` reads as exactly this value, where one is near."""
    shortest = repr(value)
    if parse_float(shortest) == value or not math.isfinite(value):
        return shortest
    for precision in (16, 17, 18, 15):
        digits, _, power = f"{value:.{precision}e}".partition("e")
        significand = int(digits.replace(".", ""))
        step = max(1, int(math.ulp(significand)))
        for nudge in (0, 1, -1, 2, -2):
            literal = f"{significand + nudge * step}e{int(power) - precision}"
            if _parse_any(literal) == value:
                return literal
    return shortest
