import csv
import io
import json
import random
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

import toktrace
from tests.support.every_format import AWKWARD
from toktrace.export.csv_table import safe_cell
from toktrace.export.traces import FORMATS, export_text
from toktrace.report import shell
from toktrace.services.traces import trace_text
from toktrace.sources.resolve import open_source

MARKUP = '<img src=x onerror="a()">|`**b**[l](u)'
PAYLOADS = [MARKUP, "=cmd()", "\\|", "```"]


@pytest.fixture(scope="module")
def exports():
    """The markup is in the text, in whole tokens, and in the model's name."""
    tokenizer = toktrace.train_bpe(
        ["a b"], vocab_size=262, byte_level=True, special_tokens=PAYLOADS
    )
    pipeline = tokenizer._pipeline
    named = replace(pipeline, origin=replace(pipeline.origin, name=f"={MARKUP}\x1b\n"))
    models, text = [named, open_source("sample:wordpiece")], " ".join([*PAYLOADS, AWKWARD])
    counts = [len(model.encode(text)) for model in models]
    return {name: export_text(trace_text(models, text), name) for name in FORMATS} | {
        "counts": counts
    }


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("format_", FORMATS)
def test_no_export_holds_a_control_or_direction_changing_character(exports, format_):
    assert exports[format_].replace("\n", "").isprintable()


def test_json_keeps_the_exact_text(exports):
    assert json.loads(exports["json"])["text"].endswith(AWKWARD)


def test_csv_has_a_row_a_token_and_no_formula(exports):
    rows = list(csv.DictReader(io.StringIO(exports["csv"])))
    assert len(rows) == sum(exports["counts"])
    assert "'=cmd()" in [row["piece"] for row in rows]
    assert not [cell for row in rows for cell in row.values() if cell.strip()[:1] in list("=+-@")]


@pytest.mark.parametrize(
    ("value", "cell"),
    [("+1", "'+1"), ("  @a", "'  @a"), ("＝1", "'＝1"), ("\t=1", "⇥=1"), ("a=1", "a=1"), (-3, -3)],
)
def test_a_cell(value, cell):
    assert safe_cell(value) == cell


def test_only_a_csv_file_gets_the_mark_that_excel_needs(tmp_path):
    models = [open_source("sample:byte-bpe")]
    piped = export_text(trace_text(models, "a"), "csv")
    assert (
        export_text(trace_text(models, "a"), "csv", saved_as=tmp_path / "a.csv") == "\ufeff" + piped
    )


def test_rendered_markdown_has_no_element_from_the_text(exports):
    page = Page(MarkdownIt("commonmark").enable("table").render(exports["markdown"]))
    own = "h2 h3 p pre code strong details summary table thead tbody tr th td ul li"
    assert {tag for tag, _ in page.elements} <= set(own.split())
    for index, payload in enumerate(PAYLOADS):
        shown = payload.replace(" ", "·")
        assert f"\n{index * 2}\n" in page.text
        assert f"\n{shown}\n" in page.text


def test_the_page_has_no_element_from_the_text_and_refers_to_nothing(exports):
    page = Page(exports["html"])
    assert not {tag for tag, _ in page.elements} & {"script", "img", "a", "iframe"}
    attributes = {(name, value) for _, each in page.elements for name, value in each.items()}
    assert {value for name, value in attributes if name in ("src", "href")} == {"data:,"}
    assert not [name for name, _ in attributes if name.startswith("on")]
    assert "url(" not in exports["html"]
    assert sum("data-tip" in each for _, each in page.elements) == sum(exports["counts"])
    assert MARKUP.replace(" ", "·") in page.text


def test_a_shell_gets_back_exactly_what_was_quoted():
    rng = random.Random(2)
    atoms = ["-", "%s", "\\", "\n", "\0", "1", "'", '"', "$(id)", "`", "!", "é", "\u202e", " ", "*"]
    show = 'show() { if [ $# = 0 ]; then cat; else printf %s "$2"; fi; }; '
    for _ in range(60):
        text = "".join(rng.choices(atoms, k=rng.randrange(6)))
        command = shell.with_text("show", text)
        assert command.isprintable()
        assert subprocess.check_output(["sh", "-c", show + command]) == text.encode()
        argument = text.replace("\0", "") + "."
        assert subprocess.check_output(["sh", "-c", f"printf %s {shell.quoted(argument)}"]) == (
            argument.encode()
        )


def test_a_long_text_is_cut_short_and_says_so():
    report = export_text(
        trace_text([open_source("sample:byte-bpe")], "the tide " * 300), "markdown"
    )
    assert len(report) < 65_536
    assert "-f input.txt" in report
    assert "more tokens." in report
