"""Results as `print` and a notebook show them."""

import inspect
import itertools
import pickle
import re

import tokenizers

import toktrace
from toktrace.export.plain_text import plain_text
from toktrace.report.blocks import Column, Paragraph, Table
from toktrace.report.limits import TERMINAL, limited
from toktrace.sources.samples import sample_folder


def test_findings_are_a_list_that_shows_its_verdict():
    found = toktrace.diagnose(toktrace.load("sample:suffix-lost"))
    assert isinstance(found, list) and found == list(found) == pickle.loads(pickle.dumps(found))
    assert all(isinstance(each, toktrace.Finding) for each in found)
    for shown in (str(found), repr(found), found._repr_html_()):
        assert "suffix-lost: 1 error" in shown and found[0].code in shown and "Checked" in shown
    assert repr(found[0]).startswith("Finding(code=")


def results(text):
    tok = toktrace.load("sample:byte-bpe")
    other = toktrace.load("sample:wordpiece")
    chat = [{"role": "user", "content": text}, {"role": "assistant", "content": text}]
    findings = toktrace.diagnose(other, text)
    audit = toktrace.audit(tok, [{"messages": chat}], max_length=8)
    extended = tokenizers.Tokenizer.from_file(str(sample_folder("byte-bpe") / "tokenizer.json"))
    extended.add_tokens(["<script>", "ord"])
    used = tok.vocabulary.counted(texts=[text])
    return [
        *(toktrace.compare(tok, extended, text[:60]).new_tokens, used, used.usage),
        *(tok, tok.tokenize(text), tok.trace(text), tok.chat(chat), tok.why(" the")),
        *(toktrace.compare(tok, other, text), toktrace.compare(tok, tok.encode, text)),
        *(findings, findings[0], audit, audit.findings[0]),
    ]


def test_every_result_is_public_bounded_and_keeps_text_as_text():
    text = "<script>x</script>\x1b[2J $a$ 潮\n" + " ".join(f"Word{n}" for n in range(400))
    public = tuple(filter(inspect.isclass, (getattr(toktrace, it) for it in toktrace.__all__)))
    for result in results(text):
        printed, html = str(result), result._repr_html_()
        assert isinstance(result, public)
        assert 0 < printed.count("\n") < 300 and len(printed) < 20_000 and len(html) < 400_000
        assert max(map(len, printed.split("\n"))) < 160
        assert "\x1b" not in printed + html + repr(result) and "<script" not in html
        assert " at 0x" not in repr(result)


def test_no_style_reaches_outside_a_cell():
    html = toktrace.load("sample:wordpiece")._repr_html_()
    styles = html.partition("</style>")[0].replace(":is(#toktrace, .toktrace)", ".toktrace")
    styles = re.sub(r"/\*.*?\*/|:(is|not)\(.*?\)", "", styles, flags=re.DOTALL)
    rules = [rule for rule in re.findall(r"([^{}]+)\{", styles) if "@" not in rule]
    assert len(rules) > 50
    assert [it for rule in rules for it in rule.split(",") if ".toktrace" not in it] == []


def test_a_cut_says_what_it_leaves_out():
    rows = [str(number) for number in range(TERMINAL.rows + 2)]
    report = [Table([Column("#", rows, is_numeric=True), Column("text", ["潮a", *rows[1:]])])]
    lines = plain_text(limited(report, TERMINAL)).split("\n")
    assert lines[:2] + lines[-2:] == [" #  text", " 0  潮a", "39  39", "… and 2 more rows."]
    many = plain_text(limited(map(Paragraph, itertools.repeat("a")), TERMINAL))
    assert many == "a\n" * TERMINAL.items + "… and more, left out here."
