"""A model's options as rows: the name, the value, and what it means or what it was."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from toktrace.base.wording import counted
from toktrace.pipeline.flags import DEFAULT_FLAGS, EncodeFlags
from toktrace.report.blocks import Run, dim
from toktrace.stages.values import format_value_short

if TYPE_CHECKING:
    from toktrace.pipeline.info import ModelInfo
    from toktrace.pipeline.options import Option

_FLAGS = {
    "add_special": "Add BOS, EOS, [CLS] and the like.",
    "parse_special": "Match special tokens in the text.",
}


class OptionRow(NamedTuple):
    name: str
    value: Run
    note: Run


def options_head(model: ModelInfo, flags: EncodeFlags = DEFAULT_FLAGS) -> Run:
    if count := len(model.changes) + len(flags_off(flags)):
        return Run(counted(count, "change"), "warning")
    origin = model.origin
    file_name = Path(origin.path).name if origin.path else origin.format
    return dim(f"{file_name}, as {origin.engine} reads it")


def flags_off(flags: EncodeFlags) -> list[str]:
    return [f"{name} off" for name, is_on in flags._asdict().items() if not is_on]


def flag_rows(flags: EncodeFlags) -> list[OptionRow]:
    return [
        OptionRow(name, _value(getattr(flags, name)), dim(note)) for name, note in _FLAGS.items()
    ]


def option_row(option: Option, in_file: Option | None) -> OptionRow:
    """`in_file` is the option before any change. A fix may bring in one that the file lacks."""
    note = dim(option.about)
    if in_file is None:
        note = Run("not in the file", "warning")
    elif in_file.value != option.value:
        note = Run(f"was {format_value_short(in_file.value)}", "warning")
    return OptionRow(option.name, _value(option.value), note)


def _value(value: object) -> Run:
    is_off = value is False or value is None
    return Run(
        format_value_short(value), "good" if value is True else "dim" if is_off else "accent"
    )
