"""Counting one batch of lines, fields or chats under every model. This runs in the workers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from toktrace.base.cancellation import checkpoint
from toktrace.base.errors import TokenizerError
from toktrace.chat import Chat, ChatFailure, Prompt, render_chats
from toktrace.corpus.batch_stats import (
    MAX_NAMED_RECORDS,
    CountingJob,
    Counts,
    DivergentLine,
    most_divergent,
)
from toktrace.corpus.batch_tokens import BatchTokenCounter
from toktrace.corpus.counting import count_unit
from toktrace.corpus.fields import content_of, message_texts
from toktrace.corpus.lines import Lines, Unit, record_parts
from toktrace.corpus.readers.plain_text import TextLines
from toktrace.corpus.rows import Batch, Row
from toktrace.corpus.stats import StatsByScript
from toktrace.corpus.text_batch import TextBatch
from toktrace.engines.bulk import Integers
from toktrace.pipeline.pipeline import Pipeline


class BatchCounter:
    def __init__(self, job: CountingJob) -> None:
        self._job = job
        self._counters = [
            BatchTokenCounter(
                each, job.flags, ids_only=job.ids_only, may_use_engine=job.may_use_engine
            )
            for each in job.pipelines
        ]

    def __call__(self, batch: Batch) -> Counts:
        counts = Counts.empty(self._job, batch.file_index)
        if isinstance(batch.records, TextLines):
            counts.counted.add("lines")
            self._count_text(batch.records.stretches, batch.file or "", counts)
        else:
            self._count_rows(batch.rows(), batch.file or "", counts)
        limit = self._job.max_divergent_lines
        counts.divergent_lines = most_divergent(counts.divergent_lines, limit)
        return counts

    def _count_text(self, stretches: Iterable[Lines | Unit], file: str, into: Counts) -> None:
        numbers: list[int] = []
        texts: list[str] = []
        for each in stretches:
            if isinstance(each, Lines):
                more_numbers, more_texts = each.split()
                numbers += more_numbers
                texts += more_texts
            elif each.is_whole:
                numbers.append(each.line_number)
                texts.append(each.text)
            else:
                checkpoint()
                tokens = count_unit(each, self._counters, into.models)
                if max(tokens) > min(tokens):
                    text = _shown(each.text[each.start : each.end])
                    line = DivergentLine(into.file_index, file, each.line_number, text, tokens)
                    into.divergent_lines.append(line)
        counts = _count_whole(texts, self._counters, into.models)
        seen: set[str] = set()
        gaps = np.ptp(counts, axis=0)
        for index in np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps)]:
            if len(seen) == self._job.max_divergent_lines:
                break
            if (text := _shown(texts[index])) not in seen:
                seen.add(text)
                place = into.file_index, file, numbers[index]
                into.divergent_lines.append(DivergentLine(*place, text, counts[:, index].tolist()))

    def _count_rows(self, rows: list[Row], file: str, into: Counts) -> None:
        problems: list[tuple[Row, str]] = []
        chats: list[tuple[Row, Chat]] = []
        units: list[Unit] = []
        for row in rows:
            if row.ends_file:
                into.failure = f"{row.place}: {row.problem}"
                break
            try:
                content = content_of(row, self._job.field_name, as_chat=self._job.as_chat)
            except TokenizerError as error:
                problems.append((row, str(error)))
                continue
            if isinstance(content, Chat):
                chats.append((row, content))
            elif content:
                into.counted.add("fields")
                units += record_parts(row.line or 0, content)
            else:
                into.left_out["empty"] += 1
        self._count_text(units, file, into)
        problems += self._count_chats(chats, into) if chats else []
        problems.sort(key=lambda each: each[0].number)
        into.left_out["invalid"] += len(problems)
        into.problems = [f"{row.place}: {why}" for row, why in problems[:MAX_NAMED_RECORDS]]

    def _count_chats(self, chats: list[tuple[Row, Chat]], into: Counts) -> list[tuple[Row, str]]:
        """A chat that one template refuses counts for no model, so that the totals compare."""
        pipelines, problems = self._job.pipelines, []
        by_model = [render_chats(each, [c for _, c in chats], masks=False) for each in pipelines]
        rendered: list[tuple[Row, Chat, list[Prompt]]] = []
        for (row, chat), *results in zip(chats, *by_model, strict=True):
            prompts = [result for result in results if isinstance(result, Prompt)]
            if len(prompts) < len(results):
                problems.append((row, _refusal(pipelines, results)))
            else:
                into.counted.add("chats")
                rendered.append((row, chat, prompts))
        columns = ([each[index].text for *_, each in rendered] for index in range(len(pipelines)))
        counts = map(_count_prompts, columns, self._counters, into.models)
        for (row, chat, _), *tokens in zip(rendered, *counts, strict=True):
            if max(tokens) > min(tokens):
                text = "\n".join(message_texts(chat))
                place = into.file_index, row.file or "", row.line or 0
                into.divergent_lines.append(DivergentLine(*place, text, tokens, chat))
        return problems


def _count_whole(
    texts: list[str], counters: Sequence[BatchTokenCounter], into: Sequence[StatsByScript]
) -> Integers:
    """A row for each model, with each text's number of tokens."""
    if not texts:
        return np.zeros((len(counters), 0), np.intp)
    batch = TextBatch(texts)
    batch.add_sizes(into)
    return np.array([c.count_batch(batch, each) for c, each in zip(counters, into, strict=True)])


def _count_prompts(
    texts: list[str], counter: BatchTokenCounter, into: StatsByScript
) -> Iterator[int]:
    parts = [list(record_parts(0, text)) for text in texts]
    whole = [unit.text for unit in chain.from_iterable(parts) if unit.is_whole]
    counts = iter(_count_whole(whole, [counter], [into])[0].tolist())
    for units in parts:
        checkpoint()
        yield sum(
            next(counts) if unit.is_whole else count_unit(unit, [counter], [into])[0]
            for unit in units
        )


def _shown(line: str) -> str:
    return line.rstrip("\r\n") or line[:1]


def _refusal(pipelines: Sequence[Pipeline], results: Sequence[Prompt | ChatFailure]) -> str:
    """Why a chat is left out. A model without a template ends the run."""
    pairs = zip(pipelines, results, strict=True)
    pipeline, failure = next((p, found) for p, found in pairs if isinstance(found, ChatFailure))
    if failure.kind == "no template":
        raise TokenizerError(failure.description)
    return f"{pipeline.label}: {failure.description}"
