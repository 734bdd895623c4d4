"""The ids, labels and dropped rows that scripts/record_trainers.py took from the real trainers."""

import json

import pytest

from tests.support.training_rows import ANSWERS, SAMPLES, our_answer, random_case, special_pieces
from toktrace.corpus.labels import TRAINER_VERSIONS
from toktrace.formats.load import load_path

RECORDED = [json.loads(line) for line in ANSWERS.read_text(encoding="utf-8").splitlines()]


@pytest.mark.parametrize("model", ["byte-bpe", "split-sequence"])
@pytest.mark.parametrize("trainer", TRAINER_VERSIONS)
def test_recorded_answers(trainer, model):
    pipeline = load_path(SAMPLES / model)
    recorded = [each[2:] for each in RECORDED if each[:2] == [TRAINER_VERSIONS[trainer], model]]
    assert sum(answer != "raises" for _, answer in recorded) > 50
    for seed, answer in recorded:
        options, rows = random_case(seed, trainer, special_pieces(pipeline))
        assert our_answer(pipeline, options, rows) == answer, (seed, options, rows)
