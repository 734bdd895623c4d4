"""The public face of the doctor."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from toktrace.api.display import Displayed
from toktrace.api.tokenizer import Tokenizer, pipeline_of
from toktrace.doctor import finding
from toktrace.pipeline.flags import EncodeFlags
from toktrace.services.doctor import Examination

if TYPE_CHECKING:
    from toktrace.api.engine_objects import EngineObject
    from toktrace.doctor.scope import Scope
    from toktrace.report.blocks import Block
    from toktrace.report.limits import DisplayLimits


class Finding(finding.Finding, Displayed):
    """A diagnosis, its evidence and its fix. docs/findings.md lists the codes."""

    def _report(self, limits: DisplayLimits) -> Iterable[Block]:
        from toktrace.report.findings import finding_entry

        return [finding_entry(self)]


class Findings(Displayed, list[Finding]):
    """A list, worst first, which also shows what was checked."""

    _label = "tokenizer"
    _scope: Scope | None = None

    def _report(self, limits: DisplayLimits) -> Iterable[Block]:
        from toktrace.doctor.scope import Scope
        from toktrace.report.findings import doctor_report

        ordered = finding.worst_first(self)
        *entries, verdict = doctor_report(self._label, ordered, self._scope or Scope([], []))
        return [verdict, *entries]


def diagnose(
    tok: Tokenizer | EngineObject,
    text: str | None = None,
    *,
    add_special: bool = True,
    parse_special: bool = True,
) -> Findings:
    """What is wrong with a tokenizer and, given a text, what happens to that text. Worst first."""
    examination = Examination(pipeline_of(tok), text, EncodeFlags(add_special, parse_special))
    unpacked = (replace(it, byte_spans=tuple(it.byte_spans)) for it in examination.findings())
    found = Findings(Finding(**vars(each)) for each in unpacked)
    found._label, found._scope = examination.pipeline.label, examination.scope
    return found
