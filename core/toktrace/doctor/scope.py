"""What the doctor looked at and what it did not, so that a verdict claims no more than that."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from toktrace.base.wording import counted
from toktrace.doctor.file_checks.embeddings import embeddings_at_hand
from toktrace.doctor.length_limits import declared_limits
from toktrace.doctor.subject import CONFIG, SELF_CONTAINED_FORMATS
from toktrace.pipeline.config_keys import processor_key
from toktrace.pipeline.declared import own_templates, processor_template
from toktrace.pipeline.pipeline import Pipeline
from toktrace.weights.tensors import Embeddings

if TYPE_CHECKING:
    from toktrace.chat import Chat


class Scope(NamedTuple):
    checked: list[str]
    not_checked: list[str]


def scope(pipeline: Pipeline, *, has_text: bool, chat: Chat | None = None) -> Scope:
    """List what was checked and what was not. A `chat` without a text did not render."""
    origin = pipeline.origin
    checked, not_checked = [f"the stages and vocabulary ({counted(pipeline.size, 'token')})"], []
    if origin.format in SELF_CONTAINED_FORMATS:
        not_checked += ["the configs beside it"] if origin.configs else []
    else:
        checked += origin.configs
        if CONFIG not in origin.configs:
            not_checked.append(f"how transformers loads it (no {CONFIG} was read)")
    if count := len(origin.chat_templates):
        templates = "the chat template" if count == 1 else counted(count, "chat template")
        checked.append(f"{templates} on sample chats")
    if processor_template(pipeline) != own_templates(pipeline).get("default"):
        not_checked.append(f"the processor's own template in {processor_key(origin.configs).file}")
    if chat is not None:
        from toktrace.doctor.chat_checks import examined_count

        count = examined_count(chat) if has_text else len(chat.messages)
        if count < len(chat.messages):
            not_checked.append(f"what the template does to this chat after message {count}")
        else:
            checked.append("what it does to this chat")
    if not has_text:
        not_checked.append("this chat's tokens" if chat else "any text of yours")
    elif limits := declared_limits(origin):
        checked.append(f"this text (against a limit of {counted(limits[0].tokens, 'token')})")
    else:
        checked.append("this text")
        not_checked.append("the text's length (no limit is declared)")
    if isinstance(found := embeddings_at_hand(pipeline), Embeddings) and found.input:
        checked.append(f"the size of the embedding matrix ({found.input.row_count:,} rows)")
        return Scope(checked, [*not_checked, "untrained tokens (vocab --only untrained)"])
    return Scope(checked, [*not_checked, "the model's weights"])
