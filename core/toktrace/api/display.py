"""How a result shows itself: as text in a terminal, and as HTML in a notebook."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, ClassVar

if TYPE_CHECKING:
    from toktrace.report.blocks import Block
    from toktrace.report.limits import DisplayLimits


class Displayed:
    """A result that writes one report, from which both forms are drawn.

    `str` is the report. So is `repr`, unless a class whose instances are often held in lists
    writes a line of its own.
    """

    __slots__ = ()
    _title: ClassVar[str] = ""
    """A heading for the HTML. Most reports open with a line that serves as one."""

    def _report(self, limits: DisplayLimits) -> Iterable[Block]:
        """Whatever goes past `limits` is cut off, so a report needs them only to save work."""
        raise NotImplementedError

    def _shown(self, limits: DisplayLimits) -> list[Block]:
        from toktrace.api.arguments import with_arguments
        from toktrace.report.limits import limited

        return limited(self._report(limits), limits, with_arguments)

    def __str__(self) -> str:
        from toktrace.export.plain_text import plain_text
        from toktrace.report.limits import TERMINAL

        return plain_text(self._shown(TERMINAL))

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        from toktrace.export.html import html_fragment
        from toktrace.report.limits import NOTEBOOK

        return html_fragment(self._title, self._shown(NOTEBOOK))

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """IPython asks this of a cell's own value, and `repr` of what that holds."""
        return {"text/plain": str(self)}
