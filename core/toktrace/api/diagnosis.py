"""The public face of the doctor."""

from __future__ import annotations

from toktrace.api.tokenizer import Tokenizer, pipeline_of
from toktrace.doctor.finding import Finding
from toktrace.pipeline.flags import EncodeFlags
from toktrace.services.doctor import Examination


def diagnose(
    tok: Tokenizer, text: str | None = None, *, add_special: bool = True, parse_special: bool = True
) -> list[Finding]:
    """What is wrong with a tokenizer and, given a text, what happens to that text. Worst first."""
    return Examination(pipeline_of(tok), text, EncodeFlags(add_special, parse_special)).findings()
