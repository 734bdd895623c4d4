"""Running the checks: those of a tokenizer's files, and those of one text."""

from __future__ import annotations

from toktrace.doctor.finding import Finding
from toktrace.pipeline.pipeline import Pipeline


def file_findings(pipeline: Pipeline) -> list[Finding]:
    """What shows without a text, worst first. It may take seconds, once for each pipeline."""
    if pipeline.truncation is None:
        return []
    message = f"The file stores truncation with max_length {pipeline.truncation.max_length}."
    fix = "Set truncation to null."
    return [Finding("stored-truncation", "warning", message, fix, options={"truncation": None})]


def text_findings(
    pipeline: Pipeline, text: str, add_special: bool = True, parse_special: bool = True
) -> list[Finding]:
    """What shows in this text, worst first."""
    at = text.encode().find(0)
    if at < 0:
        return []
    message, fix = "The text holds a NUL.", "Pass the text with its length."
    return [Finding("nul-in-text", "warning", message, fix, byte_spans=((at, at + 1),))]


def findings(
    pipeline: Pipeline,
    text: str | None = None,
    add_special: bool = True,
    parse_special: bool = True,
) -> list[Finding]:
    """Both kinds together, worst first."""
    of_text = [] if text is None else text_findings(pipeline, text, add_special, parse_special)
    return [*file_findings(pipeline), *of_text]
