"""Some rows of a vocabulary's listing, with the figures that stand beside them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import listed, quoted
from toktrace.corpus.vocabulary.listing import Listing, listing_of
from toktrace.corpus.vocabulary.usage import RENYI_ORDER, VocabularyUsage
from toktrace.pipeline.pipeline import Pipeline

if TYPE_CHECKING:
    from toktrace.weights.untrained import UntrainedTokens

KINDS = ("normal", "special", "added", "byte", "partial", "unreachable", "unused", "untrained")
_Cell = TypeVar("_Cell")


@dataclass(frozen=True)
class Selection:
    listing: Listing
    rows: Sequence[int]
    filters: tuple[str, ...] = ()
    """What narrowed it, in words."""
    usage: VocabularyUsage | None = None
    renyi_order: float = RENYI_ORDER
    untrained: UntrainedTokens | None = None

    @classmethod
    def whole(cls, pipeline: Pipeline, parse_special: bool = True) -> Selection:
        listing = listing_of(pipeline, parse_special)
        return cls(listing, range(len(listing.ids)))

    def narrowed(
        self, kinds: Iterable[str] = (), script: str | None = None, query: str | None = None
    ) -> Selection:
        """The rows that are of every one of the kinds, are in the script and match the query."""
        found, listing = self, self.listing
        for kind in kinds:
            found = found._with(found._of_kind(kind), kind)
        if script is not None:
            found = found._with(listing.in_script(found.rows, script), f"script {script}")
        if query:
            found = found._with(listing.matching(found.rows, query), f"matching {quoted(query)}")
        return found

    def _with(self, rows: Sequence[int], name: str) -> Selection:
        return replace(self, rows=rows, filters=(*self.filters, name))

    def _of_kind(self, kind: str) -> list[int]:
        if kind not in KINDS:
            raise TokenizerError(
                f"{quoted(kind)} is no kind of entry; there are {listed(KINDS, 9)}"
            )
        if kind == "untrained":
            return self._untrained_rows()
        if kind != "unused":
            return self.listing.of_kind(self.rows, kind)
        ids, counts = self.listing.ids, self._counted("to tell which entries are unused").counts
        return [row for row in self.rows if ids[row] not in counts]

    def _untrained_rows(self) -> list[int]:
        """The lowest score first."""
        if self.untrained is None:
            raise TokenizerError("to tell which entries are untrained, read the weights first")
        row_of = dict(zip(self.ids, self.rows, strict=True))
        return [row_of[each.id] for each in self.untrained.candidates if each.id in row_of]

    def sorted_by(self, key: str) -> Selection:
        """By `id`, or by `count` with the most used first."""
        if key not in ("id", "count"):
            raise TokenizerError(f"entries are sorted by 'id' or 'count', not {quoted(key)}")
        rows = sorted(self.rows)
        if key == "count":
            ids, count_of = self.listing.ids, self._counted("to sort by count").counts.get
            rows.sort(key=lambda row: -count_of(ids[row], 0))
        return replace(self, rows=rows)

    def _counted(self, purpose: str) -> VocabularyUsage:
        if self.usage is None:
            raise TokenizerError(f"{purpose}, count a corpus first, with `counted` or -f")
        return self.usage

    def picked(self, column: Sequence[_Cell]) -> Sequence[_Cell]:
        """These rows of one of the listing's columns."""
        return column if self.rows == range(len(column)) else [column[row] for row in self.rows]

    @property
    def ids(self) -> Sequence[int]:
        return self.picked(self.listing.ids)

    @property
    def counts(self) -> list[int]:
        """Empty without a corpus."""
        return [self.usage.counts.get(id_, 0) for id_ in self.ids] if self.usage else []

    def columns(self) -> dict[str, Sequence[Any]]:
        """As JSON and CSV name them. `text` is bytes where it holds part of a character."""
        listing, ids = self.listing, self.ids
        found: dict[str, Sequence[Any]] = {
            "id": ids,
            "piece": self.picked(listing.pieces),
            "text": self.picked(listing.texts),
            "kind": self.picked(listing.kinds),
            "script": self.picked(listing.scripts),
            "reach": self.picked(listing.reaches),
            "obstacle": list(map(listing.obstacles.get, ids)),
        }
        if (scores := listing.pipeline.model.vocabulary.scores) is not None:
            found["score"] = [scores[id_] if 0 <= id_ < len(scores) else None for id_ in ids]
        if self.usage:
            found["count"] = self.counts
        if self.untrained:
            candidates = list(map({each.id: each for each in self.untrained.candidates}.get, ids))
            found["untrained_score"] = [each and each.score for each in candidates]
            found["untrained_reason"] = [each and each.reason for each in candidates]
        return found

    def summary(self) -> dict[str, Any]:
        """Of the whole vocabulary, whatever is selected."""
        listing = self.listing
        found = {
            "model": listing.pipeline.label,
            "size": len(listing.ids),
            "kinds": dict(Counter(listing.kinds).most_common()),
            "scripts": {name: n for name, n in Counter(listing.scripts).most_common() if name},
            "unreachable": len(listing.obstacles),
            "obstacles": dict(Counter(listing.obstacles.values()).most_common()),
        }
        found |= {"untrained": self.untrained.summary()} if self.untrained else {}
        return found | ({"corpus": self.usage.to_dict(self.renyi_order)} if self.usage else {})
