"""What a change to a tokenizer does to ordinary text, so that a fix is seen before it is taken."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from toktrace.base.errors import TokenizerError
from toktrace.doctor.codes import MAX_EVIDENCE
from toktrace.doctor.finding import Effect, Encoded, Finding
from toktrace.doctor.subject import Subject
from toktrace.pipeline.options import has_same_stages
from toktrace.pipeline.pipeline import Pipeline

MAX_EXAMPLE_CHARS = 1000
_MAX_WORD_CHARS = 30


def with_effects(subject: Subject, finding: Finding) -> Finding:
    """The finding, with the effects of its `options` if it has any."""
    if not finding.options:
        return finding
    changed = subject.changed(finding.options).stored
    return replace(finding, effects=effects(subject, changed, [finding]))


def effects(subject: Subject, changed: Pipeline, findings: Iterable[Finding]) -> tuple[Effect, ...]:
    """Show what a fix does: the first ordinary text that it changes, or else the examples.

    A word that a finding is about is tried in running text first, as in `the patient`.
    """
    findings = list(findings)
    old, new = subject.origin, changed.origin
    is_beside = (old.configs, old.chat_templates) != (new.configs, new.chat_templates)
    if is_beside and has_same_stages(changed, subject.stored):
        return ()  # What changes is another reader's result, which the finding has shown.
    before, after = _as_engine_runs(subject.stored), _as_engine_runs(changed)

    def effect(text: str, *, is_ordinary: bool) -> Effect:
        return Effect(text, is_ordinary, _encoded(before, text), _encoded(after, text))

    examples = dict.fromkeys(f.example[:MAX_EXAMPLE_CHARS] for f in findings if f.example)
    added = [piece for f in findings for piece in f.tokens if piece in subject.added]
    words = [word for word in (*added[:3], *examples) if _is_word(word) and word != subject.word]
    texts = [*(f"{subject.word} {word}" for word in words), *subject.ordinary_texts]
    tried = [effect(text, is_ordinary=True) for text in texts]
    if changed_text := next((each for each in tried if each.is_change), None):
        return (changed_text,)
    others = (effect(text, is_ordinary=False) for text in examples)
    return tried[0], *(each for each in others if each.is_change)


def _is_word(text: str) -> bool:
    return text.isalpha() and len(text) <= _MAX_WORD_CHARS


def _as_engine_runs(pipeline: Pipeline) -> Pipeline:
    """With stored truncation and padding turned on, as `tokenizers` has them."""
    truncation, padding = pipeline.truncation, pipeline.padding
    if not truncation and not padding:
        return pipeline
    return replace(
        pipeline,
        truncation=truncation and replace(truncation, enabled=True),
        padding=padding and replace(padding, enabled=True),
    )


def _encoded(pipeline: Pipeline, text: str) -> Encoded | None:
    try:
        ids = pipeline.encode(text)[:MAX_EVIDENCE]
        pieces = list(map(pipeline.piece, ids))
        known = [id_ for id_, piece in zip(ids, pieces, strict=True) if piece is not None]
        decoded = pipeline.decode(known, skip_special=True)
    except TokenizerError:
        return None
    shown = (f"<no token {i}>" if p is None else p for i, p in zip(ids, pieces, strict=True))
    return Encoded(tuple(shown), tuple(ids), decoded)
