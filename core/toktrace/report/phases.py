"""The text after each stage of the pipeline, and what that stage changed."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from toktrace.base.wording import clipped, counted, span_label
from toktrace.pipeline.record import Change, ChangeKind, Piece, StageOutput
from toktrace.pipeline.tokens import Token
from toktrace.report.blocks import (
    ARROW,
    ELLIPSIS,
    Block,
    Entry,
    Joined,
    Paragraph,
    Role,
    Run,
    Text,
    dim,
    literal,
    phrase,
    pieces,
)
from toktrace.report.tokens import text_size
from toktrace.text.alignment import Span, utf8_len
from toktrace.tracefile.trace import ModelTrace

_MAX_EXAMPLES = 8
_MAX_QUOTED_CHARS = 24


class PhaseRow(NamedTuple):
    name: str
    kind: str = ""
    remark: str = ""
    """Such as `none`, `no change` or `3 tokens`."""
    output: Text = ""
    """Empty where the stage passes on what it was given."""
    changes: Text = ""


class Window(NamedTuple):
    """The part of a trace to show, where a front has room for only some of it."""

    byte_span: Span
    tokens: Sequence[Token]
    """The final tokens there. Only whether each has a span is looked at."""
    is_whole: bool = False
    added_elsewhere: str = ""
    """What the post-processor adds at the ends of the text, such as `adds <s>`."""


def examples(items: Sequence[Text]) -> Text:
    """The first few, and how many more there are."""
    more = len(items) - _MAX_EXAMPLES
    rest = [dim(f"and {more:,} more")] if more > 0 else []
    return Joined((*items[:_MAX_EXAMPLES], *rest), ";  ") if items else ""


def phase_rows(
    trace: ModelTrace, window: Window | None = None, max_chars: int | None = None
) -> Iterator[PhaseRow]:
    """The input, then a row for each stage, and for each phase that has none."""

    def row_of(runs: Iterable[Run]) -> Text:
        return pieces(_within(runs, max_chars))

    near = window.byte_span if window else None
    text = trace.text.encode()[slice(*near)].decode(errors="ignore") if near else trace.text
    yield PhaseRow(
        "input", "", "" if window else ", ".join(text_size(text)), row_of([literal(text)])
    )
    no_change = "no change here" if window and not window.is_whole else "no change"
    outputs, before = iter(trace.text_stages), [Piece(trace.text)] if trace.text else []
    for phase, name, kind, _ in trace.stages:
        if phase == "model":
            break
        if kind is None:
            yield PhaseRow(name, "", "none")
            continue
        stage = next(outputs)
        changes = [c for c in stage.changes if not near or near[0] <= c.byte_span[0] <= near[1]]
        if _contents(stage.pieces, near) == _contents(before, near):
            yield PhaseRow(name, kind, no_change)
        else:
            output = _near(stage, changes, near) if near else row_of(_whole(stage))
            yield PhaseRow(name, kind, "", output, _summary(changes, with_places=not near))
        before = stage.pieces
    final = window.tokens if window else trace.tokens
    own = [token for token in final if token.byte_span] if window else trace.model_tokens
    count = "" if window else counted(len(own), "token")
    yield PhaseRow("model", trace.model.kind, count, row_of(map(_token_run, own)))
    kinds = ", ".join(
        s.kind for s in trace.stages if s.name.startswith("post_processor") and s.kind
    )
    ids = [token.id for token in final]
    if ids == [token.id for token in own]:
        if window and window.added_elsewhere:
            no_change = f"{window.added_elsewhere} outside this excerpt"
        yield PhaseRow("post_processor", kinds, no_change if kinds else "none")
    else:
        yield PhaseRow("post_processor", kinds, "", row_of(map(_token_run, final)))
    given = [token.piece for token in final]
    for name, kind, texts in trace.decoding(ids):
        was = given if len(given) == len(texts) else texts
        runs = (
            literal(b, "token" if a == b else "differs") for a, b in zip(was, texts, strict=True)
        )
        yield PhaseRow(name, kind, "", row_of(runs))
        given = texts


def phase_entries(trace: ModelTrace, max_chars: int | None = None) -> Iterator[Block]:
    for name, kind, remark, output, changes in phase_rows(trace, None, max_chars):
        head = Joined(
            tuple(filter(None, (Run(name, "accent"), kind, remark and dim(remark)))), "  "
        )
        yield Entry(head, [Paragraph(text) for text in (output, changes) if text])


def _token_run(token: Token) -> Run:
    return literal(token.piece, "token" if token.byte_span else "special")


def _within(runs: Iterable[Run], max_chars: int | None) -> Iterator[Text]:
    if max_chars is None:
        yield from runs
        return
    for run in runs:
        if len(run.content) > max_chars:
            yield phrase(run._replace(content=run.content[: max(max_chars, 0)]), ELLIPSIS)
            return
        max_chars -= len(run.content) + 1
        yield run


def _touching(all_pieces: Sequence[Piece], near: Span | None) -> Sequence[Piece]:
    if near is None:
        return all_pieces
    return [p for p in all_pieces if p.byte_span[0] <= near[1] and near[0] <= p.byte_span[1]]


def _contents(all_pieces: Sequence[Piece], near: Span | None) -> list[tuple[str, int | None]]:
    return [(piece.text, piece.added_id) for piece in _touching(all_pieces, near)]


def _piece_role(stage: StageOutput, piece: Piece) -> Role:
    return "special" if piece.added_id is not None else "token" if len(stage.pieces) > 1 else ""


def _whole(stage: StageOutput) -> Iterator[Run]:
    return (literal(piece.text, _piece_role(stage, piece)) for piece in stage.pieces)


def _near(stage: StageOutput, changes: list[Change], near: Span) -> Text:
    """The characters that come from the window, with those that this stage wrote marked."""
    written = [change.byte_span for change in changes if change.kind in ("rewritten", "inserted")]

    def characters(piece: Piece) -> Iterator[Run]:
        data = piece.text.encode()
        at = bisect_left(range(len(data)), near[0], key=lambda i: piece.source_span(i, i + 1)[0])
        head = data[:at].decode(errors="ignore")
        offset = utf8_len(head)
        for char in piece.text[len(head) : len(head) + 3 * (near[1] - near[0]) + 1]:
            start, end = piece.source_span(offset, offset := offset + utf8_len(char))
            if near[0] <= start < near[1]:
                is_written = any(low <= start and end <= high for low, high in written)
                yield literal(char, "differs" if is_written else _piece_role(stage, piece))

    def merged(piece: Piece) -> Joined:
        groups = groupby(characters(piece), key=lambda run: run.role)
        return phrase(
            *(literal("".join(str(r.content) for r in runs), role) for role, runs in groups)
        )

    return pieces(part for part in map(merged, _touching(stage.pieces, near)) if part.parts)


def _summary(changes: list[Change], *, with_places: bool) -> Text:
    """Each distinct change once, with the place where it first happens."""
    first: dict[tuple[ChangeKind, str, str], Span] = {}
    for kind, byte_span, before, after in changes:
        if kind != "spelled":
            first.setdefault((kind, before, after), byte_span)
    found = []
    for (kind, before, after), byte_span in first.items():
        old, new = (
            literal(clipped(text, _MAX_QUOTED_CHARS), "warning") for text in (before, after)
        )
        what = (
            (old, ARROW, new) if kind == "rewritten" else (dim(f"{kind} "), old if before else new)
        )
        found.append(phrase(*what, dim(f" at {span_label(byte_span)}") if with_places else None))
    return examples(found)
