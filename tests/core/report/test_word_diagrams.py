"""At each step, a diagram's boxes are the word's pieces, side by side, where the model has them."""

import random

import pytest

from toktrace.models.word_steps import Candidate, MergeStep, MergeSteps, Try, WordPieceSteps
from toktrace.report.blocks import plain
from toktrace.report.word_diagrams import MAX_UNITS, word_diagram
from toktrace.report.words import step_table
from toktrace.sources.resolve import open_source


def at_step(diagram, step):
    return sorted((box for box in diagram.boxes if step in box.steps), key=lambda b: b.units.start)


def explained(sample):
    model, rng = open_source(f"sample:{sample}").model, random.Random(1)
    parts = ["the", "harbour", "un", "ing", "s", "é", "ø", "aa", "1"]
    for _ in range(40):
        yield from model.explain("".join(rng.choices(parts, k=rng.randint(1, 4))))


def test_a_merge_hangs_under_the_deeper_of_its_two_parts():
    merges = [
        MergeStep(Candidate(0, "l", "o", 3), "lo", None),
        MergeStep(Candidate(0, "lo", "w", 7), "low", None),
    ]
    diagram = word_diagram(MergeSteps("low", (0, 3), "", "rank", tuple("low"), merges))
    assert [(plain(box.label), list(box.units), list(box.levels)) for box in diagram.boxes] == [
        ("l", [0], [0]),
        ("o", [1], [0]),
        ("w", [2], [0, 1]),
        ("lo", [0, 1], [1]),
        ("low", [0, 1, 2], [2]),
    ]


@pytest.mark.parametrize("sample", ["byte-bpe", "sp-bpe", "suffix-bpe"])
def test_a_tree_has_the_parts_after_each_merge(sample):
    for steps in explained(sample):
        diagram = word_diagram(steps)
        for step in range(step_table(steps, from_start=True).row_count):
            boxes = at_step(diagram, step)
            assert [plain(box.label) for box in boxes] == steps.parts_after(step)
            assert [unit for box in boxes for unit in box.units] == list(range(len(diagram.units)))


def test_a_lattice_has_each_path_of_the_table_and_no_two_boxes_in_one_place():
    for steps in explained("sp-unigram"):
        diagram, paths = word_diagram(steps), [steps.best, *steps.runners_up()]
        assert len(paths) == step_table(steps).row_count
        for step, path in enumerate(paths):
            assert tuple(plain(box.label) for box in at_step(diagram, step)) == path.pieces
        cells = [(unit, box.levels[0]) for box in diagram.boxes for unit in box.units]
        assert len(set(cells)) == len(cells)


def test_a_lookup_lies_over_its_characters_and_every_try_is_counted():
    for steps in explained("wordpiece"):
        tries = 0
        for box in word_diagram(steps).boxes:
            if box.label.is_literal:
                covered = steps.text[box.units.start : box.units.stop]
                assert plain(box.label).removeprefix("##") == covered
            tries += 1 if box.label.is_literal else int(plain(box.label).split()[0])
        assert tries == len(steps.tries)


@pytest.mark.parametrize(
    ("word", "is_right_to_left"), [("▁שלום", True), ("1عa", True), ("aع", False)]
)
def test_a_diagram_runs_as_its_first_letter_does(word, is_right_to_left):
    steps = WordPieceSteps(word, (0, len(word.encode())), "", [Try(0, word, 1)])
    assert word_diagram(steps, str.encode).is_right_to_left is is_right_to_left


def test_a_word_past_the_limit_has_no_diagram():
    word = "a" * (MAX_UNITS + 1)
    assert word_diagram(WordPieceSteps(word, (0, len(word)), "", [Try(0, word, 1)])) is None
