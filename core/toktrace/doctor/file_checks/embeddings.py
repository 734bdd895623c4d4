"""The vocabulary against the embedding matrix beside it. Only the weights' headers are read."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from toktrace.base.errors import TokenizerError
from toktrace.base.memo import cached_on_owner
from toktrace.base.wording import listed, quoted
from toktrace.doctor.codes import report
from toktrace.doctor.finding import Finding
from toktrace.doctor.subject import Subject
from toktrace.pipeline.pipeline import Pipeline
from toktrace.weights.locate import find_embeddings
from toktrace.weights.tensors import Embeddings, NoWeightsError


@cached_on_owner
def embeddings_at_hand(pipeline: Pipeline) -> Embeddings | str | None:
    """A text says why they cannot be read, and None that there are none."""
    try:
        return find_embeddings(pipeline, is_asked=False)
    except NoWeightsError:
        return None
    except TokenizerError as error:
        # A finding is saved in traces, which hold no path but those that were typed.
        return str(error).replace(f"{Path(pipeline.origin.path or '').parent}{os.sep}", "")


def vocabulary_past_matrix(subject: Subject) -> Iterator[Finding]:
    found = embeddings_at_hand(subject.stored)
    if isinstance(found, str):
        yield report(
            "weights-unreadable",
            f"The weights cannot be read: {found.rstrip('.')}.",
            "Until they can, the vocabulary is not compared with the embedding matrix.",
        )
    if not isinstance(found, Embeddings) or (matrix := found.input) is None:
        return
    if past := [(id_, p) for id_, p in subject.pipeline.entries() if id_ >= matrix.row_count]:
        needed, are_added = past[-1][0] + 1, all(piece in subject.added for _, piece in past)
        yield report(
            "vocabulary-past-embeddings",
            f"The vocabulary is larger than the embedding matrix: its ids need {needed:,} rows, "
            f"and {quoted(matrix.name)} has {matrix.row_count:,}. The model fails on "
            f"{listed(f'{quoted(piece)} (id {id_})' for id_, piece in past)}.",
            f"Call model.resize_token_embeddings({needed}), train the new rows and save the model."
            if are_added
            else "Use the tokenizer that these weights were trained with.",
            "warning" if are_added else "error",
            tokens=[piece for _, piece in past],
            ids=[id_ for id_, _ in past],
        )
