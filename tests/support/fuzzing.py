"""Damaged copies of a sound file, of which each must load and work, or be refused."""

from contextlib import suppress
from pathlib import Path

from tests.support.invariants import assert_consistent
from toktrace.base.errors import TokenizerError
from toktrace.formats.file import ModelFile

_SPLICES = [
    b"\0",
    b"\xff",
    b"\xff" * 8,
    b"\x7f\xff",
    b" ",
    b"\n",
    b"=",
    b"-",
    b"9" * 30,
    b"\xed\xa0",
]


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 6])):
        at = rng.randrange(len(data) + 1)
        new = rng.choice([*_SPLICES, *[bytes([rng.randrange(13)]), rng.randbytes(1)] * 5, b""])
        data[at : at + rng.choice([len(new)] * 6 + [0, 5, len(data)])] = new
    return bytes(data)


def loads_and_works(read, data, text):
    """Whether the reader took it. Any error but a TokenizerError fails the test."""
    file = ModelFile(Path("damaged"), data)
    try:
        pipeline = read(file)
    except TokenizerError as error:
        assert len(str(error).encode()) < 2000
        return False
    entries = dict(pipeline.entries())
    for shown in (*entries.values(), *file.warnings, pipeline.decode(entries)):
        shown.encode()
    with suppress(TokenizerError):
        tokens = pipeline.tokenize(text)
        assert_consistent(pipeline, text)
        pipeline.decode(tokens.ids, skip_special=True)
    return True
