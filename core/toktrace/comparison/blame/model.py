"""Why two models that were given the same text split it differently."""

from __future__ import annotations

from toktrace.base.wording import quoted
from toktrace.comparison.blame.causes import TYPE_KEYS, Blame, stored_type
from toktrace.comparison.blame.evidence import DifferenceContext
from toktrace.comparison.candidates import ABSENT, SIDES
from toktrace.explain.spelling import Spelling
from toktrace.models.word_steps import Candidate, MergeSteps

SCORE_TOLERANCE = 1e-5
"""A score that went through float32 is still the same score."""


def model_blame(context: DifferenceContext) -> Blame:
    a, b = (pipeline.model for pipeline in context.pair.pipelines)
    found = _missing_piece(context) or _other_type(context)
    if found is None and a.kind != b.kind:
        cause = f"model.type is {a.kind} in A and {b.kind} in B"
        found = Blame("model", "model.type", (a.kind, b.kind), cause)
    return found or _first_other_merge(context) or _other_scores(context) or _unexplained(context)


def missing_tokens(context: DifferenceContext, side: int) -> list[int]:
    """The other's tokens in the region that this side has no token for."""
    mine, theirs = context.pair.spellings[side], context.pair.spellings[1 - side]

    def is_known(id_: int) -> bool:
        if id_ == theirs.pipeline.model.unknown_id or id_ in theirs.added:
            return True
        if mine.is_like(theirs):
            return mine.pipeline.id_of(theirs.piece(id_)) is not None
        text = theirs.bytes_of(id_)
        return bool(mine.ids_for(text) or (not theirs.writes_spaces and mine.ids_for(b" " + text)))

    return [id_ for id_, _ in context.tokens(1 - side) if not is_known(id_)]


def _missing_piece(context: DifferenceContext) -> Blame | None:
    missing = [(1 - side, id_) for side in (1, 0) for id_ in missing_tokens(context, side)]
    if not missing:
        return None
    owner, id_ = max(missing, key=lambda it: len(context.pair.spellings[it[0]].bytes_of(it[1])))
    piece = quoted(context.pair.spellings[owner].piece(id_))
    present = f"{piece} is id {id_}"
    cause = f"model.vocab has {piece} in {SIDES[owner]} but not in {SIDES[1 - owner]}"
    return Blame("model", "model.vocab", (ABSENT, present) if owner else (present, ABSENT), cause)


def _other_type(context: DifferenceContext) -> Blame | None:
    """Blame a piece's stored type: USER_DEFINED is matched first, CONTROL and UNUSED never."""
    pipelines = context.pair.pipelines
    keys = [TYPE_KEYS[it.origin.format] for it in pipelines if it.origin.format in TYPE_KEYS]
    for side in (0, 1) if keys else ():
        for id_, _ in context.tokens(side):
            piece = context.pair.spellings[side].piece(id_)
            ids = ((it, it.id_of(piece)) for it in pipelines)
            types = [stored_type(it, own) for it, own in ids if own is not None]
            if len(set(types)) == 2 and not {"BYTE", "UNKNOWN"}.intersection(types):
                cause = f"{keys[0]} of {quoted(piece)} is {types[0]} in A and {types[1]} in B"
                return Blame("model", keys[0], (types[0], types[1]), cause)
    return None


def _first_other_merge(context: DifferenceContext) -> Blame | None:
    """The first merge that only one side made: `q + j` in A against `j + z` in B, for `qjz`.

    Merges that both made are skipped whatever their order, since that did not change the result.
    """
    steps = [_merges_made(context, side) for side in (0, 1)]
    made = [{_plain(context.pair.spellings[side], m) for m in steps[side]} for side in (0, 1)]
    firsts = [
        next(
            (
                m
                for m in steps[side]
                if _plain(context.pair.spellings[side], m) not in made[1 - side]
            ),
            None,
        )
        for side in (0, 1)
    ]
    tables = [spelling.merges for spelling in context.pair.spellings if spelling.merges]
    if not any(firsts) or len(tables) < 2:
        return None
    by = tables[0].by, tables[1].by
    setting = "model.scores" if by == ("score", "score") else "model.merges"
    if context.pair.spellings[0].is_like(context.pair.spellings[1]):
        for side, merge in enumerate(firsts):
            if merge and tables[1 - side].priority(merge.left, merge.right) is None:
                name, value = _named(merge), f"{_named(merge)} has {_priority(merge, by[side])}"
                cause = f"{setting} has {name} in {SIDES[side]} but not in {SIDES[1 - side]}"
                return Blame("model", setting, (ABSENT, value) if side else (value, ABSENT), cause)
    a, b = (
        f"{_named(merge)} ({_priority(merge, by[side])})" if merge else "nothing more"
        for side, merge in enumerate(firsts)
    )
    order = f"go by {by[0]} in A and by {by[1]} in B" if by[0] != by[1] else "are in another order"
    return Blame("model", setting, (a, b), f"{setting} {order}: A merges {a} where B merges {b}")


def _merges_made(context: DifferenceContext, side: int) -> list[Candidate]:
    """The merges that built the region's tokens on one side, in order."""
    spelling = context.pair.spellings[side]
    texts = [spelling.bytes_of(id_) for id_, _ in context.tokens(side)]
    return [
        step.merged
        for word in context.traces[side].words_in(*context.region.byte_span)
        if isinstance(word.account, MergeSteps)
        for step in word.account.steps
        if any(b"".join(_plain(spelling, step.merged)) in text for text in texts)
    ]


def _plain(spelling: Spelling, merge: Candidate) -> tuple[bytes, bytes]:
    left, right = (spelling.plain(spelling.unmarked(part)) for part in (merge.left, merge.right))
    return left, right


def _named(merge: Candidate) -> str:
    return f"{quoted(merge.left)} + {quoted(merge.right)}"


def _priority(merge: Candidate, by: str) -> str:
    return f"score {merge.priority:g}" if by == "score" else f"rank {merge.priority:.0f}"


def _other_scores(context: DifferenceContext) -> Blame | None:
    mine, theirs = (getattr(pipeline.model, "scores", None) for pipeline in context.pair.pipelines)
    if mine is None or theirs is None:
        return None
    paths = [
        [context.pair.spellings[side].piece(id_) for id_, _ in context.tokens(side)]
        for side in (0, 1)
    ]
    for piece in (*paths[0], *paths[1]):
        scores = mine.get(piece), theirs.get(piece)
        if scores == (None, None):
            continue
        if None in scores or abs(scores[0] - scores[1]) > SCORE_TOLERANCE:
            a, b = ("never matched" if score is None else f"scored {score:g}" for score in scores)
            cause = f"model.scores differ: {quoted(piece)} is {a} in A and {b} in B"
            return Blame("model", "model.scores", (a, b), cause)
    if not all(piece in mine for path in paths for piece in path):
        return None
    totals = [sum(mine[piece] for piece in path) for path in paths]
    if abs(totals[0] - totals[1]) > 1000 * SCORE_TOLERANCE:
        return None
    a, b = (pipeline.origin.engine for pipeline in context.pair.pipelines)
    cause = f"both splits score {totals[0]:.4f}, and rounding settles the tie: {a} in A, {b} in B"
    return Blame("model", "model.scores", (a, b), cause)


def _unexplained(context: DifferenceContext) -> Blame:
    a, b = (f"{it.model.kind} as {it.origin.engine} runs it" for it in context.pair.pipelines)
    return Blame("model", "model", (a, b), f"the model is {a} in A and {b} in B")
