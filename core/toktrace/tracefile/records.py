"""The core's values as a trace file keeps them, and back. The keys here never change."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import Any

from toktrace.chat import TokenOrigin
from toktrace.doctor.finding import Finding, effects_from_json
from toktrace.explain.decoded import TextChange
from toktrace.explain.loss_causes import Cause, LossKind
from toktrace.explain.round_trip import Loss, RoundTrip
from toktrace.explain.setting_effects import SettingEffect, TokenChange
from toktrace.models import word_steps
from toktrace.pipeline.record import StageOutput
from toktrace.pipeline.tokens import Token
from toktrace.stages import values
from toktrace.text.alignment import Span, utf8_len

FORMAT = "toktrace-trace"
VERSION = 2
"""The newest, which only a pair of texts needs."""
Json = dict[str, Any]


def to_span(pair: Sequence[int]) -> Span:
    return pair[0], pair[1]


def of_token(token: Token) -> Json:
    span = token.byte_span
    return {"id": token.id, "piece": token.piece, "byte_span": list(span) if span else None}


def to_token(row: Json) -> Token:
    return Token(row["id"], row["piece"], row["byte_span"] and to_span(row["byte_span"]))


def of_origin(origin: TokenOrigin) -> Json:
    kind, index, role = origin
    return {"origin": kind} | ({} if index is None else {"message": index, "role": role})


def to_origin(row: Json) -> TokenOrigin:
    return TokenOrigin(row.get("origin", "template"), row.get("message"), row.get("role"))


def of_output(output: StageOutput) -> Json:
    return {
        "pieces": [
            [piece.text, *piece.byte_span] + ([] if piece.added_id is None else [piece.added_id])
            for piece in output.pieces
        ],
        "changes": [
            [change.kind, *change.byte_span, change.before, change.after]
            for change in output.changes
            if change.kind != "spelled"
        ],
    }


def _number(value: float) -> float:
    """JSON has no infinity or NaN, and a rank should read as the whole number that it is."""
    if not math.isfinite(value):
        return sys.float_info.max if value > 0 else -sys.float_info.max
    return int(value) if abs(value) < 2**53 and value == int(value) else value


def of_account(account: word_steps.WordSteps, tokens: list[Token]) -> Json:
    row: Json = {"text": account.text, "pieces": [token.piece for token in tokens]}
    if account.note:
        row["note"] = account.note
    if isinstance(account, word_steps.MergeSteps):
        row |= {"by": account.by, "symbols": list(account.symbols)}
        row["merges"] = [
            {"merged": _of_pair(merged), "result": result, "beat": beat and _of_pair(beat)}
            for merged, result, beat in account.steps
        ]
    elif isinstance(account, word_steps.WordPieceSteps):
        row["tries"] = [[each.start, each.piece, each.id] for each in account.tries]
    elif isinstance(account, word_steps.UnigramSteps):
        for key, edges in (("chosen", account.chosen), ("edges", account.edges)):
            row[key] = [[e.start, e.end, _number(e.score), e.known] for e in edges]
    return row


def _of_pair(pair: word_steps.Candidate) -> list[Any]:
    return [pair.position, pair.left, pair.right, _number(pair.priority)]


def to_account(row: Json) -> word_steps.WordSteps:
    head = row["text"], (0, utf8_len(row["text"])), row.get("note", "")
    if "merges" in row:
        pair = word_steps.Candidate._make
        steps = [
            word_steps.MergeStep(pair(s["merged"]), s["result"], s["beat"] and pair(s["beat"]))
            for s in row["merges"]
        ]
        return word_steps.MergeSteps(*head, row["by"], tuple(row["symbols"]), steps)
    if "tries" in row:
        return word_steps.WordPieceSteps(*head, list(map(word_steps.Try._make, row["tries"])))
    if "edges" in row:
        edges, chosen = (list(map(word_steps.Edge._make, row[key])) for key in ("edges", "chosen"))
        return word_steps.UnigramSteps(*head, edges, chosen)
    return word_steps.WordSteps(*head)


def of_mark(mark: SettingEffect) -> Json:
    return {
        "setting": mark.setting,
        "value": values.to_json(mark.value),
        "flipped": values.to_json(mark.flipped),
        "error": mark.error,
        "tokens": [
            {
                "byte_span": change.byte_span and list(change.byte_span),
                "indexes": [change.indexes.start, change.indexes.stop],
                "instead": list(map(of_token, change.instead)),
            }
            for change in mark.tokens
        ],
        "decoded": [_of_change(*change) for change in mark.decoded],
    }


def to_mark(row: Json) -> SettingEffect:
    tokens = tuple(
        TokenChange(
            change["byte_span"] and to_span(change["byte_span"]),
            range(*change["indexes"]),
            tuple(map(to_token, change["instead"])),
        )
        for change in row["tokens"]
    )
    decoded = tuple(TextChange(*_to_change(change)) for change in row["decoded"])
    return SettingEffect(
        row["setting"], row["value"], row["flipped"], tokens, decoded, row["error"]
    )


def _of_change(byte_span: Span, decoded_span: Span, before: str, after: str) -> Json:
    spans = {"byte_span": list(byte_span), "decoded_span": list(decoded_span)}
    return {**spans, "before": before, "after": after}


def _to_change(row: Json) -> tuple[Span, Span, str, str]:
    return to_span(row["byte_span"]), to_span(row["decoded_span"]), row["before"], row["after"]


_CAUSE_KEYS = ("phase", "stage", "kind", "setting", "label", "note")


def of_round_trip(trip: RoundTrip) -> Json:
    losses = [
        _of_change(loss.byte_span, loss.decoded_span, loss.original, loss.decoded)
        | {key: getattr(loss.cause, key) for key in _CAUSE_KEYS}
        | {"loss_kind": loss.kind.value}
        for loss in trip.losses
    ]
    return {"exact": trip.is_exact, "decoded": trip.decoded, "losses": losses}


# In a file without `loss_kind`, the start of `label` tells it. These spellings never change.
_KINDS_BY_LABEL = {
    "lost as": LossKind.UNKNOWN,
    "a long word": LossKind.TOO_LONG,
    "dropped by": LossKind.DROPPED,
    "garbled by": LossKind.GARBLED,
    "whitespace absorbed": LossKind.ABSORBED,
    "truncated": LossKind.TRUNCATED,
}


def _loss_kind(loss: Json) -> LossKind:
    by_label = (kind for start, kind in _KINDS_BY_LABEL.items() if loss["label"].startswith(start))
    stored = loss.get("loss_kind") or next(by_label, None)
    return next((kind for kind in LossKind if kind == stored), LossKind.REWRITTEN)


def to_round_trip(row: Json) -> RoundTrip:
    losses = (
        Loss(
            *_to_change(loss),
            Cause(**{key: loss[key] for key in _CAUSE_KEYS}, loss_kind=_loss_kind(loss)),
        )
        for loss in row["losses"]
    )
    return RoundTrip(row["decoded"], tuple(losses))


def to_finding(row: Json) -> Finding:
    lists: Json = {key: tuple(row.get(key, ())) for key in ("settings", "tokens", "ids", "lines")}
    return Finding(
        row["code"],
        row["severity"],
        row["message"],
        row["fix"],
        example=row.get("example"),
        byte_spans=tuple(map(to_span, row.get("byte_spans", ()))),
        options=row.get("options", {}),
        arguments=row.get("arguments", {}),
        fix_kind=row.get("fix_kind"),
        effects=effects_from_json(row.get("effects", [])),
        chat=row.get("chat"),
        template_line=row.get("template_line"),
        **lists,
    )
