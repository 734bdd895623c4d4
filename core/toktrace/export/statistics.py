"""Corpus statistics as JSON or CSV, and the commands that open their lines in the app."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from toktrace.base.errors import TokenizerError
from toktrace.corpus.batches import DivergentLine
from toktrace.corpus.figures import Stats
from toktrace.corpus.survey import CorpusReport
from toktrace.export.csv_table import Cell, csv_text
from toktrace.pipeline.flags import EncodeFlags
from toktrace.pipeline.info import model_info
from toktrace.pipeline.pipeline import Pipeline
from toktrace.report import shell
from toktrace.report.tokens import distinct_labels
from toktrace.tracefile.records import Json

_MAX_COMMAND_CHARS = 1000
_EXCERPT_CHARS = 250


def statistics_document(survey: CorpusReport, skipped: Sequence[str], field: str | None) -> Json:
    job = survey.job
    labels = distinct_labels([pipeline.label for pipeline in job.pipelines])
    return {
        "format": "toktrace-stats",
        "version": 1,
        "options": {
            "add_special": job.flags.add_special,
            "parse_special": job.flags.parse_special,
            "field": field,
        },
        "models": [
            {
                "name": labels[index],
                "source": job.pipelines[index].origin.source,
                "total": model.total.to_dict(),
                "files": [
                    {"file": survey.files[at].name, **figures[index].to_dict()}
                    for at, figures in survey.by_file.items()
                ],
                "scripts": [{"script": name, **f.to_dict()} for name, f in model.largest_first()],
            }
            for index, model in enumerate(survey.models)
        ],
        "differences": [difference(survey, spread) for spread in survey.spreads],
        "skipped": list(skipped),
        "left_out": {why: survey.left_out[why] for why in ("empty", "invalid")},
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


def difference(survey: CorpusReport, spread: DivergentLine) -> Json:
    """A line too long for a command is stood for by the stretch where the models differ most."""
    job, text = survey.job, spread.text
    if len(text) > _MAX_COMMAND_CHARS:
        stretches = (text[at : at + _EXCERPT_CHARS] for at in range(0, len(text), _EXCERPT_CHARS))
        text = max(
            stretches, key=lambda stretch: _gap(job.pipelines, stretch, job.flags.parse_special)
        )
    models = list(map(model_info, _extremes(job.pipelines, spread.token_counts)))
    return {
        "file": survey.files[spread.file_index].name,
        "line": spread.line_number,
        "tokens": spread.token_counts,
        "text": text,
        "is_excerpt": text != spread.text,
        "command": shell.with_text(f"toktrace {shell.model_arguments(models, job.flags)}", text),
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
