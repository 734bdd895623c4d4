"""Rows of a dataset as the ids and labels that a trainer would make of them."""

from toktrace.corpus.labels.encoded import TrainingText
from toktrace.corpus.labels.labelled import (
    IGNORED,
    Answer,
    LabelledRow,
    LabelledSequence,
    Note,
    Problem,
)
from toktrace.corpus.labels.labeller import Labeller
from toktrace.corpus.labels.options import TRAINER_VERSIONS, LabelOptions

__all__ = [
    "IGNORED",
    "TRAINER_VERSIONS",
    "Answer",
    "LabelOptions",
    "LabelledRow",
    "LabelledSequence",
    "Labeller",
    "Note",
    "Problem",
    "TrainingText",
]
