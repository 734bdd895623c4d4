"""A template and the chats that it is tried on, each rendered and encoded once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from toktrace.base.cancellation import checkpoint
from toktrace.chat import Chat, ChatFailure, Prompt, render_chats, template_for
from toktrace.chat.editing import (
    each_message,
    in_parts,
    new_message,
    with_message,
    with_text_arguments,
    with_variables,
)
from toktrace.chat.samples import EXCHANGE, SUITE, TOOL_USE, Feature, SampleChat
from toktrace.doctor.finding import FixKind, Severity
from toktrace.doctor.subject import Options, Subject
from toktrace.pipeline.flags import TEXT_ONLY
from toktrace.pipeline.tokens import Tokens

_SKIPPED = ChatFailure("input", "an earlier chat ran past a limit")


@dataclass(frozen=True)
class Observation:
    """A finding as one chat shows it. Those of one code, severity and `kind` are reported once."""

    code: str
    severity: Severity
    message: str
    fix: str
    chat: Chat
    topic: str = ""
    """How it is listed under another one: "The same goes for ..."."""
    kind: object = None
    line: int | None = None
    place: tuple[Prompt, int] | None = None
    """A byte of a prompt, whose line of the template is looked up if this is reported."""
    tokens: Sequence[str] = ()
    ids: Sequence[int] = ()
    settings: Sequence[str] = ()
    options: Options | None = None
    fix_kind: FixKind = "guess"


class ChatRenderer:
    """Renders and encodes chats with one template, and keeps each result.

    `template` is a name or a source. With a `chat`, that alone is tried, and not the suite.
    """

    def __init__(
        self, subject: Subject, template: str | None = None, chat: Chat | None = None
    ) -> None:
        self.subject, self.pipeline, self.template = subject, subject.pipeline, template
        self._given = chat
        self._outcomes: dict[str, Prompt | ChatFailure] = {}
        self._tokens: dict[str, Tokens] = {}
        self._is_past_limit = False

    @property
    def has_given_chat(self) -> bool:
        return self._given is not None

    def outcome(self, chat: Chat) -> Prompt | ChatFailure:
        if (key := repr(chat)) not in self._outcomes:
            if self._is_past_limit:  # Each further chat could take seconds to fail.
                return _SKIPPED
            checkpoint()
            (found,) = render_chats(self.pipeline, [self._with_template(chat)], masks=False)
            self._is_past_limit = isinstance(found, ChatFailure) and found.kind == "limit"
            self._outcomes[key] = found
        return self._outcomes[key]

    def prompt(self, chat: Chat) -> Prompt | None:
        found = self.outcome(chat)
        return found if isinstance(found, Prompt) else None

    def tokens(self, text: str) -> Tokens:
        """Encode a prompt as `apply_chat_template` does, without the post-processor."""
        if text not in self._tokens:
            self._tokens[text] = self.pipeline.tokenize(text, TEXT_ONLY)
        return self._tokens[text]

    def source(self, chat: Chat) -> str:
        return template_for(self.pipeline, self._with_template(chat))

    def _with_template(self, chat: Chat) -> Chat:
        return chat if self.template is None else with_variables(chat, chat_template=self.template)

    @cached_property
    def samples(self) -> list[SampleChat]:
        if self._given is not None:
            return [SampleChat("this chat", self._given)]
        return [
            sample._replace(chat=self.adapted(sample.chat))
            for sample in SUITE
            # Of what a template is not written for, only tools and parts are often sent to it.
            if self.is_supported(sample)
            or not (sample.is_unusual or sample.feature is Feature.REASONING)
        ]

    def rendered(self) -> Iterator[tuple[SampleChat, Prompt]]:
        return ((each, prompt) for each in self.samples if (prompt := self.prompt(each.chat)))

    def is_supported(self, sample: SampleChat) -> bool:
        return sample.feature is None or sample.feature.is_read_by(self.source(sample.chat))

    def excuse(self, chat: Chat, *features: Feature | None) -> str:
        """The sentence that opens a finding on what the template does not mean to take."""
        lacking = (f for f in features if f and not f.is_read_by(self.source(chat)))
        return next((f"The template is not written for {each.label}. " for each in lacking), "")

    def severity(self, sample: SampleChat) -> Severity:
        """A warning on a usual chat of a kind that the template supports, and else a note."""
        return "warning" if self.is_supported(sample) and not sample.is_unusual else "note"

    def adapted(self, chat: Chat) -> Chat:
        """The chat in the form that the template reads: content in parts, or arguments as text."""
        chat = each_message(chat, in_parts) if self.needs_parts else chat
        return each_message(chat, with_text_arguments) if self._needs_text_arguments else chat

    @cached_property
    def needs_parts(self) -> bool:
        """Whether the template reads content only as a list of parts, as multimodal ones may."""

        def reads_answer(*chats: Chat) -> bool:
            first, second = map(self.prompt, chats)
            return first is not None and second is not None and first.text != second.text

        chats = EXCHANGE.chat, with_message(EXCHANGE.chat, 1, new_message("assistant", "No."))
        listed = (each_message(chat, in_parts) for chat in chats)
        return not reads_answer(*chats) and reads_answer(*listed)

    @cached_property
    def _needs_text_arguments(self) -> bool:
        as_text = each_message(TOOL_USE.chat, with_text_arguments)
        return self.prompt(TOOL_USE.chat) is None and self.prompt(as_text) is not None


def message_label(chat: Chat, index: int) -> str:
    return f"message {index + 1} ({chat.messages[index].get('role')})"
