import csv
import io
import json
from collections import Counter
from pathlib import Path

import pytest
import sentencepiece
import tokenizers
from rich.cells import cell_len

import toktrace
from tests.support import every_format
from tests.support.cli import run
from toktrace.api.tokenizer import Tokenizer
from toktrace.sources.samples import sample_folder

LINES = ["The tide turns, 1045 times\n", "Привет, мир! Hello\n", "=1 🤗 the tide\n"]
AWKWARD = ["=cmd()", " @x", "\x1b[2J", 'a"b,c', "a\nb", "\u202e", "港灯", "e\u0301"]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.txt").write_bytes("".join(LINES).encode())


def vocab(*arguments, status=0):
    result = run("vocab", *arguments, "--format", "json")
    assert result.status == status, result.err
    return json.loads(result.out)


def pieces(*arguments):
    return [entry["piece"] for entry in vocab(*arguments)["entries"]]


def engine_of(name):
    return tokenizers.Tokenizer.from_file(str(sample_folder(name) / "tokenizer.json"))


def bpe_file(entries):
    tokenizers.Tokenizer(tokenizers.models.BPE({p: i for i, p in enumerate(entries)}, [])).save(
        "m.json"
    )
    return "m.json"


@pytest.mark.parametrize("name", ["byte-bpe", "wordpiece"])
def test_the_entries_are_the_engines(name):
    entries = vocab(f"sample:{name}")["entries"]
    assert {it["piece"]: it["id"] for it in entries} == engine_of(name).get_vocab()


@pytest.mark.parametrize("name", ["vocab.txt", "tiktoken", "tekken", "gguf"])
def test_every_format_is_listed_whole(name, tmp_path):
    pipeline = every_format.pipeline_of(name, tmp_path)
    words = Tokenizer(pipeline).vocabulary
    assert [entry[:2] for entry in words] == list(pipeline.entries())
    assert set(words.only("unreachable").ids).isdisjoint(pipeline.encode("".join(LINES)))


def test_the_kinds_of_a_sentencepiece_model_are_the_engines():
    engine = sentencepiece.SentencePieceProcessor(str(sample_folder("sp-bpe") / "tokenizer.model"))
    for entry in vocab("sample:sp-bpe")["entries"]:
        id_ = entry["id"]
        assert (entry["kind"] == "byte") == engine.is_byte(id_)
        assert (entry["kind"] == "special") == (engine.is_control(id_) or engine.is_unknown(id_))
        assert (entry["reach"] == "control") == engine.is_control(id_)
        assert entry["score"] == engine.get_score(id_)


def test_bytes_and_partial_characters():
    assert len(pieces("sample:byte-bpe", "--only", "byte")) == 256
    engine = engine_of("byte-bpe")
    broken = [i for i in range(engine.get_vocab_size()) if "\ufffd" in engine.decode([i])]
    entries = vocab("sample:byte-bpe", "--only", "partial")["entries"]
    assert [it["id"] for it in entries] == broken
    assert {it["text"] for it in entries} == {None}


def test_filters_combine():
    model = bpe_file(["a", "м", "мир", "aм", "12", "Мир"])
    assert pieces(model, "--script", "CYRILLIC") == ["м", "мир", "aм", "Мир"]
    assert pieces(model, "--script", "common") == ["12"]
    assert pieces(model, "--script", "latin", "--only", "Unreachable") == ["aм"]
    assert pieces(model, "--search", "Мир") == ["Мир", "мир"]


def test_a_long_list_of_unreachable_entries_is_whole_here_and_in_the_doctor():
    engine = json.loads(engine_of("byte-bpe").to_str())
    model, appended = (
        engine["model"],
        [f"zq{'x' * (n // 26)}{chr(97 + n % 26)}" for n in range(400)],
    )
    model["vocab"] |= {piece: len(model["vocab"]) + n for n, piece in enumerate(appended)}
    Path("m.json").write_text(json.dumps(engine | {"added_tokens": []}))
    entries = vocab("m.json", "--only", "unreachable")["entries"]
    assert [it["piece"] for it in entries if it["obstacle"] == "unmerged"][-400:] == appended
    (finding,) = (f for f in toktrace.diagnose(toktrace.load("m.json")) if "unreach" in f.code)
    assert list(finding.tokens) == appended


def test_pieces_stay_text_in_every_format():
    model = bpe_file(AWKWARD)
    assert pieces(model) == AWKWARD
    assert run("vocab", model, "-o", "out.csv").status == 0
    text = Path("out.csv").read_bytes().decode()
    rows = list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))
    assert text.startswith("\ufeff")
    assert [bytes.fromhex(row["bytes"]).decode() for row in rows] == AWKWARD
    assert [row["piece"] for row in rows[:4]] == ["'=cmd()", "' @x", "␛[2J", 'a"b,c']
    table = run("vocab", model).out
    for output in (text, table, run("vocab", model, "--format", "json").out):
        assert not {"\x1b", "\u202e"} & set(output)
    assert len({cell_len(row[: row.index("normal")]) for row in table.split("\n")[3:11]}) == 1


@pytest.mark.parametrize("add_special", [False, True])
def test_the_counts_are_the_engines(add_special):
    engine, flags = engine_of("wordpiece"), ["--add-special"] if add_special else []
    uses = Counter(i for it in LINES for i in engine.encode(it, add_special_tokens=add_special).ids)
    document = vocab("sample:wordpiece", "-f", "a.txt", "--sort", "count", *flags)
    counts = {it["id"]: it["count"] for it in document["entries"] if it["count"]}
    assert counts == uses
    assert list(counts.values()) == sorted(uses.values(), reverse=True)
    assert document["corpus"]["utilisation"] == len(uses) / engine.get_vocab_size()
    unused = vocab("sample:wordpiece", "-f", "a.txt", "--only", "unused", *flags)["entries"]
    assert {it["id"] for it in unused} == set(range(engine.get_vocab_size())) - set(uses)


def test_chats_are_counted_as_stats_counts_them():
    chat = {"messages": [{"role": "user", "content": "Hello"}]}
    Path("chats.jsonl").write_text(f"{json.dumps(chat)}\n{{broken\n")
    arguments = "sample:byte-bpe", "-f", "chats.jsonl", "--chat"
    document = vocab(*arguments, status=1)
    stats = json.loads(run("stats", *arguments, "--format", "json").out)
    assert document["corpus"]["tokens"] == stats["models"][0]["total"]["tokens"] > 0
    assert document["skipped"] == stats["skipped"] != []


def test_the_library_gives_the_same_document():
    words = toktrace.load("sample:sp-unigram").vocabulary.counted("a.txt").search("the")
    assert words.to_dict() == vocab("sample:sp-unigram", "-f", "a.txt", "--search", "the")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--only", "unused"], "--only unused needs a corpus"),
        (["--script", "Klingon"], "Latin"),
        (["-f", "missing.txt"], "missing.txt"),
        (["-f", "a.txt", "-o", "a.txt"], "would overwrite"),
        (["-f", "a.txt", "--renyi-order", "nan"], "--renyi-order"),
    ],
)
def test_mistakes_are_named(arguments, cause):
    result = run("vocab", "sample:byte-bpe", *arguments)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err
