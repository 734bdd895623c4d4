"""What a user says of a training run, one option at a time. Importing this loads no reader."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from toktrace.base.errors import TokenizerError
from toktrace.base.wording import clipped, counted, quoted

if TYPE_CHECKING:
    from toktrace.corpus.labels.options import Trainer, TrainOn


class Training(NamedTuple):
    """None is the default. Options that do not fit together are an error only once in use."""

    train_on: TrainOn | None = None
    trainer: Trainer | None = None
    max_length: int | None = None
    response_marker: str | None = None
    instruction_marker: str | None = None
    chat_template: str | None = None
    """The template's source."""

    @classmethod
    def of_stored(cls, stored: object) -> Training:
        """From `_asdict`, as JSON. A value of the wrong type is left at its default."""
        values = stored if isinstance(stored, dict) else {}
        types = dict.fromkeys(cls._fields, str) | {"max_length": int}
        return cls(**{n: values[n] for n, kind in types.items() if type(values.get(n)) is kind})

    def shown(self, name: str) -> str:
        value = getattr(self, name)
        if value is None:
            return "default"
        if name == "chat_template":
            return counted(len(value.splitlines()), "line")
        return quoted(clipped(value, 60)) if name.endswith("_marker") else str(value)

    @property
    def changes(self) -> list[str]:
        """`max_length 128`, for each option that is set."""
        names = (name for name in self._fields if getattr(self, name) is not None)
        return [f"{name} {self.shown(name)}" for name in names]


ABOUT = {
    "train_on": "By default the rows' own labels, else the completion, else the assistant",
    "trainer": "Follow this trainer's rules and defaults",
    "max_length": "Where rows are truncated",
    "response_marker": "What opens an answer",
    "instruction_marker": "What opens a question",
    "chat_template": "A Jinja file to use in place of the model's template",
}


def offered_values(name: str) -> tuple[str, ...]:
    from toktrace.corpus.labels.options import Trainer, TrainOn

    lengths = tuple(str(1 << power) for power in range(9, 16))
    offered = {"train_on": get_args(TrainOn), "trainer": get_args(Trainer), "max_length": lengths}
    return offered.get(name, ())


def parsed_value(name: str, typed: str) -> Any:
    r"""A number, or a marker in which `\n` and `\t` stand for a line feed and a tab."""
    if name == "max_length":
        return whole_number(typed, name)
    return re.sub(r"\\([nt\\])", lambda m: {"n": "\n", "t": "\t"}.get(m[1], m[1]), typed)


def whole_number(typed: str, name: str) -> int:
    """`1,024` and `1_024` are taken too."""
    digits = re.sub(r"[,_\s]", "", typed)
    if not re.fullmatch(r"0*[1-9][0-9]{0,17}", digits):
        raise TokenizerError(f"{name} must be a whole number from 1 up, not {quoted(typed)}")
    return int(digits)
