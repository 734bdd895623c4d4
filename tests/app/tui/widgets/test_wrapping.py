import random

from toktrace_app.session.buffer import char_start
from toktrace_app.tui.widgets.wrapping import Viewport, cells


def test_wraps_at_spaces_and_line_feeds_only():
    rows = Viewport(0, 10, 9).rows(b"one two three\nfour\rfive\n")
    assert [row.content for row in rows] == [b"one two ", b"three\n", b"four\rfive\n", b""]


def test_wide_characters_take_two_columns():
    first, second = Viewport(0, 5, 9).rows("日本語x".encode())
    assert (first.content.decode(), second.column_of(9), first.offset_at(3)) == ("日本", 2, 3)


def test_any_offset_can_be_brought_into_view():
    rng = random.Random(2)
    parts = ["word ", "a" * 50, "日本語", "e\u0301", "\u0301" * 9, "\u200b", "\r", "🤗", " "]
    for _ in range(60):
        data = "".join(rng.choices(parts + ["\n"] * rng.randrange(2), k=200)).encode()
        view = Viewport(0, rng.randrange(9, 40), rng.randrange(1, 6))
        for _ in range(10):
            offset = char_start(data, rng.randrange(len(data) + 40))
            view = view.scrolled(data, rng.randrange(-3, 4)).showing(data, offset)
            rows = view.rows(data)
            assert sum(row.holds(offset) for row in rows) == 1
            assert b"".join(row.content for row in rows) == data[view.top : rows[-1].end]
            assert all(cells(row.content)[-1].column <= view.width + 1 for row in rows)
