"""Results as `print` and a notebook show them."""

import pickle

import toktrace


def test_findings_are_a_list_that_shows_its_verdict():
    found = toktrace.diagnose(toktrace.load("sample:suffix-lost"))
    assert isinstance(found, list) and found == list(found) == pickle.loads(pickle.dumps(found))
    assert all(isinstance(each, toktrace.Finding) for each in found)
    for shown in (str(found), repr(found), found._repr_html_()):
        assert "suffix-lost: 1 error" in shown and found[0].code in shown and "Checked" in shown
    assert repr(found[0]).startswith("Finding(code=")
