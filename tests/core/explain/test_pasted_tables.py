"""Ids in tables, in toktrace's own output, and as pieces. The printouts are pandas' and polars'."""

import csv
import io
import json
import random

import pytest

from tests.support.cli import run
from toktrace import TokenizerError
from toktrace.explain.pasted_ids import parse_ids
from toktrace.sources.resolve import open_source

TEXT = 'id,12 "a|b";\t[1, 2]\n=0 é🤗 -100'


def rows(text, model="byte-bpe", column=None):
    found = parse_ids(text, open_source(f"sample:{model}"), column)
    return [[item.id for item in row.ids] for row in found.rows]


@pytest.mark.parametrize(
    "pasted",
    [
        ",input_ids\n0,86\n1,260",
        "\ufeff,input_ids\r\n7,86\r\n3,260\r\n",
        ",0\n0,86\n1,260\n",
        "x,note\n86,é\n260,b\n",
        "Unnamed: 0,value\n0,86.0\n1,260.0\n",
        "id,input_ids,attention_mask\n5,86,1\n9,260,1\n",
        "sep=;\nExport of 3 May 2024;;\n;;\nNo.;Token ID;Token\n1;86;5\n;;\n2;260;6\nTotal;346;\n",
        'position\tINPUT_IDS\ttext\n0\t"86"\t"a\n1\tb"\n1\t260\tc\n',
        '"input_ids"\n86\n260\n',
        "   input_ids  attention_mask token\n0         86               1     t\n"
        "1        260               1   a b\n\n[2 rows x 3 columns]",
        "input_ids  mask\n0         86     1\n1        260     1",
        "     input_ids\npos           \n0           86\n1          260",
        "     0\n0   86\n1  260",
        "token id  piece\n86        t\n260       h e",
        "|    |   input_ids |\n|---:|------------:|\n|  0 |          86 |\n|  1 |         260 |",
        "shape: (2, 2)\n┌─────┬───────────┐\n│ n   ┆ input_ids │\n│ --- ┆ ---       │\n"
        "│ u32 ┆ i64       │\n╞═════╪═══════════╡\n│ 0   ┆ 86        │\n│ 1   ┆ 260       │\n"
        "└─────┴───────────┘",
        "<table>\n<tr><th></th>\n<th>input_ids</th></tr><tr><th>0</th><td>86</td></tr>"
        "<tr><th>1</th><td>260</td></tr></table>",
        '{"columns":["input_ids","n"],"index":[0,1],"data":[[86,1.5],[260,2]]}',
        "{'input_ids': {0: 86, 1: 260}, 'token': {0: 't', 1: 'he'}}",
        ',text,input_ids,label\n0,"a, 1","[86, 260]",1\n',
        "text,input_ids,attention_mask\nb 2,[ 86 260],[1 1]\n",
        "id,ids\n7,86  260\n",
        "   text  input_ids\n0  a, 1  [86, 260]",
    ],
)
def test_two_ids_are_read_from_any_table(pasted):
    assert rows(pasted) == [[86, 260]]
    spans = [item.byte_span for item in parse_ids(pasted).rows[0].ids]
    assert [float(pasted.encode()[slice(*span)]) for span in spans] == [86, 260]


@pytest.mark.parametrize(
    ("pasted", "expected"),
    [
        (",0,1\n0,86,260\n1,5,6\n", [[86, 260], [5, 6]]),
        ("0,86\n1,260\n2,5\n", [[86, 260, 5]]),
        ("input_ids,labels\n86,-100\n260,260\n", [[86, 260], [-100, 260]]),
        ("index,id\n0,86\n1,260\n0,5\n", [[86, 260], [5]]),
        ("    input_ids\n0          86\n..        ...\n99        260", [[86, None, 260]]),
        ("       input_ids\n0  [86, 260, ...\n1         [5, 6]", [[86, 260, None], [5, 6]]),
        ("0    [86, 260]\n1          [5]\nName: input_ids, dtype: object", [[86, 260], [5]]),
        # Prose above ids is no header.
        ("Token IDs\n86 260", [[86, 260]]),
        ("the ids\n86 260\n5 6", [[86, 260, 5, 6]]),
        ("tokens, as sent\n86, 260", [[86, 260]]),
        ("input_ids\n  86  260  5\n   6    7  8", [[86, 260, 5, 6, 7, 8]]),
        ("86;260;5\n0;1;2\n6;7;8", [[86, 260, 5, 0, 1, 2, 6, 7, 8]]),
    ],
)
def test_a_table_gives_its_rows_and_other_text_is_no_table(pasted, expected):
    assert rows(pasted) == expected


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [
        ("a,b\n86,5\n260,6\n", "ambiguous: the ids could be in 'a' and 'b'"),
        ("id,token\n0,86\n1,260\n", "could be in 'id' and 'token'"),
        ("id,value\n0,86\n1,260\n", "could be in 'id' and 'value'"),
        (",attention_mask\n0,1\n1,1\n", "no column of ids; it has column 1 and 'attention_mask'"),
        (",input_ids\n0,86\n1,oops\n2,5\n", "line 3 is no row"),
        (",input_ids\n0,86\n1,2.5\n", "line 3: 2.5 is not a whole number"),
        (',input_ids\n0,86\n1,"15,496"\n', "line 3: 15,496 could be one id or two"),
        (";input_ids\n0;86\n1;15.000\n", "line 3: 15.000 could be one id or two"),
    ],
)
def test_a_table_that_could_only_be_guessed_at_is_refused(pasted, cause):
    with pytest.raises(TokenizerError, match=cause):
        rows(pasted)


def test_a_column_can_be_named():
    assert rows("a,b\n86,5\n260,6\n", column="B") == rows("a,b\n86,5\n260,6\n", column="2")
    assert run("decode", "sample:byte-bpe", "--column", "a", stdin="a,b\n86,5\n260,6").out == "the"
    with pytest.raises(TokenizerError, match="no column 'c'; it has 'a' and 'b'"):
        rows("a,b\n86,5\n260,6\n", column="c")


def test_random_tables_survive_the_csv_module():
    rng = random.Random(7)
    for _ in range(300):
        ids = rng.choices((0, 1, 2, 86, 995, 128000, -100), k=rng.randint(1, 6))
        texts = rng.choices(("a", "12", ",", ";", '"', "\n", " ", "[", "]", "|", "é"), k=len(ids))
        columns = [("", range(len(ids))), ("input_ids", ids), ("token", texts), ("mask", ids)]
        columns[1:] = rng.sample(columns[1:], 3)
        out = io.StringIO()
        quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
        writer = csv.writer(out, delimiter=rng.choice(",;\t|"), quoting=quoting)
        writer.writerows(zip(*([name, *cells] for name, cells in columns), strict=True))
        assert [item.id for item in parse_ids(out.getvalue()).rows[0].ids] == ids, out.getvalue()


@pytest.mark.parametrize("model", ["byte-bpe", "sp-bpe"])
@pytest.mark.parametrize(
    ("command", "format_"),
    [
        *(("encode", name) for name in ("table", "ids", "json", "csv")),
        *(("trace", name) for name in ("text", "json", "csv", "markdown", "html")),
    ],
)
def test_what_toktrace_writes_is_read_back(tmp_path, model, command, format_):
    path = tmp_path / "out"
    run(command, f"sample:{model}", "-t", TEXT, "--format", format_, "-o", path)
    status, out, _ = run("decode", f"sample:{model}", "-f", path, "--skip-special")
    assert (status, out) == (0, TEXT)


def test_the_encoding_of_no_text_gives_no_ids():
    for format_, status in (("json", 0), ("ids", 0), ("table", 2), ("csv", 2)):
        written = run("encode", "sample:byte-bpe", "-t", "", "--format", format_).out
        assert run("decode", "sample:byte-bpe", stdin=written)[:2] == (status, "")


@pytest.mark.parametrize("format_", ["table", "json"])
def test_what_decode_writes_is_read_back(format_):
    written = run("decode", "sample:byte-bpe", "[86, -100, ..., 260]", "--format", format_).out
    assert rows(written) == [[86, -100, None, 260]]


@pytest.mark.parametrize("format_", ["json", "csv"])
def test_of_a_trace_of_two_models_each_reads_its_own(format_):
    written = run("trace", "sample:byte-bpe", "sample:sp-bpe", "-t", "sea", "--format", format_).out
    both = [open_source(f"sample:{name}").encode("sea") for name in ("byte-bpe", "sp-bpe")]
    assert rows(written, "byte-bpe") + rows(written, "sp-bpe") == both
    assert rows(written, "wordpiece") == both


@pytest.mark.parametrize("model", ["byte-bpe", "sp-bpe", "wordpiece", "suffix-bpe"])
def test_pieces_are_read_as_they_are_printed(model):
    import numpy

    pipeline = open_source(f"sample:{model}")
    ids = pipeline.encode(TEXT + " it's \\ / ...")
    pieces = list(map(pipeline.piece, ids))
    table = io.StringIO()
    csv.writer(table).writerows([["", "tokens"], [0, pieces]])
    for pasted in (
        str(pieces),
        str(tuple(pieces)),
        str(numpy.array(pieces)),
        json.dumps(pieces, indent=1),
        json.dumps({"text": ["hello world"], "tokens": [pieces]}, ensure_ascii=False),
        f"12:00:03 INFO pieces: {pieces}",
        table.getvalue(),
    ):
        assert rows(pasted, model) == [ids], pasted


def test_numbers_in_quotes_and_ids_beside_pieces_are_still_ids():
    one, t = map(open_source("sample:byte-bpe").id_of, "1t")
    assert rows("['1', '2']") == [[1, 2]]
    assert rows("['t', '1']") == [[t, one]]
    assert rows("[['t'], ['1']]") == [[t], [one]]
    assert rows("[b't', b'1']") == [[t, one]]
    assert rows("['t', 'he']\n[5, 6]") == [[5, 6]]


def test_a_piece_that_the_model_lacks_is_named():
    with pytest.raises(TokenizerError) as caught:
        rows("['▁the', 't', '##zzz']")
    assert str(caught.value).startswith(
        "byte-bpe lacks 2 pieces: '▁the' and '##zzz'. The nearest to '▁the' is 'Ġthe'."
    )


def test_any_table_like_text_gives_ids_or_an_error():
    rng, pipeline = random.Random(8), open_source("sample:byte-bpe")
    parts = [*",,;|\t\n\n\"[] '", "  ", "0", "1", "86", "id", "input_ids", "t", "...", "['t']", "é"]
    parsed_count = 0
    for _ in range(4000):
        pasted = rng.choice(["", ",id\n", "  tokens\n"]) + "".join(rng.choices(parts, k=10))
        try:
            found = parse_ids(pasted, pipeline)
        except TokenizerError:
            continue
        assert all(0 <= a < b <= len(pasted.encode()) for r in found.rows for _, (a, b) in r.ids)
        parsed_count += bool(found.rows)
    assert parsed_count > 1000
