"""Every difference between two pipelines on one text."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from operator import ne
from typing import Any, Literal, TypeVar

from toktrace.base.cancellation import checkpoint, report_progress
from toktrace.base.errors import TokenizerError
from toktrace.base.sequences import first_difference
from toktrace.base.wording import counted, quoted
from toktrace.comparison.blame.causes import Blame
from toktrace.comparison.blame.decoder import DecodingBlamer
from toktrace.comparison.blame.post_processor import (
    PostProcessed,
    post_processor_differences,
)
from toktrace.comparison.blame.refusals import blame_refusal
from toktrace.comparison.blame.tokens import TokenBlamer
from toktrace.comparison.pair import ModelPair, TextTokens, text_tokens
from toktrace.explain.decoded import Decoded, TextChange
from toktrace.explain.regions import Unmatched
from toktrace.pipeline.encoded import finished, is_long
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Phase
from toktrace.pipeline.tokens import Token, Tokens
from toktrace.text.alignment import Span, whole_characters

MAX_PLACES, MAX_JUDGED = 10_000, 1000
"""In a long text: how many places are explained, and how many that are unlike any before them."""
_Place = TypeVar("_Place", Unmatched, TextChange)

Kind = Literal["tokens", "post_processor", "decoded", "renumbered", "refused", "prompt", "declared"]
DeclaredPhase = Literal["chat_template", "special_tokens", "generation", "config", "unknown"]
"""Where a difference lies that is in no phase of the pipeline. A black box may hide which."""


@dataclass(frozen=True)
class Difference:
    kind: Kind
    """`tokens` where the text is split differently, `renumbered` where only the ids differ."""
    byte_span: Span
    phase: Phase | DeclaredPhase
    """The first phase that differs."""
    cause: str
    setting: str
    """The option or the stage responsible."""
    a: str
    """Its value in the first tokenizer, for people to read."""
    b: str
    confirmed: bool
    """Whether changing that alone in one of the two made the difference go away."""
    a_tokens: tuple[Token, ...] = ()
    b_tokens: tuple[Token, ...] = ()
    cause_key: Hashable = field(default=None, repr=False, compare=False)
    """Equal for differences that have one cause, such as added tokens that differ in one way."""
    seen: str = field(default="", repr=False, compare=False)
    """The part of `cause`, after a colon, that is about this place alone."""

    @property
    def reason(self) -> str:
        """The rest of `cause`, which is the same wherever the setting shows."""
        return self.cause.replace(f": {self.seen}", "", 1) if self.seen else self.cause

    def to_dict(self) -> dict[str, Any]:
        found = {**vars(self), "byte_span": list(self.byte_span)}
        del found["cause_key"], found["seen"]
        for side in ("a_tokens", "b_tokens"):
            found[side] = [
                {"id": id_, "piece": piece, "byte_span": span and list(span)}
                for id_, piece, span in found[side]
            ]
        return found


def _difference(kind: Kind, span: Span, blame: Blame, *tokens: list[Token]) -> Difference:
    phase, setting, (a, b), cause, confirmed, option, token, seen = blame
    a_tokens, b_tokens = map(tuple, tokens or ((), ()))
    key = phase, setting if token is None else None, option
    cause = f"{cause}: {seen}" if seen else cause
    return Difference(
        kind, span, phase, cause, setting, a, b, confirmed, a_tokens, b_tokens, key, seen
    )


class _Budget:
    """Ends the explaining of a long text, in which two unlike models differ at every other word."""

    def __init__(self, pair: ModelPair) -> None:
        self._pair = pair
        self.ended_at: int | None = None
        """The byte of the first place that was not explained, if there is one."""

    def within(self, places: Iterable[_Place]) -> Iterator[_Place]:
        """Places in the order of the text. Each should be explained before the next is taken."""
        judged_before = self._pair.judged_count
        for index, place in enumerate(places):
            start = place.byte_span[0]
            if self.ended_at is not None and start >= self.ended_at:
                return
            if index >= MAX_PLACES or self._pair.judged_count - judged_before >= MAX_JUDGED:
                self.ended_at = start
                return
            yield place


@dataclass(frozen=True, eq=False)
class TextComparison:
    """One text put through both. Each part is worked out when it is first asked for."""

    pair: ModelPair
    text: str
    flags: EncodeFlags

    @cached_property
    def _data(self) -> bytes:
        return self.text.encode()

    @cached_property
    def splits(self) -> tuple[TextTokens, TextTokens]:
        return self._split(0), self._split(1)

    def _split(self, side: int) -> TextTokens:
        pipeline = self.pair.pipelines[side]
        try:
            return text_tokens(pipeline, self.text, self.flags.parse_special)
        except TokenizerError as error:
            raise TokenizerError(f"{pipeline.label}: {error}") from None

    @cached_property
    def tokens(self) -> list[Tokens]:
        sides = zip(self.pair.pipelines, self.splits, strict=True)
        return [finished(pipeline, own, self.flags.add_special) for pipeline, own in sides]

    @cached_property
    def decodings(self) -> list[Decoded]:
        return list(map(Decoded.of, self.pair.pipelines, self.tokens))

    @property
    def decodes_alike(self) -> bool:
        return self.decodings[0].text == self.decodings[1].text

    @property
    def same(self) -> bool:
        return self.tokens[0].ids == self.tokens[1].ids and self.decodes_alike

    @property
    def splits_alike(self) -> bool:
        a, b = (side.ids for side in self.splits)
        if a == b and self.decodes_alike:
            return True
        return len(a) == len(b) and all(map(self.pair.same.__getitem__, zip(a, b, strict=True)))

    @cached_property
    def _budget(self) -> _Budget | None:
        return _Budget(self.pair) if is_long(self.text) and not self.pair.lists_all else None

    @property
    def explained_bytes(self) -> int | None:
        """After `differences`: where their list ends, if the text differs after that too."""
        return self._budget.ended_at if self._budget else None

    @cached_property
    def regions(self) -> list[Unmatched]:
        found = () if self.splits_alike else self.pair.unmatched(*self.splits)
        if self._budget is None:
            return list(found)
        report_progress("explaining the differences")
        regions = []
        for region in self._budget.within(filter(self._is_kept, found)):
            self._blamer.blame(region)
            regions.append(region)
        return regions

    def _is_kept(self, region: Unmatched) -> bool:
        """Whether truncation leaves some of it on either side."""
        starts, ends = zip(self._kept(0), self._kept(1), strict=True)
        return min(starts) <= region.byte_span[1] and region.byte_span[0] <= max(ends)

    @cached_property
    def _blamer(self) -> TokenBlamer:
        return TokenBlamer(self.pair, self._data, self.flags.parse_special, self.splits)

    @cached_property
    def _post_processed(self) -> list[PostProcessed]:
        layouts = (pipeline.layout(self.flags.add_special) for pipeline in self.pair.pipelines)
        return list(map(PostProcessed.of, self.tokens, layouts))

    def refusal(self) -> Difference | None:
        """The difference if just one side can encode the text. The other methods raise then."""
        found = blame_refusal(self.pair, self.text, self.flags.parse_special)
        return found and _difference("refused", *found)

    def differences(self) -> list[Difference]:
        """Other splits in the order of the text, then added ids, decoding and renumbering."""
        if self.same:
            return []
        added_or_cut = post_processor_differences(
            self.pair, self.splits, self._post_processed, self.flags.add_special, len(self._data)
        )
        return [
            *self.split_differences(),
            *(
                _difference("post_processor", span, blame, *tokens)
                for span, blame, tokens in added_or_cut
            ),
            *self.decode_differences(),
            *self._renumbered(),
        ]

    def _tokens(self, side: int, indexes: range) -> list[Token]:
        (ids, spans), piece = self.splits[side], self.pair.spellings[side].piece
        return [Token(ids[i], piece(ids[i]), spans[i]) for i in indexes]

    def _kept(self, side: int) -> Span:
        """The part of the input that truncation leaves."""
        spans = self._post_processed[side].kept
        if len(spans) >= len(self.splits[side].ids):
            return 0, len(self._data)
        return (spans[0][0], spans[-1][1]) if spans else (0, 0)

    def split_differences(self) -> Iterator[Difference]:
        """Where the text is split differently. Neighbours with one cause are joined."""
        run: tuple[Unmatched, Blame] | None = None
        for region in filter(self._is_kept, self.regions):
            checkpoint()
            blame = self._blamer.blame(region)
            if (
                run
                and run[1] == blame
                and (run[0].a.stop, run[0].b.stop) == (region.a.start, region.b.start)
            ):
                a, b = range(run[0].a.start, region.a.stop), range(run[0].b.start, region.b.stop)
                region = Unmatched((run[0].byte_span[0], region.byte_span[1]), a, b)
            elif run:
                yield self._region_difference(*run)
            run = region, blame
        if run:
            yield self._region_difference(*run)

    def _region_difference(self, region: Unmatched, blame: Blame) -> Difference:
        span = whole_characters(self._data, *region.byte_span)
        return _difference(
            "tokens", span, blame, self._tokens(0, region.a), self._tokens(1, region.b)
        )

    def decode_differences(self) -> Iterator[Difference]:
        """Where the same tokens decode differently. Other tokens may well give another text."""
        if self.decodes_alike:
            return
        spans = [region.byte_span for region in self.regions]
        if self._kept(0) != self._kept(1):
            starts, ends = zip(self._kept(0), self._kept(1), strict=True)
            spans += [(min(edges), max(edges)) for edges in (starts, ends) if edges[0] != edges[1]]
        spans.sort(key=lambda span: span[1])
        ends_of_spans = [end for _, end in spans]
        has_one_decoder = self.pair.pipelines[0].decoder == self.pair.pipelines[1].decoder
        blamer, last = DecodingBlamer(self.pair, self.decodings), None
        a, b = self.decodings
        changes = a.changes_by_window(b) if is_long(self.text) else a.changes_to(b)
        for change in self._budget.within(changes) if self._budget else changes:
            checkpoint()
            start, end = change.byte_span
            at = bisect_left(ends_of_spans, start)
            if change.byte_span != last and not any(s[0] <= end for s in spans[at : at + 2]):
                blame = blamer.blame(change)
                # Under one decoder, it can only be a far effect of the other tokens.
                if blame.confirmed or not spans or not has_one_decoder:
                    span = whole_characters(self._data, start, max(start, end))
                    yield _difference("decoded", span, blame)
            last = change.byte_span

    def _paired(self) -> Iterator[tuple[range, range]]:
        """The stretches between the regions, whose tokens are the same pieces one for one."""
        (a, _), (b, _) = self.splits
        regions: Iterable[Unmatched] = self.regions
        is_truncated = not self._kept(0) == self._kept(1) == (0, len(self._data))
        if self._budget and is_truncated and not self.splits_alike:
            regions = self.pair.unmatched(*self.splits)
        i = j = 0
        for region in regions:
            yield range(i, region.a.start), range(j, region.b.start)
            i, j = region.a.stop, region.b.stop
        if self.explained_bytes is None or self.splits_alike:
            yield range(i, len(a)), range(j, len(b))

    def _renumbered(self) -> Iterator[Difference]:
        pairs: Counter[tuple[int, int]] = Counter()
        examples: list[tuple[Token, Token]] = []
        (ids_a, _), (ids_b, _) = self.splits
        for left, right in self._paired():
            mine, theirs = ids_a[left.start : left.stop], ids_b[right.start : right.stop]
            if (at := first_difference(mine, theirs)) is not None:
                pairs.update(compress(zip(mine, theirs, strict=True), map(ne, mine, theirs)))
                if not examples:
                    examples += zip(
                        self._tokens(0, left[at:][:1]), self._tokens(1, right[at:][:1]), strict=True
                    )
        one, other = self._post_processed
        for ends in ((one.before, other.before), (one.after, other.after)):
            for first, second in zip(*ends, strict=False):
                if first.id != second.id and self.pair.same[first.id, second.id]:
                    pairs[first.id, second.id] += 1
                    examples.append((first, second))
        if not examples:
            return
        shifts: Counter[int] = Counter()
        for (x, y), count in pairs.items():
            shifts[y - x] += count
        a, b = examples[0]
        is_added = all(
            x in self.pair.spellings[0].added or y in self.pair.spellings[1].added for x, y in pairs
        )
        cause = f"{renumbering(shifts, 'token')}: {quoted(a.piece)} is {a.id} in A and {b.id} in B"
        blame = Blame("model", "model.vocab", (str(a.id), str(b.id)), cause)
        if is_added:
            blame = blame._replace(phase="added_tokens", setting=f"added_tokens[{a.piece}].id")
        yield _difference("renumbered", a.byte_span or (0, 0), blame, [a], [b])


def renumbering(shifts: Counter[int], noun: str) -> str:
    """Describe how ids moved, from a count of each shift: `3 tokens are renumbered (...)`."""
    total, (shift, count) = shifts.total(), shifts.most_common(1)[0]
    subject = counted(total, f"{noun} is", f"{noun}s are")
    how = f"{abs(shift):,} {'higher' if shift > 0 else 'lower'} in B"
    if count == total:
        return f"{subject} renumbered (same piece, id {how})"
    most = f", for {count:,} of them {how}" if count * 2 > total else ""
    return f"{subject} renumbered (same piece, other id{most})"
