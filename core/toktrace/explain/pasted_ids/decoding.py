"""A sequence of ids as a model reads it: each token's bytes, the text, and what is odd."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice
from operator import attrgetter
from typing import Literal, NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.base.memo import Computed, cached_on_owner, map_distinct
from toktrace.base.reading import IDS_LIMIT
from toktrace.base.sequences import common_prefix_length, joined_bytes
from toktrace.base.wording import counted, quoted
from toktrace.explain.mismatches import mismatches
from toktrace.explain.spelling import Spelling
from toktrace.pipeline.encoded import EncodedText
from toktrace.pipeline.flags import PLAIN_TEXT
from toktrace.pipeline.pipeline import Pipeline, check_text

IGNORED_LABEL = -100
_NAMED_IN_REMARK = 5
_Region = tuple[int, int, int, int]

TokenStatus = Literal["token", "special", "broken", "ignored", "out of range", "omitted"]
"""`broken` holds part of an unfinished character; `ignored` is -100; `omitted` is `...`."""


class ReadToken(NamedTuple):
    id: int | None
    status: TokenStatus
    piece: str | None = None
    data: bytes = b""


class NonCanonicalRun(NamedTuple):
    """Tokens that encoding their own text would not give."""

    indexes: range
    text: str
    canonical: tuple[int, ...]


class Remark(NamedTuple):
    text: str
    indexes: range | None = None
    """The first stretch of ids that are not canonical, if it is about those."""


class Gap(NamedTuple):
    """Ids in a row that have no text, all for one reason."""

    status: TokenStatus
    length: int


@dataclass(frozen=True)
class DecodedIds:
    tokens: list[ReadToken]
    """One for each id that was given, in order."""
    text: str
    """The decoding of those that the model has."""
    non_canonical: list[NonCanonicalRun]
    highest_id: int
    stretches: Sequence[str | Gap] = ()
    """If any id has no text: the gaps that those leave, and the text between the gaps."""

    @property
    def remarks(self) -> list[Remark]:
        """One line for each kind of oddity. Indexes count from 0."""
        found = [Remark(remark) for status in _CAUSES if (remark := self._remark(status))]
        for indexes, text, canonical in self.non_canonical[:_NAMED_IN_REMARK]:
            given = _numbers([self.tokens[index].id for index in indexes])
            told = (
                f"not canonical at index {indexes.start}: {given} reads {quoted(text)}, "
                f"which encodes as {_numbers(canonical) or 'nothing'}"
            )
            found.append(Remark(told, indexes))
        if (more := len(self.non_canonical) - _NAMED_IN_REMARK) > 0:
            rest = self.non_canonical[_NAMED_IN_REMARK].indexes
            found.append(Remark(f"not canonical in {counted(more, 'more place')}", rest))
        return found

    @cached_property
    def _statuses(self) -> set[TokenStatus]:
        return set(map(attrgetter("status"), self.tokens))

    def _remark(self, status: TokenStatus) -> str | None:
        if status not in self._statuses:
            return None
        indexes = [index for index, token in enumerate(self.tokens) if token.status == status]
        ids = list(dict.fromkeys(self.tokens[index].id for index in indexes))
        cause = _CAUSES[status].format(ids=_numbers(ids), highest=self.highest_id)
        return f"at index {_ranges(indexes)}: {cause}"


_CAUSES: dict[TokenStatus, str] = {
    "out of range": "out of range, so not in the text: {ids} (the highest id is {highest})",
    "ignored": "-100, the label that the loss ignores, which has no text",
    "omitted": "the printout leaves ids out at `...`, so the text has a hole there",
    "broken": "part of a character whose other bytes are missing: {ids}",
}


def _numbers(ids: Sequence[int | None], limit: int = 12) -> str:
    return " ".join(map(str, ids[:limit])) + (" …" if len(ids) > limit else "")


def _ranges(indexes: list[int]) -> str:
    groups = groupby(enumerate(indexes), lambda pair: pair[1] - pair[0])
    runs = [[index for _, index in run] for _, run in islice(groups, _NAMED_IN_REMARK + 1)]
    shown = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    return ", ".join(shown[:_NAMED_IN_REMARK]) + (", …" if len(shown) > _NAMED_IN_REMARK else "")


def read_ids(
    pipeline: Pipeline, ids: Sequence[int | None], skip_special: bool = False
) -> DecodedIds:
    """None stands for ids that a printout left out."""
    spelling = Spelling(pipeline)
    known = {id_: _token(spelling, id_) for id_ in set(ids)}
    tokens = [known[id_] for id_ in ids]
    decodable = [t.id for t in tokens if t.piece is not None and t.id is not None]
    _mark_broken(tokens)
    apart = {*spelling.added, pipeline.model.unknown_id}
    runs: list[NonCanonicalRun] = []
    start = 0
    for is_text, run in groupby(tokens, lambda t: t.status == "token" and t.id not in apart):
        stretch = [token.id or 0 for token in run]
        if is_text:
            after = start + len(stretch)
            runs += _non_canonical_runs(spelling, stretch, start, tokens[after : after + 1])
        start += len(stretch)
    highest = _highest_id(pipeline)
    has_gaps = len(decodable) < len(tokens)
    stretches = list(_stretches(pipeline, tokens, skip_special)) if has_gaps else ()
    return DecodedIds(tokens, pipeline.decode(decodable, skip_special), runs, highest, stretches)


@cached_on_owner
def _highest_id(pipeline: Pipeline) -> int:
    added = (token.id for token in pipeline.added_tokens.tokens)
    return max([max(pipeline.model.vocabulary.pieces, default=0), *added])


def _stretches(
    pipeline: Pipeline, tokens: list[ReadToken], skip_special: bool
) -> Iterator[str | Gap]:
    """Each is decoded after the token before it, since a decoder treats a first token apart."""
    before: list[int] = []
    for status, run in groupby(tokens, lambda t: t.status if t.piece is None else None):
        ids = [token.id or 0 for token in run]
        if status:
            yield Gap(status, len(ids))
            continue
        lead, text = (pipeline.decode(each, skip_special) for each in (before, before + ids))
        is_joined = text.startswith(lead) and "\ufffd" not in lead
        yield text[len(lead) :] if is_joined else pipeline.decode(ids, skip_special)
        before = ids[-1:]


def _token(spelling: Spelling, id_: int | None) -> ReadToken:
    if id_ is None:
        return ReadToken(None, "omitted")
    if (piece := spelling.pipeline.piece(id_)) is None:
        return ReadToken(id_, "ignored" if id_ == IGNORED_LABEL else "out of range")
    status: TokenStatus = "special" if id_ in spelling.pipeline.special_ids else "token"
    return ReadToken(id_, status, piece, spelling.bytes_of(id_))


def _mark_broken(tokens: list[ReadToken]) -> None:
    shares = [token.data if token.piece is not None else b" " for token in tokens]
    data = joined_bytes(shares)
    # Each stray byte becomes one `?`, so the offsets stay as they are.
    valid, end = data.decode(errors="surrogateescape").encode(errors="replace"), 0
    for index, share in enumerate(shares if valid != data else ()):
        start, end = end, end + len(share)
        if valid[start:end] != share:
            tokens[index] = tokens[index]._replace(status="broken")


def _non_canonical_runs(
    spelling: Spelling, ids: list[int], first: int, following: list[ReadToken]
) -> Iterator[NonCanonicalRun]:
    """Where a stretch of plain tokens differs from the encoding of its own text.

    `Ġt he` reads " the", which encodes as `Ġthe`, so those two are one run. `first` is the index of
    the stretch. A difference at its ends is let pass if a token outside it could explain it.
    """
    checkpoint()
    skipped, ids = _without_cut_ends(spelling, ids)
    first += skipped
    if not ids or (canonical := _canonical(spelling, ids)) is None:
        return
    for start, end, new_start, new_end in _regions(spelling, ids, canonical):
        if start == end:  # Ids that are missing are shown with a neighbour.
            grow = (-1, 0) if start and new_start else (0, 1)
            start, end, new_start, new_end = (
                start + grow[0],
                end + grow[1],
                new_start + grow[0],
                new_end + grow[1],
            )
        old, new = ids[start:end], canonical[new_start:new_end]
        data = spelling.joined(old)
        is_first, is_last = start == 0 and first > 0, end == len(ids) and bool(following)
        if (is_first or is_last) and data != spelling.joined(new):
            continue
        # Patterns cut a run of whitespace by what follows it, unless that is an added token.
        if is_last and data.isspace() and following[0].id not in spelling.added:
            continue
        yield NonCanonicalRun(
            range(first + start, first + end), data.decode(errors="replace"), tuple(new)
        )


def _without_cut_ends(spelling: Spelling, ids: list[int]) -> tuple[int, list[int]]:
    """Without the tokens at its ends whose word or character lies partly outside."""
    piece, start, end = spelling.pipeline.piece, 0, len(ids)
    while start < end and (
        spelling.continues_word(piece(ids[start]) or "")
        or b"\x80" <= spelling.bytes_of(ids[start])[:1] <= b"\xbf"
    ):
        start += 1
    while start < end and (
        (spelling.suffix and not spelling.ends_word(piece(ids[end - 1]) or ""))
        or _ends_early(b"".join(map(spelling.bytes_of, ids[max(start, end - 4) : end])))
    ):
        end -= 1
    return start, ids[start:end]


def _ends_early(data: bytes) -> bool:
    return data[-4:].decode(errors="surrogateescape")[-1:] in _STRAY_BYTES


_STRAY_BYTES = frozenset(map(chr, range(0xDC80, 0xDD00)))


def _canonical(spelling: Spelling, ids: list[int]) -> list[int] | None:
    """What the ids' text encodes as, or None if that is the ids themselves."""
    pipeline = spelling.pipeline
    text = (
        _joined(spelling, ids).decode(errors="replace")
        if spelling.marks_words
        else pipeline.decode(ids)
    )
    # With a space before each mark, the text of ids may be longer than the one that gave them.
    IDS_LIMIT.check(text, instead="decode the ids in parts")
    tried = []
    # A first space may be the text's own, or the one that the tokenizer puts there.
    for each in dict.fromkeys([text, text.removeprefix(" ")]):
        try:
            tried.append(EncodedText(pipeline, each, PLAIN_TEXT, is_limited=False).ids)
        except TokenizerError:
            check_text(each)  # If its length is the cause, that is not passed over in silence.
            return None
        if tried[-1] == ids:
            return None
    if len(tried) == 1:
        return tried[0]
    data = _joined(spelling, ids)
    return min(tried, key=lambda new: _joined(spelling, new) != data)


def _joined(spelling: Spelling, ids: list[int]) -> bytes:
    """`Spelling.joined`, in bulk. A suffix puts a space after its token, a prefix none before."""

    def among_others(id_: int) -> bytes:
        twice, size = spelling.joined([id_, id_]), len(spelling.joined([id_]))
        return twice[: len(twice) - size] if spelling.suffix else twice[size:]

    parts = map_distinct(among_others, ids)
    end = slice(-1, None) if spelling.suffix else slice(1)
    parts[end] = [spelling.joined(ids[end])]
    return joined_bytes(parts)


def _regions(spelling: Spelling, old: list[int], new: list[int]) -> Iterator[_Region]:
    """Where two sequences differ: lined up by their bytes if those are the same, else by id."""
    shares = Computed(spelling.bytes_of).__getitem__
    old_data, new_data = (joined_bytes(map(shares, ids)) for ids in (old, new))
    if old_data.lstrip(b" ") != new_data.lstrip(b" "):
        letters = {id_: chr(index + 1) for index, id_ in enumerate({*old, *new})}
        yield from mismatches(*("".join(map(letters.__getitem__, ids)) for ids in (old, new)))
        return
    start = new_start = end = new_end = 0
    ahead = len(old_data) - len(new_data)  # How many bytes further the new ids have come.
    while end < len(old):
        if end == start and not ahead:
            same = max(0, common_prefix_length(old, new, start, new_start) - 1)
            start, new_start = end, new_end = start + same, new_start + same
        end, ahead = end + 1, ahead - len(shares(old[end]))
        while new_end < len(new) and ahead + len(shares(new[new_end])) <= 0:
            new_end, ahead = new_end + 1, ahead + len(shares(new[new_end]))
        if not ahead:
            if old[start:end] != new[new_start:new_end]:
                yield start, end, new_start, new_end
            start, new_start = end, new_end
