"""Option types come from annotations, however they are written. This file postpones none."""

from typing import Optional

import pytest

from toktrace import TokenizerError
from toktrace.base.component import option
from toktrace.stages.base import TextStage
from toktrace.stages.registry import read_component
from toktrace.stages.values import Character, value_type


class Example(TextStage):
    kind = "Example"

    flag: bool = option("A flag.", False)
    count: None | int = option("A number.", None)  # noqa: RUF036
    mark: Optional[Character] = option("A character.", None)  # noqa: UP045
    ending: "str | None" = option("A suffix.", None, affix="suffix")


def test_types_are_resolved():
    found = [tuple(value_type(field)) for field in Example.option_fields()]
    assert found == [("bool", False), ("int", True), ("Character", True), ("str", True)]


def test_such_a_stage_is_read_and_checked():
    stage = read_component(Example, {"flag": True, "mark": "x"}, "example", print)
    assert stage == Example(flag=True, mark="x")
    with pytest.raises(TokenizerError, match="mark must be one character or null"):
        read_component(Example, {"flag": True, "mark": "xy"}, "example", print)


def test_an_affix_is_a_marker():
    marks = [(f.metadata["marker"], f.metadata["affix"]) for f in Example.option_fields()]
    assert marks == [(False, None)] * 3 + [(True, "suffix")]
