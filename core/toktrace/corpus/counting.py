"""Counting what one line, or one part of a long line, costs under each model."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, pairwise

from toktrace.base.errors import PatternTimeoutError, TokenizerError
from toktrace.corpus.lines import MARGIN_CHARS, Unit, line_units
from toktrace.corpus.scripts import script_runs
from toktrace.corpus.stats import Stats, StatsByScript
from toktrace.explain.decoded import Decoded
from toktrace.explain.round_trip import unreturned_spans
from toktrace.models.vocabulary import BYTE_PIECES
from toktrace.pipeline import runs
from toktrace.pipeline.cuts import CONTEXT_CHARS, can_be_cut, find_cut
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.alignment import Span, utf8_len

_WORD_END = re.compile(r"(?<=\S)\s")
_Runs = list[tuple[int, str]]


def text_stats(pipeline: Pipeline, text: str, parse_special: bool = True) -> StatsByScript:
    """What `toktrace stats` gives for a file that holds this text."""
    counter, into = TokenCounter(pipeline, EncodeFlags(False, parse_special)), StatsByScript()
    for unit in line_units([text.removeprefix("\ufeff")]):
        count_unit(unit, [counter], [into])
    return into


def count_unit(
    unit: Unit, counters: Sequence[TokenCounter], into: Sequence[StatsByScript]
) -> list[int]:
    """Add a unit to each model's stats, and give each model's number of tokens."""
    text, scripts = unit.text, script_runs(unit.text)
    for start, end, script in _clipped(scripts, unit.start, unit.end):
        part = text[start:end]
        is_mid_word = start > 0 and not text[start - 1].isspace() and not part[0].isspace()
        size, words = utf8_len(part), len(part.split()) - is_mid_word
        for by_script in into:
            stats = by_script[script]
            stats.lines += start == 0
            stats.bytes += size
            stats.characters += len(part)
            stats.words += words
    return [
        counter.count(unit, scripts, each) for counter, each in zip(counters, into, strict=True)
    ]


def _clipped(scripts: _Runs, low: int, high: int) -> list[tuple[int, int, str]]:
    if len(scripts) == 1:
        return [(low, high, scripts[0][1])]
    return [
        (max(start, low), min(end, high), script)
        for (start, script), (end, _) in pairwise([*scripts, (high, "")])
        if max(start, low) < min(end, high)
    ]


def _places(spans: list[Span], edges: list[int], ends_line: bool) -> list[int]:
    """The first token at or after each edge."""
    places = [bisect_left(spans, (edge,)) for edge in edges]
    return [*places[:-1], len(spans)] if ends_line else places


class TokenCounter:
    """Counts for one model. Truncation and padding are never applied."""

    def __init__(self, pipeline: Pipeline, flags: EncodeFlags, *, ids_only: bool = False) -> None:
        self._pipeline, self._parse_special = pipeline, flags.parse_special
        self._ids_only = ids_only
        self._added_ids = [id_ for id_ in pipeline.layout(flags.add_special) if id_ is not None]
        self._byte_ids = {id_ for id_ in map(pipeline.id_of, BYTE_PIECES) if id_ is not None}
        self._can_be_cut = can_be_cut(pipeline, False)

    def count(self, unit: Unit, scripts: _Runs, into: StatsByScript) -> int:
        """A part is encoded with some context, whose own tokens and losses are thrown away."""
        (start, is_proved), (end, _) = self._cut(unit, unit.start), self._cut(unit, unit.end)
        low = max(0, start - CONTEXT_CHARS)
        text, stretches = unit.text[low : end + CONTEXT_CHARS], _clipped(scripts, start, end)
        owners = [into[script] for _, _, script in stretches]
        owners[0].unproved_cuts += not is_proved
        sizes = [utf8_len(unit.text[first:last]) for first, last, _ in stretches]
        edges = list(accumulate(sizes, initial=utf8_len(unit.text[low:start])))
        ends_line = end == len(unit.text)
        try:
            run = self._pipeline.run(text, self._parse_special)
            added = self._added_ids if start == 0 else []
            if self._ids_only:
                ids, spans = runs.ids_and_spans(run)
                places = _places(spans, edges, ends_line)
                into.id_counts.update(ids := added + ids[places[0] : places[-1]])
                return len(ids)
            count = self._count(text, run, edges, ends_line, owners)
        except PatternTimeoutError:
            raise
        except TokenizerError:
            owners[0].failed_lines += 1
            owners[0].changed_lines += 1
            for stats, size in zip(owners, sizes, strict=True):
                stats.lost_bytes += size
            return 0
        owners[0].tokens += len(added)
        return count + len(added)

    def _cut(self, unit: Unit, near: int) -> tuple[int, bool]:
        """The parts on both sides see the same text here, so they agree on the cut."""
        text, limit = unit.text, near + MARGIN_CHARS - 2 * CONTEXT_CHARS
        if near in (0, len(text)):
            return near, True
        if self._can_be_cut and (cut := find_cut(self._pipeline, text, near, limit)) is not None:
            return cut, True
        word_end = _WORD_END.search(text, near, limit)
        return word_end.start() if word_end else near, False

    def _count(
        self, text: str, run: runs.Run, edges: list[int], ends_line: bool, owners: list[Stats]
    ) -> int:
        """`edges` are the bytes of `text` between which each owner's stretch lies."""
        ids = runs.ids_of(run)
        # A model for single lines drops the line's end, or makes a space of it. That loses nothing.
        body = text.rstrip("\r\n") if ends_line else text
        spaced = f"{body} " if body != text else body
        is_exact = self._pipeline.decode(ids) in (text, body, spaced)
        if is_exact and ends_line and edges[:-1] == [0]:  # Most lines need no spans.
            self._add_tokens(ids, owners[0])
            return len(ids)
        spans = runs.ids_and_spans(run)[1]
        places = _places(spans, edges, ends_line)
        lost = (
            [] if is_exact else unreturned_spans(Decoded(self._pipeline, ids, spans), text.encode())
        )
        for stats, (first, last) in zip(owners, pairwise(places), strict=True):
            self._add_tokens(ids[first:last], stats)
        is_changed, body_end = False, utf8_len(body)
        for start, end in lost:
            if body != text and start >= body_end:
                continue
            end = min(end, body_end)
            is_changed |= edges[0] <= start < edges[-1] + ends_line
            index = max(0, bisect_left(edges, start) - 1)
            while index < len(owners) and edges[index] < end:
                overlap = min(end, edges[index + 1]) - max(start, edges[index])
                owners[index].lost_bytes += max(0, overlap)
                index += 1
        owners[0].changed_lines += is_changed
        return places[-1] - places[0]

    def _add_tokens(self, ids: list[int], stats: Stats) -> None:
        stats.tokens += len(ids)
        if (unknown_id := self._pipeline.model.unknown_id) is not None:
            stats.unknown_tokens += ids.count(unknown_id)
        if not self._byte_ids.isdisjoint(ids):
            stats.byte_fallback_tokens += sum(map(self._byte_ids.__contains__, ids))
