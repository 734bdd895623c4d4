"""Write the data files that `toktrace.text.unicode` reads."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

DATA = Path(__file__).resolve().parents[2] / "core" / "toktrace" / "text" / "data"

CODE_POINTS = [*range(0xD800), *range(0xE000, 0x110000)]
"""Every code point that UTF-8 can hold."""


def format_ranges(codes: Iterable[int]) -> str:
    runs: list[list[int]] = []
    for code in sorted(set(codes)):
        if runs and runs[-1][1] == code - 1:
            runs[-1][1] = code
        else:
            runs.append([code, code])
    return " ".join(f"{low:x}" if low == high else f"{low:x}-{high:x}" for low, high in runs)


def write(table_name: str, sets: Mapping[str, Iterable[int]], comment: str) -> None:
    lines = [f"# {line}" for line in comment.splitlines()]
    lines += [f"{name}\t{format_ranges(codes)}" for name, codes in sets.items()]
    DATA.mkdir(exist_ok=True)
    (DATA / f"{table_name}.txt").write_text("\n".join(lines) + "\n", "ascii", newline="\n")
