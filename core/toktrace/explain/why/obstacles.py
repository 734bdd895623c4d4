"""What stands between a piece and its own text: a stage before the model, or the model itself."""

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


class Obstacle(NamedTuple):
    code: str
    reason: str
    setting: str | None = None


def in_a_row(pieces: Iterable[str], joint: str = " + ") -> str:
    pieces = list(pieces)
    return joint.join(f'"{piece}"' for piece in pieces[:12]) + (" …" if len(pieces) > 12 else "")


def stage_obstacle(spelling: Spelling, tracing: PipelineTrace, text: str) -> Obstacle | None:
    """The stage after which `text` no longer lies whole in one word, if there is one."""
    forms = {text, text.replace(" ", spelling.space_mark), spelling.spelled(text)}
    culprit = None
    for stage in tracing.stages:
        words = [piece.text for piece in stage.pieces if piece.added_id is None]
        holds = any(form in word for form in forms for word in words)
        culprit = None if holds else culprit or stage
    return _blamed(spelling, culprit) if culprit else None


def _blamed(spelling: Spelling, stage: StageOutput) -> Obstacle:
    texts = [piece.text for piece in stage.pieces]
    if stage.phase == "added_tokens":
        id_ = next(piece.added_id for piece in stage.pieces if piece.added_id is not None)
        content = spelling.pipeline.piece(id_)
        reason = f'The added token "{content}" ({id_}) is matched in its text first.'
        return Obstacle("added-token-first", reason, f"added_tokens[{content}]")
    actor = f"The {stage.phase.replace('_', '-')} ({stage.kind})"
    if not texts:
        return Obstacle(
            "removed", f"{actor} removes its text before the model sees it.", stage.name
        )
    if len(texts) > 1:
        reason = (
            f"{actor} first splits its text into {in_a_row(texts, ', ')}; no token spans a split."
        )
        return Obstacle("split", reason, stage.name)
    return Obstacle(
        "rewritten", f"{actor} first rewrites its text to {in_a_row(texts)}.", stage.name
    )


def model_account(spelling: Spelling, piece: str) -> WordSteps | None:
    """What a BPE or Unigram model does with just the piece's characters, wherever they stand."""
    model, word = spelling.pipeline.model, spelling.unmarked(piece)
    merges = spelling.merges
    if not word or (merges is None and not isinstance(model, Unigram)):
        return None
    if merges is None or not (spelling.prefix or spelling.suffix):
        accounts = model.explain(word)
    else:
        symbols = [spelling.prefix + char for char in word]
        symbols[0] = symbols[0] if spelling.continues_word(piece) else word[0]
        symbols[-1] += spelling.suffix if spelling.ends_word(piece) else ""
        accounts = list(explain_merges(word, symbols, list(map(utf8_len, word)), merges, None))
    return accounts[0] if len(accounts) == 1 else None


def model_obstacle(spelling: Spelling, piece: str, account: WordSteps | None) -> Obstacle | None:
    """Why the model never gives a piece. Neighbours could only take its characters away."""
    model = spelling.pipeline.model
    if isinstance(model, WordPiece):
        if (length := len(spelling.unmarked(piece))) <= model.max_input_chars_per_word:
            return None
        reason = f"A word of {length} characters is past max_input_chars_per_word, and unknown."
        return Obstacle("too-long", reason, "model.max_input_chars_per_word")
    if isinstance(account, UnigramSteps) and isinstance(model, Unigram) and piece in model.scores:
        best, score = account.best, model.scores[piece]
        if best.pieces == (piece,):
            return None
        reason = (
            f"It loses to {in_a_row(best.pieces)}, which scores {best.total:.4f} against its "
            f"{score:.4f}: {best.total - score:.4g} more."
        )
        return Obstacle("outscored", reason)
    if isinstance(account, MergeSteps):
        parts = account.parts_after(len(account.steps))
        if parts != [piece]:
            return _merge_obstacle(spelling, piece, account, parts)
    return None


def _merge_obstacle(
    spelling: Spelling, piece: str, account: MergeSteps, parts: list[str]
) -> Obstacle:
    model, merges = spelling.pipeline.model, spelling.merges
    assert merges is not None
    ids, unit = model.vocabulary.ids, "score" if merges.by == "score" else "rank"
    stops = f"Merging its characters stops at {in_a_row(parts)}."
    can_skip = getattr(model, "ignore_merges", None) is False
    cure = " With model.ignore_merges, a whole word would be looked up first." * can_skip
    setting = "model.ignore_merges" if can_skip else None
    halves = [(piece[:at], spelling.prefix + piece[at:]) for at in range(1, len(piece))]
    makers = [
        (left, right, priority)
        for left, right in halves
        if left in ids and right in ids and (priority := merges.priority(left, right)) is not None
    ]
    if not makers:
        cause = "No merge makes it." if merges.joint else "No two pieces join to make it."
        return Obstacle("no-merge", f"{cause} {stops}{cure}", setting)
    left, right, priority = min(makers, key=lambda maker: maker[2])
    needs = f"It needs {in_a_row((left, right))} ({unit} {priority:.10g})"
    seam = len(spelling.unmarked(left))
    for done, step in enumerate(account.steps):
        before = account.parts_after(done)[: step.merged.position + 1]
        if sum(len(spelling.unmarked(part)) for part in before) == seam:
            rival = in_a_row((step.merged.left, step.merged.right))
            reason = f"{needs}, but {rival} ({unit} {step.merged.priority:.10g}) merges first."
            return Obstacle("outmerged", f"{reason} {stops}{cure}", setting)
    missing = in_a_row([half for half in (left, right) if half not in parts], " or ")
    return Obstacle("no-merge", f"{needs}, but nothing builds {missing}. {stops}{cure}", setting)
