"""What `doctor --fix -o NEW.jinja` changed in the chat template, and what its tags mark."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from toktrace.base.wording import counted, quoted
from toktrace.report.blocks import CAUTION, PASS, Block, Fields, Paragraph, Passage, Section, dim

if TYPE_CHECKING:
    from toktrace.chat import Prompt
    from toktrace.doctor.tagging import Tagging

_MAX_STRETCH_CHARS = 400


def tagging_report(tagging: Tagging, path: Path) -> Iterator[Block]:
    if tagging.source is None:
        outcome = f"Nothing was saved, since the template cannot be tagged: {tagging.reason}."
        if tagging.is_tagged_already:
            outcome = "Nothing was saved, since the template has generation tags already."
        yield Paragraph(outcome, CAUTION if tagging.has_failed else PASS)
        return
    yield Section("Changes", [Passage(tagging.patch)])
    if tagging.example:
        rows = [
            ("trained" if is_trained else dim("masked"), shown if is_trained else dim(shown))
            for is_trained, text in _stretches(tagging.example)
            if text and (shown := quoted(text, _MAX_STRETCH_CHARS))
        ]
        yield Section("What the tags mark", [Fields(rows)])
    saved = (
        f"Saved {path} with generation tags. On {counted(tagging.chats_checked, 'chat')} it "
        "renders the same text as the original, and marks just what the assistant writes."
    )
    use = "Set tokenizer.chat_template to its text, or save it as the model's chat_template.jinja."
    yield Section("", [Paragraph(saved, PASS), Paragraph(dim(use), "  ")])


def tagging_document(tagging: Tagging, path: Path) -> dict[str, Any]:
    return {
        "saved": None if tagging.source is None else str(path),
        "reason": tagging.reason,
        "chats_checked": tagging.chats_checked,
        "patch": tagging.patch,
    }


def _stretches(prompt: Prompt) -> Iterator[tuple[bool, str]]:
    position = 0
    for (start, end), _ in prompt.mask.spans if prompt.mask else ():
        yield False, prompt.data[position:start].decode()
        yield True, prompt.data[start:end].decode()
        position = end
    yield False, prompt.data[position:].decode()
