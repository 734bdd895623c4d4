"""Every entry of a vocabulary with its class, script and how it is reached, held as columns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Literal

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.base.memo import cached_on_owner
from toktrace.base.wording import listed, quoted
from toktrace.corpus.scripts import COMMON, NAMES, script_index
from toktrace.explain.entry_kinds import kinds_and_texts
from toktrace.explain.reach.census import unreachable
from toktrace.explain.reach.search import Obstacle
from toktrace.explain.spelling import Spelling
from toktrace.models.unigram import Unigram
from toktrace.models.wordpiece import WordPiece
from toktrace.pipeline.pipeline import Pipeline
from toktrace.text.byte_alphabet import spell
from toktrace.text.masks import Kinds

Reach = Literal[
    "merges", "word-or-merges", "symbol", "best-path", "longest-match", "lookup", "added-token",
    "byte-fallback", "unknown", "control", "unreachable",
]  # fmt: skip
_WORD_MARKERS = "▁Ġ# "
_BATCH = 8192
_FIRST_LETTER = ord("0")


def listing_of(pipeline: Pipeline, parse_special: bool = True) -> Listing:
    listings = _listings(pipeline)
    if parse_special not in listings:
        listings[parse_special] = Listing(pipeline, parse_special)
    return listings[parse_special]


@cached_on_owner
def _listings(pipeline: Pipeline) -> dict[bool, Listing]:
    return {}


class Listing:
    """A row is an index into the columns, which are in the order of the ids."""

    def __init__(self, pipeline: Pipeline, parse_special: bool) -> None:
        self.pipeline, self.parse_special = pipeline, parse_special
        self._spelling = Spelling(pipeline)
        by_id = pipeline.model.vocabulary.pieces | {
            id_: token.content for id_, token in self._spelling.added.items()
        }
        self.ids = sorted(by_id)
        self.pieces = list(map(by_id.__getitem__, self.ids))

    @cached_property
    def _classified(self) -> tuple[Sequence[str], list[str | bytes]]:
        return kinds_and_texts(self.pipeline, self.ids, self.pieces)

    @property
    def kinds(self) -> Sequence[str]:
        return self._classified[0]

    @property
    def texts(self) -> list[str | bytes]:
        return self._classified[1]

    @cached_property
    def scripts(self) -> list[str]:
        """`Latin`, `Han+Hiragana`, `Common` for no letter, and "" for a marker or loose bytes."""
        found = []
        for text, kind in zip(self.texts, self.kinds, strict=True):
            if kind == "special":
                found.append("")
            elif isinstance(text, str):
                found.append(_script_names(text.translate(_SCRIPT_LETTERS)) or COMMON)
            else:
                letters = text.decode(errors="ignore").translate(_SCRIPT_LETTERS)
                found.append(_script_names(letters))
        return found

    @cached_property
    def obstacles(self) -> dict[int, Obstacle]:
        """For each unreachable id. Special tokens are meant to be put in by id, so none is one."""
        found = unreachable(self.pipeline, self.parse_special)
        return {id_: why for id_, why in found.items() if id_ not in self.pipeline.special_ids}

    @cached_property
    def reaches(self) -> list[Reach]:
        model, spelling = self.pipeline.model, self._spelling
        unusual: dict[int | None, Reach] = dict.fromkeys(spelling.added, "added-token")
        kinds = model.vocabulary.kinds.items()
        unusual |= {id_: "added-token" for id_, kind in kinds if kind == "user_defined"}
        unusual[model.unknown_id] = "unknown"
        never = unreachable(self.pipeline, self.parse_special)
        unusual |= {id_: "unreachable" if id_ in self.obstacles else "control" for id_ in never}
        usual = self._usual_reach
        found = [unusual.get(id_, usual) for id_ in self.ids]
        marks = len(spelling.prefix + spelling.suffix)
        for row, (piece, kind) in enumerate(zip(self.pieces, self.kinds, strict=True)):
            if (kind == "normal" and len(piece) > 1 + marks) or self.ids[row] in unusual:
                continue
            if spelling.byte_of(self.ids[row]) is not None:
                found[row] = "byte-fallback"
            elif spelling.merges is not None and len(spelling.unmarked(piece)) == 1:
                found[row] = "symbol"
            elif kind == "partial" and usual == "word-or-merges":
                found[row] = "merges"
        return found

    @property
    def _usual_reach(self) -> Reach:
        model = self.pipeline.model
        if self._spelling.merges is not None:
            return "word-or-merges" if model.whole_words else "merges"
        if isinstance(model, Unigram):
            return "best-path"
        return "longest-match" if isinstance(model, WordPiece) else "lookup"

    def of_kind(self, rows: Iterable[int], kind: str) -> list[int]:
        """A single byte from 80 up is both a `byte` and `partial`."""
        if kind == "unreachable":
            return [row for row in rows if self.ids[row] in self.obstacles]
        if kind == "partial":
            return [row for row in rows if isinstance(self.texts[row], bytes)]
        kinds = self.kinds
        return [row for row in rows if kinds[row] == kind]

    def in_script(self, rows: Iterable[int], script: str) -> list[int]:
        """Those with a letter of this script, whose name may be in any case."""
        wanted, scripts = script.strip().casefold().replace(" ", "_"), self.scripts
        names = {each for each in set(scripts) if wanted in each.casefold().split("+")}
        if not wanted or not names:
            present = sorted({name for each in set(scripts) for name in each.split("+")} - {""})
            raise TokenizerError(
                f"no entry of {self.pipeline.label} is in a script named {quoted(script)}; "
                f"it has {listed(present, 60)}"
            )
        return [row for row in rows if scripts[row] in names]

    def matching(self, rows: Sequence[int], query: str) -> list[int]:
        """Those whose piece or text holds `query`, or whose id it is. The closest come first.

        In a byte-level model the text `é` is the piece `Ã©`, which comes before the piece `é`: that
        is the lone byte E9.
        """
        forms = {query, query.replace(" ", "▁")}
        spelled: set[str] = set()
        if self._spelling.is_byte_level:
            forms.add(spell(query.encode()))
        if self._spelling.is_byte_level and not query.isascii():
            spelled = {spell(text.encode()) for text in (query, query.lower(), query.upper())}
        folded, ranked, pieces = {form.lower() for form in forms | spelled}, [], self.pieces
        for start in range(0, len(rows), _BATCH):
            checkpoint()
            batch = rows[start : start + _BATCH]
            for row in {row for form in folded for row in batch if form in pieces[row].lower()}:
                piece = pieces[row]
                bare = piece.lstrip(_WORD_MARKERS).removesuffix("</w>")
                is_text = any(form in piece for form in spelled)
                ranked.append((not is_text, piece not in forms, bare not in forms, len(bare), row))
        found = [rank[-1] for rank in sorted(ranked)]
        if query.isascii() and query.isdigit() and len(query) < 10:
            named = [row for row in rows if self.ids[row] == int(query)]
            return [*named, *(row for row in found if row not in named)]
        return found


def _script_letter(char: str) -> str:
    """Stands for the character's script in a mask."""
    index = None if char.isspace() else script_index(char)
    return "." if index is None else chr(_FIRST_LETTER + index)


_SCRIPT_LETTERS = Kinds(_script_letter)


@lru_cache(maxsize=1 << 14)
def _script_names(mask: str) -> str:
    return "+".join(sorted(NAMES[ord(letter) - _FIRST_LETTER] for letter in set(mask) - {"."}))
