"""Label a dataset's rows in batches, by the rules that the options name."""

from __future__ import annotations

from collections.abc import Sequence

from toktrace.base.errors import TokenizerError
from toktrace.corpus.labels.auto_tokenizer import as_auto_tokenizer, loading_notes
from toktrace.corpus.labels.drafts import draft_examples
from toktrace.corpus.labels.labelled import LabelledRow, Problem
from toktrace.corpus.labels.options import LabelOptions, Trainer
from toktrace.corpus.labels.rules import Rules
from toktrace.corpus.labels.trl import TrlRules
from toktrace.corpus.labels.unsloth import UnslothRules
from toktrace.corpus.rows import Row
from toktrace.corpus.shapes import Example, shape_of
from toktrace.pipeline.pipeline import Pipeline

_RULES: dict[Trainer | None, type[Rules]] = {None: Rules, "trl": TrlRules, "unsloth": UnslothRules}


class Labeller:
    """Labels rows in batches. It needs the first row, by which a trainer reads all the others."""

    def __init__(self, pipeline: Pipeline, options: LabelOptions, first_row: Row) -> None:
        """Raises TokenizerError if the options cannot be used with this model or this shape."""
        self.options = options
        self.shape = shape_of(first_row)
        loaded = as_auto_tokenizer(pipeline)
        self._rules = rules = _RULES[options.trainer](loaded, options, first_row)
        self.pipeline = rules.encoder.pipeline
        """As AutoTokenizer loads it, with the chat template that is really used."""
        self.notes = (*rules.notes, *loading_notes(pipeline, loaded))
        self.markers = rules.markers if rules.search else None
        """The instruction marker, if any, and the response marker."""

    def label(self, rows: Sequence[Row]) -> list[LabelledRow]:
        """Label each row, in order. What is wrong with a row is its `problem`, never an error."""
        rules, read = self._rules, list(map(self._read, rows))
        examples = [each for each in read if not isinstance(each, Problem)]
        drafted = draft_examples(rules.encoder, examples, add_special=rules.add_special)
        labelled = []
        for row, example in zip(rows, read, strict=True):
            if isinstance(example, Problem):
                labelled.append(LabelledRow(dropped=True, problem=example))
            elif isinstance(drafts := next(drafted), Problem):
                labelled.append(LabelledRow(dropped=True, problem=drafts, example=example))
            else:
                labelled.append(rules.label(row, example, drafts))
        return labelled

    def _read(self, row: Row) -> Example | Problem:
        try:
            return self._rules.read(row)
        except TokenizerError as error:
            return Problem("unreadable", str(error))
