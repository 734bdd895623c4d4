import random

from markdown_it import MarkdownIt

from toktrace.export.markdown import markdown_text
from toktrace.report.blocks import Column, Entry, Fields, Paragraph, Table, literal, phrase

ATOMS = [*"`*_[]()<>!#|\\&~@:'\" ", "a", "www.a.org", "http://a.org", "<b>", "&amp;", "``", "1"]
OWN_ELEMENTS = {"", "h2", "p", "ul", "li", "table", "thead", "tbody", "tr", "th", "td"}


def test_no_text_becomes_markup_or_a_link():
    rng, parser = random.Random(3), MarkdownIt("gfm-like")
    for _ in range(500):
        prose, piece = ("x" + "".join(rng.choices(ATOMS, k=6)) + "x" for _ in range(2))
        text = phrase(prose, " ", literal(piece))
        report = [
            Paragraph(text),
            Entry(text, [Fields([("a", text)])]),
            Table([Column("a", [text])]),
        ]
        tokens = parser.parse(markdown_text("Title", report))
        assert {token.tag for token in tokens} <= OWN_ELEMENTS
        lines = [token.children for token in tokens if token.type == "inline"]
        assert {each.type for line in lines for each in line} <= {"text", "code_inline"}
        outside_code = "".join(
            each.content for line in lines for each in line if each.type == "text"
        )
        assert not set(outside_code) & set("@#")
        assert "".join(each.content for each in lines[1]) == f"{prose} {piece.replace(' ', '·')}"
