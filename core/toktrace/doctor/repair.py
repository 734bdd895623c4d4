"""Applying the certain fixes of errors and warnings, one at a time. A guess is never applied."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from toktrace.base.wording import counted, listed, quoted
from toktrace.doctor.added_tokens_decoder import with_tokens_in_config
from toktrace.doctor.effects import effects
from toktrace.doctor.examine import file_findings, findings, text_findings
from toktrace.doctor.file_checks.llama_cpp import gguf_origin
from toktrace.doctor.finding import Effect, Finding
from toktrace.doctor.subject import Subject
from toktrace.doctor.wording import setting
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.pipeline.options import with_options
from toktrace.pipeline.pipeline import Pipeline
from toktrace.stages.added_tokens import AddedToken

if TYPE_CHECKING:
    from toktrace.chat import Prompt

_MAX_PLACEHOLDERS = 10_000
_MAX_ROUNDS = 40
_ID_CODES = ("id-reassigned", "id-collision")


class Change(NamedTuple):
    sentence: str
    effects: tuple[Effect, ...]


@dataclass(frozen=True)
class Repair:
    pipeline: Pipeline
    asked: Change | None
    """The options that the caller had set already, which is how a guess is taken."""
    fixed: list[tuple[Finding, Change]]
    remaining: list[Finding]
    """The errors and warnings that are left: guesses, and what no option of the file mends."""
    refusal: str | None = None
    """Why no repair was tried: no format that toktrace writes can hold this model."""

    @property
    def is_worth_saving(self) -> bool:
        """False if faults remain and nothing was changed, since a copy would pass for repaired."""
        return not self.refusal and bool(self.fixed or self.asked or not self.remaining)


def repair(
    pipeline: Pipeline,
    text: str | None = None,
    flags: EncodeFlags = DEFAULT_FLAGS,
    prompt: Prompt | None = None,
    *,
    original: Pipeline | None = None,
    why_not: Callable[[Pipeline], str | None] = lambda _: None,
) -> Repair:
    """Apply each certain fix that removes its finding and brings no new error.

    Give the `original` to be told the effects of the options that were set on it. `why_not` tells
    why a changed pipeline could not be saved, and such a repair is not made.
    """

    def faults(of: Pipeline) -> list[Finding]:
        in_text = () if text is None else text_findings(of, text, flags, prompt)
        return [each for each in (*file_findings(of), *in_text) if each.is_fault]

    def merged_faults(of: Pipeline) -> list[Finding]:
        found = file_findings(of) if text is None else findings(of, text, flags, prompt)
        return [each for each in found if each.is_fault]

    if refusal := why_not(pipeline):
        return Repair(pipeline, None, [], merged_faults(pipeline), refusal)
    asked = None
    if original is not None and pipeline.changes:
        shown = effects(Subject(original), pipeline, [f for f in faults(original) if f.options])
        asked = Change(setting(dict(pipeline.changes)), shown)
        pipeline = with_tokens_in_config(original, pipeline, why_not)
    fixed: list[tuple[Finding, Change]] = []
    failed: list[Finding] = []
    left = faults(pipeline)
    for _ in range(_MAX_ROUNDS):
        untried = (finding for finding in left if finding not in failed)
        found = next(((f, fix) for f in untried if (fix := _applied(pipeline, f))), None)
        if found is None:
            break
        finding, (changed, change) = found
        changed = with_tokens_in_config(pipeline, changed, why_not)
        if why_not(changed):
            failed.append(finding)
            continue
        after = faults(changed)
        new_errors = {f.code for f in after if f.severity == "error"} - {f.code for f in left}
        is_left = any((f.code, f.settings) == (finding.code, finding.settings) for f in after)
        # Mending one marker may uncover the next, which had been hidden behind it.
        if is_left or any(f.fix_kind != "repair" for f in after if f.code in new_errors):
            failed.append(finding)
        else:
            fixed.append((finding, Change(change, effects(Subject(pipeline), changed, [finding]))))
            pipeline, left = changed, after
    return Repair(pipeline, asked, fixed, merged_faults(pipeline))


def _applied(pipeline: Pipeline, finding: Finding) -> tuple[Pipeline, str] | None:
    """The repaired pipeline and a sentence on the change, if the finding has a certain fix."""
    if finding.fix_kind == "repair":
        return with_options(pipeline, finding.options), setting(finding.options)
    if finding.code == "model-type-missing":
        return _with_model_type(pipeline)
    if finding.code == "engine-refuses":
        return _with_signed_types(pipeline)
    return _with_declared_ids(pipeline) if finding.code in _ID_CODES else None


def _with_model_type(pipeline: Pipeline) -> tuple[Pipeline, str]:
    """Record that the model has a `type`, which saving always writes."""
    facts = {**pipeline.origin.facts, "model_keys": ("type", *pipeline.origin.facts["model_keys"])}
    typed = replace(pipeline, origin=replace(pipeline.origin, facts=facts))
    return typed, f"Set model.type to {quoted(pipeline.model.kind)}."


def _with_signed_types(pipeline: Pipeline) -> tuple[Pipeline, str] | None:
    origin = gguf_origin(Subject(pipeline))
    if origin is None or not origin.contents.has_unsigned_types:
        return None
    signed = origin.with_contents(replace(origin.contents, has_unsigned_types=False))
    changed = replace(pipeline, origin=signed.origin)
    return changed, "Stored tokenizer.ggml.token_type as int32."


def _with_declared_ids(pipeline: Pipeline) -> tuple[Pipeline, str] | None:
    """Put the added tokens in order and fill the gaps, so that the engine gives the stated ids."""
    vocabulary = pipeline.model.vocabulary
    tokens = [t for t in pipeline.added_tokens.tokens if t.content in vocabulary.ids]
    others = [t for t in pipeline.added_tokens.tokens if t.content not in vocabulary.ids]
    wanted = {
        token.id if token.declared_id is None else token.declared_id: token for token in others
    }
    ids = range(len(vocabulary), max(wanted, default=0) + 1)
    if (
        not any(token.declared_id is not None for token in others)
        or len(wanted) < len(others)
        or min(wanted) < len(vocabulary)
        or len(ids) - len(wanted) > _MAX_PLACEHOLDERS
        or not vocabulary.pieces.keys().isdisjoint(ids)
    ):
        return None
    for id_ in ids:
        name = f"<|placeholder{id_}|>"
        if id_ not in wanted and pipeline.id_of(name) is not None:
            return None
        tokens.append(replace(wanted.get(id_, AddedToken(id_, name)), id=id_, declared_id=None))
    moved = [f"{quoted(t.content)} id {t.declared_id}" for t in others if t.declared_id is not None]
    change = f"Gave {listed(moved)}, by listing the added tokens in order"
    if count := len(ids) - len(wanted):
        change += f" with {counted(count, 'placeholder')}"
    added = replace(pipeline.added_tokens, tokens=tuple(tokens))
    return replace(pipeline, added_tokens=added), change + "."
