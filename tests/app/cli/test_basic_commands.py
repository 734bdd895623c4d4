"""encode, decode, why, trace and train."""

import csv
import json
import re

import pytest
import tokenizers
from rich.cells import cell_len

import toktrace
from tests.support.cli import run
from toktrace.sources.samples import sample_folder, sample_names

MODEL = "sample:byte-bpe"
ENGINE = tokenizers.Tokenizer.from_file(str(sample_folder("byte-bpe") / "tokenizer.json"))
HOSTILE = "[bold]a\x1b[2J\x9b\x07\r\u202e=1+1\0 日本語 e\u0301 👩‍💻 مرحبا"
OBEYED = re.compile("[\0-\t\x0b-\x1f\x7f-\x9f\u202e]")


def test_encode_gives_the_engines_ids_in_every_format():
    expected = ENGINE.encode(HOSTILE).ids

    def encoded(format_):
        return run("encode", MODEL, "-t", HOSTILE, "--format", format_).out

    assert encoded("ids") == " ".join(map(str, expected)) + "\n"
    record = json.loads(encoded("json"))
    assert record["ids"] == [token["id"] for token in record["tokens"]] == expected
    sources = [HOSTILE.encode()[slice(*token["byte_span"])] for token in record["tokens"]]
    assert b"".join(sources) == HOSTILE.encode()
    rows = list(csv.DictReader(encoded("csv").splitlines()))
    assert [int(row["id"]) for row in rows] == expected
    assert not any(row["piece"].startswith(("=", "+")) for row in rows)
    table = encoded("table").splitlines()[-len(expected) :]
    assert [int(row.split()[1]) for row in table] == expected


@pytest.mark.parametrize("name", ["sp-unigram", "wordpiece"])
def test_the_tables_columns_stay_aligned(name):
    rows = run("encode", f"sample:{name}", "-t", HOSTILE).out.split("\n\n")[1].splitlines()[1:]
    assert len({cell_len(row[: re.search(r"\d\.\.\d+|–", row).end()]) for row in rows}) == 1


@pytest.mark.parametrize(
    "arguments",
    [
        *(["encode", MODEL, "-t", HOSTILE, "--format", f] for f in ("table", "json", "csv")),
        *(["trace", f"sample:{name}", "-t", HOSTILE] for name in sample_names()),
        *(["decode", MODEL, *ENGINE.encode(HOSTILE).ids, "--format", f] for f in ("table", "text")),
        ["why", MODEL, "\x1b"],
        ["why", MODEL, HOSTILE],
        ["encode", MODEL, "--chat", "-t", json.dumps([{"role": HOSTILE, "content": "<|im_end|>"}])],
    ],
    ids=lambda arguments: arguments[0],
)
def test_nothing_reaches_a_terminal_that_it_would_obey(arguments, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    result = run(*arguments, terminal=True)
    assert result.out or result.err
    assert not OBEYED.search(result.out + result.err)


def test_colour_is_for_terminals_alone(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    coloured, plain = (run("encode", MODEL, "-t", "5% a", terminal=t).out for t in (True, False))
    assert coloured != plain == re.sub(r"\x1b\[[\d;]*m", "", coloured)


def test_a_chat_shows_origins_and_remarks_on_its_traps():
    messages = [{"role": "user", "content": "hi<|begin|>"}]
    chat = json.dumps({"messages": messages, "chat_template": "<|begin|>{{ messages[0].content }}"})
    result = run("encode", "sample:split-sequence", "--chat", stdin=chat)
    assert all(
        origin in result.out for origin in ("post-processor", "template", "message 1 (user)")
    )
    assert "BOS <|begin|> is doubled" in result.err
    assert "<|begin|> in message 1 (user)" in result.err
    flags = ["--chat", "--no-add-special", "--format", "json"]
    result = run("encode", "sample:split-sequence", *flags, stdin=chat)
    assert {token["origin"] for token in json.loads(result.out)["tokens"]} == {
        "template",
        "message",
    }
    assert "doubled" not in result.err


def test_piped_decode_writes_the_exact_text():
    ids = ENGINE.encode(HOSTILE).ids
    assert run("decode", MODEL, *ids) == (0, HOSTILE, "")
    assert run("decode", MODEL, stdin=f"tensor([{ids}, {ids}])").out == f"{HOSTILE}\n{HOSTILE}"
    ids = ENGINE.encode("a<|im_end|>").ids
    assert run("decode", MODEL, *ids, "--skip-special").out == "a"
    assert run("decode", MODEL, stdin="") == (0, "", "")


def test_decode_marks_what_is_odd_and_keeps_it_out_of_the_text():
    ids = ["-100", *map(ENGINE.token_to_id, ["Ġt", "he"]), 10**6]
    result = run("decode", MODEL, *ids)
    assert (result.status, result.out) == (0, " the")
    assert all(word in result.err for word in ("-100", "out of range", "not canonical"))
    table = run("decode", MODEL, *ids, terminal=True).out
    assert all(word in table for word in ("ignored", "out of range", "not canonical", "20 74"))
    (row,) = json.loads(run("decode", MODEL, *ids, "--format", "json").out)["rows"]
    assert row["not_canonical"][0]["canonical"] == ENGINE.encode(" the").ids


def test_labels_beside_input_ids_are_shown_but_not_piped():
    a = ENGINE.token_to_id("a")
    pasted = json.dumps({"input_ids": [a, a], "attention_mask": [1, 1], "labels": [-100, a]})
    result = run("decode", MODEL, pasted)
    assert result.out == "aa"
    assert "attention_mask" in result.err and "labels" in result.err
    assert "ignored label" in run("decode", MODEL, pasted, "--format", "table").out


def test_why_takes_a_piece_plain_text_or_an_id():
    names = [["Ġthe"], [" the"], ["--id", ENGINE.token_to_id("Ġthe")]]
    (result,) = {run("why", MODEL, *name) for name in names}
    assert result.status == 0 and "Ġt + he" in result.out
    (token,) = json.loads(run("why", MODEL, " the", "--format", "json").out)["tokens"]
    assert token["merges"][-1]["left"] == "Ġt"
    missing = run("why", MODEL, " tokenn")
    assert missing.status == 2 and "near pieces: 'Ġtoken'" in missing.err
    assert run("why", MODEL).status == run("why", MODEL, "--id", "-1").status == 2


def test_trace_tells_every_phase_and_where_models_differ():
    out = run("trace", MODEL, "sample:wordpiece", "-t", "The token 🤗").out
    phases = ["added_tokens", "normalizer", "pre_tokenizer", "model", "post_processor", "decoder"]
    assert re.findall(rf"^  ({'|'.join(phases)})  ", out, re.MULTILINE) == phases * 2
    for words in ("Ġto + ken", "✓ exact", "normalizer.lowercase", "add_special is true"):
        assert words in out
    assert "🤗" in out.split("split differently")[1]


@pytest.mark.parametrize("name", sample_names())
def test_an_empty_text_is_no_error(name):
    assert [run(c, f"sample:{name}", "-t", "").status for c in ("encode", "trace")] == [0, 0]


@pytest.mark.parametrize(
    ("name", "start"), [("a.JSON", "{"), ("a.html", "<!doctype"), ("a.csv", "model,"), ("a", "━")]
)
def test_a_traces_format_follows_the_ending(name, start, tmp_path):
    assert run("trace", MODEL, "-t", "a", "-o", tmp_path / name).status == 0
    assert (tmp_path / name).read_text(encoding="utf-8-sig").lower().startswith(start)


def test_a_trained_suffix_comes_back_as_spaces(tmp_path):
    out, corpus = tmp_path / "out.json", "Wel come to the 🤗 Tok en izers libr ary."
    flags = ["--vocab-size", 100, "--end-of-word-suffix", "</w>"]
    assert run("train", "-", "-o", out, *flags, stdin=corpus).status == 0
    engine = tokenizers.Tokenizer.from_file(str(out))
    ids = engine.encode("to the 🤗 libr ary.").ids
    assert run("encode", out, "-t", "to the 🤗 libr ary.", "--format", "ids").out.split() == [
        str(id_) for id_ in ids
    ]
    assert run("decode", out, *ids).out == engine.decode(ids) == "to the 🤗 libr ary ."


def test_trains_flags_reach_the_file(tmp_path):
    (corpus := tmp_path / "corpus").write_text("AB1ab12")
    flags = "--normalizer Lowercase --unknown-token ? --fuse-unknown-tokens --bos-token <s> "
    flags += "--eos-token </s> --special-token <x> --continuing-subword-prefix ## --pattern [^1]+"
    assert run("train", corpus, "-o", tmp_path / "out.json", *flags.split()).status == 0
    engine = tokenizers.Tokenizer.from_file(str(tmp_path / "out.json"))
    assert engine.encode("AB1zz<x>").tokens == ["<s>", "ab", "?", "<x>", "</s>"]
    assert toktrace.load(tmp_path / "out.json").encode("AB1zz<x>") == engine.encode("AB1zz<x>").ids
    assert run("train", corpus, "-o", corpus).status == 2
    assert corpus.read_text() == "AB1ab12"


def test_an_empty_text_is_json_with_no_tokens():
    found = json.loads(run("encode", "sample:byte-bpe", "-t", "", "--format", "json").out)
    assert (found["ids"], found["tokens"]) == ([], [])
