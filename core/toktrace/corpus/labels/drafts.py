"""Render and encode a batch of examples: everything about a row but the choice of its labels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.base.sequences import common_prefix_length
from toktrace.chat import Chat, ChatFailure, Prompt, render_chats
from toktrace.corpus.labels.encoded import TrainingEncoder, TrainingText
from toktrace.corpus.labels.labelled import Answer, Problem, PromptEnd
from toktrace.corpus.shapes import (
    ChatExample,
    CompletionExample,
    Example,
    IdsExample,
    Messages,
    TextExample,
)

_Source = str | Chat


@dataclass(slots=True)
class Draft:
    """One sequence of a row, before it has labels."""

    ids: list[int]
    encoded: TrainingText | None = None
    prompt: Prompt | None = None
    turns: tuple[Answer, ...] = ()
    """The assistant's turns, if it is a chat."""
    prompt_end: PromptEnd | None = None
    completion_start: int | None = None
    """Where the prompt's own ids end or stop being a prefix; of a pair, of either side."""

    @property
    def unknown_mask(self) -> str | None:
        """Why the assistant's turns cannot be found, if so."""
        mask = self.prompt and self.prompt.mask
        return mask.reason if mask and mask.source == "unknown" else None


def draft_examples(
    encoder: TrainingEncoder, examples: Sequence[Example], *, add_special: bool
) -> Iterator[list[Draft] | Problem]:
    """Encode each example. `add_special` is for strings only, as in `apply_chat_template`."""
    sources = list(map(_sources, examples))
    prompts = _rendered(encoder, [prompt for prompt, _ in sources], masks=False)
    wholes = _rendered(encoder, [whole for _, each in sources for whole in each], masks=True)
    for example, (_, own) in zip(examples, sources, strict=True):
        checkpoint()
        prompt, texts = next(prompts), [next(wholes) for _ in own]
        if isinstance(example, IdsExample):
            yield [Draft(example.input_ids)]
        elif failure := next((t for t in (*texts, prompt) if isinstance(t, ChatFailure)), None):
            yield Problem("template", failure.description, failure)
        else:
            try:
                yield _drafts(encoder, prompt, texts, add_special)
            except TokenizerError as error:
                yield Problem("unencodable", str(error))


def _sources(example: Example) -> tuple[_Source | None, list[_Source]]:
    """The prompt alone, if the row has one, and each whole sequence."""
    if isinstance(example, IdsExample):
        return None, []
    if isinstance(example, TextExample):
        return None, [example.text]
    if isinstance(example, ChatExample):
        return None, [example.chat]
    prompt = example.prompt or ()
    endings: list[str | Messages] = (
        [example.completion]
        if isinstance(example, CompletionExample)
        else [example.chosen, example.rejected]
    )
    if isinstance(example.prompt, str):
        return example.prompt, [f"{example.prompt}{ending}" for ending in endings]
    assert not isinstance(prompt, str)
    variables = example.variables
    wholes: list[_Source] = [
        Chat(prompt + ending, variables) for ending in endings if not isinstance(ending, str)
    ]
    return Chat(prompt, {**variables, "add_generation_prompt": True}), wholes


def _rendered(
    encoder: TrainingEncoder, sources: Sequence[_Source | None], *, masks: bool
) -> Iterator[str | Prompt | ChatFailure | None]:
    chats = [source for source in sources if isinstance(source, Chat)]
    rendered = iter(render_chats(encoder.pipeline, chats, masks=masks) if chats else ())
    return (next(rendered) if isinstance(source, Chat) else source for source in sources)


def _drafts(
    encoder: TrainingEncoder, prompt: object, texts: Sequence[object], add_special: bool
) -> list[Draft]:
    def encode(source: object) -> TrainingText:
        if isinstance(source, Prompt):
            return encoder.encode(source.text)
        return encoder.encode(str(source), add_special=add_special)

    drafts = []
    for source in texts:
        encoded = encode(source)
        drafts.append(draft := Draft(encoded.ids, encoded))
        if isinstance(source, Prompt):
            draft.prompt = source
            draft.turns = tuple(
                Answer(encoder.masked_tokens(encoded, byte_span), byte_span, message_index)
                for byte_span, message_index in (source.mask.spans if source.mask else ())
            )
    if prompt is not None:
        alone = encode(prompt)
        shared = [common_prefix_length(alone.ids, draft.ids) for draft in drafts]
        for draft, length in zip(drafts, shared, strict=True):
            draft.prompt_end, draft.completion_start = PromptEnd(alone, length), min(shared)
    return drafts
