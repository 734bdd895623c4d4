"""The rules of TRL 1.20.0: `_prepare_dataset` of `SFTTrainer`, and of `DPOTrainer` for pairs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeGuard

from toktrace.base.errors import TokenizerError
from toktrace.base.sequences import common_prefix_length
from toktrace.chat import Chat
from toktrace.corpus.labels.drafts import Draft
from toktrace.corpus.labels.labelled import LabelledRow, LabelledSequence, Note, Problem, Rule
from toktrace.corpus.labels.options import TRAINER_VERSIONS, LabelOptions
from toktrace.corpus.labels.rules import (
    Rules,
    completion_labels,
    labels_within,
    masked,
    split_pair,
)
from toktrace.corpus.labels.trl_templates import training_template
from toktrace.corpus.rows import Row
from toktrace.corpus.shapes import (
    ChatExample,
    CompletionExample,
    Example,
    IdsExample,
    PreferenceExample,
    Shape,
    example_of,
    shape_of,
    template_variables,
)
from toktrace.pipeline.pipeline import Pipeline

_TRL = TRAINER_VERSIONS["trl"]
_CHAT_COLUMNS = ("prompt", "chosen", "rejected", "completion", "messages")
_ARGUMENTS = "chat_template_kwargs"
_STAND_IN = "The labels are those that it would make once that is done."


class TrlRules(Rules):
    def __init__(self, pipeline: Pipeline, options: LabelOptions, first_row: Row) -> None:
        super().__init__(pipeline, options, first_row)
        first = self._first = first_row.data
        self._shape, refusal = _shape(first)
        if refusal:
            self._raises(*refusal)
        shape = self._shape or shape_of(first_row)
        self._is_dpo = shape is Shape.PREFERENCE
        self._assistant_only = options.train_on == "assistant" and not self._is_dpo
        self._completion_only = options.train_on == "completion" or (
            options.train_on != "all"
            and (shape is Shape.PROMPT_COMPLETION or {"prompt", "completion"} <= first.keys())
        )
        is_chat = any(_is_chat(first.get(name)) for name in _CHAT_COLUMNS)
        if self._shape not in (None, Shape.IDS, Shape.SHAREGPT) and not is_chat and not self.eos:
            self._raises("the tokenizer has no eos_token to add", "Set eos_token in SFTConfig.")
        if self._is_dpo and options.train_on not in (None, "completion"):
            message = (
                f"{_TRL}'s DPOTrainer always trains the completions, whatever --train-on says."
            )
            self.notes.append(Note("rule", message))
        self.note_missing_completion(shape, first)
        self._trained_space = b""
        if self._assistant_only:
            self._prepare_assistant_only(is_chat)

    def _raises(self, cause: str, fix: str) -> None:
        self.notes.append(Note("trainer-raises", f"{_TRL} raises: {cause}.", f"{fix} {_STAND_IN}"))

    def _prepare_assistant_only(self, is_chat: bool) -> None:
        """What `SFTTrainer.__init__` checks and swaps for `assistant_only_loss`."""
        if self._shape is Shape.SHAREGPT:
            self._shape = None
            self._raises(
                "assistant_only_loss does not take ShareGPT's conversations",
                "Convert them to messages, with the roles user and assistant.",
            )
        elif self._shape is not None and not is_chat:
            self._raises("assistant_only_loss is only for rows of messages", "Turn it off.")
            return
        pipeline = self.encoder.pipeline
        source, note, space = training_template(pipeline.origin.chat_templates.get("default"))
        self.encoder, self._trained_space = self.encoder_with(pipeline, source), space.encode()
        self.notes += [note] if note else []

    def read(self, row: Row) -> Example:
        if self._shape is None:
            return super().read(row)
        data = row.data
        if self._shape is Shape.SHAREGPT:
            return ChatExample(Chat(_renamed(row), _variables(data)))
        example = example_of(row, self._shape)
        if isinstance(example, ChatExample):
            return ChatExample(Chat(example.chat.messages, _variables(data)))
        if isinstance(example, CompletionExample | PreferenceExample):
            example = replace(example, variables=_variables(data))
        if isinstance(example, PreferenceExample) and "prompt" not in self._first:
            example = replace(example, prompt=None)
        if isinstance(example, CompletionExample) and isinstance(text := data.get("text"), str):
            # `add_eos` ends the text instead, though the text is then not used.
            return example if self.with_eos(text) != text else self.prepared(example)
        return self.prepared(example)

    def with_eos(self, text: str) -> str:
        return text if self.eos is None or text.endswith(self.eos) else text + self.eos

    def with_prompt(self, pair: PreferenceExample) -> PreferenceExample:
        """`extract_prompt`: up to the first difference, less one space before it."""
        length = common_prefix_length(pair.chosen, pair.rejected)
        if not (shortest := min(len(pair.chosen), len(pair.rejected))):
            raise TokenizerError("has no prompt, and an empty side from which to take one")
        is_shortened = length == shortest or pair.chosen[length - 1] == " "
        return split_pair(pair, length - 1 if is_shortened else length)

    def labels(self, example: Example, draft: Draft) -> tuple[Rule, list[int]]:
        if isinstance(example, IdsExample):
            if example.labels is not None:
                return "own", example.labels
            completion = example.completion_mask if self._completion_only else None
            masks = [mask for mask in (completion, example.assistant_masks) if mask is not None]
            return "own" if masks else "all", masked(draft.ids, masks)
        rule: Rule = "all"
        labels = draft.ids
        if draft.completion_start is not None and (self._completion_only or self._is_dpo):
            rule, labels = "completion", completion_labels(draft)
        if self._assistant_only and draft.prompt is not None:
            rule, labels = "assistant", labels_within(labels, self._assistant_tokens(draft))
        return rule, labels

    def _assistant_tokens(self, draft: Draft) -> Iterator[range]:
        encoded, space = draft.encoded, self._trained_space
        for tokens, span, _ in draft.turns:
            yield tokens
            if space and encoded and span and encoded.data.startswith(space, span[1]):
                yield self.encoder.masked_tokens(encoded, (span[1], span[1] + len(space)))

    def label(self, row: Row, example: Example, drafts: Sequence[Draft]) -> LabelledRow:
        labelled = super().label(row, example, drafts)
        is_tokenized_here = self._shape not in (None, Shape.IDS)
        if is_tokenized_here and not self._is_dpo and _is_ids(own := row.data.get("labels")):
            (sequence,) = labelled.sequences  # A `labels` column is kept, even beside a text.
            sequence.rule, sequence.full_labels = "own", own
            sequence.labels = own[: self.options.length_limit]
            labelled.dropped = not sequence.trained_count
        if labelled.problem is None and (cause := self._row_refusal(row.data, drafts[0])):
            labelled.problem = Problem("trainer-raises", f"{_TRL} raises: {cause}")
        return labelled

    def _row_refusal(self, data: Mapping[str, Any], draft: Draft) -> str | None:
        if self._assistant_only and draft.prompt and not any(turn.tokens for turn in draft.turns):
            return "assistant_only_loss is on, and the row has no assistant tokens"
        if self._shape in (None, Shape.IDS):
            return None
        # `datasets` gives null for a column that a row lacks.
        both = data, self._first
        if any(_ARGUMENTS in each for each in both) and not all(
            isinstance(each.get(_ARGUMENTS), Mapping) for each in both
        ):
            return f"{_ARGUMENTS} must be an object in every row if any row has it"
        if "labels" in data and not self._is_dpo and not _is_ids(data["labels"]):
            return "it keeps a 'labels' column, which here is not a list of ids"
        return None

    def is_dropped(self, drafts: Sequence[Draft], sequences: Sequence[LabelledSequence]) -> bool:
        if self._is_dpo:
            return (drafts[0].completion_start or 0) >= (self.options.length_limit or 0)
        return not sequences[0].trained_count


def _is_ids(value: object) -> TypeGuard[list[int]]:
    return isinstance(value, list) and set(map(type, value)) <= {int}


def _starts_with(value: object, *keys: str) -> bool:
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, Mapping) and all(key in first for key in keys)


def _is_chat(value: object) -> bool:
    return _starts_with(value, "role")


def _shape(first: Mapping[str, Any]) -> tuple[Shape | None, tuple[str, str] | None]:
    """The shape that TRL reads every row in, or else why it raises and what to do."""
    if "input_ids" in first:
        return Shape.IDS, None
    if "chosen" in first and "rejected" in first:
        return _split_shape(first, Shape.PREFERENCE, "prompt", "chosen", "rejected")
    if "prompt" in first and "completion" in first:
        return _split_shape(first, Shape.PROMPT_COMPLETION, "prompt", "completion")
    if "prompt" in first:
        cause = "it takes any row with a 'prompt' for prompt/completion, and finds no 'completion'"
        return None, (cause, "Remove the 'prompt' column.")
    if _starts_with(first.get("conversations"), "from", "value"):
        return Shape.SHAREGPT, None
    if _is_chat(first.get("messages")):
        return Shape.MESSAGES, None
    if "text" in first:
        return Shape.TEXT, None
    return None, (
        "the rows have no 'text', and no 'messages' that is a list with roles",
        "Convert them to 'messages' or 'text', or to 'prompt' and 'completion'.",
    )


def _split_shape(
    first: Mapping[str, Any], shape: Shape, *names: str
) -> tuple[Shape | None, tuple[str, str] | None]:
    parts = [first[name] for name in names if name in first]
    if all(map(_is_chat, parts)) or all(isinstance(part, str) for part in parts):
        return shape, None
    cause = f"{', '.join(names)} must all be text, or all be lists of messages with roles"
    return None, (cause, "Convert them, or remove a 'prompt' that the answers repeat.")


def _renamed(row: Row) -> tuple[Mapping[str, Any], ...]:
    """`maybe_convert_to_chatml` renames the keys `from` and `value`, but not `human` and `gpt`."""
    example_of(row, Shape.SHAREGPT)
    names = {"from": "role", "value": "content"}
    messages = row.data.get("conversations")
    if not isinstance(messages, list):
        raise TokenizerError("'conversations' is not a list")
    return tuple({names.get(key, key): value for key, value in m.items()} for m in messages)


def _variables(data: Mapping[str, Any]) -> dict[str, Any]:
    """The template's variables from the two columns that TRL passes on. No tools is None."""
    names = ("tools", _ARGUMENTS)
    variables = template_variables(
        {name: data[name] for name in names if data.get(name) is not None}
    )
    return {**variables, "tools": None} if variables.get("tools") == [] else variables
