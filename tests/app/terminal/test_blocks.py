import random
from itertools import pairwise

from tests.support.every_format import AWKWARD
from toktrace.report.blocks import (
    Column,
    Entry,
    Fields,
    Joined,
    Paragraph,
    Section,
    Table,
    literal,
    phrase,
    pieces,
)
from toktrace_app.terminal.blocks import block_lines, text_line


def drawn(*report, width=30):
    return [line.plain.rstrip() for line in block_lines(report, width)]


def test_a_paragraph_wraps_under_its_lead():
    assert drawn(Paragraph("one two three four five six seven eight", "✓ "), width=20) == [
        "✓ one two three four",
        "  five six seven",
        "  eight",
    ]


def test_an_item_of_a_list_stays_whole_if_it_can():
    items = Joined(("a b c d e f", "g h i j k l", "m"), "; ")
    assert drawn(Paragraph(items), width=20) == ["a b c d e f;", "g h i j k l; m"]


def test_a_table_narrows_its_widest_column_and_never_cuts_a_number():
    columns = [
        Column("id", ["1", "12345678901234"], is_numeric=True),
        Column("empty", ["", ""]),
        Column("piece", [literal("a b"), literal("x" * 50)]),
        Column("why", ["short", "one"]),
    ]
    assert drawn(Table(columns), width=37) == [
        "            id  piece           why",
        "             1  a·b             short",
        "12345678901234  xxxxxxxxxxxxx…  one",
    ]


def test_sections_entries_and_fields_nest():
    entry = Entry("head", [Fields([("label", "value")])], subject=7)
    assert drawn(Section("One", [entry]), Section("Two", [])) == [
        "One",
        "  head",
        "    label    value",
        "",
        "Two",
        "  none",
    ]


def test_wrapping_keeps_every_character_inside_the_width():
    rng = random.Random(1)
    for _ in range(200):
        cuts = sorted(rng.randrange(len(AWKWARD)) for _ in range(8))
        parts = [AWKWARD[start:end] for start, end in pairwise(cuts)]
        text = phrase(parts[0], pieces(map(literal, parts[1:-1])), parts[-1])
        width = rng.randrange(12, 60)
        lines = drawn(Paragraph(text), width=width)
        assert all(line.isprintable() and text_line(line).width <= width for line in lines)
        assert "".join(lines).replace(" ", "") == text_line(text).plain.replace(" ", "")
