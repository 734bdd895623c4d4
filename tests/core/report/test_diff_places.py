"""Which places a long list of differences shows."""

import toktrace


def test_a_word_that_differs_many_times_does_not_crowd_out_the_others():
    tok = toktrace.load("sample:wordpiece")
    cased = tok.with_options({"normalizer.lowercase": False})
    shown = str(toktrace.compare(tok, cased, "The a " * 20 + "Way"))
    assert "in 21 places" in shown and "and 19 more" in shown
    assert shown.count("bytes ") == 2 and "Way" in shown
