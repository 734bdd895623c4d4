"""The findings on configs agree with what transformers 4 and 5 were recorded to do."""

import json

import pytest

import toktrace
from tests.support.config_variants import ANSWERS, VARIANTS, write_variant

VERDICTS = json.loads(ANSWERS.read_bytes())
REFUSALS = {"config-refused", "class-unknown"}


@pytest.mark.filterwarnings("ignore::toktrace.TokenizerWarning")
@pytest.mark.parametrize("name", VARIANTS)
def test_a_config_is_faulted_just_where_transformers_fails_or_differs(tmp_path, name):
    found = toktrace.diagnose(toktrace.load(write_variant(tmp_path, VARIANTS[name])))
    faults = {finding.code: finding for finding in found if finding.is_fault}
    verdicts = VERDICTS["4"][name], VERDICTS["5"][name]
    assert bool(faults) == (verdicts != ("same", "same"))
    assert bool(REFUSALS & faults.keys()) == ("fails" in verdicts)
    if "config-refused" in faults:
        assert (faults["config-refused"].severity == "error") == (verdicts == ("fails", "fails"))
