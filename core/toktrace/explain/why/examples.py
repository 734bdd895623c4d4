"""Search for an example text that encodes to a token, when the token's own text does not."""

from __future__ import annotations

import codecs
from collections.abc import Iterable, Iterator
from itertools import chain, islice, product

from toktrace.base.errors import TokenizerError
from toktrace.explain.spelling import Spelling
from toktrace.pipeline.flags import EncodeFlags

_MAX_TRIES = 6000
_NEIGHBOURS = (*"axqz1.-(\n", " ", "q ", "Z", "é", "я", "中")
_MAX_STEMS = 1500
_CONTINUATIONS = range(0x80, 0xC0)
RARE_CHARACTERS = "🤗𓀀ꙮ\U0010fffd~"


def first_giving(
    spelling: Spelling, id_: int, texts: Iterable[str], parse_special: bool
) -> str | None:
    """The first of the texts whose ids include this one."""
    for text in islice(texts, _MAX_TRIES):
        try:
            if id_ in spelling.pipeline.encode(text, EncodeFlags(False, parse_special)):
                return text
        except TokenizerError:
            continue
    return None


def in_contexts(spelling: Spelling, text: str) -> Iterator[str]:
    """The text with something before it, after it, and on both sides."""
    near = (text[:1], text[-1:], *_NEIGHBOURS)
    for other in _NEIGHBOURS:
        yield from (other + text, text + other)
    yield from (before + text + after for before, after in product(near, near))
    stride = max(1, spelling.pipeline.size // _MAX_STEMS)
    for id_, _ in islice(spelling.pipeline.entries(), 0, None, stride):
        stem = spelling.bytes_of(id_).decode(errors="ignore")
        yield from (stem + text, text + stem.strip())


def completions(data: bytes) -> Iterator[str]:
    """Texts whose UTF-8 holds these bytes, which may start and end inside a character."""
    leading = len(data) - len(data.lstrip(bytes(_CONTINUATIONS)))
    heads = _heads(leading) if leading else [b""]
    tails = [b"", *(bytes([byte] * length) for length in (1, 2, 3) for byte in _CONTINUATIONS)]
    # Each end is varied in turn, since what the other end merges with rarely matters.
    workable = [(head, fitting) for head in heads if (fitting := _valid_tails(head + data, tails))]
    firsts = (head + data + fitting[0] for head, fitting in workable)
    rest = (head + data + tail for head, fitting in workable for tail in fitting[1:])
    unprintable = []
    for text in map(bytes.decode, chain(firsts, rest)):
        if text.isprintable():  # These make better examples.
            yield text
        else:
            unprintable.append(text)
    yield from unprintable


def _heads(leading: int) -> list[bytes]:
    """Candidate starts for a character that ends in `leading` continuation bytes."""
    leads = range(0xC2, 0xF5)
    middles = [b"", *(bytes([b]) for b in _CONTINUATIONS[::3]), b"\x9f\x98", b"\x90\x80"]
    return [
        bytes([lead]) + middle for middle in middles for lead in leads if leading + len(middle) < 4
    ]


def _valid_tails(start: bytes, tails: list[bytes]) -> list[bytes]:
    """The tails that make `start` valid UTF-8."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        decoder.decode(start)
    except UnicodeDecodeError:
        return []
    unfinished = decoder.getstate()[0]
    return [tail for tail in tails if _is_text(unfinished + tail)] if unfinished else [b""]


def _is_text(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data
