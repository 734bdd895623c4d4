"""Why: how the model decided the selected word."""

from __future__ import annotations

from itertools import groupby
from typing import NamedTuple

from toktrace.base.wording import counted
from toktrace.models.word_steps import Candidate, MergeSteps, UnigramSteps, WordPieceSteps
from toktrace.pipeline.trace import Word
from toktrace_app.terminal import terminal_text
from toktrace_app.terminal.lines import Line, paragraph
from toktrace_app.terminal.tokens import is_byte_level, piece_label
from toktrace_app.tui import selection
from toktrace_app.tui.details.tabs import LazyRows, Listing, Row, Work, saying
from toktrace_app.tui.state import Slot, State

_RUNNERS_UP = 6
# Of a long word, only this many parts on each side of a merge are drawn.
_NEAR_PARTS = 24


class Answer(NamedTuple):
    word: Word | None
    note: str = ""


def work(state: State, slot: Slot) -> Work | None:
    sight, pipeline, document = slot.sight, slot.pipeline, slot.document
    if sight is None or pipeline is None or slot.is_behind or not sight.ids:
        return None
    span, id_ = sight.key(selection.token_index(state, slot))

    def word_in(text: str, start: int) -> Word | None:
        assert span is not None
        own = (span[0] - start, span[1] - start)
        words = slot.tracing(text, state.flags.parse_special).words_in(*own)
        return next(
            (w for w in words if (id_, own) in [(t.id, t.byte_span) for t in w.tokens]), None
        )

    def explain() -> Answer:
        piece = pipeline.piece(id_)
        if span is None:
            cause = "padding" if pipeline.padding and pipeline.padding.enabled else "add_special"
            return Answer(None, f"{piece} is not in the text: it was added because {cause} is on.")
        # A passage that was cut where no cut is proved may not give the same tokens.
        word = word_in(sight.passage, sight.passage_start)
        return Answer(
            word or (word_in(document.text, 0) if document and not slot.awaited else None)
        )

    return Work((slot.inputs, slot.awaited is None, span, id_), explain)


def listing(state: State, slot: Slot, answer: Answer | None, width: int) -> Listing:
    assert slot.pipeline is not None
    if slot.sight is None or not slot.sight.ids:
        return saying(
            "" if state.buffer.data else "Type a word to see how the model cuts it.", width
        )
    if answer is None or answer.word is None:
        return saying(answer.note if answer else "", width, "")
    word, drawer = answer.word, _Drawer(is_byte_level(slot.pipeline), width)
    account = word.account
    result = drawer.parts([token.piece for token in word.tokens[: 2 * _NEAR_PARTS]])
    head = [Line(terminal_text.clip(drawer.label(word.text), width // 3), "bold").add(" → ", "dim")]
    head[0].extend(result)
    if account is None:
        note = "An added token: it is matched whole, and never reaches the model."
        return Listing([Row(line) for line in paragraph(note, width, "dim")], head)
    head += paragraph(account.note, width, "warning") if account.note else []
    if isinstance(account, MergeSteps):
        head[0].add(f"   {counted(len(account.steps), 'merge')}", "dim")
        return drawer.merges(account, head, state.cursor is not None)
    if isinstance(account, WordPieceSteps):
        head[0].add("   longest match first", "dim")
        return drawer.tries(account, head)
    if isinstance(account, UnigramSteps):
        head[0].add("   the highest total score wins", "dim")
        return drawer.paths(account, head)
    return Listing((), head)


class _Drawer:
    def __init__(self, byte_level: bool, width: int) -> None:
        self._byte_level, self._width = byte_level, width

    def label(self, piece: str) -> str:
        return piece_label(piece, self._byte_level)

    def parts(self, pieces: list[str], new: int | None = None, role: str = "token") -> Line:
        line = Line()
        for index, piece in enumerate(pieces):
            line.add("│" * (index > 0), "rule")
            line.add(self.label(piece), "linked" if index == new else role)
        return line

    def _pair(self, candidate: Candidate) -> str:
        return f"{self.label(candidate.left)} + {self.label(candidate.right)}"

    def merges(self, account: MergeSteps, head: list[Line], is_stepping: bool) -> Listing:
        longest = max(
            (terminal_text.cell_width(self._pair(s.merged)) for s in account.steps), default=0
        )
        pair_width = max(7, min(longest, self._width // 4))
        spread = self.parts(list(account.symbols[: 2 * _NEAR_PARTS])).width
        word_width = max(4, min(spread, max(self._width - pair_width - 36, self._width * 2 // 5)))

        def cells(step: str, priority: str, pair: str, word: Line, beat: str, role: str) -> Line:
            line = Line(f"{step:>4} ", "dim").add(f"{priority:>7}  ", role or "accent")
            line.add(terminal_text.fit(pair, pair_width) + "  ", role)
            return line.extend(word.clipped(word_width).pad(word_width + 2)).add(beat, "dim")

        def row(number: int) -> Row:
            parts = account.parts_after(number)
            if number == 0:
                return Row(
                    cells("0", "", "", self.parts(parts[: 2 * _NEAR_PARTS], role=""), "", "")
                )
            merged, _, beat = account.steps[number - 1]
            first = merged.position
            while first and self.parts(parts[first - 1 : merged.position + 1]).width < word_width:
                first -= 1
            word = self.parts(parts[first : first + 2 * _NEAR_PARTS], merged.position - first, "")
            rival = f"{self._pair(beat)} ({_number(beat.priority)})" if beat else "–"
            return Row(
                cells(str(number), _number(merged.priority), self._pair(merged), word, rival, "")
            )

        by = "score" if "score" in account.by else "rank"
        heading = cells("step", by, "merge", Line("word", "dim"), "beat", "dim")
        return Listing(
            LazyRows(len(account.steps) + 1, row), [*head, heading], shows_cursor=is_stepping
        )

    def tries(self, account: WordPieceSteps, head: list[Line]) -> Listing:
        groups = [list(run) for _, run in groupby(account.tries, key=lambda each: each.start)]
        found = (self.label(tried[-1].piece) for tried in groups)
        piece_width = max(
            12, min(max(map(terminal_text.cell_width, found), default=0), self._width // 3)
        )
        rows = []
        for tried in groups:
            if (last := tried[-1]).id is None:
                line = Line("✗        nothing fits", "error")
            else:
                line = Line("✓", "good").add(f"{last.id:>6}  ", "accent")
                line.add(terminal_text.clip(self.label(last.piece), piece_width), "token")
            line.pad(piece_width + 11)
            missed = [self.label(each.piece) for each in tried if each.id is None]
            rows.append(Row(line.add(_shortened(missed, self._width - line.width) or "–", "dim")))
        heading = Line("     id  piece", "dim").pad(piece_width + 11)
        return Listing(rows, [*head, heading.add("tried first, and not in the vocabulary", "dim")])

    def paths(self, account: UnigramSteps, head: list[Line]) -> Listing:
        best, rows = account.best, []
        for path in (best, *account.runners_up(_RUNNERS_UP)):
            line = Line(f"{path.total:>9.3f} ", "accent")
            behind = f"{path.total - best.total:>8.3f}  "
            line.add(*(("    best  ", "good") if path is best else (behind, "dim")))
            for piece, score, known in zip(path.pieces, path.scores, path.known, strict=True):
                role = "lost" if not known else "token" if piece in best.pieces else "differs"
                line.add(self.label(piece), role).add(f" {score:.2f}  ", "dim")
            rows.append(Row(line))
        return Listing(rows, [*head, Line("    total   behind  pieces and their scores", "dim")])


def _shortened(tries: list[str], width: int) -> str:
    """Each try is a letter shorter than the one before, so the middle ones can be left out."""
    shown = " ".join(tries)
    for skipped in range(2, len(tries)):
        if terminal_text.cell_width(shown) <= width:
            break
        shown = " ".join([tries[0], "…", *tries[skipped:]])
    return shown


def _number(priority: float) -> str:
    return str(int(priority)) if priority == int(priority) else f"{priority:.6g}"
