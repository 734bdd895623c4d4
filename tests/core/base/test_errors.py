"""A message is short, however long the input that it quotes."""

import pickle

import pytest

from toktrace import TokenizerError, TokenizerWarning
from toktrace.base.errors import MAX_MESSAGE_CHARS

LONG_INPUTS = ["x" * 10**6, "a b " * 10**5, "'" * 10**5, "\\'" * 10**5, '"it\'s"\n ' * 10**5]


@pytest.mark.parametrize("kind", [TokenizerError, TokenizerWarning])
@pytest.mark.parametrize("text", LONG_INPUTS, ids=range(len(LONG_INPUTS)))
def test_the_cause_stays_readable(kind, text):
    between = str(kind(f"a.json: the model's {text!r} has the same id as {text!r}; remove one"))
    assert len(between) <= MAX_MESSAGE_CHARS
    assert all(part in between for part in ("a.json: the model's ", "same id as", "; remove one"))
    unquoted = kind(f"{text}: no such file")
    assert len(str(unquoted)) <= MAX_MESSAGE_CHARS
    assert str(unquoted).endswith(": no such file")
    assert str(pickle.loads(pickle.dumps(unquoted))) == str(unquoted)


def test_a_short_message_is_kept_whole():
    message = "/" + "folder/" * 100 + ": no such file"
    assert str(TokenizerError(message)) == message
