"""Find why a piece's own text does not encode to it: an earlier stage, or the model itself."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from toktrace.explain.spelling import Spelling
from toktrace.models.merging import explain_merges
from toktrace.models.unigram import Unigram
from toktrace.models.word_steps import MergeSteps, UnigramSteps, WordSteps
from toktrace.models.wordpiece import WordPiece
from toktrace.pipeline.record import StageOutput
from toktrace.pipeline.trace import PipelineTrace
from toktrace.text.alignment import utf8_len


class Reason(NamedTuple):
    """Why a token is or is not reached, as the `Explanation` fields of the same names."""

    code: str
    reason: str
    setting: str | None = None


def quote_pieces(pieces: Iterable[str], joint: str = " + ") -> str:
    """Pieces quoted and joined: `"a" + "bc"`."""
    pieces = list(pieces)
    return joint.join(f'"{piece}"' for piece in pieces[:12]) + (" …" if len(pieces) > 12 else "")


def stage_obstacle(spelling: Spelling, trace: PipelineTrace, text: str) -> Reason | None:
    """The stage after which `text` no longer lies whole in one word, if there is one."""
    forms = {text, text.replace(" ", spelling.space_mark), spelling.spelled(text)}
    culprit = None
    for stage in trace.stages:
        words = [piece.text for piece in stage.pieces if piece.added_id is None]
        holds = any(form in word for form in forms for word in words)
        culprit = None if holds else culprit or stage
    return _stage_reason(spelling, culprit) if culprit else None


def _stage_reason(spelling: Spelling, stage: StageOutput) -> Reason:
    texts = [piece.text for piece in stage.pieces]
    if stage.phase == "added_tokens":
        id_ = next(piece.added_id for piece in stage.pieces if piece.added_id is not None)
        content = spelling.pipeline.piece(id_)
        reason = f'The added token "{content}" ({id_}) is matched in its text first.'
        return Reason("added-token-first", reason, f"added_tokens[{content}]")
    actor = f"The {stage.phase.replace('_', '-')} ({stage.kind})"
    if not texts:
        return Reason("removed", f"{actor} removes its text before the model sees it.", stage.name)
    if len(texts) > 1:
        words = quote_pieces(texts, ", ")
        reason = f"{actor} first splits its text into {words}; no token spans a split."
        return Reason("split", reason, stage.name)
    return Reason(
        "rewritten", f"{actor} first rewrites its text to {quote_pieces(texts)}.", stage.name
    )


def model_steps(spelling: Spelling, piece: str) -> WordSteps | None:
    """What a BPE or Unigram model does with just the piece's characters, wherever they stand."""
    model, word = spelling.pipeline.model, spelling.unmarked(piece)
    merges = spelling.merges
    if not word or (merges is None and not isinstance(model, Unigram)):
        return None
    if merges is None or not (spelling.prefix or spelling.suffix):
        found = model.explain(word)
    else:
        symbols = [spelling.prefix + char for char in word]
        symbols[0] = symbols[0] if spelling.continues_word(piece) else word[0]
        symbols[-1] += spelling.suffix if spelling.ends_word(piece) else ""
        found = list(explain_merges(word, symbols, list(map(utf8_len, word)), merges, None))
    return found[0] if len(found) == 1 else None


def model_obstacle(spelling: Spelling, piece: str, steps: WordSteps | None) -> Reason | None:
    """Why the model never gives a piece. If it fails alone, it fails in every longer word."""
    model = spelling.pipeline.model
    if isinstance(model, WordPiece):
        if (length := len(spelling.unmarked(piece))) <= model.max_chars:
            return None
        reason = f"A word of {length} characters is past max_input_chars_per_word, and unknown."
        return Reason("too-long", reason, "model.max_input_chars_per_word")
    if isinstance(steps, UnigramSteps) and isinstance(model, Unigram) and piece in model.scores:
        best, score = steps.best, model.scores[piece]
        if best.pieces == (piece,):
            return None
        reason = (
            f"It loses to {quote_pieces(best.pieces)}, which scores {best.total:.4f} against its "
            f"{score:.4f}: {best.total - score:.4g} more."
        )
        return Reason("outscored", reason)
    if isinstance(steps, MergeSteps):
        parts = steps.parts_after(len(steps.steps))
        if parts != [piece]:
            return _merge_obstacle(spelling, piece, steps, parts)
    return None


def _merge_obstacle(spelling: Spelling, piece: str, steps: MergeSteps, parts: list[str]) -> Reason:
    """Name the merge that the piece needs, and the one that takes its characters first."""
    model, merges = spelling.pipeline.model, spelling.merges
    assert merges is not None
    ids, unit = model.vocabulary.ids, "score" if merges.by == "score" else "rank"
    stops = f"Merging its characters stops at {quote_pieces(parts)}."
    can_skip = getattr(model, "ignore_merges", None) is False
    advice = " With model.ignore_merges, a whole word would be looked up first."
    advice, setting = (advice, "model.ignore_merges") if can_skip else ("", None)
    halves = [(piece[:at], spelling.prefix + piece[at:]) for at in range(1, len(piece))]
    candidates = [
        (left, right, priority)
        for left, right in halves
        if left in ids and right in ids and (priority := merges.priority(left, right)) is not None
    ]
    if not candidates:
        cause = "No merge makes it." if merges.joint else "No two pieces join to make it."
        return Reason("no-merge", f"{cause} {stops}{advice}", setting)
    left, right, priority = min(candidates, key=lambda merge: merge[2])
    needs = f"It needs {quote_pieces((left, right))} ({unit} {priority:.10g})"
    boundary = len(spelling.unmarked(left))
    for done, step in enumerate(steps.steps):
        before = steps.parts_after(done)[: step.merged.position + 1]
        if sum(len(spelling.unmarked(part)) for part in before) == boundary:
            rival = quote_pieces((step.merged.left, step.merged.right))
            reason = f"{needs}, but {rival} ({unit} {step.merged.priority:.10g}) merges first."
            return Reason("outmerged", f"{reason} {stops}{advice}", setting)
    missing = quote_pieces([half for half in (left, right) if half not in parts], " or ")
    return Reason("no-merge", f"{needs}, but nothing builds {missing}. {stops}{advice}", setting)
