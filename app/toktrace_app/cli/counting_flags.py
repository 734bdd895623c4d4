"""The flags with which `stats` and `vocab` read and count a corpus."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from toktrace_app.cli import stderr
from toktrace_app.cli.command import grouped
from toktrace_app.cli.corpus import (
    cluster_flag,
    engine_flag,
    jobs_flag,
    paths_flag,
    paths_or_stdin,
    progress_bar,
    protect_files,
)
from toktrace_app.cli.inputs import encoding_flag

if TYPE_CHECKING:
    from toktrace.services.basics import EncodeFlags
    from toktrace.services.models import Pipeline
    from toktrace.services.stats import Corpus, CorpusReport


@dataclass(frozen=True)
class CountingFlags:
    paths: tuple[str, ...]
    field: str | None
    chat: bool
    encoding: str | None
    add_special: bool
    engine: str
    jobs: int | None
    cluster: str | None

    def open(self) -> Corpus:
        """With no path, standard input. -o may name none of its files."""
        from toktrace.services.stats import Corpus

        paths = paths_or_stdin(self.paths, "corpus")
        corpus = Corpus(
            paths, stderr.warn, field=self.field, as_chat=self.chat, encoding=self.encoding
        )
        protect_files(corpus.file_names, "corpus")
        for note in corpus.notes:
            stderr.note(note)
        return corpus

    def count(
        self,
        corpus: Corpus,
        pipelines: Sequence[Pipeline],
        flags: EncodeFlags,
        *,
        max_divergent_lines: int = 0,
        ids_only: bool = False,
    ) -> CorpusReport:
        with progress_bar("records" if self.field or self.chat else "lines") as progress:
            return corpus.count(
                pipelines,
                flags._replace(add_special=self.add_special),
                max_divergent_lines=max_divergent_lines,
                ids_only=ids_only,
                engine=self.engine,
                jobs=self.jobs,
                cluster=self.cluster,
                progress=progress,
            )


def counting_flags() -> Callable[[Any], Any]:
    """Adds -f and the flags that say how it is counted, and passes `counting: CountingFlags`."""
    return grouped(
        "counting",
        CountingFlags,
        paths=paths_flag,
        field=click.option(
            "--field", metavar="NAME", help="Count this field or column, as text or a.b.0."
        ),
        chat=click.option(
            "--chat", is_flag=True, help="Count each record as a chat, in each model's template."
        ),
        encoding=encoding_flag,
        add_special=click.option(
            "--add-special/--no-add-special",
            default=False,
            help="Count BOS, EOS and the like for each line. Off by default.",
        ),
        engine=engine_flag,
        jobs=jobs_flag,
        cluster=cluster_flag,
    )
