"""Looking for a text that gives a token, when its own text does not."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, islice, product

from toktrace.base.errors import TokenizerError
from toktrace.explain.spelling import Spelling
from toktrace.pipeline.flags import EncodeFlags

_TRIED_AT_MOST = 6000
_NEIGHBOURS = (*"axqz1.-(\n", " ", "q ", "Z", "é", "я", "中")
_STEMS = 1500
_CONTINUATIONS = range(0x80, 0xC0)
RARE_CHARACTERS = "🤗𓀀ꙮ\U0010fffd~"


def first_giving(
    spelling: Spelling, id_: int, texts: Iterable[str], parse_special: bool
) -> str | None:
    for text in islice(texts, _TRIED_AT_MOST):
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
    stride = max(1, spelling.pipeline.size // _STEMS)
    for id_, _ in islice(spelling.pipeline.entries(), 0, None, stride):
        stem = spelling.bytes_of(id_).decode(errors="ignore")
        yield from (stem + text, text + stem.strip())


def completions(data: bytes) -> Iterator[str]:
    """Texts whose UTF-8 holds these bytes, which may start and end inside a character."""
    loose = len(data) - len(data.lstrip(bytes(_CONTINUATIONS)))
    heads = _heads(loose) if loose else [b""]
    tails = [bytes(tail) for tail in _fillers(3)]
    # Each end is varied in turn, since what the other end merges with rarely matters.
    workable = [(head, fitting) for head in heads if (fitting := _fitting(head + data, tails))]
    firsts = (head + data + fitting[0] for head, fitting in workable)
    rest = (head + data + tail for head, fitting in workable for tail in fitting[1:])
    unseen = []
    for text in map(bytes.decode, chain(firsts, rest)):
        if text.isprintable():  # These make better examples.
            yield text
        else:
            unseen.append(text)
    yield from unseen


def _heads(loose: int) -> list[bytes]:
    leads = range(0xC2, 0xF5)
    middles = [b"", *(bytes([b]) for b in _CONTINUATIONS[::3]), b"\x9f\x98", b"\x90\x80"]
    return [
        bytes([lead]) + middle for middle in middles for lead in leads if loose + len(middle) < 4
    ]


def _fillers(longest: int) -> Iterator[tuple[int, ...]]:
    yield ()
    for length in range(1, longest + 1):
        for byte in _CONTINUATIONS:
            yield (byte,) * length


def _fitting(start: bytes, tails: list[bytes]) -> list[bytes]:
    try:
        start.decode()
    except UnicodeDecodeError as error:
        if error.reason != "unexpected end of data":
            return []
        return [tail for tail in tails if _is_text(start[error.start :] + tail)]
    return [b""]


def _is_text(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data
