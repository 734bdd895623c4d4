import pickle

import pytest

import toktrace


@pytest.fixture(scope="module")
def tok():
    return toktrace.load("sample:byte-bpe")


def test_it_is_a_sequence_that_can_be_asked_by_id_or_piece(tok):
    words, (id_,) = tok.vocabulary, tok.encode(" the", add_special=False)
    entry = words.get("Ġthe")
    assert entry[:7] == (id_, "Ġthe", " the", "normal", "Latin", "merges", None)
    assert entry == words[id_] == words.get(id_) == list(words)[id_] == words.search(" the")[0]
    assert all(key in words and key not in words.only("byte") for key in (entry, id_, "Ġthe"))
    assert words.get("no such piece") is words.get(-1) is None
    assert words[-2:].ids == [len(words) - 2, len(words) - 1]
    assert list(pickle.loads(pickle.dumps(words[:5]))) == list(words[:5])
    with pytest.raises(IndexError):
        words[len(words)]


def test_texts_rows_and_files_count_alike(tok, tmp_path):
    texts = ["the tide\n", "the sea\n"]
    (tmp_path / "a.txt").write_bytes("".join(texts).encode())
    words = tok.vocabulary
    counted = words.counted(texts=iter(texts))
    assert counted.usage.tokens == sum(len(tok.encode(it, add_special=False)) for it in texts)
    assert counted.usage == words.counted(tmp_path / "a.txt").usage
    assert counted.usage == words.counted([{"body": it} for it in texts], field="body").usage
    assert counted.sorted_by("count")[0].count == 2
    assert words.usage is words[0].count is None


def test_mistakes_are_named(tok):
    words = tok.vocabulary
    for mistake, cause in [
        (lambda: words.only("unused"), "count a corpus first"),
        (lambda: words.only("rare"), "no kind of entry"),
        (lambda: words.counted(["the tide"]), "texts="),
        (lambda: words.counted([{"body": "a"}]), "body"),
    ]:
        with pytest.raises(toktrace.TokenizerError, match=cause):
            mistake()
    with pytest.warns(toktrace.TokenizerWarning, match="skipped 1 row"):
        assert words.counted([{"text": "a"}, {"body": "a"}]).usage.tokens == 1


@pytest.mark.parametrize(
    ("order", "of_used", "expected"),
    [  # As tokenization-scorer 1.1.8 gives them.
        (3, True, 0.4595730335366359),
        (2.5, True, 0.4897474087027038),
        (2.5, False, 0.2583452413998825),
        (0.5, False, 0.42898929257481627),
        (1, True, 0.680611815518274),
    ],
)
def test_renyi_efficiency(order, of_used, expected):
    usage = toktrace.VocabularyUsage(dict(enumerate([50, 20, 9, 9, 3, 1, 1])), 40)
    assert usage.renyi_efficiency(order, of_used=of_used) == pytest.approx(expected, abs=1e-12)


def test_an_empty_corpus_has_no_efficiency(tok):
    counted = tok.vocabulary.counted(texts=[])
    assert (counted.usage.utilisation, counted.usage.renyi_efficiency()) == (0, None)
    assert "0 tokens" in str(counted)


def test_it_prints_a_part_and_escapes_its_html(tok):
    assert "more rows" in str(tok.vocabulary)
    assert "<|endoftext|>" in str(tok.vocabulary.only("special"))
    assert "&lt;|endoftext|&gt;" in tok.vocabulary.only("special")._repr_html_()
