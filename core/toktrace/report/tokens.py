"""How a model and its tokens are named and listed."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from toktrace.base.cancellation import checkpoint
from toktrace.base.memo import Computed
from toktrace.base.sequences import LazySequence
from toktrace.base.wording import counted, model_letter, span_label
from toktrace.report.blocks import (
    CAUTION,
    ELLIPSIS,
    NOTHING,
    Block,
    Chip,
    Column,
    Paragraph,
    Role,
    Run,
    Section,
    Table,
    Text,
    TokenStrip,
    dim,
    literal,
    phrase,
    pieces,
)
from toktrace.report.limits import left_out as left_out
from toktrace.text.byte_alphabet import unspell
from toktrace.text.spans import text_spans

if TYPE_CHECKING:
    from toktrace.chat import TokenOrigin
    from toktrace.explain.setting_effects import SettingEffect
    from toktrace.pipeline.info import ModelInfo
    from toktrace.pipeline.tokens import Token
    from toktrace.text.alignment import Span
    from toktrace.tracefile.trace import ModelTrace

_MAX_TOKENS_IN_OVERVIEW = 300
_MAX_SOURCE_BYTES = 200
_MANY_ROWS = 10_000
_ORIGIN_ROLES: dict[str, Role] = {"template": "dim", "message": "good", "post-processor": "mark"}


def model_kind(model: ModelInfo) -> str:
    return f"byte-level {model.kind}" if model.is_byte_level else model.kind


def model_title(model: ModelInfo, *facts: str, label: str | None = None) -> Text:
    """`gpt2 · byte-level BPE · 3 tokens`."""
    details = "".join(f" · {fact}" for fact in (model_kind(model), *facts))
    return phrase(Run(label or model.label, "bold"), dim(details))


def distinct_labels(labels: Sequence[str]) -> list[str]:
    """Models that share a name are told apart by their letters."""
    return [
        f"{model_letter(index)}: {label}" if labels.count(label) > 1 else label
        for index, label in enumerate(labels)
    ]


def readable_piece(model: ModelInfo, piece: str) -> str | bytes:
    """A piece of the model's own vocabulary, with the byte alphabet undone: `Ġlove` is ` love`."""
    return (unspell(piece) or piece) if model.is_byte_level else piece


def token_role(model: ModelInfo, id_: int) -> Role:
    if id_ == model.unknown_id or model.piece(id_) is None:
        return "lost"
    return "special" if id_ in model.special_ids else "token"


def token_label(model: ModelInfo, id_: int) -> Run:
    """A token as people read it. An added token is not spelled in the byte alphabet."""
    piece, role = model.piece(id_), token_role(model, id_)
    if not piece:
        return Run("‹›" if piece == "" else f"‹{id_}›", role)
    return literal(piece if id_ in model.added_ids else readable_piece(model, piece), role)


def piece_list(tokens: Sequence[Token], role: Role = "", limit: int | None = None) -> Text:
    """`Ġto│ken`, as the vocabulary spells them."""
    shown: list[Text] = [literal(token.piece, role) for token in tokens[:limit]]
    if len(shown) < len(tokens):
        shown.append(ELLIPSIS)
    return pieces(shown) if shown else NOTHING


def origin_label(origin: TokenOrigin) -> Run:
    return Run(origin.label, _ORIGIN_ROLES[origin.kind])


def settings_by_token(effects: Iterable[SettingEffect]) -> dict[int, str]:
    """For each token's index, the settings that would change it if they were flipped."""
    found: dict[int, list[str]] = {}
    for effect in effects:
        for change in effect.tokens:
            for index in change.indexes:
                found.setdefault(index, []).append(effect.setting)
    return {index: ", ".join(names) for index, names in found.items()}


def token_table(
    trace: ModelTrace, settings: Mapping[int, str] = {}, limit: int | None = None
) -> list[Block]:
    """Its cells are made as they are drawn."""
    model, data, ids, spans = (
        trace.model,
        trace.text.encode(),
        trace.tokens.ids,
        trace.tokens.byte_spans,
    )
    indexes = range(len(ids))[:limit]
    distinct = set(ids[:limit])
    numbers = {id_: str(id_) for id_ in distinct}
    piece_cells = {
        id_: literal(model.piece(id_) or "", "bold" if role == "token" else role)
        for id_ in distinct
        for role in [token_role(model, id_)]
    }
    sources = Computed[bytes, Run](literal)

    def cells(make: Callable[[slice], Iterable[Text]]) -> Sequence[Text]:
        return LazySequence(len(indexes), make)

    def places(rows: slice) -> list[str]:
        return [f"{span[0]}..{span[1]}" if span else span_label(None) for span in spans[rows]]

    own = text_spans(spans) if len(indexes) == len(ids) > _MANY_ROWS else ()
    last, texts = own[-100:], [sources[each] for each in {data[start:end] for start, end in own}]
    origins = trace.origins
    columns = [
        Column("#", cells(lambda at: map(str, indexes[at])), "dim", True, [str(len(indexes) - 1)]),
        Column(
            "id",
            cells(lambda at: map(numbers.__getitem__, ids[at])),
            "accent",
            True,
            [*numbers.values()],
        ),
        Column(
            "piece",
            cells(lambda at: map(piece_cells.__getitem__, ids[at])),
            widest=[*piece_cells.values()],
        ),
        Column("bytes", cells(places), "dim", True, list(map(span_label, last))),
        Column(
            "text",
            cells(lambda at: [sources[data[s[0] : s[1]]] if s else "" for s in spans[at]]),
            widest=texts,
        ),
        Column("origin", cells(lambda at: map(origin_label, origins[at])) if origins else ()),
        Column("depends on", [settings.get(i, "") for i in indexes] if settings else (), "mark"),
    ]
    more = left_out(len(ids) - len(indexes), "token")
    if not trace.has_exact_origins:
        more.append(Paragraph("The origins are approximate.", CAUTION))
    return [Table(columns), *more] if indexes else []


def token_strip(
    trace: ModelTrace, settings: Mapping[int, str], regions: Sequence[Span], limit: int
) -> list[Block]:
    """Each token with its details. Those in `regions` are cut differently by another model."""
    model, data, chips = trace.model, trace.text.encode(), []
    for index, (id_, piece, span) in enumerate(trace.tokens[:limit]):
        checkpoint()
        start, end = span or (0, 0)
        label, source = token_label(model, id_), data[start:end]
        if span is None or (label.role == "lost" and source == piece.encode()):
            label = label._replace(role="special")
        details: dict[str, Text] = {
            "piece": literal(piece),
            "id": str(id_),
            "index": str(index),
            "bytes": span_label(span) if span else "none: added by the post-processor",
            "text": literal(source[:_MAX_SOURCE_BYTES]) if source else "",
            "origin": trace.origins[index].label if trace.origins else "",
            "depends on": settings.get(index, ""),
        }
        at = bisect_right(regions, start, key=lambda region: region[1])
        differs = span is not None and at < len(regions) and regions[at][0] < end
        shown = [(name, value) for name, value in details.items() if value]
        chips.append(Chip(label, shown, differs, ends_line=source.endswith(b"\n")))
    return [TokenStrip(chips), *left_out(len(trace.tokens) - len(chips), "token")] if chips else []


def text_size(text: str) -> tuple[str, str]:
    return counted(len(text), "char"), counted(len(text.encode()), "byte")


def encoding_report(trace: ModelTrace) -> Iterator[Block]:
    """What `encode` shows: the tokens in a row if they are few, and their table."""
    model, ids = trace.model, trace.tokens.ids
    yield Paragraph(model_title(model, counted(len(ids), "token"), *text_size(trace.text)))
    if 0 < len(ids) <= _MAX_TOKENS_IN_OVERVIEW:
        yield TokenStrip([Chip(token_label(model, id_)) for id_ in ids])
    if ids:
        yield Section("", token_table(trace))
