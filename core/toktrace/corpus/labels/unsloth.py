"""The rules of unsloth-zoo 2026.10.9: `sft_prepare_dataset`, then `train_on_responses_only`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import quoted
from toktrace.corpus.labels.drafts import Draft
from toktrace.corpus.labels.labelled import LabelledSequence, Note, Problem, Rule
from toktrace.corpus.labels.markers import MarkerSearch
from toktrace.corpus.labels.options import TRAINER_VERSIONS, LabelOptions
from toktrace.corpus.labels.rules import Rules, labels_within, masked
from toktrace.corpus.labels.unsloth_markers import detect_markers, marker_search, stable_marker
from toktrace.corpus.rows import Row
from toktrace.corpus.shapes import (
    Example,
    IdsExample,
    Shape,
    TextExample,
    shape_of,
)
from toktrace.pipeline.pipeline import Pipeline

_UNSLOTH = TRAINER_VERSIONS["unsloth"]


class UnslothRules(Rules):
    def __init__(self, pipeline: Pipeline, options: LabelOptions, first_row: Row) -> None:
        super().__init__(pipeline, options, first_row)
        shape, first = shape_of(first_row), first_row.data
        if shape is Shape.PREFERENCE:
            raise TokenizerError(
                "unsloth's marker search is not for chosen/rejected rows, which it hands to TRL's "
                "DPOTrainer: use --trainer trl"
            )
        text = first.get("prompt" if shape is Shape.PROMPT_COMPLETION else "text")
        self.add_special &= not self._sees_bos(text if isinstance(text, str) else "")
        self._undetected: str | None = None
        is_plain_completion = shape is Shape.PROMPT_COMPLETION and isinstance(text, str)
        default = "completion" if is_plain_completion else "assistant"
        if self.markers is None and (options.train_on or default) in ("assistant", "last"):
            self._detect_markers()
        self.note_missing_completion(shape, first)
        if shape is Shape.ALPACA and self.encoder.pipeline.origin.chat_templates:
            message = (
                "unsloth leaves the formatting of Alpaca rows to you. The labels are those of "
                "the rows as chats."
            )
            self.notes.append(Note("rule", message, "Audit the formatted 'text' if it differs."))

    def _sees_bos(self, first_text: str) -> bool:
        """Whether unsloth finds BOS in the text or the template, and so adds no special tokens."""
        origin = self.encoder.pipeline.origin
        bos, templates = origin.named_tokens.get("bos_token"), origin.chat_templates
        template = templates.get("default", "") if len(templates) == 1 else ""
        return bos is not None and (first_text.startswith(bos) or bos in template)

    def _detect_markers(self) -> None:
        try:
            self.markers = instruction, response = detect_markers(self.encoder)
        except TokenizerError as error:
            self._undetected = f"unsloth cannot detect the markers, since {error}"
            fix = "Give it instruction_part and response_part, and give them here as "
            fix += "--instruction-marker and --response-marker."
            self.notes.append(Note("trainer-raises", f"{self._undetected}, so it raises.", fix))
            return
        message = (
            f"{_UNSLOTH} detects the instruction marker {quoted(instruction)} and the response "
            f"marker {quoted(response)}."
        )
        self.notes.append(Note("markers-detected", message))

    @cached_property
    def search(self) -> MarkerSearch | None:
        if self.markers is None:
            return None
        instruction, response = (
            stable_marker(self.encoder, text, self.marker_ids(text))
            for text in filter(None, self.markers)
        )
        return marker_search(self.encoder, instruction, response)

    def prepared(self, example: Example) -> Example:
        """Unlike TRL, it adds no EOS to a text."""
        return example if isinstance(example, TextExample) else super().prepared(example)

    def with_eos(self, text: str) -> str:
        return text if self.eos is None or text.endswith(self.eos) else text + self.eos

    def labels(self, example: Example, draft: Draft) -> tuple[Rule, list[int]]:
        if self._undetected:
            return "markers", labels_within(draft.ids, ())
        labels = self.own_labels(example, draft)
        if self.search:
            return "markers", self.marked(draft.ids, labels)
        if labels is draft.ids:
            return "all", labels
        return "own" if isinstance(example, IdsExample) else "completion", labels

    def own_labels(self, example: Example, draft: Draft) -> list[int]:
        train_on = self.options.train_on
        if isinstance(example, IdsExample):
            completion = example.completion_mask if train_on == "completion" else None
            masks = [completion, example.assistant_masks]
            return masked(draft.ids, masks) if example.labels is None else example.labels
        if draft.prompt_end is None or train_on == "all":
            return draft.ids
        # It counts the prompt's own ids, whether or not the whole row starts with them.
        return labels_within(draft.ids, [range(len(draft.prompt_end.encoded.ids), len(draft.ids))])

    def sequence(self, example: Example, draft: Draft) -> LabelledSequence:
        """Truncate first and search for markers second, so a cut can change earlier labels."""
        sequence = super().sequence(example, draft)
        if not sequence.is_cut:
            return sequence
        length = len(sequence.input_ids)
        labels = self.own_labels(example, draft)[:length]
        if isinstance(example, TextExample):
            labels = sequence.input_ids = self._truncated_text(draft, length)
        if self.search:
            sequence.labels = self.marked(sequence.input_ids, labels)
        elif not self._undetected:
            sequence.labels = labels
        return sequence

    def _truncated_text(self, draft: Draft, length: int) -> list[int]:
        """The tokenizer cuts a text, on its `truncation_side`, and keeps its special tokens."""
        assert draft.encoded
        ids, own, extra = draft.ids, draft.encoded.own, len(draft.ids) - length
        if extra > len(own):
            return ids
        start = own.start if self.encoder.truncates_left else own.stop - extra
        return ids[:start] + ids[start + extra :]

    def problem(
        self, drafts: Sequence[Draft], sequences: Sequence[LabelledSequence]
    ) -> Problem | None:
        if self._undetected:
            return Problem("mask-unknown", self._undetected)
        if self.search and len(sequences[0].full_labels) != len(sequences[0].full_ids):
            cause = "the labels are not as many as the ids"
            return Problem("trainer-raises", f"{_UNSLOTH} raises: {cause}")
        return None

    def is_dropped(self, drafts: Sequence[Draft], sequences: Sequence[LabelledSequence]) -> bool:
        """`_filter_fully_masked`, which raises if it would leave no row."""
        return self.search is not None and not sequences[0].trained_count
