"""The public face of a vocabulary."""

from __future__ import annotations

import operator
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice, repeat
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, overload

from toktrace.api.arguments import errors_with_arguments, whole_number, with_arguments
from toktrace.api.display import Displayed
from toktrace.base.errors import TokenizerError, TokenizerWarning
from toktrace.base.wording import counted
from toktrace.corpus.vocabulary import usage as core
from toktrace.pipeline.flags import EncodeFlags
from toktrace.services.vocabulary import Selection, count_rows, usage_of

if TYPE_CHECKING:
    from toktrace.corpus.batch_stats import Counts
    from toktrace.report.blocks import Block
    from toktrace.report.limits import DisplayLimits

__all__ = ["Vocabulary", "VocabularyEntry", "VocabularyUsage"]

_Path = str | os.PathLike[str]
_Kind = Literal[
    "normal", "special", "added", "byte", "partial", "unreachable", "unused", "untrained"
]


class VocabularyEntry(NamedTuple):
    """docs/vocabulary.md lists the values of `kind`, `reach` and `obstacle`."""

    id: int
    piece: str
    text: str | bytes
    """What it stands for: bytes where that starts or ends inside a character."""
    kind: str
    script: str
    reach: str
    obstacle: str | None
    score: float | None
    count: int | None  # type: ignore[assignment]
    """How often it occurs, once a corpus is counted."""
    untrained_score: float | None
    untrained_reason: str | None


class VocabularyUsage(Displayed, core.VocabularyUsage):
    """What a corpus makes of a whole vocabulary."""

    def _report(self, limits: DisplayLimits) -> Iterable[Block]:
        from toktrace.report.blocks import Fields
        from toktrace.report.vocabulary_list import usage_rows

        return [Fields(usage_rows(self, core.RENYI_ORDER))]


class Vocabulary(Displayed, Sequence[VocabularyEntry]):
    """A list of entries that never changes. Each method that narrows it gives a new one."""

    def __init__(self, selection: Selection) -> None:
        self._selection = selection

    def __len__(self) -> int:
        return len(self._selection.rows)

    def __iter__(self) -> Iterator[VocabularyEntry]:
        columns = self._selection.columns()
        return map(
            VocabularyEntry, *(columns.get(n, repeat(None)) for n in VocabularyEntry._fields)
        )

    @overload
    def __getitem__(self, index: int) -> VocabularyEntry: ...
    @overload
    def __getitem__(self, index: slice) -> Vocabulary: ...
    def __getitem__(self, index: int | slice) -> VocabularyEntry | Vocabulary:
        """By place in this list. `get` finds an entry by its id or piece."""
        rows = self._selection.rows
        if isinstance(index, slice):
            return self._of_rows(rows[index])
        if isinstance(index, str):
            raise TypeError("a Vocabulary is indexed by place; to find a piece, use `get`")
        return next(iter(self._of_rows([rows[index]])))

    def _of_rows(self, rows: Sequence[int]) -> Vocabulary:
        return Vocabulary(replace(self._selection, rows=rows))

    def __contains__(self, item: object) -> bool:
        """An entry, an id or a piece."""
        if isinstance(item, VocabularyEntry):
            return self.get(item.id) == item
        return (isinstance(item, str) or hasattr(item, "__index__")) and self._row(item) is not None

    def get(self, piece_or_id: str | int) -> VocabularyEntry | None:
        """The entry with this id, or spelled as this piece, if it is in this list."""
        row = self._row(piece_or_id)
        return None if row is None else self._of_rows([row])[0]

    def _row(self, key: Any) -> int | None:
        pipeline = self._selection.listing.pipeline
        return self._rows.get(pipeline.id_of(key) if isinstance(key, str) else operator.index(key))

    @cached_property
    def _rows(self) -> dict[int | None, int]:
        return dict(zip(self._selection.ids, self._selection.rows, strict=True))

    @property
    def ids(self) -> list[int]:
        return list(self._selection.ids)

    @property
    def pieces(self) -> list[str]:
        return list(self._selection.picked(self._selection.listing.pieces))

    @property
    def usage(self) -> VocabularyUsage | None:
        """Of the whole vocabulary, once a corpus is counted."""
        usage = self._selection.usage
        return VocabularyUsage(usage.counts, usage.size) if usage else None

    def only(self, *kinds: _Kind, weights: _Path | None = None) -> Vocabulary:
        """The entries that are of all these kinds. `untrained` reads `weights`, or the model's."""
        selection = self._selection
        if weights is not None or ("untrained" in kinds and selection.untrained is None):
            from toktrace.services.weights import untrained_tokens

            with errors_with_arguments():
                found = untrained_tokens(selection.listing.pipeline, weights)
            selection = replace(selection, untrained=found)
        return Vocabulary(selection.narrowed(kinds))

    def in_script(self, name: str) -> Vocabulary:
        """The entries with a letter of this script, such as `Cyrillic` or `Han`."""
        return Vocabulary(self._selection.narrowed(script=name))

    def search(self, text: str) -> Vocabulary:
        """The entries whose piece or text holds this, in any case. The closest come first."""
        from toktrace.pipeline.pipeline import check_text

        check_text(text)
        return Vocabulary(self._selection.narrowed(query=text))

    def sorted_by(self, key: Literal["id", "count"]) -> Vocabulary:
        """`count` puts the most used first."""
        return Vocabulary(self._selection.sorted_by(key))

    def counted(
        self,
        corpus: _Path | Iterable[_Path] | Iterable[Mapping[str, Any]] | None = None,
        *,
        texts: Iterable[str] | None = None,
        field: str | None = None,
        chat: bool = False,
        encoding: str | None = None,
        add_special: bool = False,
        jobs: int | None = 1,
    ) -> Vocabulary:
        """The same entries with their counts. `corpus` is paths, or any iterable of dicts.

        Or give `texts`, each of which is encoded whole. The rest are the flags of `toktrace stats`.
        `jobs=None` uses every core, which a script must guard with `if __name__ == "__main__"`.
        """
        if (corpus is None) == (texts is None):
            raise TypeError("give counted a corpus or texts, and not both")
        jobs = None if jobs is None else whole_number("jobs", jobs, 1)
        source: Any = corpus
        if texts is not None:
            source = ({"text": text} for text in ([texts] if isinstance(texts, str) else texts))
            field, chat = "text", False
        notes: list[str] = []
        with errors_with_arguments():
            counts = self._count(source, field, chat, encoding, add_special, jobs, notes)
        usage = usage_of(self._selection, counts, notes.append)
        for note in notes:
            warnings.warn(with_arguments(note), TokenizerWarning, stacklevel=2)
        return Vocabulary(replace(self._selection, usage=usage))

    def _count(
        self,
        source: Any,
        field: str | None,
        chat: bool,
        encoding: str | None,
        add_special: bool,
        jobs: int | None,
        notes: list[str],
    ) -> Counts:
        from toktrace.corpus.batch_stats import CountingJob
        from toktrace.services.stats import Corpus

        pipelines, flags = [self._selection.listing.pipeline], EncodeFlags(add_special)
        if isinstance(source, Mapping | bytes):
            raise TokenizerError(
                f"the corpus must be paths or dicts, not one {type(source).__name__}"
            )
        rest: Iterator[Any] = iter([source] if isinstance(source, str | os.PathLike) else source)
        first: list[Any] = list(islice(rest, 1))
        if first and isinstance(first[0], str | os.PathLike):
            paths = list(map(os.fspath, chain(first, rest)))
            files = Corpus(paths, notes.append, field=field, as_chat=chat, encoding=encoding)
            if files.skipped:
                raise TokenizerError(f"{files.skipped[0]}; to count texts, pass them as `texts=`")
            notes += files.notes
            return files.count(pipelines, flags, ids_only=True, jobs=jobs).total
        job = CountingJob(pipelines, flags, 0, field, chat, ids_only=True)
        counts = count_rows(job, chain(first, rest), jobs)
        if counts.problems and not counts.counted:
            raise TokenizerError(counts.problems[0])
        if invalid := counts.left_out["invalid"]:
            notes.append(f"skipped {counted(invalid, 'row')}, first {counts.problems[0]}")
        return counts

    def to_dict(self) -> dict[str, Any]:
        """What `toktrace vocab --format json` prints."""
        from toktrace.export.vocabulary import vocabulary_document

        return vocabulary_document(self._selection)

    def _report(self, limits: DisplayLimits) -> Iterable[Block]:
        from toktrace.report.blocks import Section
        from toktrace.report.limits import left_out
        from toktrace.report.vocabulary_list import (
            entry_table,
            vocabulary_figures,
            vocabulary_title,
        )

        shown = self[: limits.rows // 2]
        yield vocabulary_title(self._selection)
        if shown:
            more = left_out(len(self) - len(shown), "row")
            yield Section("", [entry_table(shown._selection), *more])
        yield from vocabulary_figures(self._selection)
