"""What the doctor looked at and what it did not, so that a verdict claims no more than that."""

from __future__ import annotations

from typing import NamedTuple

from toktrace.base.wording import counted
from toktrace.doctor.length_limits import declared_limits
from toktrace.doctor.subject import CONFIG, SELF_CONTAINED_FORMATS
from toktrace.pipeline.pipeline import Pipeline


class Scope(NamedTuple):
    checked: list[str]
    not_checked: list[str]


def scope(pipeline: Pipeline, *, has_text: bool) -> Scope:
    origin = pipeline.origin
    checked, not_checked = [f"the stages and vocabulary ({counted(pipeline.size, 'token')})"], []
    if origin.format in SELF_CONTAINED_FORMATS:
        not_checked += ["the configs beside it"] if origin.configs else []
    else:
        checked += origin.configs
        if CONFIG not in origin.configs:
            not_checked.append(f"how transformers loads it (no {CONFIG} was read)")
    if "default" in origin.chat_templates:
        checked.append("the chat template on one exchange")
    if others := len(origin.chat_templates.keys() - {"default"}):
        not_checked.append(counted(others, "named chat template"))
    if not has_text:
        not_checked.append("any text of yours")
    elif limits := declared_limits(origin):
        checked.append(f"this text (against a limit of {counted(limits[0].tokens, 'token')})")
    else:
        checked.append("this text")
        not_checked.append("the text's length (no limit is declared)")
    return Scope(checked, [*not_checked, "the model's weights"])
