"""One model of a trace document, in the terms that tables and pages show."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from toktrace.chat import TokenOrigin
from toktrace.explain.round_trip import RoundTrip
from toktrace.models.word_steps import Candidate, MergeSteps, UnigramSteps, WordPieceSteps
from toktrace.text.byte_alphabet import unspell
from toktrace.text.visible import message, visible
from toktrace.tracefile import records
from toktrace.tracefile.records import Json

_MAX_STEPS = 100
_PARTS_AROUND = 12


class Code(NamedTuple):
    """Pieces, made visible but not yet escaped. The one at `stressed` is what a step made."""

    parts: list[str]
    stressed: int | None = None
    joiner: str = "│"


Cell = str | Code


class Table(NamedTuple):
    header: list[str]
    rows: list[list[Cell]]
    left_out: int = 0


def code(text: str | bytes) -> Code:
    return Code([visible(text)])


def span_text(span: list[int] | None) -> str:
    return f"{span[0]}..{span[1]}" if span else "–"


@dataclass(frozen=True)
class ShownModel:
    record: Mapping[str, Any]
    data: bytes
    """The text that this model encoded."""
    label: str

    @classmethod
    def all_of(cls, document: Json) -> Iterator[ShownModel]:
        models = document["models"]
        labels = [m["name"] + (" (modified)" if m["changed_options"] else "") for m in models]
        for record, label in zip(models, distinct_labels(labels), strict=True):
            text = document["text"] if record["prompt"] is None else record["prompt"]
            yield cls(record, text.encode(), label)

    @property
    def tokens(self) -> list[Json]:
        tokens: list[Json] = self.record["tokens"]
        return tokens

    @cached_property
    def round_trip(self) -> RoundTrip:
        return records.to_round_trip(self.record["round_trip"])

    def source_bytes(self, token: Json) -> bytes:
        return self.data[slice(*token["byte_span"])] if token["byte_span"] else b""

    def readable(self, piece: str) -> str | bytes:
        """A byte-level piece as the bytes that it spells."""
        return (unspell(piece) or piece) if self.record["byte_level"] else piece

    def changed_by(self, index: int) -> str:
        """The settings that, flipped, would change this token."""
        return ", ".join(self._marked.get(index, ()))

    @cached_property
    def _marked(self) -> dict[int, list[str]]:
        found: dict[int, list[str]] = {}
        for mark in self.record["marks"]:
            for change in mark["tokens"]:
                for index in range(*change["indexes"]):
                    found.setdefault(index, []).append(mark["setting"])
        return found

    @staticmethod
    def origin(token: Json) -> str:
        if "origin" not in token:
            return ""
        return TokenOrigin(token["origin"], token.get("message"), token.get("role")).label

    def token_table(self, most: int) -> Table:
        rows: list[list[Cell]] = [
            [
                str(index),
                str(token["id"]),
                code(token["piece"]),
                span_text(token["byte_span"]),
                code(self.source_bytes(token)),
                Code([visible(name) for name in self._marked.get(index, ())], joiner=", "),
                *([Code([message(self.origin(token))])] if "origin" in token else []),
            ]
            for index, token in enumerate(self.tokens[:most])
        ]
        header = ["#", "id", "piece", "bytes", "text", "changed by"]
        header += ["origin"] * (self.record["prompt"] is not None)
        return Table(header, rows, len(self.tokens) - len(rows))

    def phase_table(self, most_chars: int) -> Table:
        rows: list[list[Cell]] = []
        for stage in self.record["phases"]:
            if stage["kind"] is None:
                output = []
            elif stage["phase"] == "post_processor":
                output = [token["piece"] for token in self.tokens]
            else:
                output = stage.get("texts") or [row[0] for row in stage.get("pieces", ())]
            kind = "none" if stage["kind"] is None else code(stage["kind"])
            rows.append([code(stage["stage"]), kind, _clipped(output, most_chars)])
        return Table(["stage", "kind", "output"], rows)

    def loss_table(self, most: int) -> Table:
        losses = self.round_trip.losses
        rows: list[list[Cell]] = [
            [
                span_text(list(loss.byte_span)),
                _clipped([loss.original], 60),
                _clipped([loss.decoded], 60),
                code(loss.cause.setting or loss.cause.kind),
            ]
            for loss in losses[:most]
        ]
        return Table(["bytes", "text", "comes back as", "cause"], rows, len(losses) - len(rows))

    def step_table(self, row: Json) -> Table | None:
        """How a word was decided, or None where it took no steps."""
        account = records.to_account(row)
        if isinstance(account, MergeSteps) and account.steps:
            return _merge_table(account)
        if isinstance(account, WordPieceSteps) and account.tries:
            tries: list[list[Cell]] = [
                [code(each.piece), "not in the vocabulary" if each.id is None else f"id {each.id}"]
                for each in account.tries[:_MAX_STEPS]
            ]
            return Table(["tried", "found"], tries, len(account.tries) - len(tries))
        if isinstance(account, UnigramSteps):
            paths: list[list[Cell]] = [
                [str(place), f"{path.total:.3f}", _clipped(list(path.pieces), 200)]
                for place, path in enumerate([account.best, *account.runners_up()], 1)
            ]
            return Table(["place", "score", "pieces"], paths)
        return None


def letter(index: int) -> str:
    return chr(ord("A") + index)


def distinct_labels(labels: list[str]) -> list[str]:
    """Models that share a name are told apart by their letters."""
    return [f"{letter(i)}: {it}" if labels.count(it) > 1 else it for i, it in enumerate(labels)]


def _merge_table(account: MergeSteps) -> Table:
    parts = list(map(visible, account.symbols))
    rows: list[list[Cell]] = []
    for number, (merged, result, beat) in enumerate(account.steps[:_MAX_STEPS], 1):
        at = merged.position
        parts[at : at + 2] = [visible(result)]
        low, high = max(0, at - _PARTS_AROUND), at + _PARTS_AROUND
        before, after = ["…"] * (low > 0), ["…"] * (high < len(parts))
        word = Code(before + parts[low:high] + after, at - low + len(before))
        rival: list[Cell] = [_pair(beat), _priority(beat)] if beat else ["", ""]
        rows.append([str(number), _priority(merged), _pair(merged), word, *rival])
    by = "score" if "score" in account.by else "rank"
    header = ["step", by, "merge", "word", "beat", f"its {by}"]
    return Table(header, rows, len(account.steps) - len(rows))


def _pair(pair: Candidate) -> Code:
    return Code([visible(pair.left), visible(pair.right)], joiner=" + ")


def _priority(pair: Candidate) -> str:
    return str(pair.priority) if isinstance(pair.priority, int) else f"{pair.priority:.6g}"


def _clipped(texts: list[str], most_chars: int) -> Code:
    parts: list[str] = []
    room = most_chars
    for text in texts:
        if len(text) > room:
            return Code([*parts, visible(text[: max(room, 0)]) + "…"])
        parts.append(visible(text))
        room -= len(text) + 1
    return Code(parts)
