"""Pin llama.cpp's character tables by asking the library itself.

    LIBLLAMA=/path/to/libllama.so python scripts/unicode/llama_cpp.py src/unicode-data.cpp

The functions are C++ and outside the public header, so their mangled names hold for Linux builds.
The tables for NFC are hash maps that cannot be called, so they are read from that source file.
"""

from __future__ import annotations

import ctypes
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

import tables

BUILD = "f5e6915c2"

# The bits of unicode_cpt_flags.
FLAGS = {
    "number": 0x2,
    "letter": 0x4,
    "mark": 0x10,
    "punctuation": 0x20,
    "symbol": 0x40,
    "control": 0x80,
    "whitespace": 0x100,
}


class _Decompositions(ctypes.Structure):
    """A std::initializer_list of (first, last, base character)."""

    _fields_ = (("rows", ctypes.POINTER(ctypes.c_uint32 * 3)), ("count", ctypes.c_size_t))


def ask(library: ctypes.CDLL, name: str, result: type) -> dict[int, int]:
    function = library[f"_Z{len(name)}{name}j"]
    function.restype, function.argtypes = result, [ctypes.c_uint32]
    return {code: function(code) for code in tables.CODE_POINTS}


def format_map(mapping: Mapping[int, int]) -> str:
    sources: dict[int, list[int]] = {}
    for code, target in mapping.items():
        if target != code:
            sources.setdefault(target, []).append(code)
    return ",".join(
        f"{target:x}={tables.format_ranges(codes)}" for target, codes in sorted(sources.items())
    )


def source_rows(source: str, name: str) -> list[list[int]]:
    """The numbers on each line of one table."""
    body = source.partition(f" {name} = {{\n")[2].partition("\n};")[0]
    return [[int(n, 0) for n in re.findall(r"0x[0-9A-F]+|\d+", row)] for row in body.splitlines()]


def nfc_lines(source: str) -> list[str]:
    classes: dict[int, list[int]] = {}
    for code, number in source_rows(source, "unicode_combining_class"):
        classes.setdefault(number, []).append(code)
    composed = {code for _, code in source_rows(source, "unicode_composition")}
    parts = [list(filter(None, row)) for row in source_rows(source, "unicode_decomposition")]
    rows = {
        "classes": [[number, *codes] for number, codes in sorted(classes.items())],
        "composed": [row for row in parts if row[0] in composed],
        "excluded": [row for row in parts if row[0] not in composed],
    }
    return [
        f"{name}\t" + ",".join(" ".join(f"{n:x}" for n in row) for row in each)
        for name, each in rows.items()
    ]


def write_lines(name: str, lines: list[str]) -> None:
    (tables.DATA / name).write_text("\n".join(lines) + "\n", "ascii", newline="\n")


def main() -> None:
    library = ctypes.CDLL(os.environ["LIBLLAMA"])
    flags = ask(library, "unicode_cpt_flags_from_cpt", ctypes.c_uint16)
    sets = {name: [code for code in flags if flags[code] & bit] for name, bit in FLAGS.items()}
    is_han = ask(library, "unicode_cpt_is_han", ctypes.c_bool)
    sets["han"] = [code for code in is_han if is_han[code]]
    origin = f"llama.cpp {BUILD}, written by scripts/unicode/llama_cpp.py."
    tables.write("llama_cpp", sets, f"The character classes of {origin}")

    found = _Decompositions.in_dll(library, "unicode_ranges_nfd")
    rows = found.rows[: found.count]
    maps = {
        "base": {code: base for first, last, base in rows for code in range(first, last + 1)},
        "lowercase": ask(library, "unicode_tolower", ctypes.c_uint32),
    }
    lines = [f"# The character maps of {origin}", "# Each item is RESULT=SOURCES."]
    lines += [f"{name}\t{format_map(mapping)}" for name, mapping in maps.items()]
    write_lines("llama_cpp_maps.txt", lines)

    lines = [
        f"# The NFC tables of {origin}",
        "# An item is a combining class and its members, or a character and its decomposition.",
    ]
    write_lines("llama_cpp_nfc.txt", lines + nfc_lines(Path(sys.argv[1]).read_text("utf-8")))


if __name__ == "__main__":
    main()
