"""A chat's ids under each of two models, and the smallest chat on which they differ."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.base.memo import cached_on_owner
from toktrace.chat import Chat, ChatFailure, render_chats
from toktrace.chat.samples import SUITE
from toktrace.comparison.candidates import SIDES
from toktrace.comparison.pair import ModelPair
from toktrace.engines.base import EngineError, NoEngineError
from toktrace.engines.mistral_chat import MistralChatEngine, is_mistral_file
from toktrace.pipeline.declared import own_templates
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.pipeline.tokens import Tokens


class EncodedChat(NamedTuple):
    text: str
    """The prompt. For mistral-common, which has none, it is what its tokens spell."""
    tokens: Tokens


class RefusedChat(NamedTuple):
    reason: str
    is_past_limit: bool = False


class ChatEncoder:
    """One side's own way to encode a chat: mistral-common for its files, or else the template."""

    def __init__(self, pair: ModelPair, side: int) -> None:
        self.pipeline, self.spelling = pair.pipelines[side], pair.spellings[side]
        self.mistral: MistralChatEngine | None = None
        self.note: str | None = None
        other = pair.pipelines[1 - side]
        has_chats = other.origin.chat_templates or is_mistral_file(other)
        is_same_file = other.origin.path == self.pipeline.origin.path
        if is_mistral_file(self.pipeline) and has_chats and not is_same_file:
            try:
                self.mistral = MistralChatEngine(self.pipeline)
            except (EngineError, NoEngineError) as error:
                self.note = f"mistral-common did not encode {SIDES[side]}'s chats, since {error}."
            else:
                self.note = (
                    f"{SIDES[side]}'s chats are encoded by {self.mistral.label}, with no template."
                )

    def encode(self, chat: Chat) -> EncodedChat | RefusedChat:
        """Encode a chat as `apply_chat_template` does, without the post-processor."""
        checkpoint()
        try:
            if self.mistral:
                return self._spelled(self.mistral.encode(chat.messages, chat.variables))
            (prompt,) = render_chats(self.pipeline, [chat], masks=False)
            if isinstance(prompt, ChatFailure):
                return RefusedChat(prompt.description, prompt.kind == "limit")
            return EncodedChat(prompt.text, self.pipeline.tokenize(prompt.text, TEXT_ONLY))
        except TokenizerError as error:
            return RefusedChat(str(error))

    def _spelled(self, ids: list[int]) -> EncodedChat:
        parts = list(map(self.spelling.bytes_of, ids))
        spans = pairwise(accumulate(map(len, parts), initial=0))
        text = b"".join(parts).decode(errors="replace")
        return EncodedChat(text, Tokens(ids, list(spans), self.pipeline.piece))


@cached_on_owner
def chat_encoders(pair: ModelPair) -> tuple[ChatEncoder, ChatEncoder]:
    return ChatEncoder(pair, 0), ChatEncoder(pair, 1)


class SuiteResult(NamedTuple):
    chat_count: int
    """How many sample chats both encoded, up to the one that differs."""
    chat: Chat | None = None
    """The smallest that differs, from which no message or argument can be taken."""
    ids: tuple[list[int] | None, list[int] | None] = (None, None)


def try_suite(pair: ModelPair) -> SuiteResult | None:
    """Encode the sample chats with both, and shrink the first that differs.

    A chat that only one side accepts counts only if no other differs. The result is None unless
    both can encode chats.
    """
    encoders = chat_encoders(pair)
    if not all(each.mistral or "default" in own_templates(each.pipeline) for each in encoders):
        return None

    def ids_of(chat: Chat) -> list[list[int] | None]:
        outcomes = [each.encode(chat) for each in encoders]
        if any(isinstance(each, RefusedChat) and each.is_past_limit for each in outcomes):
            raise TimeoutError  # Every further chat could take seconds to fail.
        return [None if isinstance(each, RefusedChat) else each.tokens.ids for each in outcomes]

    def differs_alike(ids: list[list[int] | None], like: list[list[int] | None]) -> bool:
        return ids[0] != ids[1] and [x is None for x in ids] == [x is None for x in like]

    count, found = 0, None
    try:
        for sample in SUITE:
            ids = ids_of(sample.chat)
            count += None not in ids
            # mistral-common checks a request far more strictly than any template means to.
            is_excused = any(x is None and e.mistral for x, e in zip(ids, encoders, strict=True))
            if ids[0] != ids[1] and not is_excused and (found is None or None not in ids):
                found = sample.chat, ids
                if None not in ids:
                    break
        if found is None:
            return SuiteResult(count) if count else None
        chat, ids = found
        while smaller := next((c for c in _smaller(chat) if differs_alike(ids_of(c), ids)), None):
            chat, ids = smaller, ids_of(smaller)
    except TimeoutError:
        return None
    return SuiteResult(count, chat, (ids[0], ids[1]))


def _smaller(chat: Chat) -> Iterator[Chat]:
    """Yield the chat without its last message, its system message or one argument."""
    messages, variables = chat.messages, chat.variables
    if len(messages) > 1:
        yield Chat(messages[:-1], variables)
    if len(messages) > 1 and messages[0]["role"] == "system":
        yield Chat(messages[1:], variables)
    for name in variables:
        yield Chat(messages, {key: value for key, value in variables.items() if key != name})
