"""Why two models that were given the same text split it differently."""

from __future__ import annotations

from toktrace.comparison.blame import TYPE_KEYS, Blame, quoted, stored_type
from toktrace.comparison.evidence import DifferenceContext
from toktrace.comparison.suspects import ABSENT, SIDES
from toktrace.explain.spelling import Spelling
from toktrace.models.word_steps import Candidate, MergeSteps

SCORE_TOLERANCE = 1e-5
"""A score that went through float32 is still the same score."""


def model_blame(scene: DifferenceContext) -> Blame:
    a, b = (pipeline.model for pipeline in scene.pair.pipelines)
    found = _missing_piece(scene) or _other_type(scene)
    if found is None and a.kind != b.kind:
        cause = f"model.type is {a.kind} in A and {b.kind} in B"
        found = Blame("model", "model.type", (a.kind, b.kind), cause)
    return found or _first_other_merge(scene) or _other_scores(scene) or _unexplained(scene)


def lacking(scene: DifferenceContext, side: int) -> list[int]:
    """The other's tokens in the region that this side has no token for."""
    mine, theirs = scene.pair.spellings[side], scene.pair.spellings[1 - side]

    def is_known(id_: int) -> bool:
        if id_ == theirs.pipeline.model.unknown_id or id_ in theirs.added:
            return True
        if mine.is_like(theirs):
            return mine.pipeline.id_of(theirs.piece(id_)) is not None
        text = theirs.bytes_of(id_)
        return bool(mine.ids_for(text) or (not theirs.writes_spaces and mine.ids_for(b" " + text)))

    return [id_ for id_, _ in scene.tokens(1 - side) if not is_known(id_)]


def _missing_piece(scene: DifferenceContext) -> Blame | None:
    missing = [(1 - side, id_) for side in (1, 0) for id_ in lacking(scene, side)]
    if not missing:
        return None
    owner, id_ = max(missing, key=lambda it: len(scene.pair.spellings[it[0]].bytes_of(it[1])))
    piece = quoted(scene.pair.spellings[owner].piece(id_))
    present = f"{piece} is id {id_}"
    cause = f"model.vocab has {piece} in {SIDES[owner]} but not in {SIDES[1 - owner]}"
    return Blame("model", "model.vocab", (ABSENT, present) if owner else (present, ABSENT), cause)


def _other_type(scene: DifferenceContext) -> Blame | None:
    """SentencePiece matches a USER_DEFINED piece first, and a CONTROL or UNUSED one never."""
    pipelines = scene.pair.pipelines
    keys = [TYPE_KEYS[it.origin.format] for it in pipelines if it.origin.format in TYPE_KEYS]
    for side in (0, 1) if keys else ():
        for id_, _ in scene.tokens(side):
            piece = scene.pair.spellings[side].piece(id_)
            ids = ((it, it.id_of(piece)) for it in pipelines)
            types = [stored_type(it, own) for it, own in ids if own is not None]
            if len(set(types)) == 2 and not {"BYTE", "UNKNOWN"}.intersection(types):
                cause = f"{keys[0]} of {quoted(piece)} is {types[0]} in A and {types[1]} in B"
                return Blame("model", keys[0], (types[0], types[1]), cause)
    return None


def _first_other_merge(scene: DifferenceContext) -> Blame | None:
    """Merges in different places do not affect each other, so order alone is no difference."""
    steps = [_merges_made(scene, side) for side in (0, 1)]
    made = [{_plain(scene.pair.spellings[side], m) for m in steps[side]} for side in (0, 1)]
    firsts = [
        next(
            (m for m in steps[side] if _plain(scene.pair.spellings[side], m) not in made[1 - side]),
            None,
        )
        for side in (0, 1)
    ]
    tables = [spelling.merges for spelling in scene.pair.spellings if spelling.merges]
    if not any(firsts) or len(tables) < 2:
        return None
    by = tables[0].by, tables[1].by
    setting = "model.scores" if by == ("score", "score") else "model.merges"
    if scene.pair.spellings[0].is_like(scene.pair.spellings[1]):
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


def _merges_made(scene: DifferenceContext, side: int) -> list[Candidate]:
    """In order, those that went into the region's tokens."""
    spelling = scene.pair.spellings[side]
    texts = [spelling.bytes_of(id_) for id_, _ in scene.tokens(side)]
    return [
        step.merged
        for word in scene.traces[side].words_in(*scene.region.byte_span)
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


def _other_scores(scene: DifferenceContext) -> Blame | None:
    mine, theirs = (getattr(pipeline.model, "scores", None) for pipeline in scene.pair.pipelines)
    if mine is None or theirs is None:
        return None
    paths = [
        [scene.pair.spellings[side].piece(id_) for id_, _ in scene.tokens(side)] for side in (0, 1)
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
    a, b = (pipeline.origin.engine for pipeline in scene.pair.pipelines)
    cause = f"both splits score {totals[0]:.4f}, and rounding settles the tie: {a} in A, {b} in B"
    return Blame("model", "model.scores", (a, b), cause)


def _unexplained(scene: DifferenceContext) -> Blame:
    a, b = (f"{it.model.kind} as {it.origin.engine} runs it" for it in scene.pair.pipelines)
    return Blame("model", "model", (a, b), f"the model is {a} in A and {b} in B")
