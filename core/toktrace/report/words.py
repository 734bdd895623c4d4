"""How a model decided one word: BPE's merges, WordPiece's lookups or Unigram's best paths."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from toktrace.base.cancellation import checkpoint
from toktrace.base.wording import clipped, span_label
from toktrace.models.word_steps import (
    Candidate,
    MergeSteps,
    UnigramSteps,
    WordPieceSteps,
    WordSteps,
)
from toktrace.pipeline.trace import Word
from toktrace.report.blocks import (
    ARROW,
    ELLIPSIS,
    NOTHING,
    Block,
    Column,
    Entry,
    Joined,
    Paragraph,
    Role,
    Run,
    Table,
    Text,
    dim,
    literal,
    phrase,
    pieces,
)
from toktrace.report.tokens import left_out

Spell = Callable[[str], str | bytes]
"""How a piece is written: `str` leaves it as the vocabulary has it."""

ADDED_TOKEN_NOTE = "An added token: it is matched whole, and never reaches the model."
_MAX_HEAD_CHARS, _MAX_HEAD_TOKENS = 32, 24
_PARTS_AROUND_MERGE = 8
_RUNNERS_UP = 4
_MISSES_AT_EACH_END = 4


def format_priority(priority: float) -> str:
    """A rank as a whole number, and a score in six digits."""
    return str(int(priority)) if float(priority).is_integer() else f"{priority:.6g}"


def word_head(word: Word, spell: Spell = str) -> Text:
    """`retok → re│tok  7..12`."""
    spell = str if word.account is None else spell
    parts: list[Text] = [literal(spell(t.piece), "token") for t in word.tokens[:_MAX_HEAD_TOKENS]]
    if len(parts) < len(word.tokens):
        parts.append(ELLIPSIS)
    return phrase(
        literal(spell(word.text[:_MAX_HEAD_CHARS]), "bold"),
        ELLIPSIS if len(word.text) > _MAX_HEAD_CHARS else None,
        ARROW,
        pieces(parts) if parts else NOTHING,
        dim(f"  {span_label(word.byte_span)}"),
    )


def distinct_words(words: Sequence[Word]) -> list[Word]:
    """A word that comes again with the same tokens is listed once."""
    found: dict[tuple[object, ...], Word] = {}
    for word in words:
        found.setdefault((word.text, *(token.id for token in word.tokens)), word)
    return list(found.values())


def word_entries(words: Sequence[Word], max_steps: int | None = None) -> Iterator[Block]:
    for word in words:
        checkpoint()
        body: list[Block] = [Paragraph(dim(ADDED_TOKEN_NOTE))]
        if word.account is not None:
            body = [Paragraph(dim(word.account.note))] if word.account.note else []
            body += step_blocks(word.account, max_steps)
        yield Entry(word_head(word), body, is_folded=True)


def step_blocks(steps: WordSteps, limit: int | None = None) -> list[Block]:
    """The table of steps, unless there was nothing to decide."""
    table = step_table(steps)
    if table is None or (isinstance(steps, WordPieceSteps) and len(steps.tries) == 1):
        return []
    shown = Table([column._replace(cells=column.cells[:limit]) for column in table.columns])
    return [shown, *left_out(table.row_count - shown.row_count, "step")]


def step_table(steps: WordSteps, spell: Spell = str, *, from_start: bool = False) -> Table | None:
    """With `from_start`, a table of merges opens with the word before any merge."""
    if isinstance(steps, MergeSteps) and (steps.steps or from_start):
        return _merge_table(steps, spell, from_start)
    if isinstance(steps, WordPieceSteps) and steps.tries:
        return _lookup_table(steps, spell)
    if isinstance(steps, UnigramSteps):
        return _path_table(steps, spell)
    return None


def _merge_table(steps: MergeSteps, spell: Spell, from_start: bool) -> Table:
    def pair(candidate: Candidate, role: Role = "") -> Text:
        return Joined(
            tuple(literal(spell(p), role) for p in (candidate.left, candidate.right)), " + "
        )

    def word(at: int, role: Role) -> Text:
        """The parts near the one at `at`, which is drawn in `role`."""
        is_long = len(parts) > 3 * _PARTS_AROUND_MERGE
        low = max(0, at - _PARTS_AROUND_MERGE) if is_long else 0
        high = low + (2 if is_long else 3) * _PARTS_AROUND_MERGE
        shown = [*parts[low:at], parts[at]._replace(role=role), *parts[at + 1 : high]]
        return phrase(
            ELLIPSIS if low else None, pieces(shown), ELLIPSIS if high < len(parts) else None
        )

    parts = [literal(spell(symbol)) for symbol in steps.symbols]
    rows: list[tuple[Text, ...]] = [("0", "", "", word(0, ""), "")] if from_start and parts else []
    for number, (merged, result, beat) in enumerate(steps.steps, 1):
        parts[merged.position : merged.position + 2] = [literal(spell(result))]
        rival = (
            phrase(pair(beat, "dim"), dim(f" ({format_priority(beat.priority)})")) if beat else ""
        )
        priority = format_priority(merged.priority)
        rows.append((str(number), priority, pair(merged), word(merged.position, "linked"), rival))
    number_cells, priorities, pairs, words, rivals = zip(*rows, strict=True) if rows else [()] * 5
    return Table(
        [
            Column("step", number_cells, "dim", is_numeric=True),
            Column(steps.by.rpartition(" ")[2], priorities, "accent", is_numeric=True),
            Column("merge", pairs),
            Column("word", words),
            Column("next best", rivals),
        ]
    )


def _lookup_table(steps: WordPieceSteps, spell: Spell) -> Table:
    """A row for each place in the word: the longest piece found, and the longer ones missed."""
    ids: list[Text] = []
    found: list[Text] = []
    missed: list[Text] = []
    for _, group in groupby(steps.tries, key=lambda each: each.start):
        *_, last = tries = list(group)
        ids.append("" if last.id is None else str(last.id))
        found.append(
            Run("✗ nothing fits", "error")
            if last.id is None
            else literal(spell(last.piece), "token")
        )
        misses = [literal(spell(clipped(t.piece, 40)), "dim") for t in tries if t.id is None]
        # Each is a letter shorter than the one before, so the middle ones can be left out.
        if len(misses) > 2 * _MISSES_AT_EACH_END + 1:
            misses[_MISSES_AT_EACH_END:-_MISSES_AT_EACH_END] = [ELLIPSIS]
        missed.append(Joined(tuple(misses), " ") if misses else "")
    return Table(
        [
            Column("id", ids, "accent", is_numeric=True),
            Column("piece", found),
            Column("tried first, and not in the vocabulary", missed),
        ]
    )


def _path_table(steps: UnigramSteps, spell: Spell) -> Table:
    best = steps.best
    paths, best_pieces = [best, *steps.runners_up(_RUNNERS_UP)], set(best.pieces)

    def scored(piece: str, score: float, is_known: bool) -> Text:
        role: Role = "lost" if not is_known else "token" if piece in best_pieces else "differs"
        note = f"{score:.2f}" if is_known else f"unknown, {score:.2f}"
        return phrase(literal(spell(piece), role), dim(f" ({note})"))

    behind = [Run("best", "good"), *(dim(f"{p.total - best.total:.4f}") for p in paths[1:])]
    return Table(
        [
            Column("score", [f"{path.total:.4f}" for path in paths], "accent", is_numeric=True),
            Column("behind", behind, is_numeric=True),
            Column("pieces", [Joined(tuple(map(scored, *path)), " + ") for path in paths]),
        ]
    )
