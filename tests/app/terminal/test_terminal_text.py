import random
import unicodedata

import pytest
from rich.cells import cell_len

from toktrace_app.terminal import terminal_text


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a b\tc\r\n", "a·b⇥c␍↵"),
        ("\x00\x1b[31m\x7f\x9b", "␀␛[31m␡‹U+009B›"),
        ("a\u202eb\u2028\ufeff\u3000", "a‹RLO›b‹LS›‹BOM›‹U+3000›"),
        ("e\u0301", "e\u0301"),
        ("\u0301 \u0301", "◌\u0301·◌\u0301"),
        ("👩\u200d💻", "👩‹ZWJ›💻"),
        (b" \xf0\x9f", "·‹F0 9F›"),
        (b"\xa4" + "é".encode(), "‹A4›é"),
        ("\ud800", "‹U+D800›"),
        ("日本語 مرحبا", "日本語·مرحبا"),
    ],
)
def test_visible_forms(text, shown):
    assert terminal_text.visible(text) == shown


def test_messages_keep_spaces_but_no_escape_code():
    assert terminal_text.visible_prose("a · b\n\x1b[0m") == "a · b↵␛[0m"
    assert terminal_text.visible_prose("a ↵\nb\r", multiline=True) == "a ↵\nb␍"


def test_a_pile_of_marks_takes_room():
    assert terminal_text.cell_width(terminal_text.visible("a" + "\u0301" * 10)) == 8


def test_any_text_becomes_printable_and_keeps_its_columns():
    rng = random.Random(0)
    limits = (0x80, 0x700, 0x3100, 0x10000, 0x20000, 0x110000)
    for _ in range(2000):
        text = "".join(chr(rng.randrange(rng.choice(limits))) for _ in range(6))
        glyphs, shown = list(terminal_text.glyphs(text)), terminal_text.visible(text)
        assert not {unicodedata.category(c) for c in shown} & {"Cc", "Cf", "Cs", "Zl", "Zp"}
        assert sum(glyph.char_count for glyph in glyphs) == len(text)
        assert sum(glyph.cell_width for glyph in glyphs) == cell_len(shown)
        assert all(glyph.cell_width for glyph in glyphs)
        width = rng.randrange(12)
        assert cell_len(terminal_text.fit(shown, width)) == width
