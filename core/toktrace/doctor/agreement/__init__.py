"""Change one model, B, so that it agrees with another, A.

What A states in a form that B's format has too is taken over: merges, token types, templates. Any
other setting is tried, and kept only if B then comes nearer to A on the probe texts. No token is
ever given another id, since the ids belong to the weights.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from toktrace.comparison.inventory import inventory
from toktrace.comparison.pair import ModelPair
from toktrace.doctor.agreement.configs import mend_configs
from toktrace.doctor.agreement.mender import Edit, Mender
from toktrace.pipeline.pipeline import Pipeline

__all__ = ["Edit", "Mender", "mended", "share_vocabulary"]


def share_vocabulary(a: Pipeline, b: Pipeline) -> bool:
    """Whether most of A's ids stand for the same in B, as they are written or by their text."""
    if 2 * sum(b.piece(id_) == piece for id_, piece in a.entries()) > a.size:
        return True
    pieces = inventory(ModelPair(a, b)).vocabulary
    return 2 * (len(pieces.only[0]) + len(pieces.changed)) < a.size


def mended(
    a: Pipeline,
    b: Pipeline,
    file_format: str,
    texts: Iterable[str],
    why_not: Callable[[Pipeline], str | None],
) -> Mender:
    """Mend B in its own format. `texts` are known to differ; `why_not` vetoes unsavable changes."""
    mender = Mender(a, b, texts, why_not)
    if file_format == "gguf":
        from toktrace.doctor.agreement.gguf import mend_gguf

        mend_gguf(mender)
        return mender
    mend_configs(mender)  # First, since a class builds the stages again from them.
    if mender.b.origin.engine == "sentencepiece" and file_format == "sentencepiece":
        from toktrace.doctor.agreement.sentencepiece import mend_sentencepiece

        mend_sentencepiece(mender)
    else:
        from toktrace.doctor.agreement.stages import mend_stages

        mend_stages(mender)
    return mender
