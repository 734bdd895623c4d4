"""The library's advice names arguments, where the command line's names flags."""

import numpy as np
import pytest

import toktrace
from toktrace.api.arguments import with_arguments

CHAT = [{"role": "user", "content": "Is it --trainer trl?"}, {"role": "assistant", "content": ""}]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("use --train-on last, or --max-length.", 'use train_on="last", or max_length=.'),
        (
            "a trainer's rules (give the model's --weights)",
            "a trainer's rules (give the model's weights=)",
        ),
        ("give --chat or --chat-template", "give chat=True or chat_template="),
        ("'a --trainer' and `toktrace vocab --only untrained`", None),
        ("a--jobs, --jobs-2 and --fix", None),
    ],
)
def test_flags_become_arguments(message, expected):
    assert with_arguments(message) == (expected or message)


def test_a_report_names_arguments_and_keeps_the_users_text():
    tok = toktrace.load("sample:byte-bpe")
    result = toktrace.audit(tok, [{"messages": CHAT}])
    for shown in (str(result), result._repr_html_()):
        assert "trainer=)" in shown and "weights=)" in shown and "give --" not in shown
    assert "--trainer" in str(tok.tokenize("--trainer")).replace("│", "")


def test_errors_name_arguments(tmp_path):
    tok = toktrace.load("sample:byte-bpe")
    with pytest.raises(toktrace.TokenizerError, match='or trainer="unsloth"'):
        toktrace.audit(tok, [{"messages": CHAT}], trainer="trl", response_marker="x")
    with pytest.raises(toktrace.TokenizerError, match="give field=, or chat=True"):
        tok.vocabulary.counted([{"a": "b"}])
    (tmp_path / "ranks.tiktoken").write_text("YQ== 0\nYg== 1\n")
    with pytest.raises(toktrace.TokenizerError, match=r"Give preset=.*or pattern="):
        toktrace.load(tmp_path / "ranks.tiktoken")


def test_a_number_may_be_numpys():
    tok, rows = toktrace.load("sample:byte-bpe"), [{"text": "the tide is high"}]
    result = toktrace.audit(tok, rows, max_length=np.int64(2), jobs=np.int8(1))
    assert result.to_dict() == toktrace.audit(tok, rows, max_length=2).to_dict()
