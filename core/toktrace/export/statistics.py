"""Corpus statistics as JSON or CSV, and the commands that open their lines in the app."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from toktrace.base.errors import TokenizerError
from toktrace.corpus.batch_stats import CountingJob, DivergentLine
from toktrace.corpus.corpus_stats import CorpusReport
from toktrace.corpus.stats import Stats
from toktrace.export.csv_table import Cell, csv_text
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.info import model_info
from toktrace.pipeline.pipeline import Pipeline
from toktrace.report import shell
from toktrace.report.tokens import distinct_labels
from toktrace.tracefile.records import Json

_MAX_COMMAND_CHARS = 1000
_EXCERPT_CHARS = 250


def statistics_document(report: CorpusReport, skipped: Sequence[str]) -> Json:
    job = report.job
    labels = distinct_labels([pipeline.label for pipeline in job.pipelines])
    return {
        "format": "toktrace-stats",
        "version": 1,
        "options": {
            "add_special": job.flags.add_special,
            "parse_special": job.flags.parse_special,
            "field": job.field_name,
            "chat": job.as_chat,
        },
        "models": [
            {
                "name": labels[index],
                "source": job.pipelines[index].origin.source,
                "engine": model.engine.to_dict(),
                "total": model.total.to_dict(),
                "files": [
                    {"file": report.files[at].name, **stats[index].to_dict()}
                    for at, stats in report.by_file.items()
                ],
                "scripts": [{"script": name, **f.to_dict()} for name, f in model.largest_first()],
            }
            for index, model in enumerate(report.total.models)
        ],
        "differences": [_difference(report.job, line) for line in report.total.divergent_lines],
        "skipped": list(skipped),
        "left_out": {why: report.total.left_out[why] for why in ("empty", "invalid")},
    }


def statistics_csv(document: Json) -> str:
    return csv_text(["model", "scope", "name", *Stats().to_dict()], _rows(document))


def _rows(document: Json) -> Iterator[list[Cell]]:
    for model in document["models"]:
        groups = [("total", model["total"])]
        groups += [(scope, row) for scope in ("file", "script") for row in model[f"{scope}s"]]
        for scope, row in groups:
            cells = [value for key, value in row.items() if key != scope]
            cells = [int(cell) if isinstance(cell, bool) else cell for cell in cells]
            yield [model["name"], scope, row.get(scope, ""), *cells]
        for why, count in document["left_out"].items():
            if count:
                cells = [count if key == "lines" else None for key in model["total"]]
                yield [model["name"], "left_out", why, *cells]


def _difference(job: CountingJob, line: DivergentLine) -> Json:
    """A line too long for a command is stood for by the stretch where the models differ most."""
    whole = line.text
    if line.chat is not None:
        chat = {"messages": line.chat.messages, **line.chat.variables}
        whole = json.dumps(chat, ensure_ascii=False, default=str)
    text, flags = whole, job.flags
    if len(whole) > _MAX_COMMAND_CHARS:
        starts = range(0, len(line.text) or 1, _EXCERPT_CHARS)
        stretches = (line.text[at : at + _EXCERPT_CHARS] for at in starts)
        text = max(stretches, key=lambda each: _gap(job.pipelines, each, flags.parse_special))
    models = list(map(model_info, _extremes(job.pipelines, line.token_counts)))
    arguments = shell.model_arguments(models, flags, is_chat=bool(line.chat) and text == whole)
    return {
        "file": line.file,
        "line": line.line_number,
        "tokens": line.token_counts,
        "text": text,
        "is_excerpt": text != whole,
        "command": shell.with_text(f"toktrace {arguments}", text),
    }


def _extremes(pipelines: Sequence[Pipeline], counts: list[int]) -> Sequence[Pipeline]:
    """The app shows four models, so of more it is given the cheapest and the dearest."""
    if len(pipelines) <= 4:
        return pipelines
    return [pipelines[counts.index(min(counts))], pipelines[counts.index(max(counts))]]


def _gap(pipelines: Sequence[Pipeline], text: str, parse_special: bool) -> int:
    try:
        counts = [len(each.encode(text, EncodeFlags(False, parse_special))) for each in pipelines]
    except TokenizerError:
        return len(text)
    return max(counts) - min(counts)
