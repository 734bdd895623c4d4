"""What the app's tabs compute about the tokens on show. Each may be slow, and runs as a job."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from toktrace.base.wording import counted, listed
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.tokens import Token
from toktrace.report.blocks import ELLIPSIS, Block, Paragraph, Run, Section, Table, dim, phrase
from toktrace.services.encodings import Encoding
from toktrace.services.open_models import LiveModel
from toktrace.services.token_window import TokenKey, TokenWindow

if TYPE_CHECKING:
    from toktrace.comparison.comparison import Comparison
    from toktrace.comparison.flag_differences import FlagPair as FlagPair
    from toktrace.comparison.pair import ModelPair as ModelPair
    from toktrace.models.word_steps import WordSteps
    from toktrace.pipeline.info import ModelInfo
    from toktrace.report.phases import PhaseRow
    from toktrace.report.word_diagrams import WordDiagram

SHOWN_BYTES = 240
"""How much of a text the stages are shown for."""
# A window's text is compared alone, so differences this near its ends may be of the cut's making.
_EDGE_BYTES = 32


class WordAnswer(NamedTuple):
    head: Sequence[Block]
    steps: Table | None = None
    diagram: WordDiagram | None = None


class DiffAnswer(NamedTuple):
    comparison: Comparison
    data: bytes = b""
    """The text that the differences' spans count."""
    is_whole: bool = True


def explain_word(encoding: Encoding, window: TokenWindow, token: TokenKey) -> WordAnswer:
    """How the model decided the word that a token is part of."""
    from toktrace.report.tokens import readable_piece, token_label
    from toktrace.report.word_diagrams import word_diagram
    from toktrace.report.words import ADDED_TOKEN_NOTE, step_table, word_head

    trace, (span, id_) = encoding.trace(window)[0], token
    label = token_label(trace.model, id_)
    if span is None:
        paddings = (stage.settings for stage in trace.stages if stage.name == "padding")
        is_padding = any(each.get("enabled") and each.get("pad_id") == id_ for each in paddings)
        cause = "padding" if is_padding else "add_special"
        told = f" is not in the text: it was added because {cause} is on."
        return WordAnswer([Paragraph(phrase(label, told))])
    if trace.model.piece(id_) is None:
        return WordAnswer([Paragraph(f"The model has no token with the id {id_}.")])
    if (word := encoding.word(window, token)) is None:
        if id_ in trace.model.special_ids:
            return WordAnswer([Paragraph(phrase(label, " is a special token, and has no steps."))])
        return WordAnswer([Paragraph(phrase(dim("No steps are known for "), label))])

    def spell(piece: str) -> str | bytes:
        return readable_piece(trace.model, piece)

    note = word.account.note if word.account else ADDED_TOKEN_NOTE
    title = phrase(word_head(word, spell), "  ", dim(_method(word.account)))
    head = [Paragraph(title), *([Paragraph(dim(note))] if note else [])]
    steps = step_table(word.account, spell, from_start=True) if word.account else None
    return WordAnswer(head, steps, word_diagram(word.account, spell))


def _method(steps: WordSteps | None) -> str:
    from toktrace.models.word_steps import MergeSteps, UnigramSteps, WordPieceSteps

    if isinstance(steps, MergeSteps):
        return counted(len(steps.steps), "merge")
    if isinstance(steps, WordPieceSteps):
        return "longest match first"
    return "the highest total score wins" if isinstance(steps, UnigramSteps) else ""


def stage_rows(encoding: Encoding, window: TokenWindow, start: int) -> list[PhaseRow]:
    """The text after each stage, and the ids, for up to SHOWN_BYTES from byte `start`."""
    from toktrace.report.phases import PhaseRow, Window, phase_rows

    trace, shift = encoding.trace(window)
    low, high = max(start, window.byte_span[0]), min(start + SHOWN_BYTES, window.byte_span[1])
    tokens = [
        Token(id_, trace.model.piece(id_) or "", span)
        for id_, span, at in zip(window.ids, window.spans, window.starts, strict=True)
        if low <= at <= high
    ]
    # A dataset's ready ids may be out of range, and then cannot be decoded.
    known = [token for token in tokens if trace.model.piece(token.id) is not None]
    before, behind = ELLIPSIS if low else None, ELLIPSIS if high < len(window.data) else None
    is_whole = before is None and behind is None
    added = "" if is_whole else _added_at_ends(encoding, window, trace.model)
    rows = list(phase_rows(trace, Window((low - shift, high - shift), known, is_whole, added)))
    rows[0] = rows[0]._replace(output=phrase(before, rows[0].output, behind))
    after = [row.name for row in rows].index("post_processor") + 1
    ids = Run(" ".join(str(token.id) for token in tokens), "accent")
    return [*rows[:after], PhaseRow("ids", output=ids), *rows[after:]]


def _added_at_ends(encoding: Encoding, window: TokenWindow, model: ModelInfo) -> str:
    """`adds <s>`, or nothing if the post-processor adds no token."""
    if window.is_provisional:
        return "may add tokens"
    ends = (encoding.window((byte, byte)) for byte in (0, len(window.data)))
    ids = (id_ for end in ends for id_, span in zip(end.ids, end.spans, strict=True) if not span)
    pieces = [model.piece(id_) or str(id_) for id_ in dict.fromkeys(ids)]
    return f"adds {listed(pieces)}" if pieces else ""


def model_pair(a: LiveModel, b: LiveModel) -> ModelPair:
    from toktrace.comparison.pair import ModelPair

    return ModelPair(a.pipeline, b.pipeline)


def hunt(pair: ModelPair, flags: EncodeFlags) -> DiffAnswer:
    from toktrace.services import diff

    return DiffAnswer(diff.compare(pair, None, flags))


def compare(pair: ModelPair, text: str, flags: FlagPair, *, is_chat: bool = False) -> DiffAnswer:
    from toktrace.comparison.flag_differences import with_flag_differences
    from toktrace.services import diff

    comparison = diff.compare(pair, text, flags[0].shared_with(flags[1]), is_chat=is_chat)
    comparison = with_flag_differences(comparison, pair, flags)
    return DiffAnswer(comparison, (comparison.text or "").encode())


def compare_near(pair: ModelPair, window: TokenWindow, flags: FlagPair) -> DiffAnswer:
    comparison, shift = compare(pair, window.passage, flags).comparison, window.passage_start
    start, end = window.byte_span
    start = start + _EDGE_BYTES if start else 0
    end = end - _EDGE_BYTES if end < len(window.data) else end
    moved = (
        replace(each, byte_span=(each.byte_span[0] + shift, each.byte_span[1] + shift))
        for each in comparison.differences
    )
    kept = [
        each
        for each in moved
        if each.kind in ("renumbered", "refused")
        or each.setting == "add_special"
        or start <= each.byte_span[0] <= each.byte_span[1] <= end
    ]
    near = replace(comparison, same=not kept, differences=kept)
    return DiffAnswer(near, window.data, window.is_whole)


def figures(models: Sequence[tuple[str, LiveModel, bool]], text: str) -> list[Block]:
    """What `toktrace stats` reports of a text, for models with their letter and `parse_special`."""
    from toktrace.corpus.counting import text_stats
    from toktrace.report.stats import stats_report

    labels = [f"{letter} {model.info.label}" for letter, model, _ in models]
    counts = [text_stats(model.pipeline, text, parse_special) for _, model, parse_special in models]
    report = stats_report(labels, counts)
    # A section's body can be read only once, and a front draws it again at each resize.
    return [
        block._replace(body=list(block.body)) if isinstance(block, Section) else block
        for block in report
    ]
