"""Run the checks of a tokenizer's files and of one text, and merge their findings."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import replace
from heapq import merge
from itertools import groupby
from typing import TYPE_CHECKING, TypeVar

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.base.memo import cached_on_owner
from toktrace.doctor import file_checks, text_checks
from toktrace.doctor.codes import report
from toktrace.doctor.effects import with_effects
from toktrace.doctor.file_checks.conversion import llama_cpp_pre
from toktrace.doctor.finding import Finding, worst_first
from toktrace.doctor.subject import Subject
from toktrace.doctor.text_checks.context import TextContext
from toktrace.pipeline.encoded import EncodedText
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.pipeline import Pipeline, check_text
from toktrace.text.alignment import Span
from toktrace.text.patterns.timeouts import remembering_timeouts
from toktrace.text.spans import PackedSpans, compact

if TYPE_CHECKING:
    from toktrace.chat import Prompt

_Examined = TypeVar("_Examined")
_ENCODING_MARKER_FAULTS = ("marker-unused", "marker-untrained")
_MARKER_FAULTS = (*_ENCODING_MARKER_FAULTS, "no-decoder", "decoder-mismatch")
_CAUSES = {
    "text-dropped": (
        *_ENCODING_MARKER_FAULTS,
        *("characters-dropped", "byte-symbols-missing", "byte-fallback-incomplete"),
        *("byte-fallback-off", "stage-deletes-text"),
    ),
    "text-garbled": (*_MARKER_FAULTS, "added-token-garbled"),
    "text-respaced": _MARKER_FAULTS,
    "text-truncated": ("stored-truncation",),
    "text-cleaned-up": ("config-cleans-spaces",),
    "cannot-encode": ("unknown-token-missing", *_ENCODING_MARKER_FAULTS),
}
"""For a code of the text, the faults of the file that bring it about."""
_CAUSES_BY_SETTING = {
    "word-too-long": "word-limit-low",
    "added-not-matched": "special-needs-space",
    "words-joined": "whitespace-deleted",
}
"""Likewise, but only where the file's finding names every setting that the text's does."""


def file_findings(pipeline: Pipeline) -> list[Finding]:
    """What shows without a text, worst first. It may take seconds, once for each pipeline."""
    return list(_file_findings(pipeline))


@cached_on_owner
def _file_findings(pipeline: Pipeline) -> list[Finding]:
    subject = Subject(pipeline)
    found = _run(file_checks.CHECKS, subject, subject)
    if any(finding.code in _CAUSES["cannot-encode"] for finding in found):
        return [finding for finding in found if finding.code != "cannot-encode"]
    return found


def text_findings(
    pipeline: Pipeline,
    text: str,
    flags: EncodeFlags = DEFAULT_FLAGS,
    prompt: Prompt | None = None,
) -> list[Finding]:
    """What shows in this text, worst first. Give the `prompt` if the text is a rendered chat."""
    return _in_text(EncodedText(pipeline, text, flags), prompt)


def _in_text(encoded: EncodedText, prompt: Prompt | None) -> list[Finding]:
    check_text(encoded.text)
    context = TextContext(Subject(encoded.pipeline), encoded, prompt)
    return _run(text_checks.CHECKS, context, context.subject)


def findings(
    pipeline: Pipeline,
    text: str | None = None,
    flags: EncodeFlags = DEFAULT_FLAGS,
    prompt: Prompt | None = None,
) -> list[Finding]:
    """Both kinds together, worst first."""
    if text is None:
        # This note takes a proof and says nothing of any text, so traces and the app do without.
        subject = Subject(pipeline)
        return [*file_findings(pipeline), *_run([llama_cpp_pre], subject, subject)]
    return findings_of(EncodedText(pipeline, text, flags), prompt)


def findings_of(encoded: EncodedText, prompt: Prompt | None) -> list[Finding]:
    """As `findings`, for a caller that has other uses for the tokens."""
    in_text = _in_text(encoded, prompt)
    return combined(file_findings(encoded.pipeline), in_text)


def combined(in_file: list[Finding], in_text: list[Finding]) -> list[Finding]:
    """Both lists as one. A symptom in the text, such as `text-dropped`, is merged into the
    file's finding that causes it, such as `characters-dropped`, and gives it its byte spans.
    """
    general = (fault for fault in in_file if not any(_replaces(each, fault) for each in in_text))
    faults, own = dict(enumerate(general)), []
    for symptom in in_text:
        index = next((i for i, fault in faults.items() if _is_symptom_of(symptom, fault)), None)
        if index is None:
            own.append(symptom)
            continue
        fault = faults[index]
        more = "" if symptom.code == fault.code else f" In this text: {symptom.message}"
        spans = compact(span for span, _ in groupby(merge(*map(_in_order, (fault, symptom)))))
        faults[index] = replace(fault, message=fault.message + more, byte_spans=spans)
    return worst_first([*own, *faults.values()])


def _in_order(finding: Finding) -> Iterable[Span]:
    spans = finding.byte_spans
    return spans if isinstance(spans, PackedSpans) else sorted(spans)


def _replaces(in_chat: Finding, fault: Finding) -> bool:
    """Whether a finding on the user's chat makes the same one on a sample chat needless."""
    if in_chat.code == "bos-doubled" and not in_chat.is_fault:
        return fault.code == "template-repeats-bos" and not fault.is_fault
    is_same = (in_chat.code, in_chat.lines) == (fault.code, fault.lines)
    return in_chat.chat is not None and is_same and (in_chat.is_fault or not fault.is_fault)


def _is_symptom_of(symptom: Finding, fault: Finding) -> bool:
    if symptom.chat is not None:
        return False
    if _CAUSES_BY_SETTING.get(symptom.code) == fault.code:
        return set(symptom.settings) <= set(fault.settings)
    return fault.code in (symptom.code, *_CAUSES.get(symptom.code, ()))


@remembering_timeouts()
def _run(
    checks: Iterable[Callable[[_Examined], Iterable[Finding]]],
    examined: _Examined,
    subject: Subject,
) -> list[Finding]:
    found: list[Finding] = []
    failure = None
    for check in checks:
        checkpoint()
        try:
            found += [with_effects(subject, finding) for finding in check(examined)]
        except TokenizerError as error:
            failure = failure or error
    if failure:
        message = f"Some checks could not finish, because {failure}."
        found.append(report("cannot-encode", message, "Correct what that names, and look again."))
    return worst_first(found)
