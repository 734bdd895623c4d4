"""Whether the ids of a text depend on the version of llama.cpp that runs a GGUF."""

from __future__ import annotations

from collections.abc import Iterator

from toktrace.base.wording import listed
from toktrace.doctor.codes import report
from toktrace.doctor.file_checks.llama_cpp import UPDATE_ADVICE, gguf_origin
from toktrace.doctor.finding import Finding
from toktrace.doctor.text_checks.context import TextContext


def text_changed_since_b9222(context: TextContext) -> Iterator[Finding]:
    if gguf_origin(context.subject) is None:
        return
    from toktrace.formats.gguf import b9222, keys

    if changes := b9222.changes_in_text(context.subject.pipeline, context.text, context.flags):
        yield report(
            "gguf-pre-changed",
            "llama.cpp b9222 gives this text other ids: it "
            f"{listed(change.behavior for change in changes)}.",
            UPDATE_ADVICE.format(commit=keys.COMMIT),
            settings=dict.fromkeys(change.key for change in changes),
        )
