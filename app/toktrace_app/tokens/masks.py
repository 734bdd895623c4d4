"""How a training row's mask is drawn on its tokens: `a│b⟦c│d✂e│f⟧g`, as `toktrace audit` does."""

from __future__ import annotations

from toktrace.report.findings import SEVERITY_MARKS
from toktrace.services.dataset_rows import Mask, MaskedToken, RowEncoding
from toktrace.services.token_window import TokenWindow
from toktrace_app.terminal.lines import Line

_Mark = tuple[str, str]
_OPEN, _CLOSE, _CUT, _PLAIN = (
    ("⟦", "bold good"),
    ("⟧", "bold good"),
    ("✂", "bold warning"),
    ("│", "rule"),
)
_ROLES = {Mask.TRAINED: "trained", Mask.MASKED: "dim", Mask.CUT: "dim strike", Mask.UNKNOWN: ""}
_UNDERLINES = {Mask.TRAINED: ("━", "good"), Mask.CUT: ("╌", "warning"), Mask.UNKNOWN: ("?", "dim")}
_WORD_ROLES = {
    Mask.TRAINED: "good",
    Mask.MASKED: "dim",
    Mask.CUT: "warning",
    Mask.UNKNOWN: "warning",
}


def legend() -> Line:
    line = Line("not trained", _ROLES[Mask.MASKED]).add(*_OPEN).add("trained", _ROLES[Mask.TRAINED])
    return line.add(*_CLOSE).add(" ").add(*_CUT).add("cut off", _ROLES[Mask.CUT])


class TokenMasks:
    """Tokens are named by their index in the window."""

    def __init__(self, row: RowEncoding, window: TokenWindow) -> None:
        self._row, self._first = row, row.first_position(window)
        self._known: dict[int, MaskedToken] = {}

    def __getitem__(self, index: int) -> MaskedToken:
        if index not in self._known:
            self._known[index] = self._row.masked(self._first + index)
        return self._known[index]

    def _mask(self, index: int) -> Mask | None:
        return self[index].mask if 0 <= self._first + index < self._row.count() else None

    def before(self, index: int, *, starts_row: bool = False) -> _Mark:
        """Each row of the screen opens its own bracket, so that it can be read alone."""
        left, right = None if starts_row else self._mask(index - 1), self._mask(index)
        if right is Mask.CUT and left is not Mask.CUT:
            return _CUT
        if right is Mask.TRAINED and left is not Mask.TRAINED:
            return _OPEN
        if left is Mask.TRAINED and right is not Mask.TRAINED:
            return _CLOSE
        return (" ", "") if starts_row else _PLAIN

    def after_row(self, last: int) -> _Mark:
        return _CLOSE if self._mask(last) is Mask.TRAINED else ("", "")

    def role(self, index: int, own_role: str, *, underlines: bool) -> str:
        token = self[index]
        role = f"{_ROLES[token.mask]} {own_role if own_role == 'lost' else ''}"
        role += " mark" if own_role == "special" else ""
        return (
            f"{role} underline {token.finding.severity}" if token.finding and underlines else role
        )

    def underline(self, index: int) -> _Mark | None:
        token = self[index]
        return (
            ("^", f"bold {token.finding.severity}")
            if token.finding
            else _UNDERLINES.get(token.mask)
        )

    def cells(self, index: int, id_: int) -> tuple[str, str, Line]:
        """For the table: the label, its role, and what it means, with any fault."""
        token = self[index]
        is_wrong = token.mask is Mask.TRAINED and token.label != id_
        label = "–" if token.label is None else str(token.label)
        role = _WORD_ROLES[token.mask]
        meaning = Line(token.mask.value, role)
        if token.finding:
            mark = SEVERITY_MARKS[token.finding.severity]
            meaning.add("  ").add(f"{mark.content!s}{token.finding.code}", mark.role)
        return label, "error" if is_wrong else role, meaning
