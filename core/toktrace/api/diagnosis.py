"""The public face of the doctor."""

from __future__ import annotations

from toktrace.api.tokenizer import Tokenizer, pipeline_of
from toktrace.doctor.examine import findings
from toktrace.doctor.finding import Finding
from toktrace.pipeline.flags import EncodeFlags


def diagnose(
    tok: Tokenizer, text: str | None = None, *, add_special: bool = True, parse_special: bool = True
) -> list[Finding]:
    """What is wrong with a tokenizer and, given a text, what happens to that text. Worst first."""
    return findings(pipeline_of(tok), text, EncodeFlags(add_special, parse_special))
