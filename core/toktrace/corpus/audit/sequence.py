"""One labelled sequence, with the facts about it that several checks need."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from typing import Any

from toktrace.base.sequences import common_prefix_length
from toktrace.corpus.audit.chat_format import ChatFormat
from toktrace.corpus.audit.controls import ControlIds
from toktrace.corpus.labels import IGNORED, Answer, LabelledSequence
from toktrace.corpus.labels.rules import trained_ranges
from toktrace.corpus.shapes import Example, IdsExample

# A template's whitespace and stop token after an answer are no more tokens than this.
TURN_END_TOKENS = 3


class CheckedSequence:
    """A labelled sequence with its padding, cut and answers. Indexes are before truncation."""

    def __init__(
        self,
        labelled: LabelledSequence,
        example: Example | None,
        controls: ControlIds,
        chat_format: ChatFormat,
        limit: int | None,
        *,
        is_last_only: bool = False,
    ) -> None:
        self.is_last_only = is_last_only or labelled.rule == "last"
        self.labelled, self.example = labelled, example
        self.controls, self.format = controls, chat_format
        self.ids, self.labels = labelled.full_ids, labelled.full_labels
        self.prompt, self.rule = labelled.prompt, labelled.rule
        self.messages: Sequence[Mapping[str, Any]] = (
            self.prompt.chat.messages if self.prompt else ()
        )
        self.pretokenized = example if isinstance(example, IdsExample) else None
        self.cut = range(limit or len(self.ids), len(self.ids))
        """What truncation removes or, at a length that only the model's files state, would."""
        if labelled.is_cut:
            kept = common_prefix_length(labelled.input_ids, self.ids)
            self.cut = range(kept, kept + len(self.ids) - len(labelled.input_ids))
        self.body = self._without_padding() if self.pretokenized else range(len(self.ids))
        self.answers: list[Answer] = []
        """Those that are trained, less any padding."""
        for answer in labelled.answers:
            start, stop = answer.tokens.start, answer.tokens.stop
            tokens = range(max(start, self.body.start), min(stop, self.body.stop))
            if self.trained_count(tokens):
                self.answers.append(answer._replace(tokens=tokens) if self.pretokenized else answer)

    def trained_count(self, tokens: range) -> int:
        labels = self.labels[tokens.start : tokens.stop]
        return len(labels) - labels.count(IGNORED)

    def trained(self) -> list[range]:
        """The stretches that are trained. It is quick where they are the answers."""
        found = [answer.tokens for answer in self.answers]
        is_all = sum(map(len, found)) == self.trained_count(range(len(self.labels)))
        return found if is_all and self.rule != "markers" else trained_ranges(self.labels)

    def is_trained(self, index: int) -> bool:
        return 0 <= index < len(self.labels) and self.labels[index] != IGNORED

    def last_non_blank(self, tokens: range) -> int | None:
        return self.controls.first_non_blank(self.ids, reversed(tokens))

    def next_non_blank(self, index: int) -> int | None:
        """From this index on, within the end of a turn."""
        stop = min(len(self.ids), index + TURN_END_TOKENS)
        return self.controls.first_non_blank(self.ids, range(index, stop))

    def tokens_at(self, start: int, end: int) -> range | None:
        """The tokens that overlap a span of bytes or, if it is empty, the one that follows it."""
        if (encoded := self.labelled.encoded) is None or not encoded.own:
            return None
        starts, ends = encoded.edges
        first = min(bisect_right(ends, start), len(ends) - 1)
        last = max(bisect_left(starts, end), first + 1)
        return range(first + encoded.own.start, last + encoded.own.start)

    def answer_ends(self) -> list[int]:
        """For each trained answer, the least `max_length` that keeps it and its stop token."""
        ends: dict[object, int] = {}
        for answer in self.answers:
            end = stop = answer.tokens.stop
            if self.rule != "all":
                while end < min(stop + TURN_END_TOKENS, self.body.stop) and self.is_trained(end):
                    end += 1
            elif self.ids[stop - 1] not in self.controls.stops:
                after = self.next_non_blank(stop)
                end = after + 1 if after and self.ids[after] in self.controls.stops else stop
            ends[answer.tokens if answer.message_index is None else answer.message_index] = end
        return list(ends.values())

    def _without_padding(self) -> range:
        """The tokens inside the padding. If PAD is also BOS or EOS, the innermost is kept."""
        ids, controls = self.ids, self.controls
        mask = self.pretokenized.attention_mask if self.pretokenized else None
        if mask and len(mask) == len(ids) and 0 in mask and 1 in mask:
            start, stop = mask.index(1), len(mask) - mask[::-1].index(1)
            has_stop = stop == len(ids) or not controls.stops.isdisjoint(ids[stop - 2 : stop])
            return range(start, stop if has_stop or ids[stop] not in controls.stops else stop + 1)
        start, stop = 0, len(ids)
        if ids and (ids[-1] == controls.pad or ids[-1] in controls.stops):
            while stop and ids[stop - 1] == ids[-1]:
                stop -= 1
            stop += ids[-1] in controls.stops
        if ids and ids[0] == controls.pad:
            while start < stop and ids[start] == ids[0]:
                start += 1
            start -= ids[0] in controls.starts
        return range(max(start, 0), stop)
