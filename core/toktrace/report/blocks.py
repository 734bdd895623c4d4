"""The vocabulary of reports: text, tables and sections, with no width, colour or markup.

    Section("Round trip", [Paragraph(literal("cafe"), lead=FAIL), Table([...])])

Every string here is raw. It may hold control characters or markup, and each renderer escapes it.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

Role = Literal[
    "", "bold", "dim", "accent", "mark", "good", "warning", "error",
    "token", "special", "lost", "differs", "linked",
]  # fmt: skip
"""What a run is to the reader. `mark` is a setting's name; the last five are kinds of token."""


class Run(NamedTuple):
    content: str | bytes
    role: Role = ""
    is_literal: bool = False
    """A user's text or a model's piece, in which even a space is drawn as a symbol."""


class Joined(NamedTuple):
    """Parts side by side. A line may break after a separator."""

    parts: tuple[Text, ...]
    separator: str = ""


class Bar(NamedTuple):
    """A bar of a chart, in a table's cell."""

    share: float
    is_hatched: bool = False


Text = str | Run | Joined
Cell = Text | Bar

PASS, FAIL, CAUTION = Run("✓ ", "good"), Run("✗ ", "error"), Run("! ", "warning")
NOTHING = Run("nothing", "dim")
ARROW = Run(" → ", "dim")
ELLIPSIS = Run("…", "dim")
CUT_MARK = " ✂ "
_THINNEST_BAR = 0.012


def literal(content: str | bytes, role: Role = "") -> Run:
    return Run(content, role, True)


def dim(content: str) -> Run:
    return Run(content, "dim")


def phrase(*parts: Text | None) -> Joined:
    """The parts in a row, less those that are None."""
    return Joined(tuple(part for part in parts if part is not None))


def pieces(items: Iterable[Text]) -> Joined:
    """`a│b│c`."""
    return Joined(tuple(items), "│")


def plain(text: Text) -> str:
    """The characters alone, unescaped."""
    if isinstance(text, Joined):
        return text.separator.join(map(plain, text.parts))
    content = text if isinstance(text, str) else text.content
    return content if isinstance(content, str) else content.decode(errors="surrogateescape")


class Paragraph(NamedTuple):
    text: Text
    lead: Text = ""
    """A mark such as `✓ `, under which no later line of the paragraph starts."""


class Fields(NamedTuple):
    """Values, each beside its label."""

    rows: Sequence[tuple[Text, Text]]


class Passage(NamedTuple):
    """A text of several lines."""

    content: str


class Command(NamedTuple):
    """A shell command. It is never wrapped or cut, so that it can be pasted."""

    content: str


class Column(NamedTuple):
    title: str
    cells: Sequence[Cell]
    role: Role = ""
    """For the cells that are bare strings."""
    is_numeric: bool = False
    widest: Sequence[Cell] = ()
    """In a long column, some cells among which is the widest, so that no other is measured."""


class Table(NamedTuple):
    columns: Sequence[Column]
    headings: Mapping[int, Text] = {}
    """What stands above a row, by the row's index."""

    @property
    def row_count(self) -> int:
        return max((len(column.cells) for column in self.columns), default=0)

    @property
    def filled_columns(self) -> list[Column]:
        """A column with nothing in it is not drawn."""
        return [column for column in self.columns if any(column.cells)]


class Chip(NamedTuple):
    label: Run
    details: Sequence[tuple[str, Text]] = ()
    """What a page shows when the token is pointed at."""
    differs: bool = False
    ends_line: bool = False


class TokenStrip(NamedTuple):
    """A text as its tokens."""

    chips: Sequence[Chip]


class LabelledChip(NamedTuple):
    label: Run
    is_trained: bool = False
    is_cut: bool = False
    """Whether truncation removes it."""
    is_flagged: bool = False
    details: Sequence[tuple[str, Text]] = ()
    ends_line: bool = False


class LabelStrip(NamedTuple):
    """Tokens of a training row, with those that are trained set apart."""

    chips: Sequence[LabelledChip]
    hidden_before: int = 0
    hidden_after: int = 0
    """How many tokens are left out at each end."""

    def marked(self) -> Iterator[tuple[str, LabelledChip, str]]:
        """Each with what stands before and after it in plain text: `a│b⟦c│d⟧e ✂ f`."""
        ends = [None, *self.chips, None]
        for before, chip, after in zip(ends, self.chips, ends[2:], strict=False):
            opens, closes = (
                chip.is_trained and not (other and other.is_trained and other.is_cut == chip.is_cut)
                for other in (before, after)
            )
            is_first_cut = chip.is_cut and before is not None and not before.is_cut
            is_set_apart = (
                after is None or after.is_trained > chip.is_trained or after.is_cut > chip.is_cut
            )
            lead = (CUT_MARK if is_first_cut else "") + ("⟦" if opens else "")
            yield lead, chip, "⟧" if closes else "" if is_set_apart or chip.ends_line else "│"


class HistogramBin(NamedTuple):
    label: str
    rows: int
    share: float | None
    """A second measure, from 0 to 1, which a page draws as a curve."""
    is_past_limit: bool = False


class Histogram(NamedTuple):
    titles: tuple[str, str, str]
    """Of the bins' labels, their counts and their shares."""
    captions: tuple[str, str]
    """Of a page's two plots."""
    bins: Sequence[HistogramBin]
    limit_label: str = ""

    @property
    def table(self) -> Table:
        """The same with one bar to a line, for a front that draws no picture."""
        most = max((each.rows for each in self.bins), default=0) or 1
        bars = [
            Bar(max(each.rows / most, _THINNEST_BAR), each.is_past_limit) if each.rows else Bar(0)
            for each in self.bins
        ]
        shares = ["" if each.share is None else percent(each.share) for each in self.bins]
        past = [index for index, each in enumerate(self.bins) if each.is_past_limit]
        columns = [
            Column(self.titles[0], [each.label for each in self.bins], is_numeric=True),
            Column(self.titles[1], [f"{each.rows:,}" for each in self.bins], "bold", True),
            Column("", bars),
            Column(self.titles[2], shares, "dim", is_numeric=True),
        ]
        return Table(columns, {past[0]: Run(f"✂ {self.limit_label}", "warning")} if past else {})


def percent(share: float) -> str:
    """To one decimal, but never 0% or 100% unless it is just that."""
    if share in (0, 1):
        return f"{share:.0%}"
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"


class Entry(NamedTuple):
    """One item of a list, such as a stage or a finding: a line, and details under it."""

    head: Text
    body: Sequence[Block] = ()
    subject: object = None
    """What it is about, for a front that lets the reader choose it."""
    is_folded: bool = False
    """Whether a page hides the body until the head is clicked."""


class Section(NamedTuple):
    """Blocks that are set apart. The body may be made as it is drawn, and then only once."""

    title: Text
    body: Iterable[Block]
    is_detail: bool = False
    """Whether most readers can skip it."""


class Part(NamedTuple):
    """The largest division, such as one model of several."""

    title: Text
    body: Iterable[Block]


Block = (
    Paragraph
    | Fields
    | Passage
    | Command
    | Table
    | TokenStrip
    | LabelStrip
    | Histogram
    | Entry
    | Section
    | Part
)
