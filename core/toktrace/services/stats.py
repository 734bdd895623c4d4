"""What a corpus costs under several models."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from toktrace.base.errors import TokenizerError
from toktrace.base.reading import MAX_TEXT_BYTES, check_encoding
from toktrace.base.wording import listed
from toktrace.chat import sample_chat, template_for
from toktrace.corpus.batch_stats import CountingJob
from toktrace.corpus.corpus_stats import CorpusReport, EngineDisagreesError, count_corpus
from toktrace.corpus.dataset import FileDataset
from toktrace.corpus.fields import content_of, message_texts
from toktrace.corpus.files import find_files
from toktrace.corpus.parallel import Progress
from toktrace.corpus.readers.detection import Format, PlainText, ReadOptions, format_by_name
from toktrace.corpus.shapes import SHAPE_COLUMNS, column_key
from toktrace.corpus.stats import SAMPLE_CHARS
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.pipeline import Pipeline

__all__ = ["Corpus", "CorpusReport", "first_structured"]

_JSON_LINES_NAME = re.compile(r"\.(jsonl|ndjson)\b", re.IGNORECASE)


class Corpus:
    """The files at some paths, and what is to be counted of them."""

    def __init__(
        self,
        paths: Sequence[str],
        warn: Callable[[str], None],
        *,
        field: str | None = None,
        as_chat: bool = False,
        encoding: str | None = None,
    ) -> None:
        if encoding is not None:
            check_encoding(encoding)
        self._warn, self._field, self._as_chat = warn, field, as_chat
        options = _read_options(field, encoding, as_chat=as_chat)
        found = find_files(paths, options)
        self._dataset = FileDataset(found.files, options)
        self.file_names = [file.name for file in found.files]
        self.notes = found.notes
        self.skipped: list[str] = []
        """Each file and record that cannot be read, and why. It grows during `count`."""
        for problem in found.problems:
            self._skip(problem)
        if options.plain_text is PlainText.ALL and (name := first_structured(self.file_names)):
            warn(f"{name} is counted as raw text; to count its records, give --field or --chat")

    def count(
        self,
        pipelines: Sequence[Pipeline],
        flags: EncodeFlags,
        *,
        max_divergent_lines: int = 5,
        ids_only: bool = False,
        engine: str = "auto",
        jobs: int | None = None,
        cluster: str | None = None,
        progress: Progress | None = None,
    ) -> CorpusReport:
        """`engine` is `toktrace`, or `auto` to let tokenizers 1.0 count where it is exact."""
        for pipeline in pipelines if self._as_chat else ():
            template_for(pipeline, sample_chat())  # Raises if there is none.
        job = CountingJob(
            pipelines,
            flags,
            max_divergent_lines,
            self._field,
            self._as_chat,
            ids_only=ids_only,
            may_use_engine=engine == "auto" and not self._is_only_a_sample(),
        )
        count = partial(count_corpus, jobs=jobs, cluster=cluster, progress=progress)
        try:
            report = count(job, self._dataset, self._skip)
        except EngineDisagreesError as error:
            told = set(self.skipped)
            report = count(
                replace(job, may_use_engine=False),
                self._dataset,
                lambda problem: None if problem in told else self._skip(problem),
            )
            for model, reason in zip(report.total.models, error.reasons, strict=True):
                model.engine.reason = reason
        if not report.by_file:
            raise TokenizerError(
                "no file could be read" if self.skipped else "no file was found to count"
            )
        if self._field is not None and report.plain_text_files:
            self._warn(
                f"{listed(report.plain_text_files)}: counted as plain text, "
                f"since no JSON or column {self._field!r} was found there"
            )
        return report

    def text(self) -> str:
        """The field of every record, each ending a line. Of a chat, its messages' texts."""
        parts, size_bytes = [], 0
        for row in self._dataset.rows():
            try:
                content = content_of(row, self._field, as_chat=False)
            except TokenizerError as error:
                raise TokenizerError(f"{row.place}: {error}") from None
            for part in [content] if isinstance(content, str) else message_texts(content):
                parts.append(part if part.endswith("\n") else f"{part}\n")
                size_bytes += len(parts[-1].encode(errors="surrogatepass"))
            if size_bytes > MAX_TEXT_BYTES:
                raise TokenizerError(
                    f"{row.place}: the texts pass the limit of {MAX_TEXT_BYTES >> 20} MB here; "
                    "give a part of the corpus"
                )
        if self.skipped or not parts:
            raise TokenizerError("a file cannot be read" if self.skipped else "there is no record")
        return "".join(parts)

    def _is_only_a_sample(self) -> bool:
        """toktrace would encode all of it to check the engine, which also takes time to load."""
        size_bytes = sum(file.size_bytes or 0 for file in self._dataset.files)
        return self._dataset.can_reread and size_bytes <= SAMPLE_CHARS

    def _skip(self, problem: str) -> None:
        self.skipped.append(problem)
        self._warn(f"skipped {problem}")


def _read_options(field: str | None, encoding: str | None, *, as_chat: bool) -> ReadOptions:
    if field is None:
        return ReadOptions(encoding, SHAPE_COLUMNS, PlainText.NONE if as_chat else PlainText.ALL)
    columns = frozenset(map(column_key, (field, field.split(".")[0])))
    return ReadOptions(encoding, columns, PlainText.NONE if as_chat else PlainText.UNSTRUCTURED)


def first_structured(names: Sequence[str]) -> str | None:
    """A file that was probably meant to be read by field. Among prose, only JSON Lines is."""
    if names and all(format_by_name(n) in (Format.JSON, Format.CSV, Format.TSV) for n in names):
        return names[0]
    return next(filter(_JSON_LINES_NAME.search, names), None)
