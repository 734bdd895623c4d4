"""The default rules: how a row is read, and which of its tokens are trained.

A trainer's rules are a subclass, which changes only what that trainer does otherwise.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby

from toktrace.base.errors import TokenizerError
from toktrace.base.sequences import common_prefix_length
from toktrace.base.wording import quoted, quoted_list
from toktrace.chat import Chat, stop_tokens
from toktrace.corpus.labels.drafts import Draft
from toktrace.corpus.labels.encoded import TrainingEncoder
from toktrace.corpus.labels.labelled import (
    IGNORED,
    Answer,
    LabelledRow,
    LabelledSequence,
    Note,
    Problem,
    Rule,
)
from toktrace.corpus.labels.markers import Marker, MarkerSearch
from toktrace.corpus.labels.options import LabelOptions, TrainOn
from toktrace.corpus.rows import Row
from toktrace.corpus.shapes import (
    ChatExample,
    CompletionExample,
    Example,
    IdsExample,
    PreferenceExample,
    Shape,
    TextExample,
    example_of,
    shape_of,
)
from toktrace.pipeline.pipeline import Pipeline

_HEADINGS = {"user": "### Instruction:\n", "assistant": "### Response:\n"}


class Rules:
    def __init__(self, pipeline: Pipeline, options: LabelOptions, first_row: Row) -> None:
        self.options = options
        self.encoder = self.encoder_with(pipeline, options.chat_template)
        self.add_special = options.flags.add_special
        """Whether the post-processor adds its tokens to a row of strings."""
        self.eos = pipeline.origin.named_tokens.get("eos_token")
        self.notes: list[Note] = []
        self.markers: tuple[str | None, str] | None = None
        """The instruction marker and the response marker, if the answers are found by them."""
        if options.response_marker is not None:
            self.markers = options.instruction_marker, options.response_marker
        self._has_template = bool(self.encoder.pipeline.origin.chat_templates)
        if not self._has_template and shape_of(first_row) is Shape.ALPACA:
            message = (
                "The model has no chat template, so each Alpaca row is read as a prompt and a "
                f"completion, under the headings {quoted_list(_HEADINGS.values())}."
            )
            self.notes.append(Note("rule", message, "Give --chat-template for another format."))

    def encoder_with(self, pipeline: Pipeline, template: str | None) -> TrainingEncoder:
        if template is not None:
            origin = replace(pipeline.origin, chat_templates={"default": template})
            pipeline = replace(pipeline, origin=origin)
        return TrainingEncoder(pipeline, self.options.flags.parse_special)

    def note_missing_completion(self, shape: Shape, first: Mapping[str, object]) -> None:
        """Note `--train-on completion` on rows without one, which trainers ignore in silence."""
        is_split = shape in (Shape.PROMPT_COMPLETION, Shape.PREFERENCE)
        has_mask = shape is Shape.IDS and "completion_mask" in first
        if self.options.train_on == "completion" and not is_split and not has_mask:
            message = "completion_only_loss does nothing, since the rows have no completion."
            self.notes.append(Note("rule", message, "Use --train-on assistant."))

    def read(self, row: Row) -> Example:
        """Raises TokenizerError for a row that cannot be read."""
        example = example_of(row)
        if not self._has_template and shape_of(row) is Shape.ALPACA:
            assert isinstance(example, ChatExample)
            example = _as_plain_text(example.chat)
        return self.prepared(example)

    def prepared(self, example: Example) -> Example:
        """With an implicit prompt taken out, and EOS after each string that ends a sequence."""
        if isinstance(example, TextExample):
            return TextExample(self.with_eos(example.text))
        if isinstance(example, CompletionExample) and isinstance(example.completion, str):
            return replace(example, completion=self.with_eos(example.completion))
        if isinstance(example, PreferenceExample):
            if example.prompt is None:
                example = self.with_prompt(example)
                if example.prompt == ():
                    raise TokenizerError(
                        "has no 'prompt', and none can be taken from 'chosen' and 'rejected', "
                        "which must both start with the same message and then go on"
                    )
            if isinstance(example.chosen, str) and isinstance(example.rejected, str):
                chosen, rejected = self.with_eos(example.chosen), self.with_eos(example.rejected)
                return replace(example, chosen=chosen, rejected=rejected)
        return example

    def with_prompt(self, pair: PreferenceExample) -> PreferenceExample:
        """The prompt is the messages that both sides start with, or their shared whole words."""
        length = common_prefix_length(pair.chosen, pair.rejected)
        length = min(length, len(pair.chosen) - 1, len(pair.rejected) - 1)
        while isinstance(pair.chosen, str) and length > 0 and not _starts_gap(pair.chosen, length):
            length -= 1
        return split_pair(pair, max(0, length))

    def with_eos(self, text: str) -> str:
        """Append EOS, unless the text ends in a stop token or the post-processor adds one."""
        if self.eos is None or self._adds_eos or text.rstrip().endswith(self._stop_pieces):
            return text
        return text + self.eos

    @cached_property
    def _stop_pieces(self) -> tuple[str, ...]:
        return tuple(filter(None, [self.eos, *stop_tokens(self.encoder.pipeline)]))

    @cached_property
    def _adds_eos(self) -> bool:
        eos_id = self.encoder.pipeline.id_of(self.eos or "")
        return (
            self.add_special
            and eos_id is not None
            and [eos_id] == self.encoder.pipeline.layout(True)[-1:]
        )

    @cached_property
    def search(self) -> MarkerSearch | None:
        if self.markers is None:
            return None
        instruction, response = self.markers
        return MarkerSearch(
            Marker(self.marker_ids(response)),
            None if instruction is None else Marker(self.marker_ids(instruction)),
        )

    def marker_ids(self, marker: str) -> list[int]:
        if not (ids := self.encoder.encode(marker).ids):
            raise TokenizerError(f"the marker {quoted(marker)} is encoded as no tokens at all")
        return ids

    def label(self, row: Row, example: Example, drafts: Sequence[Draft]) -> LabelledRow:
        sequences = tuple(self.sequence(example, draft) for draft in drafts)
        if problem := self.problem(drafts, sequences):
            return LabelledRow(sequences, False, problem, example)
        return LabelledRow(sequences, self.is_dropped(drafts, sequences), None, example)

    def is_dropped(self, drafts: Sequence[Draft], sequences: Sequence[LabelledSequence]) -> bool:
        return False

    def problem(
        self, drafts: Sequence[Draft], sequences: Sequence[LabelledSequence]
    ) -> Problem | None:
        """What leaves the labels in doubt, and with them whether the row is dropped."""
        if sequences[0].rule not in ("assistant", "last"):
            return None
        reason = drafts[0].unknown_mask or drafts[-1].unknown_mask
        if drafts[0].prompt is None:
            reason = "the row has no roles or masks; --response-marker can find its answers"
        return Problem("mask-unknown", reason) if reason else None

    def sequence(self, example: Example, draft: Draft) -> LabelledSequence:
        rule, labels = self.labels(example, draft)
        limit, ids = self.options.length_limit, draft.ids
        is_cut = limit is not None and max(len(ids), len(labels)) > limit
        sequence = LabelledSequence(
            ids,
            labels,
            *((ids[:limit], labels[:limit]) if is_cut else (ids, labels)),
            rule,
            _answers(draft, labels),
            draft.encoded,
            draft.prompt,
            draft.prompt_end,
        )
        if rule == "markers" and self.search:
            sequence.markers = self.search.hits(ids)
        return sequence

    def labels(self, example: Example, draft: Draft) -> tuple[Rule, list[int]]:
        """The labels before truncation, and the rule that chose them."""
        ids, train_on = draft.ids, self.options.train_on
        if self.search:
            return "markers", self.marked(ids, self.own_labels(example, draft))
        if train_on == "all":
            return "all", ids
        if isinstance(example, IdsExample):
            return _given_labels(example, train_on)
        if draft.completion_start is not None:
            completion = completion_labels(draft)
            if train_on in (None, "completion") or draft.prompt is None:
                return "completion", completion
            if isinstance(example, PreferenceExample):
                ids = completion
        elif draft.prompt is None:
            return ("all", ids) if train_on is None else ("assistant", labels_within(ids, ()))
        if train_on in (None, "assistant"):
            return "assistant", labels_within(ids, (turn.tokens for turn in draft.turns))
        return "last", labels_within(ids, (turn.tokens for turn in _last_turn(draft)))

    def own_labels(self, example: Example, draft: Draft) -> list[int]:
        """The labels that the marker search then narrows."""
        if isinstance(example, IdsExample) and example.labels is not None:
            return example.labels
        is_asked = self.options.train_on == "completion" or isinstance(example, PreferenceExample)
        return completion_labels(draft) if is_asked else draft.ids

    def marked(self, ids: list[int], labels: list[int]) -> list[int]:
        assert self.search
        answers = self.search.answers(ids)
        return labels_within(labels, answers[-1:] if self.options.train_on == "last" else answers)


def _given_labels(example: IdsExample, train_on: TrainOn | None) -> tuple[Rule, list[int]]:
    """By the mask that `train_on` names if the row has that, else by its labels or other masks."""
    ids, labels = example.input_ids, example.labels
    masks = [example.completion_mask, example.assistant_masks]
    named = example.completion_mask if train_on == "completion" else example.assistant_masks
    if train_on is not None and named is not None:
        labels, masks = None, [named]
    if labels is None:
        if masks == [None, None] and train_on is not None:
            return "assistant", labels_within(ids, ())
        labels = masked(ids, [*masks, example.attention_mask])
        if masks == [None, None]:
            return "all", labels
    return "own", labels_within(
        labels, trained_ranges(labels)[-1:]
    ) if train_on == "last" else labels


def _as_plain_text(chat: Chat) -> CompletionExample:
    *earlier, last = chat.messages
    turns = (f"{_HEADINGS.get(each['role'], '')}{each['content']}\n\n" for each in earlier)
    return CompletionExample("".join(turns) + _HEADINGS["assistant"], last["content"])


def split_pair(pair: PreferenceExample, length: int) -> PreferenceExample:
    chosen, rejected = pair.chosen, pair.rejected
    return replace(pair, prompt=chosen[:length], chosen=chosen[length:], rejected=rejected[length:])


def labels_within(labels: list[int], ranges: Iterable[range]) -> list[int]:
    """The labels within the ranges, and -100 elsewhere."""
    kept = [IGNORED] * len(labels)
    for tokens in ranges:
        kept[tokens.start : tokens.stop] = labels[tokens.start : tokens.stop]
    return kept


def masked(ids: list[int], masks: Iterable[list[int] | None]) -> list[int]:
    """The ids where every mask is on, and -100 elsewhere. A short mask makes short labels."""
    for mask in masks:
        if mask is not None:
            ids = [id_ if bit else IGNORED for id_, bit in zip(ids, mask, strict=False)]
    return ids


def completion_labels(draft: Draft) -> list[int]:
    return labels_within(draft.ids, [range(draft.completion_start or 0, len(draft.ids))])


def trained_ranges(labels: list[int]) -> list[range]:
    """`[-100, 5, 6, -100]` gives `[range(1, 3)]`."""
    if IGNORED not in labels:
        return [range(len(labels))] if labels else []
    found, start = [], 0
    for is_ignored, group in groupby(labels, IGNORED.__eq__):
        end = start + len(list(group))
        if not is_ignored:
            found.append(range(start, end))
        start = end
    return found


def _starts_gap(text: str, index: int) -> bool:
    return text[index].isspace() and not text[index - 1].isspace()


def _last_turn(draft: Draft) -> Sequence[Answer]:
    """The spans of the last answer, which has several if it has several generation tags."""
    last = draft.turns[-1].message_index if draft.turns else None
    return draft.turns[-1:] if last is None else [t for t in draft.turns if t.message_index == last]


def _answers(draft: Draft, labels: list[int]) -> tuple[Answer, ...]:
    start, encoded = draft.completion_start, draft.encoded
    if start is None:
        if draft.prompt is not None:
            return draft.turns
        ranges = trained_ranges(labels)
    elif turns := tuple(turn for turn in draft.turns if turn.tokens.stop > start):
        return turns
    else:
        ranges = [range(start, len(draft.ids))]
    return tuple(Answer(each, encoded.byte_span(each) if encoded else None) for each in ranges)
